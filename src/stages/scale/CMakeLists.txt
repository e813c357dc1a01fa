include(../filter/Rows.cmake)

fwr_sources(scale.c weights.c)
fwr_row_sources(avx2.c cpu.c)
fwr_embed_kernels(frameweir_objects fwr_scale_kernels scale.cu)
