/* Every benchmark; main.c says what each one measures. */
#ifndef BENCH_BENCHMARKS_H
#define BENCH_BENCHMARKS_H

void bench_stitch_kernel(void);
void bench_stitch_multiband(void);
void bench_stitch_default(void);
void bench_stitch_moving(void);
void bench_stitch_10_bit(void);
void bench_stitch_cubic(void);
void bench_reframe(void);
void bench_memory_floor(void);
void bench_six_lenses(void);

void bench_host_pinned(void);
void bench_host_malloc(void);
void bench_many_pipelines(void);

void bench_one_copy_engine(void);
void bench_small_frames(void);

void bench_decode_stitch(void);
void bench_decode_scale(void);
void bench_cancel(void);

void bench_file_to_file(void);
void bench_h264_encode(void);

void bench_jpeg_decode(void);

void bench_command_4k(void);
void bench_command_two_files(void);
void bench_command_jpeg(void);
void bench_command_png(void);
void bench_photo_batch(void);
void bench_photo_batch_cpu(void);
void bench_command_photo(void);
void bench_command_short(void);
void bench_sample_stills(void);
void bench_sample_stills_cpu(void);

void bench_stabilize_gyro(void);
void bench_stabilize_image(void);
void bench_stabilize_gyro_cpu(void);
void bench_stabilize_image_cpu(void);

void bench_stitch_cpu(void);
void bench_stitch_cpu_default(void);

void bench_urgent(void);
void bench_inherit(void);

void bench_check_overhead(void);

/* What that runs in two more processes of this program, which have this for their argument. */
#define BENCH_SERVE "--serve-host-job"
void bench_serve_host_job(void);

void bench_first_frame(void);
void bench_memory(void);
void bench_clip_memory(void);
void bench_idle(void);

void bench_live_latency(void);
void bench_live_latency_cpu(void);

#endif
