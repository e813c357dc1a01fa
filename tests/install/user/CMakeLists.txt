# A user's project, which finds an installed frameweir or, given REPOSITORY, fetches it.
cmake_minimum_required(VERSION 3.22)
project(user C)
enable_testing()

if(REPOSITORY)
  # A common name, here for fewer libraries than frameweir needs.
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(FFMPEG REQUIRED IMPORTED_TARGET libavutil)

  include(FetchContent)
  FetchContent_Declare(frameweir GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(frameweir)

  function(list_targets folder)
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    foreach(target ${targets})
      message(STATUS "target ${target}")
    endforeach()
    get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
    foreach(child ${children})
      list_targets(${child})
    endforeach()
  endfunction()
  list_targets(${frameweir_SOURCE_DIR})
else()
  find_package(frameweir ${WANTED_VERSION} REQUIRED)
endif()

add_executable(record ${EXAMPLE})
target_link_libraries(record PRIVATE frameweir::frameweir)
