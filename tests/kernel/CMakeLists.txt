set(test_labels address thread)

add_library(kernel_test_fixture STATIC fixture.c)
target_link_libraries(kernel_test_fixture PUBLIC test_support)
fwr_embed_kernels(kernel_test_fixture test_user_kernels kernels.cu)

# kernel_test(NAME ...) is fwr_test() with the pipelines and kernels that these tests share.
function(kernel_test name)
  fwr_test(${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE kernel_test_fixture)
endfunction()

kernel_test(kernel DEVICES FAKE)
kernel_test(host_stage DEVICES FAKE)
kernel_test(soak DEVICES FAKE)
if(NOT FWR_HAVE_CUDA)
  return()
endif()

kernel_test(kernel_source CUDA_ONLY FAKE)
kernel_test(kernel_graph CUDA_ONLY FAKE)

# As with a toolkit in its default directory that is not in the loader's cache.
find_program(FWR_LOADER ld.so)
file(GLOB usual_nvrtc /usr/local/cuda/lib64/libnvrtc.so.*)
if(FWR_LOADER AND usual_nvrtc AND NOT FWR_SANITIZE)
  add_test(NAME kernel_source.unlisted WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${FWR_LOADER} --inhibit-cache $<TARGET_FILE:test_kernel_source>)
  set_tests_properties(kernel_source.unlisted PROPERTIES TIMEOUT 120 LABELS fake ENVIRONMENT
    "FWR_TEST_DEVICE=cuda;FWR_TEST_BUILD=${PROJECT_BINARY_DIR};LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/fake")
endif()

add_custom_command(OUTPUT runtime.o
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -c ${FWR_NVCC_FLAGS} -Xcompiler=-fPIC
    -I${PROJECT_SOURCE_DIR}/include -MD -MF runtime.d -o ${CMAKE_CURRENT_BINARY_DIR}/runtime.o
    ${CMAKE_CURRENT_SOURCE_DIR}/runtime.cu
  DEPENDS runtime.cu DEPFILE runtime.d VERBATIM)
kernel_test(kernel_runtime CUDA_ONLY SOURCES runtime.o)
target_link_libraries(test_kernel_runtime PRIVATE CUDA::cudart_static stdc++)
