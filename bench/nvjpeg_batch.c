/* Calls nvJPEG, which not every CUDA installation has. */
#include "nvjpeg_batch.h"

#ifdef FWR_HAVE_NVJPEG

#include "gpu.h"

#include <nvjpeg.h>

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DECODERS = 4,
    MAX_BATCH = 64,
    TRIAL_FRAMES = 84,
};

/* Each decoder has a thread, so that the engines have work while another's batch is prepared. */
typedef struct batching {
    int decoders, stills_per_core;
} batching;

static const batching candidates[] = {{1, 1}, {1, 4}, {2, 2}, {MAX_DECODERS, 1}};

#define NVJPEG_CALLS(X)              \
    X(nvjpegCreateEx)                \
    X(nvjpegGetHardwareDecoderInfo)  \
    X(nvjpegJpegStateCreate)         \
    X(nvjpegJpegStateDestroy)        \
    X(nvjpegDecodeBatchedInitialize) \
    X(nvjpegDecodeBatched)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is part of a declaration. */
#define NVJPEG_FIELD(name) __typeof__(name) *name;

static struct { NVJPEG_CALLS(NVJPEG_FIELD) } nvjpeg;

typedef struct decoder {
    nvjpegJpegState_t state;
    void *stream;
    const unsigned char *data[MAX_BATCH];
    size_t sizes[MAX_BATCH];
    nvjpegImage_t images[MAX_BATCH]; /* I420, each in one allocation */
    int batches;                     /* to decode */
} decoder;

static nvjpegHandle_t handle;
static decoder decoders[MAX_DECODERS];
static int hardware_cores;

#define NVJPEG_OK(call) require(nvjpeg.call, #call)

static void require(nvjpegStatus_t status, const char *call) {
    if (status != NVJPEG_STATUS_SUCCESS)
        bench_fail("%s gave status %d", call, (int)status);
}

static void bind_call(void *library, const char *symbol, void *field) {
    void *address = dlsym(library, symbol);

    if (!address)
        bench_skip("its baseline needs an nvJPEG that has %s", symbol);
    memcpy(field, &address, sizeof address);
}

static void open_library(void) {
    static const char *const folders[] = {"", "/usr/local/cuda/lib64/"};
    void *library = NULL;

    for (int version = 13; version >= 12; version--) {
        for (int i = 0; !library && i < BENCH_COUNT(folders); i++) {
            char *path = bench_text("%slibnvjpeg.so.%d", folders[i], version);

            library = dlopen(path, RTLD_NOW);
            free(path);
        }
    }
    if (!library)
        bench_skip(
            "its baseline needs nvJPEG 12 or 13 in LD_LIBRARY_PATH or /usr/local/cuda/lib64");
#define BIND(name) bind_call(library, #name, &nvjpeg.name);
    NVJPEG_CALLS(BIND)
}

void nvjpeg_batch_open(void) {
    unsigned engines, cores_per_engine;

    open_library();
    const nvjpegStatus_t status =
        nvjpeg.nvjpegCreateEx(NVJPEG_BACKEND_HARDWARE, NULL, NULL, NVJPEG_FLAGS_DEFAULT, &handle);
    if (status == NVJPEG_STATUS_ARCH_MISMATCH)
        bench_skip("its baseline needs a GPU with a hardware JPEG decoder");
    require(status, "nvjpegCreateEx");

    NVJPEG_OK(nvjpegGetHardwareDecoderInfo(handle, &engines, &cores_per_engine));
    hardware_cores = (int)(engines * cores_per_engine);
}

typedef struct sequence {
    const jpeg_file *files;
    int file_count;
    const picture *model;
} sequence;

static void prepare_decoder(decoder *d, const sequence *s, int batch_size) {
    const size_t width = (size_t)s->model->width, luma = width * (size_t)s->model->height;

    if (d->state)
        NVJPEG_OK(nvjpegJpegStateDestroy(d->state));
    else
        d->stream = gpu_stream();
    NVJPEG_OK(nvjpegJpegStateCreate(handle, &d->state));
    NVJPEG_OK(nvjpegDecodeBatchedInitialize(handle, d->state, batch_size, 1, NVJPEG_OUTPUT_YUV));

    for (int i = 0; i < batch_size; i++) {
        uint8_t *pixels =
            d->images[i].channel[0] ? d->images[i].channel[0] : gpu_alloc(s->model->size);

        d->data[i] = s->files[i % s->file_count].data;
        d->sizes[i] = s->files[i % s->file_count].size;
        d->images[i] = (nvjpegImage_t){{pixels, pixels + luma, pixels + luma + luma / 4},
                                       {width, width / 2, width / 2}};
    }
}

static void *decode_batches(void *argument) {
    decoder *d = argument;

    gpu_make_current();
    for (int i = 0; i < d->batches; i++)
        NVJPEG_OK(nvjpegDecodeBatched(handle, d->state, d->data, d->sizes, d->images, d->stream));
    GPU_OK(gpu.wait(d->stream));
    return NULL;
}

/* Returns the seconds until each of the first `count` decoders has done as many batches. */
static double decode_on(int count, int batches) {
    const double began = bench_now();
    pthread_t threads[MAX_DECODERS];

    for (int i = 0; i < count; i++) {
        decoders[i].batches = batches;
        threads[i] = bench_thread(decode_batches, &decoders[i]);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return bench_now() - began;
}

static uint8_t *checked_pixels(const sequence *s) {
    return decoders[0].images[s->file_count - 1].channel[0];
}

static int batch_size_of(const batching *b, const sequence *s) {
    return (int)fmin(fmax(b->stills_per_core * hardware_cores, s->file_count), MAX_BATCH);
}

static double rate_with(const batching *b, const sequence *s, int frames) {
    const int batch_size = batch_size_of(b, s), per_round = b->decoders * batch_size;
    const int rounds = (frames + per_round - 1) / per_round;

    for (int i = 0; i < b->decoders; i++)
        prepare_decoder(&decoders[i], s, batch_size);

    /* nvJPEG allocates its buffers during the first batches. */
    decode_on(b->decoders, 2);
    gpu_clear(checked_pixels(s), s->model->size);
    return rounds * per_round / decode_on(b->decoders, rounds);
}

static const batching *find_fastest(const sequence *s) {
    const batching *fastest = candidates;
    double best = 0;

    for (const batching *b = candidates; b < candidates + BENCH_COUNT(candidates); b++) {
        const double rate = rate_with(b, s, TRIAL_FRAMES);

        bench_note("nvJPEG, threads %d, batches of %d: %.0f frames/s", b->decoders,
                   batch_size_of(b, s), rate);
        if (rate > best) {
            best = rate;
            fastest = b;
        }
    }
    return fastest;
}

double nvjpeg_batch_rate(const jpeg_file *files, int file_count, int frames,
                         const picture *expected, tolerance allowed) {
    static const batching *fastest;
    const sequence s = {files, file_count, expected};
    picture got = picture_like(expected);

    if (!fastest)
        fastest = find_fastest(&s);
    const double rate = rate_with(fastest, &s, frames);

    gpu_read(got.pixels, checked_pixels(&s), got.size);
    picture_expect(expected, 0, got.pixels, allowed, "nvJPEG");
    picture_free(&got);
    return rate;
}

#else

static _Noreturn void skip(void) {
    bench_skip("its baseline needs nvjpeg.h at build time; `tools/packages nvjpeg` fetches it");
}

void nvjpeg_batch_open(void) {
    skip();
}

double nvjpeg_batch_rate(const jpeg_file *files, int file_count, int frames,
                         const picture *expected, tolerance allowed) {
    (void)files, (void)file_count, (void)frames, (void)expected, (void)allowed;
    skip();
}

#endif
