fwr_test(stitch_yuv DEVICES)
add_dependencies(test_stitch_yuv stitch_yuv)
fwr_test(waiting_examples DEVICES)
