set(test_labels address)

fwr_test(tensor DEVICES SOURCES reference.c)
target_link_libraries(test_tensor PRIVATE test_pictures)
