fwr_sources(dispatch.c encoder.c level.c nal.c rate_control.c slot.c tables.c)
fwr_embed_kernels(frameweir_objects fwr_h264_kernels kernels.cu)
