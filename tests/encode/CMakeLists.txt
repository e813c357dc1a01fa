add_library(encode_job STATIC job.c)
target_link_libraries(encode_job PUBLIC test_support)

add_library(failing_disk OBJECT failing_disk.c)
target_link_libraries(failing_disk PUBLIC test_support)
target_link_options(failing_disk INTERFACE
  LINKER:--wrap=pwrite,--wrap=pread,--wrap=ftruncate,--wrap=fdatasync,--wrap=close)

function(fwr_encode_test name)
  fwr_test(${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE encode_job)
endfunction()

fwr_encode_test(encode_quality DEVICES TIMEOUT 300)

set(test_labels address)
fwr_test(check_writable)
fwr_encode_test(encode_video DEVICES)
fwr_encode_test(encode_metadata)
fwr_encode_test(encode_audio)
fwr_encode_test(encode_files)
fwr_test(encode_callback DEVICES)

set(test_labels address thread)
fwr_encode_test(encode_live DEVICES FAKE)
fwr_encode_test(encode_pipes DEVICES)
fwr_encode_test(encode_faults DEVICES)
target_link_libraries(test_encode_faults PRIVATE failing_disk)

pkg_check_modules(FFNVCODEC QUIET ffnvcodec)
if(FWR_HAVE_CUDA AND FFNVCODEC_FOUND)
  add_library(nvenc_mock SHARED nvenc_mock.c)
  target_include_directories(nvenc_mock SYSTEM PRIVATE
    ${CUDAToolkit_INCLUDE_DIRS} ${FFNVCODEC_INCLUDE_DIRS})
  target_link_libraries(nvenc_mock PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(nvenc_mock PROPERTIES OUTPUT_NAME nvidia-encode SOVERSION 1
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/nvenc)

  fwr_encode_test(nvenc CUDA_ONLY FAKE)
  add_dependencies(test_nvenc nvenc_mock)
elseif(FWR_HAVE_CUDA)
  message(STATUS "NVENC is not tested: its headers (ffnvcodec) are not installed")
endif()
