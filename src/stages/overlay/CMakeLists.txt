include(../filter/Rows.cmake)

fwr_sources(compositor.c nadir.c)
fwr_row_sources(nadir_cpu.c overlay.c sprite.c)
fwr_embed_kernels(frameweir_objects fwr_overlay_kernels overlay.cu)
