/* A user's kernels in a pipeline, against the same kernels launched by hand. */
#include "benchmarks.h"
#include "gpu.h"
#include "stream.h"

#include <math.h>
#include <string.h>

enum {
    /* In RGBA, the bytes of an 8K frame. */
    LARGE_WIDTH = 3840,
    LARGE_HEIGHT = 2880,
    LARGE_FRAMES = 40,
    TRIAL_FRAMES = 8,
    FIRST_GUESS = 500, /* rounds */
    CALIBRATIONS = 3,

    SMALL_WIDTH = 320,
    SMALL_HEIGHT = 240,
    SMALL_KERNELS = 8,
    SMALL_FRAMES = 4000,
};

#define LARGE_SECONDS 0.3
#define SMALL_SECONDS 0.15

typedef struct kernel_bench {
    workload work;
    size_t size;
    stream *ours;
    void *kernel, *stream;
    uint8_t *input, *output;    /* pinned */
    uint8_t *device_buffers[3]; /* the input, then two that the kernels write in turn */
} kernel_bench;

static void prepare(kernel_bench *h, int width, int height, int kernels, int rounds) {
    h->work = workload_hash(width, height, kernels, rounds);
    h->size = h->work.inputs[0].size;
    h->kernel = gpu_kernel("hash_plain");
    h->stream = gpu_stream();
    h->input = gpu_alloc_pinned(h->size);
    h->output = gpu_alloc_pinned(h->size);
    for (int i = 0; i < BENCH_COUNT(h->device_buffers); i++)
        h->device_buffers[i] = gpu_alloc(h->size);
    memcpy(h->input, h->work.inputs[0].pixels, h->size);
}

static uint8_t *written_by(const kernel_bench *h, int kernel) {
    return h->device_buffers[1 + kernel % 2];
}

static void queue_kernels(kernel_bench *h) {
    picture *shape = &h->work.result;

    for (int i = 0; i < h->work.kernels; i++) {
        uint8_t *from = i == 0 ? h->device_buffers[0] : written_by(h, i - 1),
                *to = written_by(h, i);

        gpu_launch(h->kernel, shape->width, shape->height, h->stream,
                   (void *[]){&to, &from, &shape->width, &shape->height, &h->work.rounds});
    }
}

static void queue_upload(kernel_bench *h) {
    GPU_OK(gpu.upload(h->device_buffers[0], h->input, h->size, h->stream));
}

static void queue_download(kernel_bench *h) {
    GPU_OK(gpu.download(h->output, written_by(h, h->work.kernels - 1), h->size, h->stream));
}

static void queue_copies(kernel_bench *h) {
    queue_upload(h);
    queue_download(h);
}

static void queue_serial(kernel_bench *h) {
    queue_upload(h);
    queue_kernels(h);
    queue_download(h);
}

static void launch_and_wait(kernel_bench *h) {
    queue_kernels(h);
    GPU_OK(gpu.wait(h->stream));
}

static double seconds_each(kernel_bench *h, int count, void (*queue)(kernel_bench *)) {
    const double began = bench_now();

    for (int i = 0; i < count; i++)
        queue(h);
    GPU_OK(gpu.wait(h->stream));
    return (bench_now() - began) / count;
}

/* Makes the kernel as long as both copies. */
static void calibrate(kernel_bench *h) {
    seconds_each(h, TRIAL_FRAMES, queue_serial);

    const double copies = seconds_each(h, TRIAL_FRAMES, queue_copies);
    for (int i = 0; i < CALIBRATIONS; i++) {
        const double rounds =
            h->work.rounds * copies / seconds_each(h, TRIAL_FRAMES, queue_kernels);

        h->work.rounds = (int)fmin(fmax(rounds, 1), 100 * FIRST_GUESS);
    }
    bench_note("the copies take %.3f ms, and the kernel %.3f ms with %d rounds", 1e3 * copies,
               1e3 * seconds_each(h, TRIAL_FRAMES, queue_kernels), h->work.rounds);
}

static double overlapped(void *state) {
    return stream_rate(((kernel_bench *)state)->ours, LARGE_SECONDS);
}

static double serial(void *state) {
    kernel_bench *h = state;

    memset(h->output, 0, h->size);
    const double seconds = seconds_each(h, LARGE_FRAMES, queue_serial);
    h->work.expect(&h->work, 0, h->output, "the baseline");
    return 1 / seconds;
}

void bench_one_copy_engine(void) {
    kernel_bench h;

    gpu_open();
    prepare(&h, LARGE_WIDTH, LARGE_HEIGHT, 1, FIRST_GUESS);
    calibrate(&h);
    h.ours = stream_open(bench_open(fwr_device_params(.kind = FWR_DEVICE_CUDA, .copy_engines = 1)),
                         &(stream_plan){.work = &h.work});

    bench_compare(BENCH_FRAMES_PER_SECOND, overlapped, serial, &h);
    stream_note(h.ours);
}

static double pipelined(void *state) {
    return stream_rate(((kernel_bench *)state)->ours, SMALL_SECONDS);
}

static double plain_launches(void *state) {
    kernel_bench *h = state;
    uint8_t *result = written_by(h, SMALL_KERNELS - 1);

    gpu_clear(result, h->size);
    const double seconds = seconds_each(h, SMALL_FRAMES, launch_and_wait);
    gpu_read(h->output, result, h->size);
    h->work.expect(&h->work, 0, h->output, "the baseline");
    return 1 / seconds;
}

void bench_small_frames(void) {
    fwr_device *device = gpu_device();
    kernel_bench h;

    prepare(&h, SMALL_WIDTH, SMALL_HEIGHT, SMALL_KERNELS, 1);
    seconds_each(&h, TRIAL_FRAMES, queue_serial);
    h.ours = stream_open(device, &(stream_plan){.work = &h.work, .memory = STREAM_DEVICE});

    bench_compare(BENCH_FRAMES_PER_SECOND, pipelined, plain_launches, &h);
    stream_note(h.ours);
}
