/* Gives codec/h264 its parameters from FFmpeg's options, and makes packets of its output. */
#include "media/encode/h264_cuda.h"

#include "base/arith.h"
#include "codec/h264/encoder.h"
#include "codec/h264/nal.h"
#include "media/encode/rate_control.h"
#include "media/ffmpeg/options.h"

#include <libavutil/avstring.h>
#include <libavutil/eval.h>
#include <libavutil/opt.h>

#include <math.h>
#include <string.h>

/* These are fields of AVCodecContext, and FFmpeg parses their values. */
#define CONTEXT_OPTIONS "b,maxrate,bufsize,g,bf,color_primaries,color_trc"

enum {
    DEFAULT_QP = 19,
    DEFAULT_GOP_SIZE = 250,
    DEFAULT_B_FRAMES = 3,
    LOCAL_CAP = 10 /* of a live stream into a pipe or a playlist, in multiples of a network's */
};

typedef struct h264_cuda {
    fwr_device *device;
    fwr_h264_params params;
    fwr_h264_encoder *encoder;
    fwr_frame *kept; /* the last frame, which a kernel may still be reading */
} h264_cuda;

static fwr_status set_option(AVCodecContext *codec, const AVDictionaryEntry *entry, int *qp) {
    const char *key = entry->key, *value = entry->value;
    bool valid = true;

    if (av_match_name(key, "qp,q")) {
        char *end;
        const double number = av_strtod(value, &end);

        valid = end != value && !*end && number >= FWR_H264_MIN_QP && number <= FWR_H264_MAX_QP;
        *qp = valid ? (int)lround(number) : *qp;
    } else if (av_match_name(key, CONTEXT_OPTIONS)) {
        valid = av_opt_set(codec, key, value, 0) >= 0 &&
                codec->max_b_frames <= FWR_H264_MAX_B_FRAMES && codec->rc_buffer_size >= 0;
    } else if (!strcmp(key, "profile")) {
        valid = !strcmp(value, "high");
    } else if (strcmp(key, "pix_fmt") != 0) {
        return fwr_fail(
            FWR_ERR_USAGE,
            "h264_cuda has no option \"%s\"; it takes qp, b, maxrate, bufsize, g and bf", key);
    }
    if (!valid)
        return fwr_fail(FWR_ERR_USAGE,
                        "h264_cuda does not take %s=%s; its QP is 1 to 51, with up to 16 B frames, "
                        "in High profile",
                        key, value);
    return FWR_OK;
}

static fwr_status apply_options(AVCodecContext *codec, const fwr_video_encoder_params *params,
                                int *qp) {
    const bool live = params->use != FWR_PRESET_FILE, network = params->use == FWR_PRESET_NETWORK;

    if (!live)
        codec->gop_size = DEFAULT_GOP_SIZE;
    codec->max_b_frames = -1;
    if (live && !fwr_sets_rate_control(params->options))
        fwr_rate_control_cap(codec);
    if (!network) {
        codec->rc_max_rate *= LOCAL_CAP;
        codec->rc_buffer_size = 0;
    }
    codec->bit_rate = 0;
    for (const AVDictionaryEntry *entry = NULL; (entry = fwr_options_next(params->options, entry));)
        FWR_TRY(set_option(codec, entry, qp));

    if (codec->gop_size < 0)
        codec->gop_size = DEFAULT_GOP_SIZE;
    if (codec->max_b_frames < 0)
        codec->max_b_frames = live ? 0 : DEFAULT_B_FRAMES;
    if (codec->rc_buffer_size && !codec->rc_max_rate)
        codec->rc_max_rate = codec->bit_rate;
    if (!codec->rc_buffer_size || !codec->rc_max_rate)
        codec->rc_buffer_size =
            (int)FWR_MIN(FWR_DIV_UP(codec->rc_max_rate, network ? 2 : 1), INT_MAX);
    return FWR_OK;
}

static fwr_h264_params params_of(const AVCodecContext *codec, const fwr_video_encoder_params *given,
                                 int qp) {
    const int gop_size = FWR_MAX(codec->gop_size, 1);
    fwr_h264_params p = {.width = codec->width,
                         .height = codec->height,
                         .frame_rate = {codec->framerate.num, codec->framerate.den},
                         .frame_count = given->source->frame_count,
                         .colour_primaries = (int)codec->color_primaries,
                         .transfer_characteristics = (int)codec->color_trc,
                         .matrix_coefficients = (int)codec->colorspace,
                         .chroma_sample_loc_type =
                             FWR_MAX((int)codec->chroma_sample_location - 1, 0),
                         .full_range = codec->color_range == AVCOL_RANGE_JPEG,
                         .qp = qp,
                         .bitrate = codec->bit_rate,
                         .max_bitrate = codec->rc_max_rate,
                         .buffer_size = codec->rc_buffer_size,
                         .gop_size = gop_size,
                         .b_frames = FWR_CLAMP(gop_size - 2, 0, codec->max_b_frames),
                         .repeat_headers = !given->global_header};

    p.low_delay = given->use != FWR_PRESET_FILE && !p.b_frames;
    av_reduce(&p.sample_aspect.num, &p.sample_aspect.den, codec->sample_aspect_ratio.num,
              codec->sample_aspect_ratio.den, UINT16_MAX);
    return p;
}

static fwr_status set_extradata(AVCodecContext *codec, const fwr_h264_params *params) {
    fwr_bytes sets = {0};

    fwr_h264_write_parameter_sets(&sets, params);
    codec->extradata = sets.failed ? NULL : av_mallocz(sets.size + AV_INPUT_BUFFER_PADDING_SIZE);
    if (codec->extradata) {
        memcpy(codec->extradata, sets.data, sets.size);
        codec->extradata_size = (int)sets.size;
    }
    fwr_bytes_free(&sets);
    return codec->extradata ? FWR_OK : fwr_out_of_memory();
}

static fwr_status open_encoder(fwr_video_encoder *self, const fwr_video_encoder_params *params) {
    h264_cuda *s = self->state;
    AVCodecContext *codec = self->codec;
    int qp = DEFAULT_QP;

    if (FWR_MAX(codec->width, codec->height) > FWR_H264_MAX_SIDE)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "a side exceeds %d pixels", FWR_H264_MAX_SIDE);
    FWR_TRY(apply_options(codec, params, &qp));
    s->device = params->device;
    s->params = params_of(codec, params, qp);
    codec->has_b_frames = fwr_h264_reorder_frames(&s->params);

    const fwr_h264_footprint footprint = fwr_h264_footprint_of(&s->params);
    self->memory = FWR_MEMORY_DEVICE;
    self->keeps = !s->params.low_delay;
    self->max_parallel = fwr_device_is_cuda(s->device) ? footprint.max_gops : 1;
    self->device_bytes = footprint.first_bytes;
    self->parallel_bytes = footprint.further_bytes;
    return params->global_header ? set_extradata(codec, &s->params) : FWR_OK;
}

static fwr_status prepare(fwr_video_encoder *self, const fwr_pool *pool, int parallel) {
    h264_cuda *s = self->state;

    (void)pool;
    return fwr_h264_encoder_create(s->device, &s->params, parallel, &s->encoder);
}

static void keep(h264_cuda *s, fwr_frame *frame) {
    if (s->kept)
        fwr_release(s->kept);
    s->kept = frame;
}

static fwr_status send_frame(fwr_video_encoder *self, fwr_frame *frame, bool keyframe) {
    h264_cuda *s = self->state;
    const fwr_status status = frame ? fwr_h264_encoder_send(s->encoder, &frame->image, keyframe)
                                    : fwr_h264_encoder_flush(s->encoder);

    keep(s, self->keeps ? frame : NULL);
    return status;
}

static fwr_status repeat(fwr_video_encoder *self) {
    return fwr_h264_encoder_send(((h264_cuda *)self->state)->encoder, NULL, false);
}

static fwr_status receive(fwr_video_encoder *self, AVPacket *packet) {
    fwr_h264_packet coded;

    FWR_TRY(fwr_h264_encoder_receive(((h264_cuda *)self->state)->encoder, &coded));
    if (coded.size > INT_MAX || av_new_packet(packet, (int)coded.size) < 0)
        return fwr_out_of_memory();
    memcpy(packet->data, coded.data, coded.size);
    packet->pts = coded.pts;
    packet->dts = coded.dts;
    packet->flags = coded.keyframe ? AV_PKT_FLAG_KEY : 0;
    return FWR_OK;
}

/* After a failure a kernel may still be reading the frame, but nothing uses what it makes of it. */
static void release_frames(fwr_video_encoder *self) {
    keep(self->state, NULL);
}

static void close_encoder(fwr_video_encoder *self) {
    fwr_h264_encoder_destroy(((h264_cuda *)self->state)->encoder);
    release_frames(self);
}

static const fwr_encoder_ops ops = {
    .state_size = sizeof(h264_cuda),
    .open = open_encoder,
    .prepare = prepare,
    .send = send_frame,
    .repeat = repeat,
    .receive = receive,
    .release_frames = release_frames,
    .close = close_encoder,
};

const fwr_encoder_kind fwr_h264_cuda = {
    .ops = &ops,
    .name = "h264_cuda",
    .codec = AV_CODEC_ID_H264,
    .pixels = (const enum AVPixelFormat[]){AV_PIX_FMT_NV12, AV_PIX_FMT_NONE},
    .semi_planar = true,
    .signals_siting = true};
