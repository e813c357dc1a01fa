fwr_sources(pad.c)
fwr_embed_kernels(frameweir_objects fwr_pad_kernels pad.cu)
