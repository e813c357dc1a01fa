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

typedef struct by_hand {
    workload work;
    size_t size;
    stream *ours;
    void *kernel, *stream;
    uint8_t *input, *output; /* pinned */
    uint8_t *on_card[3];     /* the input, then two that the kernels write in turn */
} by_hand;

static void prepare(by_hand *h, int width, int height, int kernels, int rounds) {
    h->work = workload_stir(width, height, kernels, rounds);
    h->size = h->work.inputs[0].size;
    h->kernel = card_kernel("stir_plain");
    h->stream = card_stream();
    h->input = card_alloc_pinned(h->size);
    h->output = card_alloc_pinned(h->size);
    for (int i = 0; i < BENCH_COUNT(h->on_card); i++)
        h->on_card[i] = card_alloc(h->size);
    memcpy(h->input, h->work.inputs[0].pixels, h->size);
}

static uint8_t *written_by(const by_hand *h, int kernel) {
    return h->on_card[1 + kernel % 2];
}

static void queue_kernels(by_hand *h) {
    picture *shape = &h->work.result;

    for (int i = 0; i < h->work.kernels; i++) {
        uint8_t *from = i == 0 ? h->on_card[0] : written_by(h, i - 1), *to = written_by(h, i);

        card_launch(h->kernel, shape->width, shape->height, h->stream,
                    (void *[]){&to, &from, &shape->width, &shape->height, &h->work.rounds});
    }
}

static void queue_upload(by_hand *h) {
    CARD_OK(card.upload(h->on_card[0], h->input, h->size, h->stream));
}

static void queue_download(by_hand *h) {
    CARD_OK(card.download(h->output, written_by(h, h->work.kernels - 1), h->size, h->stream));
}

static void queue_copies(by_hand *h) {
    queue_upload(h);
    queue_download(h);
}

static void queue_in_turn(by_hand *h) {
    queue_upload(h);
    queue_kernels(h);
    queue_download(h);
}

static void launch_and_wait(by_hand *h) {
    queue_kernels(h);
    CARD_OK(card.wait(h->stream));
}

static double seconds_each(by_hand *h, int count, void (*queue)(by_hand *)) {
    const double began = bench_now();

    for (int i = 0; i < count; i++)
        queue(h);
    CARD_OK(card.wait(h->stream));
    return (bench_now() - began) / count;
}

/* Makes the kernel as long as both copies. */
static void calibrate(by_hand *h) {
    seconds_each(h, TRIAL_FRAMES, queue_in_turn);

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
    return stream_rate(((by_hand *)state)->ours, LARGE_SECONDS);
}

static double in_turn(void *state) {
    by_hand *h = state;

    memset(h->output, 0, h->size);
    const double seconds = seconds_each(h, LARGE_FRAMES, queue_in_turn);
    h->work.expect(&h->work, 0, h->output, "the baseline");
    return 1 / seconds;
}

void bench_one_copy_engine(void) {
    by_hand h;

    card_open();
    prepare(&h, LARGE_WIDTH, LARGE_HEIGHT, 1, FIRST_GUESS);
    calibrate(&h);
    h.ours = stream_open(bench_open(fwr_device_params(.kind = FWR_DEVICE_CUDA, .copy_engines = 1)),
                         &(stream_plan){.work = &h.work});

    bench_compare(BENCH_FRAMES_PER_SECOND, overlapped, in_turn, &h);
    stream_note(h.ours);
}

static double pipelined(void *state) {
    return stream_rate(((by_hand *)state)->ours, SMALL_SECONDS);
}

static double plain_launches(void *state) {
    by_hand *h = state;
    uint8_t *result = written_by(h, SMALL_KERNELS - 1);

    card_clear(result, h->size);
    const double seconds = seconds_each(h, SMALL_FRAMES, launch_and_wait);
    card_read(h->output, result, h->size);
    h->work.expect(&h->work, 0, h->output, "the baseline");
    return 1 / seconds;
}

void bench_small_frames(void) {
    fwr_device *device = card_device();
    by_hand h;

    prepare(&h, SMALL_WIDTH, SMALL_HEIGHT, SMALL_KERNELS, 1);
    seconds_each(&h, TRIAL_FRAMES, queue_in_turn);
    h.ours = stream_open(device, &(stream_plan){.work = &h.work, .memory = STREAM_CARD});

    bench_compare(BENCH_FRAMES_PER_SECOND, pipelined, plain_launches, &h);
    stream_note(h.ours);
}
