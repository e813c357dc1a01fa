fwr_test(overlay DEVICES)
target_link_libraries(test_overlay PRIVATE test_pictures test_command)

fwr_test(editing DEVICES)
target_link_libraries(test_editing PRIVATE test_handheld)

set(test_labels address)
fwr_test(keyframes)
