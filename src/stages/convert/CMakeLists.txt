include(../filter/Rows.cmake)

fwr_sources(convert.c plan.c)
fwr_row_sources(cpu.c)
fwr_embed_kernels(frameweir_objects fwr_convert_kernels convert.cu)
