/* Encodes frames as JPEG files on the GPU. nvJPEG's calls block, so each frame in flight has a
 * thread, and the threads take the frames in turn. */
#include "media/encode/jpeg.h"

#include "base/arith.h"
#include "base/first_error.h"
#include "base/os/clock.h"
#include "base/os/thread.h"
#include "codec/jpeg/shared.h"
#include "media/encode/still_packet.h"
#include "media/ffmpeg/options.h"

#include <libavutil/eval.h>
#include <libavutil/intreadwrite.h>

#include <math.h>
#include <string.h>

enum {
    DEFAULT_QSCALE = 1,
    MAX_Q = 255,         /* as for FFmpeg's encoders */
    WORKING_FRAMES = 11, /* nvJPEG's device memory for a channel, in frames */
};

typedef struct worker {
    fwr_video_encoder *owner;
    int channel;
    fwr_thread thread;
    fwr_cond changed;
    fwr_frame *frame; /* not NULL while the thread has one, and the rest is the thread's */
    fwr_still_packet packet;
    fwr_first_error error;
} worker;

typedef struct jpeg_state {
    fwr_jpeg_encoder *encoder; /* NULL if it uses the next */
    fwr_shared_codec *shared;
    worker workers[FWR_JPEG_MAX_CHANNELS];
    int worker_count;
    bool flushing;
    fwr_mutex mutex; /* guards `closing`, and each worker's `frame` */
    bool closing;
} jpeg_state;

static fwr_status read_options(const AVDictionary *options, int *qscale) {
    for (const AVDictionaryEntry *e = NULL; (e = fwr_options_next(options, e));) {
        char *end;

        if (!strcmp(e->key, "pix_fmt"))
            continue;
        if (strcmp(e->key, "q") != 0)
            return fwr_fail(FWR_ERR_USAGE, "nvjpeg has no option \"%s\"; it takes q and pix_fmt",
                            e->key);

        const double q = av_strtod(e->value, &end);
        if (end == e->value || *end || !(q >= 0 && q <= MAX_Q))
            return fwr_fail(FWR_ERR_USAGE, "nvjpeg does not take q=%s; use 1 (best) to %d",
                            e->value, FWR_JPEG_MAX_QSCALE);
        *qscale = FWR_CLAMP((int)lround(q), 1, FWR_JPEG_MAX_QSCALE);
    }
    return FWR_OK;
}

/* A packet leaves only when a later frame is sent. So frames that may be far apart, as those of a
 * camera or a program are, are encoded one at a time. */
static fwr_status open_encoder(fwr_video_encoder *self, const fwr_video_encoder_params *params) {
    jpeg_state *s = self->state;
    int qscale = DEFAULT_QSCALE;

    fwr_mutex_init(&s->mutex);
    FWR_TRY(read_options(params->options, &qscale));
    if (!fwr_device_is_cuda(params->device))
        return fwr_fail(FWR_ERR_UNSUPPORTED, "it needs the CUDA device");

    self->memory = FWR_MEMORY_DEVICE;
    self->max_parallel = params->source->frame_count && !params->single ? FWR_JPEG_MAX_CHANNELS : 1;
    self->keeps = self->max_parallel;
    if (params->single && params->device->shared_jpeg)
        s->shared =
            fwr_shared_jpeg_encoder(params->device->shared_jpeg, &self->input.format, qscale);
    if (s->shared)
        return fwr_shared_codec_wait(s->shared);

    self->device_bytes = WORKING_FRAMES * fwr_frame_bytes(&self->input.format);
    self->parallel_bytes = self->device_bytes;
    return fwr_jpeg_encoder_create(params->device, &self->input.format, qscale, &s->encoder);
}

/* The JFIF segment has it as a density with no unit. */
static void set_pixel_aspect(uint8_t *file, size_t size, AVRational aspect) {
    if (size < 20 || memcmp(file + 6, "JFIF", 5) != 0)
        return;
    av_reduce(&aspect.num, &aspect.den, aspect.num, aspect.den, UINT16_MAX);
    file[13] = 0;
    AV_WB16(file + 14, aspect.num);
    AV_WB16(file + 16, aspect.den);
}

static fwr_status encode_on(worker *w, fwr_jpeg_encoder *encoder, int channel) {
    size_t size;
    const fwr_status status = fwr_jpeg_encode(encoder, channel, &w->frame->image, &size);

    fwr_release(w->frame);
    FWR_TRY(status);
    FWR_TRY(fwr_still_packet_begin(&w->packet, size));
    FWR_TRY(fwr_jpeg_retrieve(encoder, channel, w->packet.buffer->data, size));
    set_pixel_aspect(w->packet.buffer->data, size, w->owner->codec->sample_aspect_ratio);
    return FWR_OK;
}

static fwr_status encode(worker *w) {
    const jpeg_state *s = w->owner->state;
    int channel;

    if (!s->shared)
        return encode_on(w, s->encoder, w->channel);

    fwr_jpeg_encoder *encoder = fwr_shared_codec_acquire(s->shared, &channel);
    const fwr_status status = encode_on(w, encoder, channel);
    fwr_shared_codec_release(s->shared, channel);
    return status;
}

static void *run(void *argument) {
    worker *w = argument;
    jpeg_state *s = w->owner->state;

    fwr_lock(&s->mutex);
    while (w->frame || !s->closing) {
        if (!w->frame) {
            fwr_cond_wait(&w->changed, &s->mutex, FWR_NEVER);
            continue;
        }
        fwr_unlock(&s->mutex);
        fwr_first_error_keep(&w->error, encode(w));
        fwr_lock(&s->mutex);
        w->frame = NULL;
        fwr_cond_signal(&w->changed);
    }
    fwr_unlock(&s->mutex);
    return NULL;
}

static fwr_status prepare(fwr_video_encoder *self, const fwr_pool *pool, int parallel) {
    jpeg_state *s = self->state;

    (void)pool;
    if (!s->shared)
        FWR_TRY(fwr_jpeg_encoder_prepare(s->encoder, parallel));
    while (s->worker_count < parallel) {
        worker *w = &s->workers[s->worker_count];

        w->owner = self;
        w->channel = s->worker_count++;
        fwr_cond_init(&w->changed);
        FWR_TRY(fwr_thread_start(&w->thread, "fwr-jpeg", run, w));
    }
    return FWR_OK;
}

/* receive() has left the next worker idle. */
static fwr_status send_frame(fwr_video_encoder *self, fwr_frame *frame, bool keyframe) {
    jpeg_state *s = self->state;
    worker *w = &s->workers[self->sent % s->worker_count];

    (void)keyframe;
    s->flushing = !frame;
    if (!frame)
        return FWR_OK;

    fwr_lock(&s->mutex);
    w->frame = frame;
    fwr_cond_signal(&w->changed);
    fwr_unlock(&s->mutex);
    return FWR_OK;
}

static fwr_status receive(fwr_video_encoder *self, AVPacket *packet) {
    jpeg_state *s = self->state;
    worker *w = &s->workers[self->received % s->worker_count];
    const bool needed = s->flushing || self->sent - self->received == s->worker_count;

    fwr_lock(&s->mutex);
    while (w->frame && needed)
        fwr_cond_wait(&w->changed, &s->mutex, FWR_NEVER);
    const bool busy = w->frame != NULL;
    fwr_unlock(&s->mutex);

    if (busy)
        return FWR_END;
    FWR_TRY(fwr_first_error_status(&w->error));
    return fwr_still_packet_take(&w->packet, packet);
}

static void close_encoder(fwr_video_encoder *self) {
    jpeg_state *s = self->state;

    fwr_lock(&s->mutex);
    s->closing = true;
    for (int i = 0; i < s->worker_count; i++)
        fwr_cond_signal(&s->workers[i].changed);
    fwr_unlock(&s->mutex);

    for (worker *w = s->workers; w < s->workers + s->worker_count; w++) {
        fwr_thread_join(&w->thread);
        fwr_cond_destroy(&w->changed);
        fwr_still_packet_free(&w->packet);
    }
    fwr_jpeg_encoder_destroy(s->encoder);
    fwr_mutex_destroy(&s->mutex);
}

static const fwr_encoder_ops ops = {.state_size = sizeof(jpeg_state),
                                    .open = open_encoder,
                                    .prepare = prepare,
                                    .send = send_frame,
                                    .receive = receive,
                                    .close = close_encoder};

static const enum AVPixelFormat pixels[] = {AV_PIX_FMT_YUVJ420P, AV_PIX_FMT_YUVJ422P,
                                            AV_PIX_FMT_YUVJ444P, AV_PIX_FMT_NONE};

const fwr_encoder_kind fwr_nvjpeg_encoder_kind = {
    .ops = &ops, .name = "nvjpeg", .codec = AV_CODEC_ID_MJPEG, .pixels = pixels};
