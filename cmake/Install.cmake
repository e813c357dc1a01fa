# What `cmake --install` gives. Every part finds the others by relative paths, so the prefix may be
# chosen when installing, and the installed tree may be moved.
include(CMakePackageConfigHelpers)

set(generated ${PROJECT_BINARY_DIR}/to-install)

# An FFmpeg outside the system's folders is found where the build found it.
# INSTALL_RPATH_USE_LINK_PATH would leave out one that lies within the checkout.
if(NOT CMAKE_CROSSCOMPILING)
  set(folders ${FWR_FFMPEG_LIBRARY_DIRS} ${JANSSON_LIBRARY_DIRS} ${CMINPACK_LIBRARY_DIRS}
    ${ZIMG_LIBRARY_DIRS} ${LCMS2_LIBRARY_DIRS} ${FWR_STILL_METADATA_LIBRARY_DIRS}
    ${FWR_PROTOBUF_LIBRARY_DIRS})
  list(REMOVE_ITEM folders ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
  set_property(TARGET frameweir APPEND PROPERTY INSTALL_RPATH ${folders})
endif()
install(TARGETS frameweir EXPORT frameweir INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

file(GLOB headers CONFIGURE_DEPENDS include/frameweir/*.h)
if(NOT FWR_HAVE_VULKAN)
  list(FILTER headers EXCLUDE REGEX "/vulkan\\.h$")
endif()
install(FILES ${headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/frameweir)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE pc_to_prefix)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
  BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE prefix_to_headers)
configure_file(cmake/frameweir.pc.in ${generated}/frameweir.pc @ONLY)
install(FILES ${generated}/frameweir.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The dependencies of the library are all private, so the package looks for none.
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/frameweir)
install(EXPORT frameweir NAMESPACE frameweir:: FILE frameweir-targets.cmake DESTINATION ${package})
file(CONFIGURE OUTPUT ${generated}/frameweir-config.cmake @ONLY
  CONTENT [[include("${CMAKE_CURRENT_LIST_DIR}/frameweir-targets.cmake")]])
write_basic_package_version_file(${generated}/frameweir-config-version.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/frameweir-config.cmake ${generated}/frameweir-config-version.cmake
  DESTINATION ${package})

# Laid out as in the source, so that the links between the pages hold. CMAKE_INSTALL_DOCDIR may name
# a project that contains this one.
set(manual ${CMAKE_INSTALL_DATAROOTDIR}/doc/frameweir)
file(GLOB top_pages CONFIGURE_DEPENDS *.md)
install(FILES ${top_pages} LICENSE DESTINATION ${manual})
install(DIRECTORY docs examples DESTINATION ${manual} USE_SOURCE_PERMISSIONS
  PATTERN CMakeLists.txt EXCLUDE PATTERN *.1 EXCLUDE)

if(FWR_COMMAND)
  set_property(TARGET frameweir_command APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${FWR_BIN_TO_LIB}")
  install(TARGETS frameweir_command)

  file(GLOB pages CONFIGURE_DEPENDS docs/*.1)
  install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
