/* The 8K job with its frames in device memory, which the kernel alone limits. */
#include "benchmarks.h"
#include "gpu.h"
#include "npp.h"
#include "stream.h"

enum {
    /* Each is about as large as the L2 cache. */
    BASELINE_FRAMES = 6,
    /* Like frameweir, baselines let one frame begin while the one before ends. */
    STREAMS = 2,
    REMAPPED_FRAMES = 500,
    COPIED_FRAMES = 2000,
    LENS_5_7K = 2880,
};

#define SECONDS 0.15

typedef struct device_to_device {
    workload work, own; /* the baseline's, and frameweir's */
    stream *ours;
    uint8_t *inputs[BASELINE_FRAMES], *outputs[BASELINE_FRAMES];
    void *streams[STREAMS];
    picture fetched;
    frame_map map;
} device_to_device;

static stream *open_stream(fwr_device *device, const workload *work) {
    return stream_open(device, &(stream_plan){.work = work, .memory = STREAM_DEVICE});
}

/* NVDEC gives NV12, so frameweir takes that. NPP's remap cannot, and gets the same picture in the
 * planes that it is best at. */
static void prepare(device_to_device *c, fwr_device *device, workload own) {
    c->work = workload_two_lenses(FWR_I420, own.inputs[0].height);
    c->own = own;
    c->fetched = picture_like(&c->work.result);
    for (int i = 0; i < STREAMS; i++)
        c->streams[i] = gpu_stream();
    for (int i = 0; i < BASELINE_FRAMES; i++) {
        c->inputs[i] = gpu_alloc(c->fetched.size);
        c->outputs[i] = gpu_alloc(c->fetched.size);
        picture_write_variant(&c->work.inputs[0], i, c->fetched.pixels);
        gpu_write(c->inputs[i], c->fetched.pixels, c->fetched.size);
    }
    c->ours = open_stream(device, &c->own);
}

static double stitch(void *state) {
    return 1e3 / stream_rate(((device_to_device *)state)->ours, SECONDS);
}

/* Returns milliseconds per frame, and leaves the last output in `fetched`. */
static double time_frames(device_to_device *c, int count,
                          void (*queue)(device_to_device *, int frame, void *stream)) {
    const int checked = BASELINE_FRAMES - 1;

    gpu_clear(c->outputs[checked], c->fetched.size);
    const double began = bench_now();
    for (int i = 0; i < count; i++)
        queue(c, i % BASELINE_FRAMES, c->streams[i % STREAMS]);
    for (int i = 0; i < STREAMS; i++)
        GPU_OK(gpu.wait(c->streams[i]));
    const double seconds = bench_now() - began;

    gpu_read(c->fetched.pixels, c->outputs[checked], c->fetched.size);
    return 1e3 * seconds / count;
}

static void queue_remap(device_to_device *c, int frame, void *cuda_stream) {
    remap_frame(&c->map, npp_remap, c->outputs[frame], c->inputs[frame], cuda_stream);
}

static double remap_with_npp(void *state) {
    device_to_device *c = state;
    const double milliseconds = time_frames(c, REMAPPED_FRAMES, queue_remap);

    c->work.expect(&c->work, BASELINE_FRAMES - 1, c->fetched.pixels, "NPP");
    return milliseconds;
}

static void compare_with_npp(workload own) {
    fwr_device *device = gpu_device();
    device_to_device c;

    npp_open();
    c.map = remap_create(own.inputs[0].height);
    prepare(&c, device, own);
    time_frames(&c, BASELINE_FRAMES, queue_remap); /* loads NPP's kernels */

    bench_compare(BENCH_MILLISECONDS, stitch, remap_with_npp, &c);
    stream_note(c.ours);
}

void bench_stitch_kernel(void) {
    compare_with_npp(workload_two_lenses(FWR_NV12, LENS_8K));
}

void bench_stitch_multiband(void) {
    workload own = workload_two_lenses(FWR_NV12, LENS_8K);

    own.multiband = true;
    compare_with_npp(own);
}

static void compare_footage(const footage_plan *plan) {
    gpu_device(); /* skips the benchmark before its input is made */
    compare_with_npp(workload_footage(plan));
}

void bench_stitch_default(void) {
    compare_footage(&(footage_plan){.format = FWR_NV12, .lens_side = LENS_8K});
}

void bench_stitch_moving(void) {
    compare_footage(&(footage_plan){.format = FWR_NV12, .lens_side = LENS_8K, .moving = true});
}

void bench_stitch_10_bit(void) {
    compare_footage(&(footage_plan){.format = FWR_P010, .lens_side = LENS_8K, .moving = true});
}

void bench_stitch_cubic(void) {
    compare_footage(&(footage_plan){.format = FWR_NV12,
                                    .lens_side = LENS_8K,
                                    .moving = true,
                                    .interpolation = FWR_INTERPOLATION_CUBIC});
}

void bench_reframe(void) {
    compare_footage(
        &(footage_plan){.format = FWR_NV12, .lens_side = LENS_5_7K, .moving = true, .flat = true});
}

static void queue_copy(device_to_device *c, int frame, void *cuda_stream) {
    GPU_OK(gpu.copy(c->outputs[frame], c->inputs[frame], c->fetched.size, cuda_stream));
}

static double copy_frames(void *state) {
    device_to_device *c = state;
    const double milliseconds = time_frames(c, COPIED_FRAMES, queue_copy);

    picture_expect(&c->work.inputs[0], BASELINE_FRAMES - 1, c->fetched.pixels, PICTURE_EXACT,
                   "the copy");
    return milliseconds;
}

void bench_memory_floor(void) {
    fwr_device *device = gpu_device();
    device_to_device c;

    prepare(&c, device, workload_two_lenses(FWR_NV12, LENS_8K));
    const bench_results nv12 = bench_alternate(stitch, copy_frames, &c);
    c.ours = open_stream(device, &c.work);
    const bench_results i420 = bench_alternate(stitch, copy_frames, &c);

    bench_measured("memory-floor", nv12.baseline, "ms");
    bench_measured("kernel-over-floor", nv12.ours / nv12.baseline, "times");
    bench_measured("kernel-i420", i420.ours, "ms");
}

static double first_rate(void *streams) {
    return stream_rate(((stream **)streams)[0], SECONDS);
}

static double second_rate(void *streams) {
    return stream_rate(((stream **)streams)[1], SECONDS);
}

void bench_six_lenses(void) {
    fwr_device *device = gpu_device();
    const workload six = workload_six_lenses(FWR_NV12, LENS_8K);
    const workload two = workload_two_lenses(FWR_NV12, LENS_8K);
    stream *streams[] = {open_stream(device, &six), open_stream(device, &two)};
    const bench_results rate = bench_alternate(first_rate, second_rate, streams);

    stream_note(streams[0]);
    bench_measured("six-lenses", 100 * rate.ours / rate.baseline, "% of two lenses");
}
