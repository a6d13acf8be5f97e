kgen_add_test(release_test kgen_runtime)
target_sources(release_test PRIVATE ${PROJECT_SOURCE_DIR}/bench/host/null_driver.cpp)
target_include_directories(release_test SYSTEM PRIVATE ${KGEN_CUDA_INCLUDE_DIR})
add_dependencies(release_test kgen_cli)
