add_library(test_handheld STATIC handheld.c markers.c)
target_link_libraries(test_handheld PUBLIC test_footage)

fwr_test(stabilize DEVICES)
target_link_libraries(test_stabilize PRIVATE test_handheld)
fwr_test(stabilize_jobs DEVICES)
target_link_libraries(test_stabilize_jobs PRIVATE test_handheld)

set(test_labels address)
fwr_test(gyro_stabilizer)
target_link_libraries(test_gyro_stabilizer PRIVATE test_handheld)
