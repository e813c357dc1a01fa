/* What all video encoders share: the input format, keyframe times and timestamps.
 *
 * The encoder sees frames numbered 0, 1, 2... at a constant rate, and the real timestamps are
 * restored on its packets. Several encoders need that: MPEG-2 and MPEG-4 accept only some time
 * bases, and in most FFmpeg 5.1 gives NVENC's B-frames a wrong DTS. */
#include "media/encode/video_encoder.h"

#include "base/arith.h"
#include "frame/side_data.h"
#include "media/ffmpeg/pixfmt.h"

#include <libavutil/pixdesc.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEYFRAME_INTERVAL = 2 /* seconds, in a live stream; receivers join at a keyframe */
};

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

    /* Each slice thread has buffers of its own, which are wasted if photographs fill the cores. */
    const fwr_device *device = params->device;
    codec->thread_count = params->single && device->photographs_at_once
                              ? FWR_DIV_UP(device->info.threads, device->photographs_at_once)
                              : 0;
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

static fwr_status set_up(fwr_video_encoder *self, const fwr_video_encoder_params *params) {
    const fwr_encoder_kind *kind = &self->kind;
    fwr_input_format_request request = {.encoder = kind,
                                        .source = &params->source->format,
                                        .depth = params->source->depth,
                                        .still = params->still,
                                        .untagged = params->untagged,
                                        .limited_range = params->limited_range};

    FWR_TRY(fwr_options_pix_fmt(params->options, &request.requested));
    FWR_TRY(choose_input(self, params, request));

    self->codec = avcodec_alloc_context3(kind->av);
    self->state = self->codec ? calloc(1, kind->ops->state_size) : NULL;
    if (!self->state)
        return fwr_out_of_memory();

    self->codec->codec_type = AVMEDIA_TYPE_VIDEO;
    self->codec->codec_id = kind->codec;
    set_codec_parameters(self, params);
    set_keyframe_interval(self, params);
    if (params->global_header)
        self->codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    return kind->ops->open(self, params);
}

fwr_status fwr_video_encoder_open(const fwr_video_encoder_params *params, fwr_encoder_kind kind,
                                  fwr_video_encoder **result) {
    fwr_video_encoder *self = calloc(1, sizeof *self);

    if (!self)
        return fwr_out_of_memory();

    self->kind = kind;
    self->log = params->log;
    self->still = params->still;
    self->writes_profile = kind.codec == AV_CODEC_ID_PNG && !params->source->recoloured;

    const fwr_status status = set_up(self, params);
    if (status == FWR_OK)
        *result = self;
    else
        fwr_video_encoder_close(self);
    return status;
}

void fwr_video_encoder_close(fwr_video_encoder *self) {
    if (!self)
        return;
    if (self->state)
        self->kind.ops->close(self);
    free(self->state);
    avcodec_free_context(&self->codec);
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

static void release_side_data(void *opaque, uint8_t *data) {
    fwr_side_data *side_data = opaque;

    (void)data;
    fwr_side_data_replace(&side_data, NULL);
}

/* For the frame's packet. */
static fwr_status keep_side_data(fwr_video_encoder *self, fwr_side_data *data) {
    AVBufferRef **kept = &self->timestamps[self->sent % FWR_VIDEO_ENCODER_TIMESTAMPS].side_data;
    fwr_side_data *reference = NULL;

    av_buffer_unref(kept);
    *kept = av_buffer_create(NULL, 0, release_side_data, data, AV_BUFFER_FLAG_READONLY);
    if (!*kept)
        return fwr_out_of_memory();
    fwr_side_data_replace(&reference, data); /* the buffer's */
    return FWR_OK;
}

fwr_status fwr_video_encoder_repeat(fwr_video_encoder *self) {
    const int64_t before = self->timestamps[(self->sent - 1) % FWR_VIDEO_ENCODER_TIMESTAMPS].pts;

    record_timestamp(self, &(fwr_image){.pts = av_sat_add64(before, 1)});

    const fwr_status status = self->kind.ops->repeat(self);
    self->sent++;
    return status;
}

fwr_status fwr_video_encoder_send(fwr_video_encoder *self, fwr_frame *frame) {
    if (!frame)
        return self->kind.ops->send(self, NULL, false);

    record_timestamp(self, &frame->image);

    fwr_status status =
        self->still && frame->side_data ? keep_side_data(self, frame->side_data) : FWR_OK;
    if (status == FWR_OK)
        status = self->kind.ops->send(self, frame, is_keyframe_due(self));
    else if (self->keeps)
        fwr_release(frame);
    self->sent++;
    return status;
}

/* A negative `number` is a DTS before the first PTS, and is extrapolated. */
static int64_t timestamp_of(const fwr_video_encoder *self, int64_t number) {
    if (number < 0)
        return av_sat_add64(self->first_pts, number * self->frame_duration);
    return self->timestamps[number % FWR_VIDEO_ENCODER_TIMESTAMPS].pts;
}

fwr_status fwr_video_encoder_receive(fwr_video_encoder *self, AVPacket *packet) {
    FWR_TRY(self->kind.ops->receive(self, packet));

    const int64_t display_index = packet->pts == AV_NOPTS_VALUE ? self->received : packet->pts;
    const int64_t decode_index = packet->dts == AV_NOPTS_VALUE ? display_index : packet->dts;

    if (display_index < 0 || display_index >= self->sent || decode_index > display_index ||
        self->sent - FWR_MAX(decode_index, 0) > FWR_VIDEO_ENCODER_TIMESTAMPS)
        return fwr_fail(FWR_ERR_OUTPUT,
                        "%s output frame %" PRId64 " at %" PRId64 " of %" PRId64
                        ", which is out of order; name another encoder",
                        self->kind.name, display_index, decode_index, self->sent);

    packet->pts = timestamp_of(self, display_index);
    packet->dts = timestamp_of(self, decode_index);
    packet->duration = self->timestamps[display_index % FWR_VIDEO_ENCODER_TIMESTAMPS].duration;
    av_buffer_unref(&packet->opaque_ref);
    FFSWAP(AVBufferRef *, packet->opaque_ref,
           self->timestamps[display_index % FWR_VIDEO_ENCODER_TIMESTAMPS].side_data);
    self->received++;
    return FWR_OK;
}
