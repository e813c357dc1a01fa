set(test_labels address)

add_library(test_telemetry_parts STATIC formats.c memory.c mp4.c properties.c)
target_link_libraries(test_telemetry_parts PUBLIC test_command)

foreach(name insta360 tracks gcsv mutations files samples)
  fwr_test(telemetry_${name})
  target_link_libraries(test_telemetry_${name} PRIVATE test_telemetry_parts)
endforeach()

add_library(fuzz_telemetry_entry OBJECT guided.c)
target_link_libraries(fuzz_telemetry_entry PUBLIC test_telemetry_parts)
if(FWR_SANITIZE MATCHES fuzzer)
  add_executable(fuzz_telemetry)
  target_link_libraries(fuzz_telemetry PRIVATE fuzz_telemetry_entry -fsanitize=fuzzer)
endif()
