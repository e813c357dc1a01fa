fwr_sources(markers.c shared.c)
if(FWR_HAVE_NVJPEG)
  fwr_sources(decoder.c encoder.c library.c)
  set_source_files_properties(decoder.c encoder.c library.c TARGET_DIRECTORY frameweir_objects
    PROPERTIES COMPILE_OPTIONS "-isystem;${FWR_NVJPEG_INCLUDE_DIR}")
else()
  fwr_sources(absent.c)
endif()
