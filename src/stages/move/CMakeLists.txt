include(../filter/Rows.cmake)

fwr_sources(move.c)
fwr_row_sources(cpu.c)
fwr_embed_kernels(frameweir_objects fwr_move_kernels move.cu)
