include(../tutorial/CodeBlocks.cmake)
fwr_extract(street-maps.md ${CMAKE_CURRENT_BINARY_DIR} street.sh)

fwr_test(gps SOURCES ${CMAKE_CURRENT_BINARY_DIR}/street.sh)
target_link_libraries(test_gps PRIVATE test_telemetry_parts)

fwr_test(sampling DEVICES SOURCES ../sync/numbered_clips.c)
target_link_libraries(test_sampling PRIVATE test_command)

set(test_labels address)
fwr_test(gpx)
