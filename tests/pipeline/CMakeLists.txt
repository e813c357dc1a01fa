set(test_labels address thread)

add_library(pipeline_probe STATIC linear.c probe.c waiters.c)
target_link_libraries(pipeline_probe PRIVATE test_support)

foreach(name io graph lifecycle jobs timelines drop buffers)
  fwr_test(${name} DEVICES FAKE)
  target_link_libraries(test_${name} PRIVATE pipeline_probe)
endforeach()

fwr_test(params)
target_link_libraries(test_params PRIVATE pipeline_probe)

if(FWR_HAVE_CUDA)
  fwr_test(callers_stream CUDA_ONLY FAKE)
  target_link_libraries(test_callers_stream PRIVATE pipeline_probe device_test_kernels)
  fwr_test(integrated CUDA_ONLY)
endif()
