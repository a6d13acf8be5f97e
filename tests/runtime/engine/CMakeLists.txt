kgen_add_test(engine_test kgen_runtime)
add_dependencies(engine_test kgen_cli)

# The calls that file_faults.cpp can make fail.
foreach(call open close pread pwrite stat fstat rename unlink mkdir opendir fcntl futimens)
  target_link_options(engine_test PRIVATE LINKER:--wrap=${call})
endforeach()
