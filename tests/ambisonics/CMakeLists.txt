set(test_labels address)

fwr_test(sound_field SOURCES harmonics.c)
fwr_test(ambisonics DEVICES TIMEOUT 300 SOURCES harmonics.c scene.c)
fwr_test(ambisonics_moving DEVICES FAKE SOURCES harmonics.c scene.c)
foreach(name ambisonics ambisonics_moving)
  target_link_libraries(test_${name} PRIVATE test_command)
endforeach()
