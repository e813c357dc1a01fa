fwr_sources(build.c cpu.c cpu_avx2.c cpu_plain.c cuda.c general.c general_avx2.c sample_avx2.c
  stitch.c)
fwr_embed_kernels(frameweir_objects fwr_stitch_build_kernels build.cu)
fwr_embed_kernels(frameweir_objects fwr_stitch_general_kernels general.cu)
fwr_embed_kernels(frameweir_objects fwr_stitch_paint_kernels paint.cu)
set_source_files_properties(general_avx2.c TARGET_DIRECTORY frameweir_objects PROPERTIES
  COMPILE_OPTIONS -ffp-contract=fast)
