/* Encodes each frame as a PNG file, on the device's thread pool. */
#include "media/encode/png.h"

#include "codec/png/encoder.h"
#include "frame/side_data.h"
#include "media/encode/still_packet.h"
#include "media/ffmpeg/options.h"
#include "media/ffmpeg/pixfmt.h"
#include "media/metadata/still_write.h"

#include <string.h>

enum {
    DEFAULT_LEVEL = 1
};

typedef struct png_state {
    fwr_png_encoder *encoder;
    fwr_still_packet packet;
} png_state;

static fwr_status open_encoder(fwr_video_encoder *self, const fwr_video_encoder_params *params) {
    png_state *s = self->state;
    fwr_png_params png = {.format = self->input.format,
                          .pixel_aspect = fwr_rational_from_av(self->codec->sample_aspect_ratio),
                          .level = DEFAULT_LEVEL,
                          .thread_pool = params->device->thread_pool};

    for (const AVDictionaryEntry *e = NULL; (e = fwr_options_next(params->options, e));) {
        if (strcmp(e->key, "compression_level") != 0 || e->value[0] < '0' || e->value[0] > '9' ||
            e->value[1])
            return fwr_fail(FWR_ERR_UNSUPPORTED, "it does not take %s=%s", e->key, e->value);
        png.level = e->value[0] - '0';
    }
    return fwr_png_encoder_create(&png, &s->encoder);
}

static fwr_status send_frame(fwr_video_encoder *self, fwr_frame *frame, bool keyframe) {
    png_state *s = self->state;
    size_t size;

    (void)keyframe;
    if (!frame)
        return FWR_OK;

    const bool has_profile =
        self->writes_profile && frame->side_data &&
        fwr_icc_profile_fits(&frame->side_data->icc_profile, fwr_is_gray(self->input.format.pixel));
    FWR_TRY(fwr_png_encode(s->encoder, &frame->image,
                           has_profile ? &frame->side_data->icc_profile : NULL, &size));
    FWR_TRY(fwr_still_packet_begin(&s->packet, size));
    fwr_png_retrieve(s->encoder, s->packet.buffer->data);
    return FWR_OK;
}

static fwr_status receive(fwr_video_encoder *self, AVPacket *packet) {
    return fwr_still_packet_take(&((png_state *)self->state)->packet, packet);
}

static void close_encoder(fwr_video_encoder *self) {
    png_state *s = self->state;

    fwr_png_encoder_destroy(s->encoder);
    fwr_still_packet_free(&s->packet);
}

static const fwr_encoder_ops ops = {.state_size = sizeof(png_state),
                                    .open = open_encoder,
                                    .send = send_frame,
                                    .receive = receive,
                                    .close = close_encoder};

static const enum AVPixelFormat pixels[] = {
    AV_PIX_FMT_RGB24, AV_PIX_FMT_RGBA,     AV_PIX_FMT_RGB48LE, AV_PIX_FMT_RGBA64LE,
    AV_PIX_FMT_GRAY8, AV_PIX_FMT_GRAY16LE, AV_PIX_FMT_NONE};

const fwr_encoder_kind fwr_png_encoder_kind = {
    .ops = &ops, .name = "png", .codec = AV_CODEC_ID_PNG, .pixels = pixels};
