cmake_minimum_required(VERSION 3.25)
project(kgen VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A JIT engine for GPU elementwise and strided-copy kernels")

option(KGEN_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(KGEN_WERROR "Treat warnings as errors" OFF)
set(KGEN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(support)
add_subdirectory(codegen)
add_subdirectory(cache)
add_subdirectory(runtime)
add_subdirectory(tools/kgen)

if(KGEN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
