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
#include <string.h>

/* How long idle engines wait for a batch to fill. */
#define GATHER_TIME FWR_MS(2)

enum {
    HARDWARE_BATCHES = 3, /* while one is decoded, the next is parsed and the third is read */
    FIRST_BATCHES = 2,
    MAX_BATCH = FWR_JPEG_MAX_CALLERS / HARDWARE_BATCHES,
};

typedef struct request {
    const uint8_t *file; /* NULL while it is only announced */
    size_t size;
    const fwr_image *image;
    int64_t number;
    bool taken, done;
    fwr_first_error error;
} request;

struct fwr_jpeg_caller {
    fwr_jpeg_decoder *decoder;
    void *pinned; /* of the sample's size. From pageable memory, each batch waits for the last. */
    request request;
};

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
    bool hardware, pads;
    int max_batch;
    fwr_mutex scratch_mutex; /* channels are opened side by side, and decode into one frame */

    fwr_mutex mutex; /* guards the rest, but for what a busy channel's thread has */
    fwr_cond changed;
    int caller_count, channel_count, running;
    fwr_jpeg_caller callers[FWR_JPEG_MAX_CALLERS];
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

/* nvJPEG stops the engines to allocate whenever a file is its largest yet. So the sample's scan is
 * made half as long again, with bytes that no block reads. */
static fwr_status enlarge_sample(fwr_bytes *sample) {
    static const uint8_t end_of_image[] = {0xff, 0xd9};
    const size_t extra = sample->size / 2;

    sample->size -= sizeof end_of_image;

    char *padding = fwr_bytes_extend(sample, extra);
    if (padding)
        memset(padding, 0, extra);
    fwr_bytes_add(sample, end_of_image, sizeof end_of_image);
    return fwr_bytes_status(sample);
}

fwr_status fwr_jpeg_decoder_create(fwr_device *device, const fwr_format *format,
                                   const uint8_t *sample, size_t size, bool pads,
                                   fwr_jpeg_decoder **decoder) {
    fwr_jpeg_decoder *d = *decoder = calloc(1, sizeof *d);

    if (!d)
        return fwr_out_of_memory();
    d->device = device;
    d->format = *format;
    d->pads = pads;
    fwr_mutex_init(&d->scratch_mutex);
    fwr_mutex_init(&d->mutex);
    fwr_cond_init(&d->changed);
    fwr_bytes_add(&d->sample, sample, size);
    FWR_TRY(fwr_bytes_status(&d->sample));

    const bool entered = device->ops->enter(device);
    const fwr_status status = open_handle(d);
    device->ops->leave(entered);
    return status == FWR_OK && d->hardware ? enlarge_sample(&d->sample) : status;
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

    for (const fwr_jpeg_caller *c = d->callers; c < d->callers + d->caller_count; c++) {
        if (c->pinned)
            device->ops->free(device, FWR_MEMORY_HOST, c->pinned);
    }
    fwr_bytes_free(&d->sample);
    fwr_cond_destroy(&d->changed);
    fwr_mutex_destroy(&d->mutex);
    fwr_mutex_destroy(&d->scratch_mutex);
    free(d);
}

int fwr_jpeg_decoder_wanted_callers(const fwr_jpeg_decoder *d) {
    return d->hardware ? HARDWARE_BATCHES * d->max_batch : 0;
}

static fwr_status submit(const fwr_jpeg_decoder *d, channel *c, request *const *batch,
                         int requests) {
    const int count = d->pads ? d->max_batch : requests;
    const nvjpegOutputFormat_t output =
        d->format.pixel == FWR_GRAY8 ? NVJPEG_OUTPUT_Y : NVJPEG_OUTPUT_YUV;
    cudaStream_t stream = (cudaStream_t)c->stream;
    const uint8_t *files[MAX_BATCH] = {0};
    size_t sizes[MAX_BATCH] = {0};
    nvjpegImage_t images[MAX_BATCH] = {0};

    for (int i = 0; i < requests; i++) {
        files[i] = batch[i]->file;
        sizes[i] = batch[i]->size;
        images[i] = fwr_nvjpeg_image(batch[i]->image, &d->format);
    }
    for (int i = requests; i < count; i++) {
        files[i] = files[0];
        sizes[i] = sizes[0];
        images[i] = images[0];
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

static const uint8_t *stage_file(const fwr_jpeg_caller *caller, const void *file, size_t size) {
    return caller->pinned && size <= caller->decoder->sample.size
               ? memcpy(caller->pinned, file, size)
               : file;
}

/* nvJPEG allocates and loads during a state's first batches. */
static fwr_status open_channel(const fwr_jpeg_caller *caller, channel *c,
                               const fwr_image *scratch) {
    fwr_jpeg_decoder *d = caller->decoder;
    fwr_device *device = d->device;
    request sample = {.file = stage_file(caller, d->sample.data, d->sample.size),
                      .size = d->sample.size,
                      .image = scratch};
    request *batch[MAX_BATCH];

    FWR_TRY(device->ops->stream_create(device, false, &c->stream));
    FWR_TRY(device->ops->fence_create(device, FWR_FENCE_SLEEPING, &c->fence));

    const bool entered = device->ops->enter(device);
    fwr_status status = FWR_NVJPEG(JpegStateCreate, d->handle, &c->state);
    device->ops->leave(entered);
    FWR_TRY(status);

    const int count = d->max_batch;
    for (int i = 0; i < count; i++)
        batch[i] = &sample;
    fwr_lock(&d->scratch_mutex);
    for (int i = 0; status == FWR_OK && i < FIRST_BATCHES; i++)
        status = decode_batch(d, c, batch, count);
    fwr_unlock(&d->scratch_mutex);
    return status == FWR_ERR_UNSUPPORTED ? FWR_OK : status;
}

fwr_status fwr_jpeg_decoder_add_caller(fwr_jpeg_decoder *d, const fwr_image *scratch,
                                       fwr_jpeg_caller **caller) {
    fwr_device *device = d->device;

    fwr_lock(&d->mutex);
    channel *added = d->caller_count % d->max_batch ? NULL : &d->channels[d->channel_count++];
    fwr_jpeg_caller *own = *caller = &d->callers[d->caller_count++];
    fwr_unlock(&d->mutex);

    own->decoder = d;
    if (d->hardware)
        FWR_TRY(device->ops->alloc(device, FWR_MEMORY_HOST, d->sample.size, &own->pinned));
    return added ? open_channel(own, added, scratch) : FWR_OK;
}

static bool is_first_batch_read(const fwr_jpeg_decoder *d) {
    for (int i = 0; i < FWR_MIN(d->waiting_count, d->max_batch); i++) {
        if (!d->waiting[i]->file)
            return false;
    }
    return true;
}

/* A batch that is not full would take as long as a full one, so it runs only on idle engines. */
static channel *channel_if_due(fwr_jpeg_decoder *d, bool gathering) {
    if (!is_first_batch_read(d) ||
        (d->waiting_count < FWR_MIN(d->max_batch, d->caller_count) && (d->running || gathering)))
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
    if (d->waiting_count) /* the next batch may be due too */
        fwr_cond_broadcast(&d->changed);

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

void fwr_jpeg_announce(fwr_jpeg_caller *caller, int64_t number) {
    fwr_jpeg_decoder *d = caller->decoder;

    caller->request = (request){.number = number};
    fwr_lock(&d->mutex);
    int at = d->waiting_count++;
    for (; at > 0 && d->waiting[at - 1]->number > number; at--)
        d->waiting[at] = d->waiting[at - 1];
    d->waiting[at] = &caller->request;
    fwr_unlock(&d->mutex);
}

void fwr_jpeg_withdraw(fwr_jpeg_caller *caller) {
    fwr_jpeg_decoder *d = caller->decoder;
    int kept = 0;

    fwr_lock(&d->mutex);
    for (int i = 0; i < d->waiting_count; i++) {
        if (d->waiting[i] != &caller->request)
            d->waiting[kept++] = d->waiting[i];
    }
    d->waiting_count = kept;
    fwr_cond_broadcast(&d->changed);
    fwr_unlock(&d->mutex);
}

fwr_status fwr_jpeg_decode(fwr_jpeg_caller *caller, const uint8_t *file, size_t size,
                           const fwr_image *image) {
    fwr_jpeg_decoder *d = caller->decoder;
    request *own = &caller->request;
    const uint8_t *staged = stage_file(caller, file, size);
    const int64_t deadline = fwr_now() + GATHER_TIME;

    fwr_lock(&d->mutex);
    own->file = staged;
    own->size = size;
    own->image = image;
    while (!own->done) {
        const bool gathering = !own->taken && !d->running && fwr_now() < deadline;
        channel *c = own->taken ? NULL : channel_if_due(d, gathering);

        if (c)
            run_first(d, c);
        else
            fwr_cond_wait(&d->changed, &d->mutex, gathering ? deadline : FWR_NEVER);
    }
    fwr_unlock(&d->mutex);
    return fwr_first_error_status(&own->error);
}
