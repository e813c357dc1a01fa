set(test_labels address)

fwr_test(sound_offset SOURCES takes.c)
fwr_test(sync_command DEVICES SOURCES takes.c)
target_link_libraries(test_sync_command PRIVATE test_command)

set(test_labels address thread)
fwr_test(pairing DEVICES SOURCES takes.c)
