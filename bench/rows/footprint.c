/* What one 8K stream costs besides its work: time to start, memory, and the CPU when idle. */
#include "benchmarks.h"
#include "gpu.h"
#include "stream.h"

#include <time.h>

#define STREAM_SECONDS 0.05
#define IDLE_SECONDS 0.3
#define MEMORY_CAP 300000000

static fwr_device *open_gpu(void) {
    return bench_open(fwr_device_params(.kind = FWR_DEVICE_CUDA));
}

/* Only a process's first start is a cold one, so this is measured once. */
void bench_first_frame(void) {
    gpu_open();

    const workload work = workload_two_lenses(FWR_I420, LENS_8K);
    const double began = bench_now();
    fwr_device *device = open_gpu();
    const double opened = bench_now();
    stream *s = stream_start(device, &(stream_plan){.work = &work});
    const double started = bench_now();
    const double frame = stream_latency(s, NULL, true);

    stream_check(s);
    bench_note("the device took %.3f s, the pipeline %.3f s, and the frame %.3f s", opened - began,
               started - opened, frame);
    bench_measured("first-frame", started - began + frame, "s");
}

/* The driver's own account, which includes kernels, tables and streams. */
static double megabytes_taken(const workload *work, size_t cap) {
    const double before = gpu_memory_used();
    fwr_device *device = open_gpu();
    stream *s = stream_open(
        device, &(stream_plan){.work = work, .params = fwr_pipeline_params(.memory = cap)});
    const double rate = stream_rate(s, STREAM_SECONDS);
    const double taken = gpu_memory_used() - before;

    bench_note("%s: %.0f frames/s", cap ? "capped" : "no cap", rate);
    stream_note(s);
    stream_close(s);
    fwr_device_close(device);
    return taken / 1e6;
}

void bench_memory(void) {
    gpu_open();

    const workload work = workload_two_lenses(FWR_I420, LENS_8K);
    bench_measured("memory-8k", megabytes_taken(&work, 0), "MB");
    bench_measured("memory-8k-cap-300", megabytes_taken(&work, MEMORY_CAP), "MB");
}

static double processor_seconds(void) {
    struct timespec used;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

/* Counts every thread of the process, the driver's too, while one waits in fwr_pull(). */
void bench_idle(void) {
    fwr_device *device = gpu_device();
    const workload work = workload_two_lenses(FWR_I420, LENS_8K);
    stream *s = stream_open(device, &(stream_plan){.work = &work});
    double cpu_usage[BENCH_MAX_REPEATS];

    for (int i = 0; i < settings.repeats; i++) {
        fwr_frame *frame;

        stream_latency(s, NULL, false);
        const double used = processor_seconds(), began = bench_now();
        const fwr_status status = fwr_pull(s->output, (fwr_timeout)(1e9 * IDLE_SECONDS), &frame);

        cpu_usage[i] = (processor_seconds() - used) / (bench_now() - began);
        bench_expect(status == FWR_TIMEOUT, "a pull from an idle pipeline did not time out");
    }
    bench_measured("idle", 100 * bench_median(cpu_usage, settings.repeats), "% of a core");
}
