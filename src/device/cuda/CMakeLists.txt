if(FWR_HAVE_CUDA)
  fwr_sources(code.c cuda.c driver.c interop.c memory.c stream.c)
  list(GET FWR_CUDA_ARCHITECTURES 0 oldest)
  set_source_files_properties(cuda.c TARGET_DIRECTORY frameweir_objects
    PROPERTIES COMPILE_DEFINITIONS FWR_CUDA_OLDEST=${oldest})
else()
  fwr_sources(absent.c)
endif()
