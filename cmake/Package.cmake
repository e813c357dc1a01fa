# The Debian package. It depends on what its programs link, which leaves out the CUDA driver and
# toolkit: those are opened at run time.
set(FWR_MAINTAINER "frameweir <frameweir@example.org>" CACHE STRING
  "The Debian package's maintainer, as NAME <EMAIL>")

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT ${FWR_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "video pipelines on NVIDIA GPUs, and a 360-degree stitcher")
set(CPACK_PACKAGE_DESCRIPTION
"frameweir decodes or uploads frames, runs kernels on them, and encodes,
downloads or displays them. It uses a GPU if NVIDIA's driver is installed, and
otherwise the CPU. The package has the command, the C library and its headers.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION video)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(FWR_HAVE_VULKAN)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS libvulkan-dev)
endif()

# Making the shlibs file itself, CPack would warn that the library of `check` has no soname.
set(shlibs ${PROJECT_BINARY_DIR}/to-install/shlibs)
get_target_property(soversion frameweir SOVERSION)
file(WRITE ${shlibs} "libframeweir ${soversion} frameweir (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${shlibs} ${PROJECT_SOURCE_DIR}/cmake/deb/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# CPack's own way of installing would first build everything, the tests included.
configure_file(cmake/deb/Fill.cmake.in ${PROJECT_BINARY_DIR}/to-install/Fill.cmake @ONLY)
set(CPACK_INSTALL_SCRIPTS ${PROJECT_BINARY_DIR}/to-install/Fill.cmake)
set(CPACK_INSTALL_CMAKE_PROJECTS "")
include(CPack)
