/* The 8K job from host memory to host memory, which PCIe bandwidth limits. */
#include "benchmarks.h"
#include "gpu.h"
#include "remap.h"
#include "stream.h"

#include <string.h>

enum {
    HOST_FRAMES = 4,
    STREAMS = 2,
    COPIED_FRAMES = 240,
    PINNED_FRAMES = 40,
    SMALL_PIPELINES = 16,
    LENS_1080P = 1080,
};

#define SECONDS 0.3
#define TRACED_SECONDS 0.05

typedef struct host_to_host {
    workload work;
    size_t size; /* of a frame, in and out alike */
    stream *ours;
    uint8_t *inputs[HOST_FRAMES], *outputs[HOST_FRAMES];
    uint8_t *gpu_inputs[STREAMS], *gpu_outputs[STREAMS];
    void *streams[STREAMS];
    frame_map map;
} host_to_host;

static void prepare(host_to_host *h, fwr_device *device, stream_memory memory) {
    h->work = workload_two_lenses(FWR_I420, LENS_8K);
    h->size = h->work.result.size;
    for (int i = 0; i < HOST_FRAMES; i++) {
        h->inputs[i] = memory == STREAM_POOL ? gpu_alloc_pinned(h->size) : bench_alloc(h->size);
        h->outputs[i] = memory == STREAM_POOL ? gpu_alloc_pinned(h->size) : bench_alloc(h->size);
        picture_write_variant(&h->work.inputs[0], i, h->inputs[i]);
        memset(h->outputs[i], 1, h->size);
    }
    for (int i = 0; i < STREAMS; i++) {
        h->gpu_inputs[i] = gpu_alloc(h->size);
        h->gpu_outputs[i] = gpu_alloc(h->size);
        h->streams[i] = gpu_stream();
        gpu_write(h->gpu_outputs[i], h->work.result.pixels, h->size);
    }
    h->ours = stream_open(device, &(stream_plan){.work = &h->work, .memory = memory});
}

static double stitch(void *state) {
    return stream_rate(((host_to_host *)state)->ours, SECONDS);
}

/* Neither direction ever waits for the other, or for the host. */
static double copy_both_ways(void *state) {
    host_to_host *h = state;
    const int last = (COPIED_FRAMES - 1) % HOST_FRAMES;

    memset(h->outputs[last], 0, h->size);
    gpu_clear(h->gpu_inputs[0], h->size);

    const double began = bench_now();
    for (int i = 0; i < COPIED_FRAMES; i++) {
        const int frame = i % HOST_FRAMES;

        GPU_OK(gpu.upload(h->gpu_inputs[0], h->inputs[frame], h->size, h->streams[0]));
        GPU_OK(gpu.download(h->outputs[frame], h->gpu_outputs[0], h->size, h->streams[1]));
    }
    for (int i = 0; i < STREAMS; i++)
        GPU_OK(gpu.wait(h->streams[i]));
    const double seconds = bench_now() - began;

    picture_expect(&h->work.result, 0, h->outputs[last], PICTURE_EXACT, "the download");
    gpu_read(h->outputs[last], h->gpu_inputs[0], h->size);
    picture_expect(&h->work.inputs[0], last, h->outputs[last], PICTURE_EXACT, "the upload");
    return COPIED_FRAMES / seconds;
}

/* From a run of its own, since tracing costs time. */
static void write_trace(fwr_device *device, const workload *work) {
    stream *s = stream_open(
        device, &(stream_plan){.work = work, .params = fwr_pipeline_params(.trace = true)});

    bench_note("traced: %.5g", stream_rate(s, TRACED_SECONDS));
    BENCH_OK(fwr_pipeline_write_trace(s->pipeline, settings.trace));
    stream_close(s);
}

void bench_host_pinned(void) {
    fwr_device *device = gpu_device();
    host_to_host h;

    prepare(&h, device, STREAM_POOL);
    bench_compare(BENCH_FRAMES_PER_SECOND, stitch, copy_both_ways, &h);
    stream_note(h.ours);
    if (settings.trace)
        write_trace(device, &h.work);
}

static void finish_frame(host_to_host *h, int number) {
    GPU_OK(gpu.wait(h->streams[number % STREAMS]));
    GPU_OK(gpu.unpin(h->inputs[number % HOST_FRAMES]));
    GPU_OK(gpu.unpin(h->outputs[number % HOST_FRAMES]));
}

/* Unpinning waits for all that is queued. So each frame is pinned while the one before it runs, and
 * queued once that one is unpinned: the GPU's work then hides behind the pinning. */
static double pin_each_frame(void *state) {
    host_to_host *h = state;
    const int last = (PINNED_FRAMES - 1) % HOST_FRAMES;

    memset(h->outputs[last], 0, h->size);

    const double began = bench_now();
    for (int i = 0; i < PINNED_FRAMES; i++) {
        const int frame = i % HOST_FRAMES, s = i % STREAMS;

        GPU_OK(gpu.pin(h->inputs[frame], h->size, 0));
        GPU_OK(gpu.pin(h->outputs[frame], h->size, 0));
        if (i > 0)
            finish_frame(h, i - 1);
        GPU_OK(gpu.upload(h->gpu_inputs[s], h->inputs[frame], h->size, h->streams[s]));
        remap_frame(&h->map, remap_plane, h->gpu_outputs[s], h->gpu_inputs[s], h->streams[s]);
        GPU_OK(gpu.download(h->outputs[frame], h->gpu_outputs[s], h->size, h->streams[s]));
    }
    finish_frame(h, PINNED_FRAMES - 1);
    const double seconds = bench_now() - began;

    h->work.expect(&h->work, last, h->outputs[last], "the baseline");
    return PINNED_FRAMES / seconds;
}

void bench_host_malloc(void) {
    fwr_device *device = gpu_device();
    host_to_host h;

    h.map = remap_create(LENS_8K);
    prepare(&h, device, STREAM_PAGEABLE);
    remap_frame(&h.map, remap_plane, h.gpu_outputs[0], h.gpu_inputs[0], h.streams[0]);
    GPU_OK(gpu.wait(h.streams[0])); /* the kernel is now loaded */

    bench_compare(BENCH_FRAMES_PER_SECOND, stitch, pin_each_frame, &h);
    stream_note(h.ours);
}

typedef struct runner {
    stream *stream;
    double ended;
} runner;

typedef struct many_pipelines {
    runner small[SMALL_PIPELINES];
    stream *large;
} many_pipelines;

static double gigapixels(const stream *s) {
    return 1e-9 * s->last.width * s->last.height;
}

static void *run_small(void *argument) {
    runner *r = argument;

    r->ended = stream_run(r->stream);
    return NULL;
}

static double all_small(void *state) {
    runner *small = ((many_pipelines *)state)->small;
    pthread_t threads[SMALL_PIPELINES];
    const double began = bench_now();
    double ended = began;
    int64_t frames = 0;

    for (int i = 0; i < SMALL_PIPELINES; i++) {
        frames -= small[i].stream->received;
        small[i].stream->until = began + SECONDS;
        threads[i] = bench_thread(run_small, &small[i]);
    }
    for (int i = 0; i < SMALL_PIPELINES; i++)
        pthread_join(threads[i], NULL);

    for (int i = 0; i < SMALL_PIPELINES; i++) {
        stream_check(small[i].stream);
        frames += small[i].stream->received;
        ended = small[i].ended > ended ? small[i].ended : ended;
    }
    return (double)frames * gigapixels(small[0].stream) / (ended - began);
}

static double one_large(void *state) {
    stream *large = ((many_pipelines *)state)->large;

    return stream_rate(large, SECONDS) * gigapixels(large);
}

void bench_many_pipelines(void) {
    fwr_device *device = gpu_device();
    const workload small = workload_two_lenses(FWR_I420, LENS_1080P);
    const workload large = workload_two_lenses(FWR_I420, LENS_8K);
    many_pipelines c = {.large = stream_open(device, &(stream_plan){.work = &large})};

    for (int i = 0; i < SMALL_PIPELINES; i++)
        c.small[i].stream = stream_open(device, &(stream_plan){.work = &small, .window = 3});

    const bench_results rate = bench_alternate(all_small, one_large, &c);
    bench_measured("many-pipelines", 100 * rate.ours / rate.baseline, "% of one 8K stream");
}
