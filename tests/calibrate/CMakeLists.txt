add_library(test_synthetic STATIC synthetic.c)
target_link_libraries(test_synthetic PUBLIC test_support)

fwr_test(calibrate)
fwr_test(calibrate_samples TIMEOUT 300)
fwr_test(calibrate_command DEVICES)

set(test_labels address)
fwr_test(rig_save)

target_link_libraries(test_calibrate PRIVATE test_synthetic)
target_link_libraries(test_calibrate_samples PRIVATE test_synthetic)
target_link_libraries(test_calibrate_command PRIVATE test_synthetic test_command)
