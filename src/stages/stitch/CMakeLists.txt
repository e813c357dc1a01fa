include(../filter/Rows.cmake)
fwr_sources(cuda.c describe.c memory.c schedule.c stitch.c)
fwr_row_sources(cpu.c plan/sample_avx2.c warp/cpu.c)
fwr_embed_kernels(frameweir_objects fwr_stitch_pass_kernels passes.cu)
fwr_embed_kernels(frameweir_objects fwr_stitch_warp_kernels warp/warp.cu)

# These passes of GCC move loads behind branches, and then the mesh's loop is not vectorised.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  set_property(SOURCE cpu.c TARGET_DIRECTORY frameweir_objects APPEND PROPERTY COMPILE_OPTIONS
    -fno-tree-sink -fno-thread-jumps -fno-tree-pre -fno-split-paths)
endif()
