kgen_add_component(kgen_support ${KGEN_FMT_TARGET} nlohmann_json::nlohmann_json Threads::Threads
                   ${CMAKE_DL_LIBS})
target_include_directories(kgen_support SYSTEM PRIVATE ${KGEN_XXHASH_INCLUDE_DIR})
