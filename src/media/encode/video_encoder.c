/* Drives an FFmpeg video encoder.
 *
 * The encoder sees frames numbered 0, 1, 2... at a constant rate, and the real timestamps are
 * restored on its packets. Several encoders need that: MPEG-2 and MPEG-4 accept only some time
 * bases, and in most FFmpeg 5.1 gives NVENC's B-frames a wrong DTS. */
#include "media/encode/video_encoder.h"

#include "base/arith.h"
#include "frame/side_data.h"
#include "media/encode/nvenc.h"
#include "media/encode/presets.h"
#include "media/ffmpeg/compat.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/pixfmt.h"
#include "media/ffmpeg/repack.h"
#include "media/metadata/hdr.h"
#include "media/metadata/still_write.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEYFRAME_INTERVAL = 2 /* seconds, in a live stream; receivers join at a keyframe */
};

/* FFmpeg reports bad x264/x265 parameters and NVENC's limits only as warnings, so its log is parsed
 * while an encoder opens. */
static void intercept_log(void *user, fwr_log_level level, const char *line) {
    fwr_video_encoder *self = user;
    const char *text = line;

    fwr_log_write(self->log, level, "%s", line);
    if (!self->opening)
        return;

    av_strstart(line, "FFmpeg: ", &text);
    if (av_strstart(text, "Error parsing option", NULL) ||
        av_strstart(text, "Unknown option", NULL) || av_strstart(text, "Invalid value for", NULL))
        av_strlcpy(self->bad_param, text, sizeof self->bad_param);
    else if (!self->unsupported[0] && (strstr(text, " exceed") || strstr(text, "not supported")))
        av_strlcpy(self->unsupported, text, sizeof self->unsupported);
}

static fwr_status open_codec(fwr_video_encoder *self) {
    const AVCodec *encoder = self->codec->codec; /* a failure to open clears that field */

    self->codec_log = (fwr_log){intercept_log, self};
    fwr_av_attach_log(self->codec, &self->codec_log);
    fwr_av_clear_error();

    self->opening = true;
    const int code = avcodec_open2(self->codec, NULL, NULL);
    self->opening = false;

    if (self->bad_param[0])
        return fwr_fail(FWR_ERR_USAGE, "%s: %s; see that encoder's manual for its parameters",
                        encoder->name, self->bad_param);
    if (code >= 0)
        return FWR_OK;

    const char *reason = self->unsupported[0] ? self->unsupported : fwr_av_logged_error();
    if (fwr_is_nvenc(encoder))
        reason = fwr_nvenc_explain(reason);
    return fwr_fail(FWR_ERR_UNSUPPORTED, "%s", reason[0] ? reason : fwr_av_error(code));
}

static void set_codec_parameters(fwr_video_encoder *self, const fwr_video_encoder_params *params) {
    AVCodecContext *codec = self->codec;
    const fwr_video *source = params->source;
    const fwr_av_color color = fwr_color_to_av(&self->input.format);

    codec->width = self->input.format.width;
    codec->height = self->input.format.height;
    codec->pix_fmt = self->input.coded;
    codec->colorspace = color.space;
    codec->color_range = color.range;
    codec->chroma_sample_location = color.location;
    codec->color_primaries = color.primaries;
    codec->color_trc = color.transfer;
    codec->field_order = AV_FIELD_PROGRESSIVE;
    codec->sample_aspect_ratio =
        source->pixel_aspect.num ? fwr_rational_to_av(source->pixel_aspect) : (AVRational){1, 1};

    codec->framerate = fwr_rational_to_av(source->frame_rate);
    av_reduce(&codec->time_base.num, &codec->time_base.den, source->frame_rate.den,
              source->frame_rate.num, UINT16_MAX);
    self->frame_duration = FWR_MAX(
        av_rescale_q(1, av_inv_q(codec->framerate), fwr_rational_to_av(source->time_base)), 1);

    codec->thread_count = 0;
    if (params->single)
        codec->thread_type = FF_THREAD_SLICE;
}

/* Keyframes are forced by time, not by count, since frames may be dropped. The GOP size is set long
 * enough not to expire first. */
static void set_keyframe_interval(fwr_video_encoder *self, const fwr_video_encoder_params *params) {
    AVCodecContext *codec = self->codec;

    if (params->use == FWR_PRESET_FILE || av_dict_get(params->options, "g", NULL, 0))
        return;
    self->keyframe_interval = FWR_MAX(av_rescale_q(KEYFRAME_INTERVAL, (AVRational){1, 1},
                                                   fwr_rational_to_av(params->source->time_base)),
                                      1);
    codec->gop_size = (int)FWR_CLAMP(2 * KEYFRAME_INTERVAL * av_q2d(codec->framerate), 1, 600);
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
    const fwr_format *format = &self->input.format;

    if (!self->input.repack) {
        self->placeholder_buffer = in_place ? av_buffer_alloc(1) : NULL;
        return in_place && !self->placeholder_buffer ? fwr_out_of_memory() : FWR_OK;
    }

    const enum AVPixelFormat from = fwr_pixel_to_av(format->pixel);
    if (fwr_av_depth(from) == 8 || !fwr_repack_supports(from, self->input.coded)) {
        self->repacker =
            sws_getContext(format->width, format->height, from, format->width, format->height,
                           self->input.coded, SWS_BICUBIC | SWS_ACCURATE_RND, NULL, NULL, NULL);
        if (!self->repacker)
            return fwr_fail(FWR_ERR_UNSUPPORTED, "FFmpeg cannot make %s pixels",
                            av_get_pix_fmt_name(self->input.coded));
    }

    AVFrame *frame = self->repacked = av_frame_alloc();
    if (!frame)
        return fwr_out_of_memory();
    frame->width = format->width;
    frame->height = format->height;
    frame->format = self->input.coded;
    return av_frame_get_buffer(frame, 0) < 0 ? fwr_out_of_memory() : FWR_OK;
}

/* HDR stays so in video of more than 8 bits, or if the options name its transfer. Otherwise the
 * encoder takes SDR, which has the pipeline tone-map the frames. */
static fwr_status choose_input(fwr_video_encoder *self, const fwr_video_encoder_params *params,
                               fwr_input_format_request request) {
    const AVDictionaryEntry *named = av_dict_get(params->options, "color_trc", NULL, 0);
    const int transfer = request.source->color.transfer;
    const fwr_format sdr = fwr_format_sdr(request.source);

    FWR_TRY(fwr_input_format_choose(&request, &self->input));
    if (!fwr_is_hdr(request.source))
        return FWR_OK;
    if ((!params->still && av_pix_fmt_desc_get(self->input.coded)->comp[0].depth > 8) ||
        (named && (av_color_transfer_from_name(named->value) == transfer ||
                   strtol(named->value, NULL, 10) == transfer))) {
        self->hdr = params->source->hdr;
        return FWR_OK;
    }
    self->writes_profile = false;
    request.source = &sdr;
    return fwr_input_format_choose(&request, &self->input);
}

static fwr_status set_up(fwr_video_encoder *self, const fwr_video_encoder_params *params,
                         const AVCodec *encoder) {
    const fwr_preset *preset = fwr_preset_of(encoder);
    fwr_input_format_request request = {.encoder = encoder,
                                        .source = &params->source->format,
                                        .depth = params->source->depth,
                                        .still = params->still,
                                        .untagged = params->untagged,
                                        .limited_range = params->limited_range,
                                        .nvenc = fwr_is_nvenc(encoder),
                                        .signals_siting = preset->params != NULL};

    FWR_TRY(fwr_options_pix_fmt(params->options, &request.requested));
    FWR_TRY(choose_input(self, params, request));

    self->log = params->log;
    self->thread_pool = params->device->thread_pool;
    self->av_frame = av_frame_alloc();
    self->codec = avcodec_alloc_context3(encoder);
    self->last = params->repeats ? av_frame_alloc() : NULL;
    if (!self->av_frame || !self->codec || (params->repeats && !self->last))
        return fwr_out_of_memory();

    set_codec_parameters(self, params);
    set_keyframe_interval(self, params);
    FWR_TRY(fwr_preset_apply(self->codec, params->options, params->use));
    FWR_TRY(fwr_hdr_write_encoder(&self->hdr, self->codec));
    set_field_order(self, params);
    if (params->global_header)
        self->codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;

    if (!request.nvenc) {
        FWR_TRY(prepare_host_frames(self, preset->in_place));
        return open_codec(self);
    }

    FWR_TRY(fwr_nvenc_attach(self->codec, params->device));
    FWR_TRY(open_codec(self));
    self->memory = FWR_MEMORY_DEVICE;
    self->keeps = fwr_nvenc_held_frames(self->codec) + params->repeats;
    return FWR_OK;
}

fwr_status fwr_video_encoder_open(const fwr_video_encoder_params *params, const AVCodec *encoder,
                                  fwr_video_encoder **result) {
    fwr_video_encoder *self = calloc(1, sizeof *self);

    if (!self)
        return fwr_out_of_memory();

    self->still = params->still;
    self->writes_profile = encoder->id == AV_CODEC_ID_PNG && !params->source->recoloured;

    const fwr_status status = set_up(self, params, encoder);
    if (status == FWR_OK)
        *result = self;
    else
        fwr_video_encoder_close(self);
    return status;
}

void fwr_video_encoder_close(fwr_video_encoder *self) {
    if (!self)
        return;
    avcodec_free_context(&self->codec);
    av_frame_free(&self->av_frame);
    av_frame_free(&self->repacked);
    av_frame_free(&self->last);
    av_buffer_unref(&self->placeholder_buffer);
    sws_freeContext(self->repacker);
    for (int i = 0; i < FWR_VIDEO_ENCODER_TIMESTAMPS; i++)
        av_buffer_unref(&self->timestamps[i].side_data);
    free(self);
}

/* Containers need strictly increasing timestamps. Others are corrected, rather than failing the
 * output. */
static void record_timestamp(fwr_video_encoder *self, const fwr_image *image) {
    int64_t pts = image->pts;

    if (self->sent == 0) {
        self->first_pts = pts;
    } else {
        const int64_t before =
            self->timestamps[(self->sent - 1) % FWR_VIDEO_ENCODER_TIMESTAMPS].pts;

        if (pts <= before && !self->warned_of_order) {
            fwr_warn(self->log,
                     "frame %" PRId64 " has the timestamp %" PRId64 ", not after the last one's "
                     "%" PRId64 "; such frames are written one tick after the last",
                     self->sent, pts, before);
            self->warned_of_order = true;
        }
        pts = FWR_MAX(pts, av_sat_add64(before, 1));
    }

    self->timestamps[self->sent % FWR_VIDEO_ENCODER_TIMESTAMPS].pts = pts;
    self->timestamps[self->sent % FWR_VIDEO_ENCODER_TIMESTAMPS].duration =
        image->duration > 0 ? image->duration : self->frame_duration;
}

static bool is_keyframe_due(fwr_video_encoder *self) {
    const int64_t pts = self->timestamps[self->sent % FWR_VIDEO_ENCODER_TIMESTAMPS].pts;
    const bool due = self->force_keyframe ||
                     (self->keyframe_interval &&
                      (self->sent == 0 || av_sat_sub64(pts, self->last_keyframe) >=
                                              self->keyframe_interval - self->frame_duration / 2));

    self->force_keyframe = false;
    if (due)
        self->last_keyframe = pts;
    return due;
}

static fwr_status repack(fwr_video_encoder *self, AVFrame *av_frame) {
    AVFrame *to = self->repacked;

    if (av_frame_make_writable(to) < 0)
        return fwr_out_of_memory();
    if (self->repacker)
        sws_scale(self->repacker, (const uint8_t *const *)av_frame->data, av_frame->linesize, 0,
                  av_frame->height, to->data, to->linesize);
    else
        fwr_repack(self->thread_pool, av_frame, to,
                   self->input.format.color.range == FWR_RANGE_FULL);

    av_frame->format = to->format;
    memcpy(av_frame->data, to->data, sizeof to->data);
    memcpy(av_frame->linesize, to->linesize, sizeof to->linesize);
    av_frame->buf[0] = av_buffer_ref(to->buf[0]);
    return av_frame->buf[0] ? FWR_OK : fwr_out_of_memory();
}

static fwr_status fill_av_frame(fwr_video_encoder *self, fwr_frame *frame, AVFrame *av_frame) {
    const AVCodecContext *codec = self->codec;

    fwr_image_to_av(&frame->image, &self->input.format, av_frame);
    av_frame->pts = self->sent;
    av_frame->pict_type = is_keyframe_due(self) ? AV_PICTURE_TYPE_I : AV_PICTURE_TYPE_NONE;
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
    if (self->repacked)
        return repack(self, av_frame);

    /* FFmpeg copies a frame that is not reference-counted, as encoders that hold frames need. */
    av_frame->format = codec->pix_fmt;
    av_frame->buf[0] = self->placeholder_buffer;
    return FWR_OK;
}

static void release_side_data(void *opaque, uint8_t *data) {
    fwr_side_data *side_data = opaque;

    (void)data;
    fwr_side_data_replace(&side_data, NULL);
}

/* FFmpeg's PNG encoder writes the ICC profile. The rest is kept for the frame's packet. */
static fwr_status attach_side_data(fwr_video_encoder *self, fwr_side_data *data) {
    AVBufferRef **kept = &self->timestamps[self->sent % FWR_VIDEO_ENCODER_TIMESTAMPS].side_data;
    fwr_side_data *reference = NULL;

    av_buffer_unref(kept);
    *kept = av_buffer_create(NULL, 0, release_side_data, data, AV_BUFFER_FLAG_READONLY);
    if (!*kept)
        return fwr_out_of_memory();
    fwr_side_data_replace(&reference, data); /* the buffer's */

    const bool grey = av_pix_fmt_desc_get(self->codec->pix_fmt)->nb_components < 3;
    if (!self->writes_profile || !fwr_icc_profile_fits(&data->icc_profile, grey))
        return FWR_OK;

    const AVFrameSideData *profile =
        av_frame_new_side_data(self->av_frame, AV_FRAME_DATA_ICC_PROFILE, data->icc_profile.size);
    if (!profile)
        return fwr_out_of_memory();
    memcpy(profile->data, data->icc_profile.data, profile->size);
    return FWR_OK;
}

static fwr_status failed(const fwr_video_encoder *self, int code) {
    return fwr_fail(code == AVERROR(ENOMEM) ? FWR_ERR_MEMORY : FWR_ERR_OUTPUT, "%s failed: %s",
                    self->codec->codec->name, fwr_av_error(code));
}

/* NVENC's frame stays out of its pool while it is referenced. One in host memory is copied. */
static fwr_status keep_last(fwr_video_encoder *self, const AVFrame *frame) {
    AVFrame *last = self->last;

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

fwr_status fwr_video_encoder_repeat(fwr_video_encoder *self) {
    const int64_t before = self->timestamps[(self->sent - 1) % FWR_VIDEO_ENCODER_TIMESTAMPS].pts;

    record_timestamp(self, &(fwr_image){.pts = av_sat_add64(before, 1)});
    self->last->pts = self->sent++;
    self->last->pict_type = AV_PICTURE_TYPE_NONE;

    const int code = avcodec_send_frame(self->codec, self->last);
    return code < 0 ? failed(self, code) : FWR_OK;
}

fwr_status fwr_video_encoder_send(fwr_video_encoder *self, fwr_frame *frame) {
    AVFrame *av_frame = frame ? self->av_frame : NULL;
    fwr_status status = FWR_OK;

    if (frame) {
        record_timestamp(self, &frame->image);
        status = fill_av_frame(self, frame, av_frame);
        if (status == FWR_OK && self->still && frame->side_data)
            status = attach_side_data(self, frame->side_data);
        self->sent++;
        if (status == FWR_OK && self->last)
            status = keep_last(self, av_frame);
    }
    if (status == FWR_OK) {
        const int code = avcodec_send_frame(self->codec, av_frame);

        status = code < 0 ? failed(self, code) : FWR_OK;
    }

    if (self->placeholder_buffer)
        self->av_frame->buf[0] = NULL;
    av_frame_unref(self->av_frame);
    return status;
}

/* A negative `number` is a DTS before the first PTS, and is extrapolated. */
static int64_t timestamp_of(const fwr_video_encoder *self, int64_t number) {
    if (number < 0)
        return av_sat_add64(self->first_pts, number * self->frame_duration);
    return self->timestamps[number % FWR_VIDEO_ENCODER_TIMESTAMPS].pts;
}

fwr_status fwr_video_encoder_receive(fwr_video_encoder *self, AVPacket *packet) {
    const int code = avcodec_receive_packet(self->codec, packet);

    if (code == AVERROR(EAGAIN) || code == AVERROR_EOF)
        return FWR_END;
    if (code < 0)
        return failed(self, code);

    const int64_t display_index = packet->pts == AV_NOPTS_VALUE ? self->received : packet->pts;
    int64_t decode_index = packet->dts == AV_NOPTS_VALUE ? display_index : packet->dts;

    if (self->keeps)
        decode_index = self->received - fwr_nvenc_reorder_depth(self->codec);
    if (display_index < 0 || display_index >= self->sent || decode_index > display_index ||
        self->sent - FWR_MAX(decode_index, 0) > FWR_VIDEO_ENCODER_TIMESTAMPS)
        return fwr_fail(FWR_ERR_OUTPUT,
                        "%s output frame %" PRId64 " at %" PRId64 " of %" PRId64
                        ", which is out of order; name another encoder",
                        self->codec->codec->name, display_index, decode_index, self->sent);

    packet->pts = timestamp_of(self, display_index);
    packet->dts = timestamp_of(self, decode_index);
    packet->duration = self->timestamps[display_index % FWR_VIDEO_ENCODER_TIMESTAMPS].duration;
    av_buffer_unref(&packet->opaque_ref);
    FFSWAP(AVBufferRef *, packet->opaque_ref,
           self->timestamps[display_index % FWR_VIDEO_ENCODER_TIMESTAMPS].side_data);
    self->received++;
    return FWR_OK;
}
