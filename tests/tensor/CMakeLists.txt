set(test_labels address)

add_library(test_tensors STATIC device.c reference.c)
target_link_libraries(test_tensors PUBLIC test_pictures)

fwr_test(tensor DEVICES)
fwr_test(tensor_stage DEVICES FAKE)

set(test_labels address thread)
fwr_test(batcher DEVICES FAKE)
fwr_test(side_data DEVICES FAKE)

foreach(name tensor tensor_stage batcher side_data)
  target_link_libraries(test_${name} PRIVATE test_tensors)
endforeach()
