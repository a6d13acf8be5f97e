# Installing and packaging. No installed file names the prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kgen)
install(TARGETS kgen EXPORT kgen)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/kgen TYPE INCLUDE)
install(EXPORT kgen NAMESPACE kgen:: FILE kgenTargets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(kgenConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/kgenConfigVersion.cmake ${PROJECT_SOURCE_DIR}/cmake/kgenConfig.cmake
        ${PROJECT_SOURCE_DIR}/cmake/kgenBundle.cmake DESTINATION ${package_folder})
if(KGEN_BUILD_CLI)
  install(TARGETS kgen_cli EXPORT kgen)
endif()

file(RELATIVE_PATH include_from_pkgconfig
     ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${PROJECT_SOURCE_DIR}/cmake/kgen.pc.in kgen.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kgen.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME kgen-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
