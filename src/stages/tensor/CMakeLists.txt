include(../filter/Rows.cmake)

fwr_sources(geometry.c params.c plan.c stage.c writer.c)
fwr_row_sources(cpu.c)
fwr_embed_kernels(frameweir_objects fwr_tensor_kernels tensor.cu)
