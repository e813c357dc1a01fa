/* Encodes each frame as a JPEG file on the GPU. A frame is done within its step, so that a still
 * never waits for the next frame; the stages before and the writing of files overlap with it. */
#include "media/encode/jpeg.h"

#include "base/arith.h"
#include "codec/jpeg/encoder.h"
#include "media/encode/still_packet.h"
#include "media/ffmpeg/options.h"

#include <libavutil/eval.h>
#include <libavutil/intreadwrite.h>

#include <math.h>
#include <string.h>

enum {
    DEFAULT_QSCALE = 1,
    MAX_Q = 255,         /* as for FFmpeg's encoders */
    WORKING_FRAMES = 11, /* nvJPEG's device memory, in frames */
};

typedef struct jpeg_state {
    fwr_jpeg_encoder *encoder;
    fwr_still_packet packet;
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

static fwr_status open_encoder(fwr_video_encoder *self, const fwr_video_encoder_params *params) {
    jpeg_state *s = self->state;
    int qscale = DEFAULT_QSCALE;

    FWR_TRY(read_options(params->options, &qscale));
    if (!fwr_device_is_cuda(params->device))
        return fwr_fail(FWR_ERR_UNSUPPORTED, "it needs the CUDA device");
    self->memory = FWR_MEMORY_DEVICE;
    self->device_bytes = WORKING_FRAMES * fwr_frame_bytes(&self->input.format);
    return fwr_jpeg_encoder_create(params->device, &self->input.format, qscale, &s->encoder);
}

static fwr_status prepare(fwr_video_encoder *self, const fwr_pool *pool, int parallel) {
    (void)pool, (void)parallel;
    return fwr_jpeg_encoder_prepare(((jpeg_state *)self->state)->encoder);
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

static fwr_status send_frame(fwr_video_encoder *self, fwr_frame *frame, bool keyframe) {
    jpeg_state *s = self->state;
    size_t size;

    (void)keyframe;
    if (!frame)
        return FWR_OK;
    FWR_TRY(fwr_jpeg_encode(s->encoder, &frame->image, &size));
    FWR_TRY(fwr_still_packet_begin(&s->packet, size));
    FWR_TRY(fwr_jpeg_retrieve(s->encoder, s->packet.buffer->data, size));
    set_pixel_aspect(s->packet.buffer->data, size, self->codec->sample_aspect_ratio);
    return FWR_OK;
}

static fwr_status receive(fwr_video_encoder *self, AVPacket *packet) {
    return fwr_still_packet_take(&((jpeg_state *)self->state)->packet, packet);
}

static void close_encoder(fwr_video_encoder *self) {
    jpeg_state *s = self->state;

    fwr_jpeg_encoder_destroy(s->encoder);
    fwr_still_packet_free(&s->packet);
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
