add_library(decode_support STATIC clips.c playback.c)
target_link_libraries(decode_support PUBLIC test_support)

function(decode_test name)
  fwr_test(${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE decode_support)
endfunction()

set(test_labels address)
decode_test(decode_files DEVICES)
decode_test(decode_nvdec CUDA_ONLY)
decode_test(decode_source_info)
decode_test(decode_reopen DEVICES)
decode_test(decode_range DEVICES TIMEOUT 300)

set(test_labels address thread)
decode_test(decode_video DEVICES FAKE)
decode_test(decode_access DEVICES)
