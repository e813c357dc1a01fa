add_library(test_ray_tracer STATIC ray_tracer.c)
target_link_libraries(test_ray_tracer PUBLIC stitch_test_fixture)

fwr_test(blend_exposure DEVICES)
fwr_test(blend_hugin DEVICES)

set(test_labels address)
fwr_test(blend_flow DEVICES)
fwr_test(blend_seams DEVICES)

foreach(name blend_exposure blend_flow blend_seams blend_hugin)
  target_link_libraries(test_${name} PRIVATE test_ray_tracer)
endforeach()
