set(test_labels address)

add_library(test_pictures STATIC picture.c swscale.c)
target_link_libraries(test_pictures PUBLIC test_support)

foreach(name convert scale crop_rotate lut deinterlace pixel_formats pad floats)
  fwr_test(${name} DEVICES)
  target_link_libraries(test_${name} PRIVATE test_pictures)
endforeach()
fwr_test(filter_video)
fwr_test(as_shown DEVICES)
fwr_test(lossless DEVICES)
fwr_test(filter_buffers)
target_link_libraries(test_filter_buffers PRIVATE test_pictures)
