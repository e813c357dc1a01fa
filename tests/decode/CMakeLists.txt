add_library(decode_support STATIC clips.c playback.c)
target_link_libraries(decode_support PUBLIC test_support)

function(decode_test name)
  fwr_test(${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE decode_support)
endfunction()

decode_test(decode_cache DEVICES)

set(test_labels address)
decode_test(decode_files DEVICES)
decode_test(decode_nvdec CUDA_ONLY)
decode_test(decode_source_info)
decode_test(decode_sps)
decode_test(decode_reopen DEVICES)
decode_test(decode_bytes DEVICES)
decode_test(clip_loader DEVICES FAKE)
decode_test(decode_range DEVICES TIMEOUT 300)

set(test_labels address thread)
decode_test(decode_video DEVICES FAKE)
decode_test(decode_access DEVICES)

set(test_labels thread)
decode_test(decode_pool CUDA_ONLY FAKE)

pkg_check_modules(FFNVCODEC QUIET ffnvcodec)
if(FWR_HAVE_CUDA AND FFNVCODEC_FOUND)
  pkg_check_modules(AVCODEC REQUIRED IMPORTED_TARGET libavcodec libavutil)
  add_library(nvdec_mock SHARED nvdec_mock.c)
  target_include_directories(nvdec_mock SYSTEM PRIVATE
    ${CUDAToolkit_INCLUDE_DIRS} ${FFNVCODEC_INCLUDE_DIRS})
  target_compile_options(nvdec_mock PRIVATE -Wno-missing-prototypes)
  target_link_libraries(nvdec_mock PRIVATE fake_cuda PkgConfig::AVCODEC)
  set_target_properties(nvdec_mock PROPERTIES OUTPUT_NAME nvcuvid SOVERSION 1
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/nvdec)
  add_dependencies(decode_support nvdec_mock)
endif()
