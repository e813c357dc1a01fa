set(test_labels thread)

fwr_test(stitch_yuv DEVICES)
add_dependencies(test_stitch_yuv stitch_yuv)
fwr_test(waiting_examples DEVICES)
add_dependencies(test_waiting_examples cancel)
if(FWR_HAVE_CUDA)
  add_dependencies(test_waiting_examples signal)
endif()
