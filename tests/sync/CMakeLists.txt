set(test_labels address)

fwr_test(audio_offset SOURCES numbered_clips.c)
fwr_test(sync_command DEVICES SOURCES numbered_clips.c)
target_link_libraries(test_sync_command PRIVATE test_command)
fwr_test(in_step DEVICES SOURCES numbered_clips.c)
target_link_libraries(test_in_step PRIVATE test_command)

set(test_labels address thread)
fwr_test(frame_sync DEVICES SOURCES numbered_clips.c)
fwr_test(pairing DEVICES SOURCES numbered_clips.c)
