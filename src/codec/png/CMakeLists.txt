include(../../stages/filter/Rows.cmake)
fwr_row_sources(encoder.c)
fwr_sources(deflate.c)
if(FWR_ISAL_FOUND)
  fwr_sources(literals.c)
  set_source_files_properties(deflate.c TARGET_DIRECTORY frameweir_objects
    PROPERTIES COMPILE_DEFINITIONS FWR_HAVE_ISAL)
endif()
