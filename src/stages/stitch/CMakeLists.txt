include(../filter/Rows.cmake)
fwr_sources(cuda.c describe.c memory.c schedule.c stitch.c)
fwr_row_sources(cpu.c cpu_avx2.c plan/quads_avx2.c plan/sample_avx2.c warp/cpu.c warp/read.c)

# Quotients and roots within 2 ulp are exact enough, and take no branch to a slow path.
set(arithmetic --ftz=true --prec-div=false --prec-sqrt=false)
fwr_embed_kernels(frameweir_objects fwr_stitch_pass_kernels passes.cu ${arithmetic})
fwr_embed_kernels(frameweir_objects fwr_stitch_warp_kernels warp/warp.cu ${arithmetic})

# Without these, GCC makes branches of a clamp, and then several selections in place of a minimum and
# a maximum. So a float that becomes an index is clamped as an integer, which holds for a NaN too.
set_property(SOURCE cpu.c cpu_avx2.c warp/cpu.c warp/read.c TARGET_DIRECTORY frameweir_objects
  APPEND PROPERTY COMPILE_OPTIONS -ffinite-math-only -fno-signed-zeros)

# Instrumented, the passes take 80 times as long in every test that stitches. So sanitizers see them
# in plain C alone, which the tests of blending run too.
if(FWR_SANITIZE)
  set_property(SOURCE cpu_avx2.c TARGET_DIRECTORY frameweir_objects APPEND PROPERTY
    COMPILE_OPTIONS -fno-sanitize=all -O3)
endif()
