include(../filter/Rows.cmake)
fwr_sources(track.c)
fwr_row_sources(cpu.c)
fwr_embed_kernels(frameweir_objects fwr_track_kernels track.cu)

# A patch's sums are vectorised only if their order may change.
set_property(SOURCE cpu.c TARGET_DIRECTORY frameweir_objects APPEND PROPERTY
  COMPILE_OPTIONS -fassociative-math -ffinite-math-only -fno-signed-zeros)
