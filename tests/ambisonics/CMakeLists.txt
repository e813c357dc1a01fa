set(test_labels address)
fwr_test(sound_field SOURCES harmonics.c)
fwr_test(ambisonics_moving DEVICES FAKE SOURCES harmonics.c scene.c)
target_link_libraries(test_ambisonics_moving PRIVATE test_command)

set(test_labels "")
fwr_test(ambisonics DEVICES TIMEOUT 300 SOURCES harmonics.c scene.c)
target_link_libraries(test_ambisonics PRIVATE test_telemetry_parts)
