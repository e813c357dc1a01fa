fwr_sources(build.c cpu.c cpu_avx2.c cuda.c general.c stitch.c)
fwr_embed_kernels(frameweir_objects fwr_stitch_build_kernels build.cu)
fwr_embed_kernels(frameweir_objects fwr_stitch_general_kernels general.cu)
fwr_embed_kernels(frameweir_objects fwr_stitch_paint_kernels paint.cu)
