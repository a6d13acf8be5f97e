# Against the shared library, so that a function that it fails to export does not link.
kgen_add_test(kgen_c_api_tests kgen::kgen)

add_executable(kgen_c99_test c99_test.c)
kgen_configure(kgen_c99_test)
set_target_properties(kgen_c99_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(kgen_c99_test PRIVATE -pedantic-errors -Wstrict-prototypes)
target_link_libraries(kgen_c99_test PRIVATE kgen::kgen)
add_test(NAME kgen_c99_test COMMAND kgen_c99_test)
