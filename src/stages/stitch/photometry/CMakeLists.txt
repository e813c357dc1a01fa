fwr_sources(photometry.c)
fwr_row_sources(avx2.c)
fwr_embed_kernels(frameweir_objects fwr_photometry_kernels photometry.cu)
