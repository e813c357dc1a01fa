cmake_minimum_required(VERSION 3.22)
project(frameweir VERSION 0.1.0 LANGUAGES C DESCRIPTION "Video pipelines on the GPU")

option(FWR_CUDA "Build the CUDA device if the toolkit is found" ON)
option(FWR_WERROR "Treat warnings as errors" OFF)
option(FWR_COMMAND "Build the frameweir command" ${PROJECT_IS_TOP_LEVEL})
option(FWR_INSTALL "Add rules for installing" ${PROJECT_IS_TOP_LEVEL})
option(FWR_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(FWR_PYTHON "Build the Python package if its headers are found" ${FWR_TESTS})
set(FWR_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(FWR_TESTS AND NOT FWR_COMMAND)
  message(FATAL_ERROR "frameweir: the tests run the command; set FWR_COMMAND=ON or FWR_TESTS=OFF")
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_BUILD_RPATH "$ORIGIN;${PROJECT_BINARY_DIR}") # $ORIGIN needs /proc, which a chroot may lack
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_definitions(_GNU_SOURCE)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wstrict-prototypes;-Wmissing-prototypes;-Wvla>")
if(FWR_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-Werror>)
endif()
if(FWR_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C>:-fsanitize=${FWR_SANITIZE};-fno-sanitize-recover=all>"
    $<$<NOT:$<CONFIG:Debug>>:-g>)
  add_link_options(-fsanitize=${FWR_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
# A project that contains this one may well have a PkgConfig::FFMPEG, made of other libraries.
pkg_check_modules(FWR_FFMPEG REQUIRED IMPORTED_TARGET libavformat>=59.27 libavcodec libavutil
  libswresample libswscale)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(FWR_STILL_METADATA REQUIRED IMPORTED_TARGET libexif>=0.6.23 expat)
pkg_check_modules(CMINPACK REQUIRED IMPORTED_TARGET cminpack)
pkg_check_modules(ZIMG REQUIRED IMPORTED_TARGET zimg>=3.0)
pkg_check_modules(LCMS2 REQUIRED IMPORTED_TARGET lcms2)
pkg_check_modules(FWR_ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(FWR_PROTOBUF REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(FWR_PROTOC NAMES protoc-c protoc REQUIRED NO_CMAKE_FIND_ROOT_PATH
  DOC "protobuf-c's compiler, or protoc with its plugin")
pkg_check_modules(FWR_ISAL QUIET IMPORTED_TARGET libisal)
if(NOT FWR_ISAL_FOUND)
  message(NOTICE "frameweir: PNG is compressed by zlib; ISA-L (libisal) would be faster")
endif()
pkg_check_modules(VULKAN QUIET IMPORTED_TARGET vulkan>=1.2)
set(FWR_HAVE_VULKAN ${VULKAN_FOUND})
if(NOT FWR_HAVE_VULKAN)
  message(NOTICE "frameweir: building without <frameweir/vulkan.h>; it needs Vulkan's headers")
endif()
include(cmake/Kernels.cmake)
include(cmake/Nvjpeg.cmake)

# Where files that only the command uses are installed, and their path relative to the command.
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME frameweir)
set(FWR_INSTALL_PRIVATE_LIBDIR ${CMAKE_INSTALL_LIBDIR}/frameweir)
file(RELATIVE_PATH FWR_BIN_TO_LIB ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# The library's objects. Tests of its internals link them directly, as frameweir_internal.
add_library(frameweir_objects OBJECT)
target_include_directories(frameweir_objects PUBLIC include src)
target_compile_definitions(frameweir_objects PRIVATE FWR_VERSION="${PROJECT_VERSION}")
target_link_libraries(frameweir_objects
  PUBLIC PkgConfig::FWR_FFMPEG PkgConfig::JANSSON PkgConfig::CMINPACK Threads::Threads
    PkgConfig::ZIMG PkgConfig::LCMS2 PkgConfig::FWR_STILL_METADATA PkgConfig::FWR_ZLIB
    PkgConfig::FWR_PROTOBUF ${CMAKE_DL_LIBS} m)
if(FWR_ISAL_FOUND)
  target_link_libraries(frameweir_objects PUBLIC PkgConfig::FWR_ISAL)
endif()
if(FWR_HAVE_CUDA)
  target_compile_definitions(frameweir_objects PUBLIC FWR_HAVE_CUDA)
  target_include_directories(frameweir_objects SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
endif()

# fwr_sources(FILE...) adds files of the current folder to the library.
function(fwr_sources)
  target_sources(frameweir_objects PRIVATE ${ARGN})
endfunction()

# fwr_add_folders() adds each subfolder that has a CMakeLists.txt.
function(fwr_add_folders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()

add_subdirectory(src)

add_library(frameweir SHARED)
add_library(frameweir::frameweir ALIAS frameweir)
target_link_libraries(frameweir PRIVATE frameweir_objects)
target_include_directories(frameweir PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set(exports ${PROJECT_SOURCE_DIR}/cmake/frameweir.map)
target_link_options(frameweir PRIVATE LINKER:--version-script=${exports})
set_target_properties(frameweir PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
  LINK_DEPENDS ${exports})

if(FWR_COMMAND)
  add_subdirectory(cli)
  add_subdirectory(check)
endif()

if(FWR_INSTALL)
  include(cmake/Install.cmake)
endif()

if(FWR_PYTHON AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(python)
endif()

if(FWR_TESTS)
  enable_testing()
  add_library(frameweir_internal STATIC)
  target_link_libraries(frameweir_internal PUBLIC frameweir_objects)
  add_subdirectory(examples)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()

if(PROJECT_IS_TOP_LEVEL AND FWR_COMMAND)
  if(FWR_INSTALL)
    include(cmake/Package.cmake)
  endif()
  add_subdirectory(demo)

  # What plain `make` builds: every program but the tests.
  add_custom_target(programs)
  add_dependencies(programs frameweir_command)
  if(FWR_TESTS)
    foreach(folder examples bench)
      get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
      foreach(target ${targets})
        add_dependencies(programs ${target})
      endforeach()
    endforeach()
  endif()
endif()
