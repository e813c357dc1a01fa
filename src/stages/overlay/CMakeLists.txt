include(../filter/Rows.cmake)

fwr_sources(compositor.c)
fwr_row_sources(nadir.c overlay.c sprite.c)
fwr_embed_kernels(frameweir_objects fwr_overlay_kernels overlay.cu)
