include(../filter/Rows.cmake)

fwr_sources(cube.c icc.c lut.c table.c tone_map.c)
fwr_row_sources(cpu.c)
fwr_embed_kernels(frameweir_objects fwr_lut_kernels lut.cu)
