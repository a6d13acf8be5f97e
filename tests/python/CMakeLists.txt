if(KGEN_BUILD_PYTHON)
  kgen_add_pytest(python PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
