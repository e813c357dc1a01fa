# A fake of the NVIDIA driver, for programs that have its folder in LD_LIBRARY_PATH.
if(FWR_HAVE_CUDA)
  add_library(fake_cuda SHARED code.c context.c graph.c memory.c stream.c unused.c)
  target_include_directories(fake_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_options(fake_cuda PRIVATE -Wno-missing-prototypes)
  target_link_libraries(fake_cuda PRIVATE Threads::Threads)
  target_link_options(fake_cuda PRIVATE LINKER:-Bsymbolic)
  set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake)
  add_dependencies(test_support fake_cuda)
endif()
