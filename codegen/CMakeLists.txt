kgen_add_component(kgen_codegen kgen_support)
# The planner's loops run over a few axes, too few to repay a vector loop's set-up.
target_compile_options(kgen_codegen PRIVATE -fno-tree-vectorize)

set(folder ${PROJECT_SOURCE_DIR}/templates)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/templates.inc)
file(GLOB_RECURSE templates CONFIGURE_DEPENDS ${folder}/*.cuh ${folder}/*.hpp)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -DOUTPUT=${embedded}
          -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${templates} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  COMMENT "Embedding the kernel templates")
target_sources(kgen_codegen PRIVATE ${embedded})
target_include_directories(kgen_codegen PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
