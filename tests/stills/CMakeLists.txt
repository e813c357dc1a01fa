set(test_labels address thread)
fwr_test(stills_cpu)
target_link_libraries(test_stills_cpu PRIVATE encode_job)

if(FWR_HAVE_NVJPEG)
  file(STRINGS ${FWR_NVJPEG_INCLUDE_DIR}/nvjpeg.h major REGEX "define NVJPEG_VER_MAJOR")
  string(REGEX MATCH "[0-9]+" major "${major}")

  add_library(nvjpeg_mock SHARED nvjpeg_mock.c)
  target_include_directories(nvjpeg_mock SYSTEM PRIVATE
    ${FWR_NVJPEG_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(nvjpeg_mock PRIVATE fake_cuda PkgConfig::FWR_FFMPEG)
  target_link_options(nvjpeg_mock PRIVATE ${test_linker})
  set_target_properties(nvjpeg_mock PROPERTIES OUTPUT_NAME nvjpeg SOVERSION ${major}
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/nvjpeg)

  foreach(name stills_gpu stills_batch)
    fwr_test(${name} CUDA_ONLY FAKE)
    add_dependencies(test_${name} nvjpeg_mock)
    set_property(TEST ${name}.fake APPEND PROPERTY ENVIRONMENT_MODIFICATION
      LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/tests/nvjpeg)
    set_property(TEST ${name}.cuda APPEND PROPERTY ENVIRONMENT_MODIFICATION
      LD_LIBRARY_PATH=path_list_append:${FWR_NVJPEG_INCLUDE_DIR}/../lib)
  endforeach()
  target_link_libraries(test_stills_gpu PRIVATE encode_job)
elseif(FWR_HAVE_CUDA)
  message(STATUS "nvJPEG is not tested: its header is not installed")
endif()
