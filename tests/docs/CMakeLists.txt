if(KGEN_BUILD_PYTHON)
  kgen_add_pytest(docs PYTHONPATH=${PROJECT_BINARY_DIR}/python KGEN_LIBRARY=$<TARGET_FILE:kgen>)
endif()
