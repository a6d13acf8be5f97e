kgen_add_test(numerics_test kgen_runtime)
set_tests_properties(numerics_test PROPERTIES WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# The references are Python libraries. These tests hold kernels' results, so sanitizers add nothing.
if(Python3_EXECUTABLE AND NOT KGEN_SANITIZE)
  add_test(NAME numerics_references
           COMMAND ${Python3_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(numerics_references PROPERTIES
    LABELS python ENVIRONMENT KGEN_BINARY=$<TARGET_FILE:kgen_cli>)
endif()
