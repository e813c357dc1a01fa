add_library(stitch_test_fixture STATIC fixture.c globe.c oracle.c)
target_link_libraries(stitch_test_fixture PUBLIC test_support)

function(stitch_test name)
  fwr_test(${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE stitch_test_fixture)
endfunction()

stitch_test(stitch_formats DEVICES)
stitch_test(stitch_coordinates DEVICES)
stitch_test(stitch_nona DEVICES)
stitch_test(stitch_driver CUDA_ONLY FAKE)
stitch_test(warp)

set(test_labels address)
stitch_test(stitch DEVICES)
stitch_test(stitch_depth_alpha DEVICES)
stitch_test(stitch_reads DEVICES)
stitch_test(stitch_params)

set(test_labels address thread)
stitch_test(stitch_views DEVICES)
