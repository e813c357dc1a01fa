# The Python package. In a build tree it lies in python/, for PYTHONPATH; pyproject.toml installs it.
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
find_path(FWR_DLPACK_INCLUDE_DIR dlpack/dlpack.h DOC "The folder that has dlpack/dlpack.h")
if(NOT Python_FOUND OR NOT FWR_DLPACK_INCLUDE_DIR)
  set(needs "the headers of Python 3.11 or later (python3-dev) and of DLPack (libdlpack-dev)")
  if(SKBUILD)
    message(FATAL_ERROR "frameweir: the Python package needs ${needs}")
  endif()
  message(NOTICE "frameweir: building without the Python package; it needs ${needs}")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/frameweir)
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(frameweir_python MODULE ${sources})
target_compile_definitions(frameweir_python PRIVATE Py_LIMITED_API=0x030B0000)
target_include_directories(frameweir_python SYSTEM PRIVATE ${FWR_DLPACK_INCLUDE_DIR})
target_link_libraries(frameweir_python PRIVATE frameweir Python::Module)
set_target_properties(frameweir_python PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY ${package})

if(NOT SKBUILD)
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/frameweir
    frameweir/*.py frameweir/*.pyi frameweir/py.typed)
  file(MAKE_DIRECTORY ${package}/bin)
  file(CREATE_LINK ../../../frameweir ${package}/bin/frameweir SYMBOLIC)
  foreach(module ${modules})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/frameweir/${module} ${package}/${module} SYMBOLIC)
  endforeach()
  return()
endif()

# The package's folder is the prefix. A wheel cannot hold links, so the library is one file.
set_target_properties(frameweir PROPERTIES VERSION 0)
set_target_properties(frameweir_python PROPERTIES INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")
install(TARGETS frameweir_python DESTINATION . COMPONENT python)
install(TARGETS frameweir frameweir_command COMPONENT python
  LIBRARY COMPONENT python NAMELINK_SKIP)
if(TARGET frameweir_watcher)
  install(TARGETS frameweir_watcher frameweir_probe DESTINATION ${FWR_INSTALL_PRIVATE_LIBDIR}
    COMPONENT python)
endif()
