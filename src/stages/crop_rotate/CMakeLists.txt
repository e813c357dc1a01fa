include(../filter/Rows.cmake)

fwr_sources(crop_rotate.c)
fwr_row_sources(cpu.c)
fwr_embed_kernels(frameweir_objects fwr_crop_rotate_kernels crop_rotate.cu)
