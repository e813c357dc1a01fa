/* How long an urgent job takes while another pipeline of the device fills the bus. */
#include "benchmarks.h"
#include "gpu.h"
#include "stream.h"

#include <math.h>

enum {
    BUSY_JOBS = 400,
    IDLE_JOBS = 200,
    URGENT = 1,
};

/* Seconds. Jobs come at uneven times, and so meet the background in every phase. */
#define MAX_PAUSE 0.002
#define WARM_UP 0.02
#define ALONE_SECONDS 0.1

/* Below this fraction of its rate alone, the background does not saturate the bus. */
#define MIN_BACKGROUND 0.33

typedef struct urgent_bench {
    stream *urgent, *background;
    double alone; /* the background's frames per second */
} urgent_bench;

static void time_jobs(urgent_bench *c, double *milliseconds, int count) {
    for (int i = 0; i < count; i++) {
        bench_sleep(MAX_PAUSE * bench_quasirandom(i));
        milliseconds[i] =
            1e3 * stream_latency(c->urgent, fwr_job_params(.priority = URGENT), i == count - 1);
    }
}

static void *run_background(void *background) {
    stream_run(background);
    return NULL;
}

static double on_full_bus(void *state) {
    urgent_bench *c = state;
    double latency[BUSY_JOBS];

    c->background->until = INFINITY;
    const pthread_t thread = bench_thread(run_background, c->background);
    bench_sleep(WARM_UP);

    const int64_t before = c->background->received;
    const double began = bench_now();
    time_jobs(c, latency, BUSY_JOBS);
    const double rate = (double)(c->background->received - before) / (bench_now() - began);

    stream_check(c->urgent);
    c->background->until = 0;
    pthread_join(thread, NULL);
    stream_check(c->background);

    bench_note("full bus: median %.3f ms, p90 %.3f, longest %.3f; background %.0f frames/s of %.0f",
               bench_median(latency, BUSY_JOBS), bench_percentile(latency, BUSY_JOBS, 0.9),
               bench_percentile(latency, BUSY_JOBS, 1), rate, c->alone);
    bench_expect(rate >= MIN_BACKGROUND * c->alone, "the background jobs were starved");
    return bench_percentile(latency, BUSY_JOBS, 0.99);
}

static double on_idle_gpu(void *state) {
    double latency[IDLE_JOBS];

    time_jobs(state, latency, IDLE_JOBS);
    stream_check(((urgent_bench *)state)->urgent);
    bench_note("idle GPU: shortest %.3f ms, p99 %.3f", bench_percentile(latency, IDLE_JOBS, 0),
               bench_percentile(latency, IDLE_JOBS, 0.99));
    return bench_median(latency, IDLE_JOBS);
}

void bench_urgent(void) {
    fwr_device *device = gpu_device();
    const workload small = workload_flip(1920, 1080);
    const workload large = workload_two_lenses(FWR_I420, LENS_8K);
    urgent_bench c = {.background = stream_open(device, &(stream_plan){.work = &large})};

    c.alone = stream_rate(c.background, ALONE_SECONDS);
    c.urgent = stream_open(
        device, &(stream_plan){.work = &small, .params = fwr_pipeline_params(.urgent_jobs = 1)});
    bench_compare(BENCH_MILLISECONDS, on_full_bus, on_idle_gpu, &c);
}
