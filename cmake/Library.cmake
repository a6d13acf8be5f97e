# The shared library, kgen::kgen: every component, with only the API visible.

set(KGEN_COMPONENTS kgen_support kgen_codegen kgen_cache kgen_runtime)
list(TRANSFORM KGEN_COMPONENTS REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_library(kgen SHARED ${objects})
add_library(kgen::kgen ALIAS kgen)
kgen_configure(kgen)
target_link_libraries(kgen PRIVATE kgen_runtime)
target_include_directories(kgen INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(kgen INTERFACE cxx_std_20)

# `nodelete`, because threads and driver callbacks may still be in the library when it is closed.
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_options(kgen PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_target_properties(kgen PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})

# NVRTC is also looked for beside the headers, unless those lay in pip's temporary folder.
target_compile_definitions(kgen_runtime PRIVATE
  KGEN_BUILD_CUDA_HOME="$<$<NOT:$<BOOL:${SKBUILD}>>:${KGEN_CUDA_HOME}>")
