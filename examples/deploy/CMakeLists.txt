add_executable(example_deploy main.cpp)
kgen_configure(example_deploy)
target_link_libraries(example_deploy PRIVATE kgen::kgen)
kgen_add_bundle(example_deploy NAME kernels MANIFESTS calls.jsonl ARCHITECTURES sm_80 sm_90)
