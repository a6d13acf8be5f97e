add_executable(kgen_soak soak.cpp)
kgen_configure(kgen_soak)
target_link_libraries(kgen_soak PRIVATE kgen_runtime)
add_test(NAME kgen_soak COMMAND kgen_soak --host --seconds 1 --expressions 1)
