option(KGEN_FUZZ "Build the fuzzers, and instrument the parsers for them; needs Clang" OFF)
if(NOT KGEN_FUZZ)
  return()
endif()

foreach(component kgen_support kgen_codegen kgen_cache)
  target_compile_options(${component} PRIVATE -fsanitize=fuzzer-no-link)
  target_link_options(${component} INTERFACE -fsanitize=fuzzer-no-link)
endforeach()

# The test is a short run from a fixed seed. For a long one, run the program with no -runs.
function(kgen_add_fuzzer name runs seeds)
  add_executable(fuzz_${name} ${name}.cpp)
  kgen_configure(fuzz_${name})
  target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${name} PRIVATE kgen_runtime)
  file(GLOB files ${seeds})
  list(JOIN files "," files)
  add_test(NAME fuzz_${name}
           COMMAND fuzz_${name} -seed=1 -runs=${runs} -max_total_time=10 -timeout=10
                   -seed_inputs=${files})
endfunction()

kgen_add_fuzzer(call 20000 seeds/call/*)
kgen_add_fuzzer(manifest 20000 seeds/manifest/*)
kgen_add_fuzzer(redis_address 20000 seeds/redis_address/*)
kgen_add_fuzzer(entry 50000 ${PROJECT_SOURCE_DIR}/tests/runtime/engine/samples/*.kgen)
kgen_add_fuzzer(bundle 20000 ${PROJECT_SOURCE_DIR}/tests/runtime/engine/samples/*.kgb)
