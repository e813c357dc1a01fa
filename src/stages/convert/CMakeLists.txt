include(../filter/Rows.cmake)

fwr_sources(convert.c plan.c)
fwr_row_sources(avx2.c cpu.c)
fwr_embed_kernels(frameweir_objects fwr_convert_kernels convert.cu)
