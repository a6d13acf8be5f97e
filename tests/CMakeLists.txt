find_package(GTest REQUIRED)

# A GoogleTest program made of the sources in and below the current folder, with these libraries.
function(kgen_add_test target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${target} ${sources})
  kgen_configure(${target})
  target_link_libraries(${target} PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  target_compile_options(${target} PRIVATE -O0)  # Optimising tests takes longer than it saves.
  if(NOT CMAKE_UNITY_BUILD)
    target_precompile_headers(${target} PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
  endif()
  add_test(NAME ${target} COMMAND ${target} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

# The pytest cases in the current folder. Further arguments add to their environment.
function(kgen_add_pytest name)
  add_test(NAME ${name} COMMAND ${Python3_EXECUTABLE} -B -m pytest ${CMAKE_CURRENT_SOURCE_DIR})
  set(environment KGEN_BINARY=$<TARGET_FILE:kgen_cli> ${ARGN})
  # These take longest, and the cost starts them first.
  set_tests_properties(${name} PROPERTIES LABELS python COST 100 ENVIRONMENT "${environment}")
  if(NOT pytest_status EQUAL 0)
    message(STATUS "kgen: the test ${name} is disabled for want of pytest; scripts/test installs it")
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
endfunction()
execute_process(COMMAND "${Python3_EXECUTABLE}" -c "import pytest, numpy, ml_dtypes, mpmath"
                RESULT_VARIABLE pytest_status ERROR_QUIET)

file(GLOB_RECURSE suites CONFIGURE_DEPENDS CMakeLists.txt)
list(FILTER suites EXCLUDE REGEX "/tests/(install/.*)?CMakeLists.txt$")
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
