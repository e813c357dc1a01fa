/* Drives an FFmpeg video encoder.
 *
 * The encoder sees frames numbered 0, 1, 2... at a steady rate, and the real time stamps are put
 * back on its packets. Several encoders need that: MPEG-2 and MPEG-4 take only some time bases, and
 * FFmpeg 5.1 gives NVENC's B-frames wrong decoding times in most. */
#include "media/encode/video_encoder.h"

#include "base/arith.h"
#include "media/encode/nvenc.h"
#include "media/encode/presets.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/pixfmt.h"

#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEY_SECONDS = 2 /* between a live stream's key frames, at which receivers can join */
};

/* Two kinds of fault are mere warnings to FFmpeg, so its lines are read while an encoder opens. */
static void overhear(void *user, fwr_log_level level, const char *line) {
    fwr_video_encoder *coder = user;
    const char *text = line;

    fwr_log_write(coder->log, level, "%s", line);
    if (!coder->opening)
        return;

    av_strstart(line, "FFmpeg: ", &text);
    if (av_strstart(text, "Error parsing option", NULL) ||
        av_strstart(text, "Unknown option", NULL) || av_strstart(text, "Invalid value for", NULL))
        av_strlcpy(coder->bad_param, text, sizeof coder->bad_param);
    else if (!coder->limit[0] && (strstr(text, " exceed") || strstr(text, "not supported")))
        av_strlcpy(coder->limit, text, sizeof coder->limit);
}

static fwr_status open_codec(fwr_video_encoder *coder) {
    coder->listener = (fwr_log){overhear, coder};
    fwr_av_attach_log(coder->codec, &coder->listener);
    fwr_av_clear_error();

    coder->opening = true;
    const int code = avcodec_open2(coder->codec, NULL, NULL);
    coder->opening = false;

    if (coder->bad_param[0])
        return fwr_fail(FWR_ERR_USAGE, "%s: %s; see that encoder's manual for its parameters",
                        coder->codec->codec->name, coder->bad_param);
    if (code >= 0)
        return FWR_OK;

    const char *reason = coder->limit[0] ? coder->limit : fwr_av_logged_error();
    if (strstr(reason, "unsupported device"))
        reason = "the card has no NVENC";
    return fwr_fail(FWR_ERR_UNSUPPORTED, "%s", reason[0] ? reason : fwr_av_error(code));
}

static void describe_pictures(fwr_video_encoder *coder, const fwr_video_encoder_params *params) {
    AVCodecContext *codec = coder->codec;
    const fwr_video *source = params->source;
    const fwr_av_color color = fwr_color_to_av(&coder->feed.format);

    codec->width = coder->feed.format.width;
    codec->height = coder->feed.format.height;
    codec->pix_fmt = coder->feed.coded;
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
    coder->period = FWR_MAX(
        av_rescale_q(1, av_inv_q(codec->framerate), fwr_rational_to_av(source->time_base)), 1);

    codec->thread_count = 0;
    if (params->single)
        codec->thread_type = FF_THREAD_SLICE;
}

/* By time and not by count, since frames may be dropped. The encoder's own count must not come
 * first. */
static void plan_key_frames(fwr_video_encoder *coder, const fwr_video_encoder_params *params) {
    AVCodecContext *codec = coder->codec;

    if (params->use == FWR_PRESET_FILE || av_dict_get(params->options, "g", NULL, 0))
        return;
    coder->key_time = FWR_MAX(av_rescale_q(KEY_SECONDS, (AVRational){1, 1},
                                           fwr_rational_to_av(params->source->time_base)),
                              1);
    codec->gop_size = (int)FWR_CLAMP(2 * KEY_SECONDS * av_q2d(codec->framerate), 1, 600);
}

static fwr_status prepare_host_frames(fwr_video_encoder *coder, bool in_place) {
    const fwr_format *format = &coder->feed.format;

    if (!coder->feed.repack) {
        coder->borrowed = in_place ? av_buffer_alloc(1) : NULL;
        return in_place && !coder->borrowed ? fwr_out_of_memory() : FWR_OK;
    }

    coder->repacker = sws_getContext(format->width, format->height, fwr_pixel_to_av(format->pixel),
                                     format->width, format->height, coder->feed.coded,
                                     SWS_BICUBIC | SWS_ACCURATE_RND, NULL, NULL, NULL);
    if (!coder->repacker)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "FFmpeg cannot make %s pixels",
                        av_get_pix_fmt_name(coder->feed.coded));

    AVFrame *frame = coder->repacked = av_frame_alloc();
    if (!frame)
        return fwr_out_of_memory();
    frame->width = format->width;
    frame->height = format->height;
    frame->format = coder->feed.coded;
    return av_frame_get_buffer(frame, 0) < 0 ? fwr_out_of_memory() : FWR_OK;
}

static fwr_status set_up(fwr_video_encoder *coder, const fwr_video_encoder_params *params,
                         const AVCodec *encoder) {
    const fwr_preset *recipe = fwr_preset_of(encoder);
    fwr_input_format_request request = {.encoder = encoder,
                                        .source = &params->source->format,
                                        .still = params->still,
                                        .nvenc = fwr_is_nvenc(encoder),
                                        .tags_siting = recipe->params != NULL};

    FWR_TRY(fwr_options_pixel(params->options, &request.asked));
    FWR_TRY(fwr_input_format_choose(&request, &coder->feed));

    coder->log = params->log;
    coder->picture = av_frame_alloc();
    coder->codec = avcodec_alloc_context3(encoder);
    if (!coder->picture || !coder->codec)
        return fwr_out_of_memory();

    describe_pictures(coder, params);
    plan_key_frames(coder, params);
    FWR_TRY(fwr_preset_apply(coder->codec, params->options, params->use));
    if (params->global_header)
        coder->codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;

    if (!request.nvenc) {
        FWR_TRY(prepare_host_frames(coder, recipe->in_place));
        return open_codec(coder);
    }

    FWR_TRY(fwr_nvenc_attach(coder->codec, params->device));
    FWR_TRY(open_codec(coder));
    coder->memory = FWR_MEMORY_DEVICE;
    coder->keeps = fwr_nvenc_keeps(coder->codec);
    return FWR_OK;
}

fwr_status fwr_video_encoder_open(const fwr_video_encoder_params *params, const AVCodec *encoder,
                                  fwr_video_encoder **result) {
    fwr_video_encoder *coder = calloc(1, sizeof *coder);

    if (!coder)
        return fwr_out_of_memory();

    const fwr_status status = set_up(coder, params, encoder);
    if (status == FWR_OK)
        *result = coder;
    else
        fwr_video_encoder_close(coder);
    return status;
}

void fwr_video_encoder_close(fwr_video_encoder *coder) {
    if (!coder)
        return;
    avcodec_free_context(&coder->codec);
    av_frame_free(&coder->picture);
    av_frame_free(&coder->repacked);
    av_buffer_unref(&coder->borrowed);
    sws_freeContext(coder->repacker);
    free(coder);
}

/* No container takes time that stands still or runs back, and no recording should be lost to it. */
static void remember_timestamp(fwr_video_encoder *coder, const fwr_image *image) {
    int64_t pts = image->pts;

    if (coder->sent == 0) {
        coder->first_pts = pts;
    } else {
        const int64_t before =
            coder->timestamps[(coder->sent - 1) % FWR_VIDEO_ENCODER_TIMESTAMPS].pts;

        if (pts <= before && !coder->warned_of_order) {
            fwr_warn(coder->log,
                     "frame %" PRId64 " has the time stamp %" PRId64 ", not after the last one's "
                     "%" PRId64 "; such frames are written one tick after the last",
                     coder->sent, pts, before);
            coder->warned_of_order = true;
        }
        pts = FWR_MAX(pts, av_sat_add64(before, 1));
    }

    coder->timestamps[coder->sent % FWR_VIDEO_ENCODER_TIMESTAMPS].pts = pts;
    coder->timestamps[coder->sent % FWR_VIDEO_ENCODER_TIMESTAMPS].duration =
        image->duration > 0 ? image->duration : coder->period;
}

static bool is_key_due(fwr_video_encoder *coder) {
    const int64_t pts = coder->timestamps[coder->sent % FWR_VIDEO_ENCODER_TIMESTAMPS].pts;
    const bool due =
        coder->wants_key ||
        (coder->key_time && (coder->sent == 0 || av_sat_sub64(pts, coder->last_key) >=
                                                     coder->key_time - coder->period / 2));

    coder->wants_key = false;
    if (due)
        coder->last_key = pts;
    return due;
}

static fwr_status repack(fwr_video_encoder *coder, AVFrame *picture) {
    AVFrame *to = coder->repacked;

    if (av_frame_make_writable(to) < 0)
        return fwr_out_of_memory();
    sws_scale(coder->repacker, (const uint8_t *const *)picture->data, picture->linesize, 0,
              picture->height, to->data, to->linesize);

    picture->format = to->format;
    memcpy(picture->data, to->data, sizeof to->data);
    memcpy(picture->linesize, to->linesize, sizeof to->linesize);
    picture->buf[0] = av_buffer_ref(to->buf[0]);
    return picture->buf[0] ? FWR_OK : fwr_out_of_memory();
}

static fwr_status fill_picture(fwr_video_encoder *coder, fwr_frame *frame, AVFrame *picture) {
    const AVCodecContext *codec = coder->codec;

    fwr_image_to_av(&frame->image, &coder->feed.format, picture);
    picture->pts = coder->sent;
    picture->pict_type = is_key_due(coder) ? AV_PICTURE_TYPE_I : AV_PICTURE_TYPE_NONE;
    picture->quality = codec->global_quality;
    picture->sample_aspect_ratio = codec->sample_aspect_ratio;

    if (coder->keeps)
        return fwr_nvenc_wrap(codec, frame, picture);
    if (coder->repacker)
        return repack(coder, picture);

    /* FFmpeg copies a frame that has no reference, as encoders that hold on to frames need. */
    picture->format = codec->pix_fmt;
    picture->buf[0] = coder->borrowed;
    return FWR_OK;
}

static fwr_status failed(const fwr_video_encoder *coder, int code) {
    return fwr_fail(code == AVERROR(ENOMEM) ? FWR_ERR_MEMORY : FWR_ERR_OUTPUT, "%s failed: %s",
                    coder->codec->codec->name, fwr_av_error(code));
}

fwr_status fwr_video_encoder_send(fwr_video_encoder *coder, fwr_frame *frame) {
    AVFrame *picture = frame ? coder->picture : NULL;
    fwr_status status = FWR_OK;

    if (frame) {
        remember_timestamp(coder, &frame->image);
        status = fill_picture(coder, frame, picture);
        coder->sent++;
    }
    if (status == FWR_OK) {
        const int code = avcodec_send_frame(coder->codec, picture);

        status = code < 0 ? failed(coder, code) : FWR_OK;
    }

    if (coder->borrowed)
        coder->picture->buf[0] = NULL;
    av_frame_unref(coder->picture);
    return status;
}

/* Decoding starts before the first frame is shown. */
static int64_t timestamp_of(const fwr_video_encoder *coder, int64_t number) {
    if (number < 0)
        return av_sat_add64(coder->first_pts, number * coder->period);
    return coder->timestamps[number % FWR_VIDEO_ENCODER_TIMESTAMPS].pts;
}

fwr_status fwr_video_encoder_receive(fwr_video_encoder *coder, AVPacket *packet) {
    const int code = avcodec_receive_packet(coder->codec, packet);

    if (code == AVERROR(EAGAIN) || code == AVERROR_EOF)
        return FWR_END;
    if (code < 0)
        return failed(coder, code);

    const int64_t shown = packet->pts == AV_NOPTS_VALUE ? coder->received : packet->pts;
    int64_t decoded = packet->dts == AV_NOPTS_VALUE ? shown : packet->dts;

    if (coder->keeps)
        decoded = coder->received - fwr_nvenc_reorder_depth(coder->codec);
    if (shown < 0 || shown >= coder->sent || decoded > shown ||
        coder->sent - FWR_MAX(decoded, 0) > FWR_VIDEO_ENCODER_TIMESTAMPS)
        return fwr_fail(FWR_ERR_OUTPUT,
                        "%s gave out frame %" PRId64 " at %" PRId64 " of %" PRId64
                        ", which is out of turn; name another encoder",
                        coder->codec->codec->name, shown, decoded, coder->sent);

    packet->pts = timestamp_of(coder, shown);
    packet->dts = timestamp_of(coder, decoded);
    packet->duration = coder->timestamps[shown % FWR_VIDEO_ENCODER_TIMESTAMPS].duration;
    coder->received++;
    return FWR_OK;
}
