set(test_labels address thread)

fwr_test(device_memory DEVICES FAKE)

# ThreadSanitizer does not let the child of a threaded process start threads.
set(test_labels address)
if(NOT FWR_SANITIZE MATCHES "thread")
  fwr_test(fork DEVICES FAKE)
endif()
set(test_labels address thread)

if(FWR_HAVE_CUDA)
  add_library(device_test_kernels STATIC mocks.c)
  target_link_libraries(device_test_kernels PRIVATE test_support)
  fwr_embed_kernels(device_test_kernels test_device_kernels kernels.cu)

  fwr_test(cuda_device CUDA_ONLY FAKE)
  target_link_libraries(test_cuda_device PRIVATE device_test_kernels)
  fwr_test(fake_driver FAKE_ONLY)
  target_link_libraries(test_fake_driver PRIVATE device_test_kernels)
endif()
