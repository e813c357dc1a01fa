fwr_sources(blend.c cpu.c cpu_tone.c cuda.c survey.c)
fwr_embed_kernels(frameweir_objects fwr_blend_kernels blend.cu)
