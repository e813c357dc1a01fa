add_library(test_handheld STATIC handheld.c markers.c)
target_link_libraries(test_handheld PUBLIC test_footage)

function(motion_test name)
  fwr_test(${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE test_handheld)
endfunction()

motion_test(stabilize DEVICES TIMEOUT 300)
motion_test(stabilize_jobs DEVICES)

set(test_labels address)
motion_test(gyro_stabilizer)
motion_test(stabilize_driver DEVICES FAKE)
