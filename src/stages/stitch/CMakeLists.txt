include(../filter/Rows.cmake)
fwr_sources(cuda.c describe.c memory.c schedule.c stitch.c)
fwr_row_sources(cpu.c plan/quads_avx2.c plan/sample_avx2.c warp/cpu.c warp/read.c)
fwr_embed_kernels(frameweir_objects fwr_stitch_pass_kernels passes.cu)
fwr_embed_kernels(frameweir_objects fwr_stitch_warp_kernels warp/warp.cu)

# Without these, GCC makes branches of a clamp, and then several selections in place of a minimum and
# a maximum. So a float that becomes an index is clamped as an integer, which holds for a NaN too.
set_property(SOURCE cpu.c warp/cpu.c warp/read.c TARGET_DIRECTORY frameweir_objects APPEND PROPERTY
  COMPILE_OPTIONS -ffinite-math-only -fno-signed-zeros)
