find_package(CLI11 2.1 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(kgen_cli ${sources})
kgen_configure(kgen_cli)
set_target_properties(kgen_cli PROPERTIES OUTPUT_NAME kgen EXPORT_NAME cli)
add_executable(kgen::cli ALIAS kgen_cli)
target_link_libraries(kgen_cli PRIVATE kgen_runtime CLI11::CLI11)
# Optimising CLI11 would take half a minute, and save microseconds.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Og>
  COMPILE_DEFINITIONS KGEN_VERSION="${PROJECT_VERSION}")
