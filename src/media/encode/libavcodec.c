/* Runs one of FFmpeg's video encoders, NVENC among them. */
#include "media/encode/libavcodec.h"

#include "base/arith.h"
#include "frame/copy.h"
#include "frame/side_data.h"
#include "media/encode/nvenc.h"
#include "media/ffmpeg/compat.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/pixfmt.h"
#include "media/ffmpeg/repack.h"
#include "media/metadata/hdr.h"
#include "media/metadata/still_write.h"

#include <libavutil/avstring.h>
#include <libavutil/imgutils.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#include <string.h>

typedef struct lavc {
    fwr_log codec_log;
    bool opening;
    char bad_param[256];   /* a key in x264-params or x265-params */
    char unsupported[256]; /* what NVENC cannot do */

    AVFrame *av_frame, *repacked;
    AVFrame *last;               /* the frame to repeat; NULL unless it `repeats` */
    struct SwsContext *repacker; /* NULL where fwr_repack() does it */
    fwr_thread_pool *thread_pool;
    AVBufferRef *placeholder_buffer; /* keeps FFmpeg from copying a frame read in place */
    AVBufferPool *copies;            /* of stills, for the encoder's threads; else NULL */
} lavc;

/* FFmpeg reports bad x264/x265 parameters and NVENC's limits only as warnings, so its log is parsed
 * while an encoder opens. */
static void intercept_log(void *user, fwr_log_level level, const char *line) {
    fwr_video_encoder *self = user;
    lavc *s = self->state;
    const char *text = line;

    fwr_log_write(self->log, level, "%s", line);
    if (!s->opening)
        return;

    av_strstart(line, "FFmpeg: ", &text);
    if (av_strstart(text, "Error parsing option", NULL) ||
        av_strstart(text, "Unknown option", NULL) || av_strstart(text, "Invalid value for", NULL))
        av_strlcpy(s->bad_param, text, sizeof s->bad_param);
    else if (!s->unsupported[0] && (strstr(text, " exceed") || strstr(text, "not supported")))
        av_strlcpy(s->unsupported, text, sizeof s->unsupported);
}

static fwr_status open_codec(fwr_video_encoder *self) {
    lavc *s = self->state;
    const AVCodec *encoder = self->codec->codec; /* a failure to open clears that field */

    s->codec_log = (fwr_log){intercept_log, self};
    fwr_av_attach_log(self->codec, &s->codec_log);
    fwr_av_clear_error();

    s->opening = true;
    const int code = avcodec_open2(self->codec, NULL, NULL);
    s->opening = false;

    if (s->bad_param[0])
        return fwr_fail(FWR_ERR_USAGE, "%s: %s; see that encoder's manual for its parameters",
                        encoder->name, s->bad_param);
    if (code >= 0)
        return FWR_OK;

    const char *reason = s->unsupported[0] ? s->unsupported : fwr_av_logged_error();
    if (fwr_is_nvenc(encoder))
        reason = fwr_nvenc_explain(reason);
    return fwr_fail(FWR_ERR_UNSUPPORTED, "%s", reason[0] ? reason : fwr_av_error(code));
}

/* Whether frames reach the encoder with each row still in its field. */
static bool keeps_fields_apart(const fwr_video_encoder *self, const fwr_format *from) {
    const fwr_format *to = &self->input.format;
    const int shift = fwr_layout_of(from->pixel)->chroma_shift_y;

    return to->width == from->width && to->height == from->height &&
           to->height % (2 << shift) == 0 && fwr_layout_of(to->pixel)->chroma_shift_y == shift &&
           av_pix_fmt_desc_get(self->input.coded)->log2_chroma_h == shift;
}

/* Recent GPUs' NVENC codes no fields, nor does H.264's Baseline profile. */
static void set_field_order(fwr_video_encoder *self, const fwr_video_encoder_params *params) {
    AVCodecContext *codec = self->codec;
    const char *name = codec->codec->name;
    const AVDictionaryEntry *profile = av_dict_get(params->options, "profile", NULL, 0);
    const bool codes_fields =
        av_match_name(name, "libx264,mpeg2video,mpeg4,prores,prores_aw,prores_ks") &&
        !(profile && av_stristr(profile->value, "baseline"));
    const bool tagged =
        params->muxer_has_field_order && av_match_name(name, "ffv1,rawvideo,wrapped_avframe");

    if (params->source->field_order == FWR_PROGRESSIVE || params->still ||
        !(codes_fields || tagged) || !keeps_fields_apart(self, &params->source->format))
        return;
    self->field_order = params->source->field_order;
    codec->field_order = self->field_order == FWR_TOP_FIELD_FIRST ? AV_FIELD_TT : AV_FIELD_BB;
    if (codes_fields)
        codec->flags |= AV_CODEC_FLAG_INTERLACED_DCT | AV_CODEC_FLAG_INTERLACED_ME;

    /* x264 follows the frames' field order too late for the SEI of the first ones. */
    if (self->field_order == FWR_BOTTOM_FIELD_FIRST && !strcmp(name, "libx264") &&
        !av_dict_get(params->options, "x264opts", NULL, 0))
        av_opt_set(codec->priv_data, "x264opts", "bff=1", 0);
}

static fwr_status prepare_host_frames(fwr_video_encoder *self, bool in_place) {
    lavc *s = self->state;
    const fwr_format *format = &self->input.format;

    if (!self->input.repack && self->still) {
        const int size = av_image_get_buffer_size(self->input.coded, format->width, format->height,
                                                  FWR_ROW_ALIGN);

        /* A picture that is too large is left for the encoder to refuse. */
        s->copies = size > 0 ? av_buffer_pool_init((size_t)size + FWR_PLANE_ALIGN, NULL) : NULL;
        return size > 0 && !s->copies ? fwr_out_of_memory() : FWR_OK;
    }
    if (!self->input.repack) {
        s->placeholder_buffer = in_place ? av_buffer_alloc(1) : NULL;
        return in_place && !s->placeholder_buffer ? fwr_out_of_memory() : FWR_OK;
    }

    const enum AVPixelFormat from = fwr_pixel_to_av(format->pixel);
    if (fwr_av_depth(from) == 8 || !fwr_repack_supports(from, self->input.coded)) {
        s->repacker =
            sws_getContext(format->width, format->height, from, format->width, format->height,
                           self->input.coded, SWS_BICUBIC | SWS_ACCURATE_RND, NULL, NULL, NULL);
        if (!s->repacker)
            return fwr_fail(FWR_ERR_UNSUPPORTED, "FFmpeg cannot make %s pixels",
                            av_get_pix_fmt_name(self->input.coded));
    }

    AVFrame *frame = s->repacked = av_frame_alloc();
    if (!frame)
        return fwr_out_of_memory();
    frame->width = format->width;
    frame->height = format->height;
    frame->format = self->input.coded;
    return av_frame_get_buffer(frame, 0) < 0 ? fwr_out_of_memory() : FWR_OK;
}

static fwr_status repack(fwr_video_encoder *self, AVFrame *av_frame) {
    lavc *s = self->state;
    AVFrame *to = s->repacked;

    if (av_frame_make_writable(to) < 0)
        return fwr_out_of_memory();
    if (s->repacker)
        sws_scale(s->repacker, (const uint8_t *const *)av_frame->data, av_frame->linesize, 0,
                  av_frame->height, to->data, to->linesize);
    else
        fwr_repack(s->thread_pool, av_frame, to, self->input.format.color.range == FWR_RANGE_FULL);

    av_frame->format = to->format;
    memcpy(av_frame->data, to->data, sizeof to->data);
    memcpy(av_frame->linesize, to->linesize, sizeof to->linesize);
    av_frame->buf[0] = av_buffer_ref(to->buf[0]);
    return av_frame->buf[0] ? FWR_OK : fwr_out_of_memory();
}

/* FFmpeg would copy the frame on this thread alone and into fresh pages, which takes longer than
 * all its threads take to encode one. */
static fwr_status copy_still(fwr_video_encoder *self, const fwr_image *image, AVFrame *av_frame) {
    lavc *s = self->state;

    av_frame->buf[0] = av_buffer_pool_get(s->copies);
    if (!av_frame->buf[0])
        return fwr_out_of_memory();
    av_image_fill_arrays(av_frame->data, av_frame->linesize, av_frame->buf[0]->data,
                         av_frame->format, av_frame->width, av_frame->height, FWR_ROW_ALIGN);

    const fwr_image copy = fwr_image_from_av(av_frame, self->input.format.pixel);
    fwr_image_copy(s->thread_pool, &self->input.format, &copy, image);
    return FWR_OK;
}

static fwr_status fill_av_frame(fwr_video_encoder *self, fwr_frame *frame, bool keyframe,
                                AVFrame *av_frame) {
    lavc *s = self->state;
    const AVCodecContext *codec = self->codec;

    fwr_image_to_av(&frame->image, &self->input.format, av_frame);
    av_frame->pts = self->sent;
    av_frame->pict_type = keyframe ? AV_PICTURE_TYPE_I : AV_PICTURE_TYPE_NONE;
    av_frame->quality = codec->global_quality;
    av_frame->sample_aspect_ratio = codec->sample_aspect_ratio;
    if (self->field_order != FWR_PROGRESSIVE)
        fwr_av_set_interlaced(av_frame,
                              (frame->field_order ? frame->field_order : self->field_order) ==
                                  FWR_TOP_FIELD_FIRST);

    if (self->keeps) {
        FWR_TRY(fwr_nvenc_wrap(codec, frame, av_frame));
        return fwr_hdr_write_frame(&self->hdr, av_frame); /* NVENC looks for it on each frame */
    }
    if (s->repacked)
        return repack(self, av_frame);

    /* FFmpeg copies a frame that is not reference-counted, as encoders that hold frames need. */
    av_frame->format = codec->pix_fmt;
    av_frame->buf[0] = s->placeholder_buffer;
    return s->copies ? copy_still(self, &frame->image, av_frame) : FWR_OK;
}

static fwr_status failed(const fwr_video_encoder *self, int code) {
    return fwr_fail(code == AVERROR(ENOMEM) ? FWR_ERR_MEMORY : FWR_ERR_OUTPUT, "%s failed: %s",
                    self->codec->codec->name, fwr_av_error(code));
}

/* NVENC's frame stays out of its pool while it is referenced. One in host memory is copied. */
static fwr_status keep_last(fwr_video_encoder *self, const AVFrame *frame) {
    lavc *s = self->state;
    AVFrame *last = s->last;

    if (self->keeps) {
        av_frame_unref(last);
        return av_frame_ref(last, frame) < 0 ? fwr_out_of_memory() : FWR_OK;
    }
    if (!av_frame_is_writable(last)) {
        av_frame_unref(last);
        last->width = frame->width;
        last->height = frame->height;
        last->format = frame->format;
        if (av_frame_get_buffer(last, 0) < 0 || av_frame_copy_props(last, frame) < 0)
            return fwr_out_of_memory();
    }

    const int code = av_frame_copy(last, frame);
    return code < 0 ? failed(self, code) : FWR_OK;
}

/* FFmpeg's PNG encoder writes the ICC profile itself. */
static fwr_status attach_profile(fwr_video_encoder *self, const fwr_side_data *data,
                                 AVFrame *av_frame) {
    const bool grey = av_pix_fmt_desc_get(self->codec->pix_fmt)->nb_components < 3;

    if (!self->writes_profile || !fwr_icc_profile_fits(&data->icc_profile, grey))
        return FWR_OK;

    const AVFrameSideData *profile =
        av_frame_new_side_data(av_frame, AV_FRAME_DATA_ICC_PROFILE, data->icc_profile.size);
    if (!profile)
        return fwr_out_of_memory();
    memcpy(profile->data, data->icc_profile.data, profile->size);
    return FWR_OK;
}

static fwr_status open_encoder(fwr_video_encoder *self, const fwr_video_encoder_params *params) {
    lavc *s = self->state;
    const AVCodec *encoder = self->codec->codec;

    s->thread_pool = params->device->thread_pool;
    s->av_frame = av_frame_alloc();
    s->last = params->repeats ? av_frame_alloc() : NULL;
    if (!s->av_frame || (params->repeats && !s->last))
        return fwr_out_of_memory();

    FWR_TRY(fwr_preset_apply(self->codec, params->options, params->use));
    FWR_TRY(fwr_hdr_write_encoder(&self->hdr, self->codec));
    set_field_order(self, params);
    if (!fwr_is_nvenc(encoder)) {
        FWR_TRY(prepare_host_frames(self, fwr_preset_of(encoder)->in_place));
        return open_codec(self);
    }

    FWR_TRY(fwr_nvenc_attach(self->codec, params->device));
    FWR_TRY(open_codec(self));
    self->memory = FWR_MEMORY_DEVICE;
    self->keeps = fwr_nvenc_held_frames(self->codec) + params->repeats;
    return FWR_OK;
}

static fwr_status prepare(fwr_video_encoder *self, const fwr_pool *pool, int parallel) {
    (void)parallel;
    if (self->memory == FWR_MEMORY_DEVICE)
        fwr_nvenc_check_pool(pool, self->log);
    return FWR_OK;
}

static fwr_status send_av_frame(fwr_video_encoder *self, const AVFrame *frame) {
    const int code = avcodec_send_frame(self->codec, frame);

    return code < 0 ? failed(self, code) : FWR_OK;
}

static fwr_status send_frame(fwr_video_encoder *self, fwr_frame *frame, bool keyframe) {
    lavc *s = self->state;

    if (!frame)
        return send_av_frame(self, NULL);

    fwr_status status = fill_av_frame(self, frame, keyframe, s->av_frame);
    if (status == FWR_OK && self->still && frame->side_data)
        status = attach_profile(self, frame->side_data, s->av_frame);
    if (status == FWR_OK && s->last)
        status = keep_last(self, s->av_frame);
    if (status == FWR_OK)
        status = send_av_frame(self, s->av_frame);

    if (s->placeholder_buffer)
        s->av_frame->buf[0] = NULL;
    av_frame_unref(s->av_frame);
    return status;
}

static fwr_status repeat(fwr_video_encoder *self) {
    lavc *s = self->state;

    s->last->pts = self->sent;
    s->last->pict_type = AV_PICTURE_TYPE_NONE;
    return send_av_frame(self, s->last);
}

static fwr_status receive(fwr_video_encoder *self, AVPacket *packet) {
    const int code = avcodec_receive_packet(self->codec, packet);

    if (code == AVERROR(EAGAIN) || code == AVERROR_EOF)
        return FWR_END;
    if (code < 0)
        return failed(self, code);
    if (self->keeps)
        packet->dts = self->received - fwr_nvenc_reorder_depth(self->codec);
    return FWR_OK;
}

/* The context goes first, as it may still log, and hold frames. */
static void close_encoder(fwr_video_encoder *self) {
    lavc *s = self->state;

    avcodec_free_context(&self->codec);
    av_frame_free(&s->av_frame);
    av_frame_free(&s->repacked);
    av_frame_free(&s->last);
    av_buffer_unref(&s->placeholder_buffer);
    av_buffer_pool_uninit(&s->copies);
    sws_freeContext(s->repacker);
}

static const fwr_encoder_ops ops = {
    .state_size = sizeof(lavc),
    .open = open_encoder,
    .prepare = prepare,
    .send = send_frame,
    .repeat = repeat,
    .receive = receive,
    .close = close_encoder,
};

fwr_encoder_kind fwr_libavcodec_encoder(const AVCodec *encoder) {
    return (fwr_encoder_kind){.ops = &ops,
                              .name = encoder->name,
                              .codec = encoder->id,
                              .av = encoder,
                              .pixels = fwr_is_nvenc(encoder) ? fwr_nvenc_pixels
                                                              : fwr_av_pixel_formats(encoder),
                              .semi_planar = fwr_is_nvenc(encoder),
                              .signals_siting = fwr_preset_of(encoder)->params != NULL};
}
