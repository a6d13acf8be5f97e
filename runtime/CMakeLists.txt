kgen_add_component(kgen_runtime kgen_codegen kgen_cache ${CMAKE_DL_LIBS})
target_include_directories(kgen_runtime SYSTEM PRIVATE ${KGEN_CUDA_INCLUDE_DIR})

if(KGEN_SANITIZE)
  target_compile_definitions(kgen_runtime PRIVATE
    KGEN_SANITIZERS="${KGEN_SANITIZE}" KGEN_SANITIZING_COMPILER="${CMAKE_CXX_COMPILER}")
endif()
