fwr_sources(build.c cpu.c cpu_avx2.c cuda.c stitch.c)
fwr_embed_kernels(frameweir_objects fwr_stitch_build_kernels build.cu)
fwr_embed_kernels(frameweir_objects fwr_stitch_paint_kernels paint.cu)
