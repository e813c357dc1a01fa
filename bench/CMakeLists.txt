add_custom_target(bench_commit BYPRODUCTS commit.h VERBATIM
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}
    -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/commit.h -P ${CMAKE_CURRENT_SOURCE_DIR}/Commit.cmake)

# All but the benchmarks themselves, so that tests can run others through it.
add_library(bench_harness STATIC gpu.c harness.c picture.c results.c stream.c suite.c
  utilization.c workload_noise.c workload_stitch.c)
add_dependencies(bench_harness bench_commit)
target_include_directories(bench_harness PUBLIC . PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(bench_harness
  PUBLIC frameweir PkgConfig::JANSSON Threads::Threads ${CMAKE_DL_LIBS} m)
fwr_embed_kernels(bench_harness bench_kernels kernels.cu)

file(GLOB rows CONFIGURE_DEPENDS rows/*.c)
add_executable(frameweir-bench clip.c ffmpeg.c main.c npp.c nvjpeg_batch.c process.c remap.c
  workload_footage.c ${rows})
target_link_libraries(frameweir-bench PRIVATE bench_harness)
add_dependencies(frameweir-bench frameweir_command)
if(FWR_HAVE_NVJPEG)
  target_compile_definitions(frameweir-bench PRIVATE FWR_HAVE_NVJPEG)
  target_include_directories(frameweir-bench SYSTEM PRIVATE
    ${FWR_NVJPEG_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
endif()

# The scheduler has no public functions, so it is timed by a program of its own.
add_executable(sched-cost sched_cost.c)
target_link_libraries(sched-cost PRIVATE frameweir_internal)
