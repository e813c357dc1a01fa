/* Gathers the files of several threads into batches for nvJPEG. It gives the Nth file of a batch to
 * the Nth JPEG engine, so files that are decoded singly would all queue for the first.
 *
 * The thread that finds a batch due runs it for all. On CUDA cores a batch is one file. */
#include "codec/jpeg/decoder.h"

#include "base/arith.h"
#include "base/bytes.h"
#include "base/first_error.h"
#include "base/os/clock.h"
#include "base/os/thread.h"
#include "codec/jpeg/library.h"

#include <stdlib.h>

/* How long idle engines wait for a batch to fill; about what reading a large file takes. */
#define GATHER_TIME FWR_MS(2)

enum {
    HARDWARE_BATCHES = 3, /* while one is decoded, the next is parsed and the third is read */
    MAX_BATCH = FWR_JPEG_MAX_CALLERS / HARDWARE_BATCHES,
};

typedef struct request {
    const uint8_t *file;
    size_t size;
    const fwr_image *image;
    int64_t number;
    bool taken, done;
    fwr_first_error error;
} request;

/* Runs one batch at a time. */
typedef struct channel {
    fwr_stream *stream;
    fwr_fence *fence;
    nvjpegJpegState_t state;
    int batch_size; /* for which the state is initialised; 0 for none */
    bool busy;
} channel;

struct fwr_jpeg_decoder {
    fwr_device *device;
    fwr_format format;
    fwr_bytes sample;
    nvjpegHandle_t handle;
    bool hardware;
    int max_batch;

    fwr_mutex mutex; /* guards the rest, but for what a busy channel's thread has */
    fwr_cond changed;
    int callers, channel_count, running;
    channel channels[FWR_JPEG_MAX_CALLERS];
    request *waiting[FWR_JPEG_MAX_CALLERS]; /* in the order of their numbers */
    int waiting_count;
};

/* The files that the handle's engines decode at once; 0 if they do not take the sample. */
static int count_engines(const fwr_jpeg_decoder *d) {
    nvjpegJpegStream_t parsed = NULL;
    unsigned engines = 0, cores = 0;
    int refused = 1;
    const bool answered =
        FWR_NVJPEG(GetHardwareDecoderInfo, d->handle, &engines, &cores) == FWR_OK &&
        FWR_NVJPEG(JpegStreamCreate, d->handle, &parsed) == FWR_OK &&
        FWR_NVJPEG(JpegStreamParseHeader, d->handle, (const uint8_t *)d->sample.data,
                   d->sample.size, parsed) == FWR_OK &&
        FWR_NVJPEG(DecodeBatchedSupported, d->handle, parsed, &refused) == FWR_OK;

    if (parsed)
        fwr_nvjpeg.JpegStreamDestroy(parsed);
    return answered && !refused ? (int)(engines * cores) : 0;
}

static fwr_status open_handle(fwr_jpeg_decoder *d) {
    const int engines = fwr_nvjpeg_open(d->device, NVJPEG_BACKEND_HARDWARE, &d->handle) == FWR_OK
                            ? count_engines(d)
                            : 0;

    d->hardware = engines > 0;
    d->max_batch = FWR_CLAMP(engines, 1, MAX_BATCH);
    if (d->hardware)
        return FWR_OK;
    if (d->handle)
        fwr_nvjpeg.Destroy(d->handle);
    d->handle = NULL;
    return fwr_nvjpeg_open(d->device, NVJPEG_BACKEND_GPU_HYBRID, &d->handle);
}

fwr_status fwr_jpeg_decoder_create(fwr_device *device, const fwr_format *format,
                                   const uint8_t *sample, size_t size, fwr_jpeg_decoder **decoder) {
    fwr_jpeg_decoder *d = *decoder = calloc(1, sizeof *d);

    if (!d)
        return fwr_out_of_memory();
    d->device = device;
    d->format = *format;
    fwr_mutex_init(&d->mutex);
    fwr_cond_init(&d->changed);
    fwr_bytes_add(&d->sample, sample, size);
    FWR_TRY(fwr_bytes_status(&d->sample));

    const bool entered = device->ops->enter(device);
    const fwr_status status = open_handle(d);
    device->ops->leave(entered);
    return status;
}

void fwr_jpeg_decoder_destroy(fwr_jpeg_decoder *d) {
    if (!d)
        return;

    fwr_device *device = d->device;
    const bool entered = device->ops->enter(device);

    for (channel *c = d->channels; c < d->channels + d->channel_count; c++) {
        if (c->state)
            fwr_nvjpeg.JpegStateDestroy(c->state);
        if (c->fence)
            device->ops->fence_destroy(device, c->fence);
        if (c->stream)
            device->ops->stream_destroy(device, c->stream);
    }
    if (d->handle)
        fwr_nvjpeg.Destroy(d->handle);
    device->ops->leave(entered);

    fwr_bytes_free(&d->sample);
    fwr_cond_destroy(&d->changed);
    fwr_mutex_destroy(&d->mutex);
    free(d);
}

int fwr_jpeg_decoder_wanted_callers(const fwr_jpeg_decoder *d) {
    return d->hardware ? HARDWARE_BATCHES * d->max_batch : 0;
}

static fwr_status submit(const fwr_jpeg_decoder *d, channel *c, request *const *batch, int count) {
    const nvjpegOutputFormat_t output =
        d->format.pixel == FWR_GRAY8 ? NVJPEG_OUTPUT_Y : NVJPEG_OUTPUT_YUV;
    cudaStream_t stream = (cudaStream_t)c->stream;
    const uint8_t *files[MAX_BATCH] = {0};
    size_t sizes[MAX_BATCH] = {0};
    nvjpegImage_t images[MAX_BATCH];

    for (int i = 0; i < count; i++) {
        files[i] = batch[i]->file;
        sizes[i] = batch[i]->size;
        images[i] = fwr_nvjpeg_image(batch[i]->image, &d->format);
    }
    if (!d->hardware)
        return FWR_NVJPEG(Decode, d->handle, c->state, files[0], sizes[0], output, images, stream);

    /* A failure leaves a batch half done, until the state is initialised again. */
    const bool initialised = c->batch_size == count;
    c->batch_size = 0;
    if (!initialised)
        FWR_TRY(FWR_NVJPEG(DecodeBatchedInitialize, d->handle, c->state, count, 1, output));
    FWR_TRY(FWR_NVJPEG(DecodeBatched, d->handle, c->state, files, sizes, images, stream));
    c->batch_size = count;
    return FWR_OK;
}

/* A device that is lost shows in the fence, so any other failure is about these files. */
static fwr_status decode_batch(const fwr_jpeg_decoder *d, channel *c, request *const *batch,
                               int count) {
    fwr_device *device = d->device;
    const bool entered = device->ops->enter(device);
    const fwr_status status = submit(d, c, batch, count);

    device->ops->leave(entered);
    FWR_TRY(device->ops->fence_record(device, c->fence, c->stream));
    FWR_TRY(device->ops->fence_wait(device, c->fence));
    return status == FWR_OK ? FWR_OK : FWR_ERR_UNSUPPORTED;
}

/* nvJPEG allocates and loads at a state's first batch. */
static fwr_status open_channel(const fwr_jpeg_decoder *d, channel *c, const fwr_image *scratch) {
    fwr_device *device = d->device;
    request sample = {
        .file = (const uint8_t *)d->sample.data, .size = d->sample.size, .image = scratch};
    request *batch[MAX_BATCH];

    FWR_TRY(device->ops->stream_create(device, false, &c->stream));
    FWR_TRY(device->ops->fence_create(device, FWR_FENCE_SLEEPING, &c->fence));

    const bool entered = device->ops->enter(device);
    fwr_status status = FWR_NVJPEG(JpegStateCreate, d->handle, &c->state);
    device->ops->leave(entered);
    FWR_TRY(status);

    for (int i = 0; i < d->max_batch; i++)
        batch[i] = &sample;
    status = decode_batch(d, c, batch, d->max_batch);
    return status == FWR_ERR_UNSUPPORTED ? FWR_OK : status;
}

fwr_status fwr_jpeg_decoder_add_caller(fwr_jpeg_decoder *d, const fwr_image *scratch) {
    fwr_lock(&d->mutex);
    channel *added = d->callers++ % d->max_batch ? NULL : &d->channels[d->channel_count++];
    fwr_unlock(&d->mutex);

    return added ? open_channel(d, added, scratch) : FWR_OK;
}

/* A batch that is not full would take as long as a full one, so it runs only on idle engines. */
static channel *channel_if_due(fwr_jpeg_decoder *d, int64_t deadline) {
    if (d->waiting_count < FWR_MIN(d->max_batch, d->callers) &&
        (d->running || fwr_now() < deadline))
        return NULL;

    for (channel *c = d->channels; c < d->channels + d->channel_count; c++) {
        if (!c->busy)
            return c;
    }
    return NULL;
}

/* Called with the lock held, which it gives up meanwhile. */
static void run_first(fwr_jpeg_decoder *d, channel *c) {
    const int count = FWR_MIN(d->waiting_count, d->max_batch);
    request *batch[MAX_BATCH];

    for (int i = 0; i < count; i++) {
        batch[i] = d->waiting[i];
        batch[i]->taken = true;
    }
    d->waiting_count -= count;
    for (int i = 0; i < d->waiting_count; i++)
        d->waiting[i] = d->waiting[count + i];
    c->busy = true;
    d->running++;

    fwr_unlock(&d->mutex);
    const fwr_status status = decode_batch(d, c, batch, count);
    fwr_lock(&d->mutex);

    for (int i = 0; i < count; i++) {
        fwr_first_error_keep(&batch[i]->error, status);
        batch[i]->done = true;
    }
    c->busy = false;
    d->running--;
    fwr_cond_broadcast(&d->changed);
}

static void enqueue(fwr_jpeg_decoder *d, request *r) {
    int at = d->waiting_count++;

    for (; at > 0 && d->waiting[at - 1]->number > r->number; at--)
        d->waiting[at] = d->waiting[at - 1];
    d->waiting[at] = r;
}

fwr_status fwr_jpeg_decode(fwr_jpeg_decoder *d, int64_t number, const uint8_t *file, size_t size,
                           const fwr_image *image) {
    request own = {.file = file, .size = size, .image = image, .number = number};
    const int64_t deadline = fwr_now() + GATHER_TIME;

    fwr_lock(&d->mutex);
    enqueue(d, &own);
    while (!own.done) {
        channel *c = own.taken ? NULL : channel_if_due(d, deadline);

        if (c)
            run_first(d, c);
        else
            fwr_cond_wait(&d->changed, &d->mutex, own.taken || d->running ? FWR_NEVER : deadline);
    }
    fwr_unlock(&d->mutex);
    return fwr_first_error_status(&own.error);
}
