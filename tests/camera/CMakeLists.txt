set(test_labels address)
fwr_test(camera DEVICES)
target_link_libraries(test_camera PRIVATE test_command)

set(test_labels "")
fwr_test(camera_calibration DEVICES)
target_link_libraries(test_camera_calibration PRIVATE test_synthetic test_command)
add_dependencies(test_camera_calibration stitch_camera)
