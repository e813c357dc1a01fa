# The analysis needs nothing but Jansson, so it is built and tested everywhere.
file(GLOB analysis CONFIGURE_DEPENDS explain/*.c)
add_library(frameweir_explain STATIC ${analysis} hash_table.c watch/site_stats.c watch/work.c
  ${PROJECT_SOURCE_DIR}/src/base/printable.c ${PROJECT_SOURCE_DIR}/src/base/redact.c)
target_include_directories(frameweir_explain
  PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(frameweir_explain PUBLIC PkgConfig::JANSSON m)

pkg_check_modules(FWR_LIBDW QUIET IMPORTED_TARGET libdw)
set(lacks)
if(FWR_HAVE_CUDA)
  find_path(FWR_CUPTI_INCLUDE_DIR cupti.h
    HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)
endif()
if(NOT FWR_HAVE_CUDA OR NOT FWR_CUPTI_INCLUDE_DIR)
  list(APPEND lacks "the CUDA toolkit with CUPTI")
endif()
if(NOT FWR_LIBDW_FOUND)
  list(APPEND lacks "libdw (libdw-dev)")
endif()
if(lacks)
  list(JOIN lacks " and " lacks)
  message(NOTICE "frameweir: building without `frameweir check`; it needs ${lacks}")
  set_source_files_properties(${PROJECT_SOURCE_DIR}/cli/check.c TARGET_DIRECTORY frameweir_command
    PROPERTIES COMPILE_DEFINITIONS "FWR_CHECK_LACKS=\"${lacks}\"")
  return()
endif()

# The watcher writes its report through src/base/os/outfile.c; the linker takes no more of this.
add_library(frameweir_watcher_base STATIC $<TARGET_OBJECTS:frameweir_objects>)
set_target_properties(frameweir_watcher_base PROPERTIES LINKER_LANGUAGE C)
target_include_directories(frameweir_watcher_base
  INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)

add_executable(frameweir_watcher watch/demangle.c watch/gil.c watch/main.c watch/symbolizer.c
  watch/process.c watch/program.c watch/py_spy.c watch/report.c watch/snapshot.c watch/symbols.c
  watch/tasks.c)
target_link_libraries(frameweir_watcher
  PRIVATE frameweir_explain frameweir_watcher_base PkgConfig::FWR_LIBDW stdc++ ${CMAKE_DL_LIBS})
set_target_properties(frameweir_watcher PROPERTIES OUTPUT_NAME frameweir-watcher)

# The probe is loaded into arbitrary programs: it brings no sanitizer and no library but libc, and
# has its own unwinder. Its calls are bound at the start, as the loader's lock may be taken later.
file(GLOB probe CONFIGURE_DEPENDS probe/*.c)
add_library(frameweir_probe MODULE ${probe} hash_table.c)
target_include_directories(frameweir_probe PRIVATE .)
target_include_directories(frameweir_probe SYSTEM
  PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${FWR_CUPTI_INCLUDE_DIR})
target_compile_options(frameweir_probe PRIVATE -fno-sanitize=all -fasynchronous-unwind-tables)
target_link_options(frameweir_probe PRIVATE -fno-sanitize=all -static-libgcc LINKER:-z,now,-z,nodelete)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_link_options(frameweir_probe
    PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/probe/versions.map)
endif()
target_link_libraries(frameweir_probe PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(frameweir_probe PROPERTIES OUTPUT_NAME frameweir-check)

add_dependencies(frameweir_command frameweir_watcher frameweir_probe)
if(FWR_INSTALL)
  install(TARGETS frameweir_watcher frameweir_probe DESTINATION ${FWR_INSTALL_PRIVATE_LIBDIR})
endif()
