add_library(test_shoot STATIC shoot.c)
target_link_libraries(test_shoot PUBLIC test_studio)

fwr_test(blend_light DEVICES)
fwr_test(blend_hugin DEVICES)

set(test_labels address)
fwr_test(blend_seams DEVICES)

foreach(name blend_light blend_seams blend_hugin)
  target_link_libraries(test_${name} PRIVATE test_shoot)
endforeach()
