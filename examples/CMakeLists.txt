add_subdirectory(cublas)
