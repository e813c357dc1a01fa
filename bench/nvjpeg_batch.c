/* Calls nvJPEG, which not every CUDA installation has. */
#include "nvjpeg_batch.h"

#ifdef FWR_HAVE_NVJPEG

#include "gpu.h"

#include <nvjpeg.h>

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Each has a thread, so that the engines have work while another's batch is being prepared. */
    DECODERS = 2,
    STILLS_PER_ENGINE = 2, /* in a batch */
    MAX_BATCH = 64,
};

#define NVJPEG_CALLS(X)              \
    X(nvjpegCreateEx)                \
    X(nvjpegGetHardwareDecoderInfo)  \
    X(nvjpegJpegStateCreate)         \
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
static decoder decoders[DECODERS];
static int batch_size;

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

static void open_decoder(decoder *d, size_t width, size_t height) {
    const size_t luma = width * height;

    d->stream = gpu_stream();
    NVJPEG_OK(nvjpegJpegStateCreate(handle, &d->state));
    NVJPEG_OK(nvjpegDecodeBatchedInitialize(handle, d->state, batch_size, 1, NVJPEG_OUTPUT_YUV));
    for (int i = 0; i < batch_size; i++) {
        uint8_t *pixels = gpu_alloc(luma + luma / 2);

        d->images[i] = (nvjpegImage_t){{pixels, pixels + luma, pixels + luma + luma / 4},
                                       {width, width / 2, width / 2}};
    }
}

void nvjpeg_batch_open(int width, int height) {
    unsigned engines, cores_per_engine;

    open_library();
    const nvjpegStatus_t status =
        nvjpeg.nvjpegCreateEx(NVJPEG_BACKEND_HARDWARE, NULL, NULL, NVJPEG_FLAGS_DEFAULT, &handle);
    if (status == NVJPEG_STATUS_ARCH_MISMATCH)
        bench_skip("its baseline needs a GPU with a hardware JPEG decoder");
    require(status, "nvjpegCreateEx");

    NVJPEG_OK(nvjpegGetHardwareDecoderInfo(handle, &engines, &cores_per_engine));
    batch_size = STILLS_PER_ENGINE * (int)(engines * cores_per_engine);
    if (batch_size > MAX_BATCH)
        batch_size = MAX_BATCH;
    bench_note("nvJPEG: %u engines with %u cores each, %d decoders, batches of %d", engines,
               cores_per_engine, DECODERS, batch_size);
    for (int i = 0; i < DECODERS; i++)
        open_decoder(&decoders[i], (size_t)width, (size_t)height);
}

static void *decode_batches(void *argument) {
    decoder *d = argument;

    gpu_make_current();
    for (int i = 0; i < d->batches; i++)
        NVJPEG_OK(nvjpegDecodeBatched(handle, d->state, d->data, d->sizes, d->images, d->stream));
    GPU_OK(gpu.wait(d->stream));
    return NULL;
}

/* Returns the seconds until each decoder has done as many. */
static double decode_on_all(int batches) {
    const double began = bench_now();
    pthread_t threads[DECODERS];

    for (int i = 0; i < DECODERS; i++) {
        decoders[i].batches = batches;
        threads[i] = bench_thread(decode_batches, &decoders[i]);
    }
    for (int i = 0; i < DECODERS; i++)
        pthread_join(threads[i], NULL);
    return bench_now() - began;
}

double nvjpeg_batch_rate(const jpeg_file *files, int file_count, int frames,
                         const picture *expected, tolerance allowed) {
    const int per_round = DECODERS * batch_size, rounds = (frames + per_round - 1) / per_round;
    uint8_t *checked = decoders[DECODERS - 1].images[file_count - 1].channel[0];
    picture got = picture_like(expected);

    for (int i = 0; i < per_round; i++) {
        decoder *d = &decoders[i / batch_size];
        const int slot = i % batch_size;

        d->data[slot] = files[slot % file_count].data;
        d->sizes[slot] = files[slot % file_count].size;
    }

    /* nvJPEG allocates its buffers during the first batches. */
    decode_on_all(2);
    gpu_clear(checked, got.size);
    const double seconds = decode_on_all(rounds);

    gpu_read(got.pixels, checked, got.size);
    picture_expect(expected, 0, got.pixels, allowed, "nvJPEG");
    picture_free(&got);
    return rounds * per_round / seconds;
}

#else

static _Noreturn void skip(void) {
    bench_skip("its baseline needs nvjpeg.h when it is built; see docs/install.md");
}

void nvjpeg_batch_open(int width, int height) {
    (void)width, (void)height;
    skip();
}

double nvjpeg_batch_rate(const jpeg_file *files, int file_count, int frames,
                         const picture *expected, tolerance allowed) {
    (void)files, (void)file_count, (void)frames, (void)expected, (void)allowed;
    skip();
}

#endif
