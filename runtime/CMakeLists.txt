kgen_add_component(kgen_runtime kgen_codegen kgen_cache ${CMAKE_DL_LIBS})
target_include_directories(kgen_runtime SYSTEM PRIVATE ${KGEN_CUDA_INCLUDE_DIR})
