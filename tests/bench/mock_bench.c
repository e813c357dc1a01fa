/* A benchmark program whose figures are given and whose faults are deliberate. It times nothing. */
#include "stream.h"
#include "suite.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

typedef struct script {
    double ours[5], baseline[5];
    int calls;
} script;

static double ours(void *state) {
    script *s = state;

    bench_expect(s->calls % 2 == 0, "the sides do not alternate");
    return s->ours[s->calls++ / 2];
}

static double baseline(void *state) {
    script *s = state;

    bench_expect(s->calls % 2 == 1, "the sides do not alternate");
    return s->baseline[s->calls++ / 2];
}

static void compare(bench_unit unit) {
    bench_compare(unit, ours, baseline, &(script){{900, 40, 1, 30, 50}, {5, 10, 80, 20, 2}, 0});
}

static void rate(void) {
    compare(BENCH_FRAMES_PER_SECOND);
}

static void latency(void) {
    compare(BENCH_MILLISECONDS);
}

static double next_of_ours(void *state) {
    script *s = state;

    return s->ours[s->calls++];
}

/* Grows with each run of ours, so that a second run would change the median. */
static double slow_baseline(void *state) {
    return 10 * ((script *)state)->calls;
}

static void slow(void) {
    bench_compare_at_most(BENCH_SLOW_BASELINE, BENCH_FRAMES_PER_SECOND, next_of_ours, slow_baseline,
                          &(script){.ours = {900, 20, 1, 800, 700}});
}

static void percentile(void) {
    double values[200];

    for (int i = 0; i < 200; i++)
        values[i] = 200 - i;
    bench_measured("p99", bench_percentile(values, 200, 0.99), "ms");
}

static void wrong(void) {
    rate();
    bench_expect(false, "the output is wrong");
}

static void empty(void) {
    bench_compare(BENCH_MILLISECONDS, ours, baseline, &(script){{0}, {1, 1, 1, 1, 1}, 0});
}

static void crash(void) {
    raise(SIGKILL);
}

static void hang(void) {
    bench_sleep(1000);
}

static void absent(void) {
    bench_skip("it needs a unicorn");
}

static void run_workload(const workload *work, stream_memory memory, int window) {
    fwr_device *device = bench_open(fwr_device_params(.kind = FWR_DEVICE_CPU));
    stream *s = stream_open(device, &(stream_plan){work, memory, NULL, window});

    stream_rate(s, 0.01);
    stream_close(s);
    fwr_device_close(device);
}

static void workloads(void) {
    const workload all[] = {workload_two_lenses(FWR_I420, 256), workload_two_lenses(FWR_NV12, 256),
                            workload_flip(64, 48), workload_six_lenses(FWR_NV12, 320)};

    for (int i = 0; i < BENCH_COUNT(all); i++)
        run_workload(&all[i], STREAM_POOL, i % 2 ? 0 : 2);
    run_workload(&all[0], STREAM_PAGEABLE, 0);
}

/* The baselines' maps, applied as their kernels apply them. */
static void maps(void) {
    const workload work = workload_two_lenses(FWR_I420, 256);
    const picture got = picture_like(&work.result);
    float *x = bench_alloc(got.size * sizeof *x), *y = bench_alloc(got.size * sizeof *y);
    plane planes[3];

    for (int p = 0, count = picture_planes(&got, planes); p < count; p++) {
        const int width = planes[p].row_bytes;

        workload_two_lens_maps(256, p > 0, x, y);
        for (int i = 0; i < width * planes[p].rows; i++) {
            const float u = fmodf(x[i], 1), v = fmodf(y[i], 1);
            const uint8_t *at =
                work.inputs[0].pixels + planes[p].offset + (int)y[i] * width + (int)x[i];

            got.pixels[planes[p].offset + i] =
                (uint8_t)lroundf((1 - v) * ((1 - u) * at[0] + u * at[1]) +
                                 v * ((1 - u) * at[width] + u * at[width + 1]));
        }
    }
    work.expect(&work, 0, got.pixels, "the maps");
    free(x);
    free(y);
}

static void bad_rig(void) {
    workload work = workload_two_lenses(FWR_I420, 256);

    BENCH_OK(fwr_rig_dual_fisheye(
        fwr_dual_fisheye_params(.fov = DUAL_FISHEYE_FOV + 1, .width = 512, .height = 256),
        &work.rig));
    run_workload(&work, STREAM_POOL, 0);
}

static void bad_pixel(void) {
    const workload work = workload_two_lenses(FWR_I420, 256);

    work.result.pixels[work.result.size - 1] = 0;
    run_workload(&work, STREAM_POOL, 0);
}

int main(int argc, char **argv) {
    static const benchmark list[] = {
        {"wrong", "bad", wrong, 60, ""},
        {"empty", "bad", empty, 60, ""},
        {"crash", "bad", crash, 60, ""},
        {"hang", "slow", hang, 1, ""},
        {"bad-rig", "bad", bad_rig, 60, ""},
        {"bad-pixel", "bad", bad_pixel, 60, ""},
        {"absent", "good", absent, 60, ""},
        {"rate", "good", rate, 60, ""},
        {"latency", "good", latency, 60, ""},
        {"few-runs", "good", slow, 60, ""},
        {"percentile", "good", percentile, 60, ""},
        {"workloads", "pictures", workloads, 60, ""},
        {"maps", "pictures", maps, 60, ""},
    };

    return suite_main(argc, argv, list, BENCH_COUNT(list));
}
