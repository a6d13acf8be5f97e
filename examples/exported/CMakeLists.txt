# It links nothing of kgen's.
add_executable(example_exported main.cpp)
kgen_configure(example_exported)
target_include_directories(example_exported SYSTEM PRIVATE ${KGEN_CUDA_INCLUDE_DIR})
target_link_libraries(example_exported PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
