/* Lends the callers of a decoder, and the channels of an encoder, for one file at a time. */
#include "codec/jpeg/shared.h"

#include "base/arith.h"
#include "base/bytes.h"
#include "base/first_error.h"
#include "base/log.h"
#include "base/os/clock.h"
#include "base/os/thread.h"
#include "codec/jpeg/decoder.h"

#include <stdlib.h>

enum {
    MAX_FORMATS = 4,     /* for each of decoding and encoding */
    MEMORY_DIVISOR = 16, /* a decoder takes at most 1/16 of the device's memory */
};

struct fwr_shared_codec {
    fwr_shared_jpeg *owner;
    fwr_format format;
    int qscale; /* 0 for a decoder */
    fwr_thread opener;

    /* These are the opener's until `settled`. */
    fwr_bytes sample;
    fwr_jpeg_decoder *decoder;
    fwr_jpeg_caller *callers[FWR_JPEG_MAX_CALLERS];
    fwr_jpeg_encoder *encoder;
    int channels; /* or callers */
    fwr_first_error error;

    bool settled;
    bool busy[FWR_JPEG_MAX_CALLERS];
    fwr_cond changed;
    atomic_int_fast64_t files;
};

typedef struct codec_list {
    fwr_shared_codec items[MAX_FORMATS];
    int count;
} codec_list;

struct fwr_shared_jpeg {
    fwr_device *device;
    int pipelines;
    fwr_mutex mutex; /* guards the lists, and each codec's `settled` and `busy` */
    codec_list decoders, encoders;
};

_Static_assert(FWR_JPEG_MAX_CHANNELS <= FWR_JPEG_MAX_CALLERS, "`busy` has room for either");

fwr_status fwr_shared_jpeg_create(fwr_device *device, int pipelines, fwr_shared_jpeg **shared) {
    fwr_shared_jpeg *s = *shared = calloc(1, sizeof *s);

    if (!s)
        return fwr_out_of_memory();
    s->device = device;
    s->pipelines = pipelines;
    fwr_mutex_init(&s->mutex);
    return FWR_OK;
}

static void close_codec(fwr_shared_codec *c) {
    fwr_jpeg_decoder_destroy(c->decoder);
    fwr_jpeg_encoder_destroy(c->encoder);
    c->decoder = NULL;
    c->encoder = NULL;
}

static void destroy_codecs(codec_list *list) {
    for (fwr_shared_codec *c = list->items; c < list->items + list->count; c++) {
        fwr_thread_join(&c->opener);
        close_codec(c);
        fwr_bytes_free(&c->sample);
        fwr_cond_destroy(&c->changed);
    }
}

void fwr_shared_jpeg_destroy(fwr_shared_jpeg *s) {
    if (!s)
        return;
    destroy_codecs(&s->decoders);
    destroy_codecs(&s->encoders);
    fwr_mutex_destroy(&s->mutex);
    free(s);
}

static fwr_status open_decoder(fwr_shared_codec *c) {
    fwr_device *device = c->owner->device;
    const fwr_allocator allocator = fwr_device_allocator(device);
    const size_t affordable = device->info.memory / MEMORY_DIVISOR /
                              (FWR_JPEG_CALLER_FRAMES * fwr_frame_bytes(&c->format));
    fwr_pool scratch;

    c->channels =
        (int)FWR_CLAMP(affordable, 1, (size_t)FWR_MIN(c->owner->pipelines, FWR_JPEG_MAX_CALLERS));
    FWR_TRY(fwr_bytes_status(&c->sample));
    FWR_TRY(fwr_jpeg_decoder_create(device, &c->format, (const uint8_t *)c->sample.data,
                                    c->sample.size, true, &c->decoder));

    fwr_status status = fwr_pool_create(&scratch, &c->format, FWR_MEMORY_DEVICE, 1, &allocator);
    for (int i = 0; status == FWR_OK && i < c->channels; i++)
        status = fwr_jpeg_decoder_add_caller(c->decoder, &scratch.frames->image, &c->callers[i]);
    fwr_pool_destroy(&scratch);
    return status;
}

static fwr_status open_encoder(fwr_shared_codec *c) {
    c->channels = FWR_MIN(c->owner->pipelines, FWR_JPEG_MAX_CHANNELS);
    FWR_TRY(fwr_jpeg_encoder_create(c->owner->device, &c->format, c->qscale, &c->encoder));
    return fwr_jpeg_encoder_prepare(c->encoder, c->channels);
}

static void *open_codec(void *codec) {
    fwr_shared_codec *c = codec;
    const fwr_log *log = &c->owner->device->log;
    const char *work = c->qscale ? "encoding" : "decoding";
    const char *pixel = fwr_format_name(c->format.pixel);

    fwr_first_error_keep(&c->error, c->qscale ? open_encoder(c) : open_decoder(c));
    if (c->error.status == FWR_OK) {
        fwr_notice(log, "%s photographs of %dx%d %s on the GPU with nvJPEG", work, c->format.width,
                   c->format.height, pixel);
    } else {
        fwr_notice(log, "not %s photographs of %dx%d %s with nvJPEG: %s", work, c->format.width,
                   c->format.height, pixel, c->error.message);
        close_codec(c);
    }

    fwr_lock(&c->owner->mutex);
    c->settled = true;
    fwr_cond_broadcast(&c->changed);
    fwr_unlock(&c->owner->mutex);
    return NULL;
}

static fwr_shared_codec *find_or_open(fwr_shared_jpeg *s, codec_list *list,
                                      const fwr_format *format, int qscale, const uint8_t *sample,
                                      size_t size) {
    fwr_shared_codec *c = list->items;

    fwr_lock(&s->mutex);
    while (c < list->items + list->count &&
           !(c->qscale == qscale && fwr_format_equal(&c->format, format)))
        c++;
    if (c == list->items + MAX_FORMATS) {
        c = NULL;
    } else if (c == list->items + list->count) {
        list->count++;
        c->owner = s;
        c->format = *format;
        c->qscale = qscale;
        if (sample)
            fwr_bytes_add(&c->sample, sample, size);
        fwr_cond_init(&c->changed);

        const fwr_status status = fwr_thread_start(&c->opener, "fwr-jpeg-open", open_codec, c);
        if (status != FWR_OK) {
            fwr_first_error_keep(&c->error, status);
            c->settled = true;
        }
    }
    fwr_unlock(&s->mutex);
    return c;
}

fwr_shared_codec *fwr_shared_jpeg_decoder(fwr_shared_jpeg *s, const fwr_format *format,
                                          const uint8_t *sample, size_t size) {
    return find_or_open(s, &s->decoders, format, 0, sample, size);
}

fwr_shared_codec *fwr_shared_jpeg_encoder(fwr_shared_jpeg *s, const fwr_format *format,
                                          int qscale) {
    return find_or_open(s, &s->encoders, format, qscale, NULL, 0);
}

fwr_status fwr_shared_codec_wait(fwr_shared_codec *c) {
    fwr_lock(&c->owner->mutex);
    while (!c->settled)
        fwr_cond_wait(&c->changed, &c->owner->mutex, FWR_NEVER);
    fwr_unlock(&c->owner->mutex);
    return fwr_first_error_status(&c->error);
}

bool fwr_shared_codec_has_failed(fwr_shared_codec *c) {
    fwr_lock(&c->owner->mutex);
    const bool failed = c->settled && c->error.status != FWR_OK;
    fwr_unlock(&c->owner->mutex);
    return failed;
}

/* Whoever has a channel waits only for the device, so this ends. */
static int acquire_channel(fwr_shared_codec *c) {
    int channel = 0;

    fwr_lock(&c->owner->mutex);
    while (c->busy[channel]) {
        channel = (channel + 1) % c->channels;
        if (!channel)
            fwr_cond_wait(&c->changed, &c->owner->mutex, FWR_NEVER);
    }
    c->busy[channel] = true;
    fwr_unlock(&c->owner->mutex);
    return channel;
}

fwr_jpeg_encoder *fwr_shared_codec_acquire(fwr_shared_codec *c, int *channel) {
    *channel = acquire_channel(c);
    return c->encoder;
}

void fwr_shared_codec_release(fwr_shared_codec *c, int channel) {
    fwr_lock(&c->owner->mutex);
    c->busy[channel] = false;
    fwr_cond_signal(&c->changed);
    fwr_unlock(&c->owner->mutex);
}

fwr_status fwr_shared_codec_decode(fwr_shared_codec *c, const uint8_t *file, size_t size,
                                   const fwr_image *image) {
    const int caller = acquire_channel(c);

    fwr_jpeg_announce(c->callers[caller], atomic_fetch_add(&c->files, 1));

    const fwr_status status = fwr_jpeg_decode(c->callers[caller], file, size, image);
    fwr_shared_codec_release(c, caller);
    return status;
}
