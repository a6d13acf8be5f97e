# The references are Python libraries. These tests hold kernels' results, so sanitizers add nothing.
if(NOT KGEN_SANITIZE)
  kgen_add_pytest(numerics_references)
endif()
