add_library(h264_stream STATIC scene.c stream.c)
target_link_libraries(h264_stream PUBLIC test_support)

set(test_labels address)
fwr_test(h264_bit_exact DEVICES TIMEOUT 300)
target_link_libraries(test_h264_bit_exact PRIVATE h264_stream)

fwr_test(h264_driver CUDA_ONLY FAKE)

set(test_labels)
fwr_test(h264_rate DEVICES TIMEOUT 300)
target_link_libraries(test_h264_rate PRIVATE h264_stream)

fwr_test(h264_command DEVICES)
target_link_libraries(test_h264_command PRIVATE test_command)
add_dependencies(test_h264_command frameweir_command)
