add_subdirectory(cublas)
add_subdirectory(exported)

# A program made of the sources in the folder of that name.
function(kgen_add_example name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c ${name}/*.cpp)
  add_executable(example_${name} ${sources})
  kgen_configure(example_${name})
  target_link_libraries(example_${name} PRIVATE kgen::kgen)
endfunction()

# Runs a command with `host` added, and again with `cuda`. It exits with 77 if there is no GPU.
function(kgen_test_example name)
  foreach(device host cuda)
    add_test(NAME example_${name}_${device} COMMAND ${ARGN} ${device})
    set_tests_properties(example_${name}_${device} PROPERTIES
      SKIP_RETURN_CODE 77 ENVIRONMENT KGEN_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
  endforeach()
endfunction()

foreach(name c_client image tensor_compiler)
  kgen_add_example(${name})
  kgen_test_example(${name} example_${name})
endforeach()

add_subdirectory(deploy)
kgen_test_example(deploy ${CMAKE_CURRENT_SOURCE_DIR}/deploy/deploy.sh
                  $<TARGET_FILE:kgen_cli> $<TARGET_FILE:example_deploy>)
