add_library(kgen_printing_driver MODULE libcuda.cpp)
kgen_configure(kgen_printing_driver)
target_include_directories(kgen_printing_driver SYSTEM PRIVATE ${KGEN_CUDA_INCLUDE_DIR})
set_target_properties(kgen_printing_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/printing_driver)
