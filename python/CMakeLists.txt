find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(kgen_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF)
kgen_configure(kgen_python)
target_link_libraries(kgen_python PRIVATE kgen_runtime ${CMAKE_DL_LIBS})
target_link_options(kgen_python PRIVATE LINKER:--exclude-libs,ALL)
target_compile_definitions(kgen_python PRIVATE KGEN_VERSION="${PROJECT_VERSION}")
set_target_properties(kgen_python PROPERTIES
  OUTPUT_NAME _kgen LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/kgen)

if(SKBUILD)
  install(TARGETS kgen_python DESTINATION kgen)
  install(TARGETS kgen_cli DESTINATION kgen/bin)
else()
  # With PYTHONPATH set to this folder of the build tree, the package works uninstalled.
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
       kgen/*.py kgen/*.pyi kgen/py.typed)
  foreach(file IN LISTS files)
    configure_file(${file} ${file} COPYONLY)
  endforeach()
  file(CREATE_LINK ../../bin ${CMAKE_CURRENT_BINARY_DIR}/kgen/bin SYMBOLIC)
endif()
