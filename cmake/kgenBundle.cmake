cmake_policy(VERSION 3.3...3.25)

#[[
kgen_add_bundle(<target> NAME <identifier> MANIFESTS <file>... ARCHITECTURES <arch>...)

Compiles the manifests into a bundle at build time, with no GPU, and links its bytes into the target.
The target can then include <identifier>.h, which declares them for C and C++:

  extern const unsigned char <identifier>[];
  extern const size_t <identifier>_size;

Set KGEN_EXECUTABLE to use another kgen command than the package's, as when cross-compiling.
#]]
function(kgen_add_bundle target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" NAME "MANIFESTS;ARCHITECTURES")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_MANIFESTS OR NOT arg_ARCHITECTURES
     OR NOT arg_NAME MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "Write kgen_add_bundle(<target> NAME <C identifier> MANIFESTS <file>... "
                        "ARCHITECTURES <arch>...)")
  endif()
  if(KGEN_EXECUTABLE)
    set(command ${KGEN_EXECUTABLE})
  elseif(TARGET kgen::cli)
    set(command $<TARGET_FILE:kgen::cli>)
  else()
    message(FATAL_ERROR "kgen_add_bundle needs the kgen command. Build kgen with "
                        "KGEN_BUILD_CLI=ON, or set KGEN_EXECUTABLE.")
  endif()

  set(manifests "")
  foreach(manifest IN LISTS arg_MANIFESTS)
    get_filename_component(manifest "${manifest}" ABSOLUTE)
    list(APPEND manifests "${manifest}")
  endforeach()
  list(JOIN arg_ARCHITECTURES "," arches)
  set(name ${arg_NAME})
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/kgen_bundles/${target}")
  set(bundle "${folder}/${name}.kgb")
  add_custom_command(OUTPUT "${bundle}"
    COMMAND "${CMAKE_COMMAND}" -E env "KGEN_CACHE_DIR=${CMAKE_BINARY_DIR}/kgen_bundles/cache"
            "${command}" warm ${manifests} --arch ${arches} --bundle "${bundle}"
    DEPENDS ${manifests} "${command}"
    COMMENT "Compiling the kgen bundle ${name} for ${arches}" VERBATIM)
  add_custom_target(${target}_${name}_bundle DEPENDS "${bundle}")
  add_dependencies(${target} ${target}_${name}_bundle)

  file(CONFIGURE OUTPUT "${folder}/${name}.h" @ONLY CONTENT [=[
/* Written by kgen_add_bundle. */
#pragma once
#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#endif
extern const unsigned char @name@[];
extern const size_t @name@_size;
#ifdef __cplusplus
}
#endif
]=])

  # The assembler reads the file: a compiler would take minutes over an array of that many numbers.
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if("C" IN_LIST languages)
    set(source "${folder}/${name}.c")
  else()
    set(source "${folder}/${name}.cpp")
  endif()
  string(REGEX REPLACE "([\"\\])" "\\\\\\\\\\\\\\1" escaped "${bundle}")
  file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT [=[
/* Written by kgen_add_bundle. */
#include "@name@.h"
__asm__(".pushsection .rodata\n"
        ".globl @name@, @name@_size\n"
        ".hidden @name@, @name@_size\n"
        "@name@: .incbin \"@escaped@\"\n"
        ".L@name@_end: .balign 8\n"
        "@name@_size: .quad .L@name@_end - @name@\n"
        ".popsection\n");
]=])
  target_sources(${target} PRIVATE "${source}")
  target_include_directories(${target} PRIVATE "${folder}")
  set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES
    OBJECT_DEPENDS "${bundle}" SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON
    COMPILE_OPTIONS -fno-lto)
endfunction()
