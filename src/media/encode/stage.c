/* The encode stage: feeds frames to the encoder and its packets to the output. */
#include "media/encode/stage.h"

#include "base/arith.h"
#include "media/decode/stage.h"
#include "media/encode/gap_fill.h"
#include "media/encode/gpx_stage.h"
#include "media/encode/select.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/options.h"
#include "media/ffmpeg/source_info.h"
#include "media/input/source.h"
#include "media/metadata/still_write.h"
#include "media/parts/writer.h"
#include "pipeline/run/stage_calls.h"

#include <libavutil/avstring.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct encode_stage {
    fwr_stage stage;
    fwr_graph_callbacks graph;
    fwr_output output;
    bool single; /* a still with no number in its name */
    bool is_part, keep_if_stopped, named_lost_metadata;
    fwr_part_writer part;

    fwr_video_encoder *encoder;
    AVCodecParameters *codec;
    AVPacket *packet;
    fwr_audio_reader *readers[FWR_MAX_CARRIED]; /* of audio and subtitles; some may be NULL */

    bool fills_gaps;
    fwr_gap_fill gap_fill;

    int64_t frames;
    int64_t last_index, last_pts; /* of the last frame that was encoded */
    atomic_bool writing;
    bool failed; /* no more packets can be written */
} encode_stage;

static const fwr_stage_ops encode_ops;

static const fwr_log *enter(const encode_stage *self) {
    const fwr_log *outer = fwr_av_enter(self->graph.log);

    fwr_av_redact(self->output.url);
    return outer;
}

static void leave(const fwr_log *outer) {
    fwr_av_redact(NULL);
    fwr_av_leave(outer);
}

/* Protects the files of the pipeline's decoders and of its other encoders. */
static fwr_status open_output(encode_stage *self) {
    fwr_write_guard guard = {0};
    const fwr_stage *other;

    for (int i = 0; (other = self->graph.stage_at(self->graph.pipeline, i)); i++) {
        const fwr_source_info *source = fwr_stage_source_info(other);

        if (source)
            guard.sources[guard.source_count++] = source;
        if (other->ops == &encode_ops)
            guard.outputs[guard.output_count++] = &((const encode_stage *)other)->output.file;
    }
    return fwr_output_open(&self->output, &guard);
}

static fwr_status prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    encode_stage *self = (encode_stage *)stage;
    fwr_video_encoder *encoder = self->encoder;

    if (self->part.already_finished)
        return FWR_OK;
    if (encoder->kind.ops->prepare)
        FWR_TRY(encoder->kind.ops->prepare(encoder, setup->inputs[0], stage->spare_units + 1));
    return open_output(self);
}

static fwr_status write_packet(encode_stage *self) {
    self->writing = true;

    const fwr_status status = fwr_output_write(&self->output, self->packet);
    self->writing = false;
    return status;
}

/* `status` is that of sending a frame to the encoder. */
static fwr_status write_packets(encode_stage *self, fwr_status status) {
    bool dropped = false;

    while (status == FWR_OK || status == FWR_DROPPED) {
        dropped |= status == FWR_DROPPED;
        status = fwr_video_encoder_receive(self->encoder, self->packet);
        if (status == FWR_OK)
            status = write_packet(self);
        av_packet_unref(self->packet);
    }
    self->failed = status != FWR_END;
    if (self->failed)
        return status;
    return dropped ? FWR_DROPPED : FWR_OK;
}

/* A NULL frame flushes the encoder. */
static fwr_status encode(encode_stage *self, fwr_frame *frame) {
    self->encoder->force_keyframe = fwr_output_needs_keyframe(&self->output);

    const fwr_status status = write_packets(self, fwr_video_encoder_send(self->encoder, frame));
    return status == FWR_DROPPED && !frame ? FWR_OK : status;
}

static fwr_status fill_gap(encode_stage *self, const fwr_step *step) {
    int64_t repeats = 0;

    FWR_TRY(fwr_gap_fill_count(&self->gap_fill, &self->stage.video, self->output.name, step->index,
                               step->inputs[0]->image.pts, &repeats));
    for (; repeats && !self->output.file.interrupted; repeats--)
        FWR_TRY(write_packets(self, fwr_video_encoder_repeat(self->encoder)));
    return FWR_OK;
}

/* Packets from a pipe would queue up for a reader that reads no more. */
static void close_readers(encode_stage *self, const fwr_muxer *except_of) {
    for (int i = 0; i < FWR_MAX_CARRIED; i++) {
        if (except_of && fwr_muxer_reads(except_of, self->readers[i]))
            continue;
        fwr_audio_reader_close(self->readers[i]);
        self->readers[i] = NULL;
    }
}

static fwr_status skip_frame(const encode_stage *self, fwr_frame *frame, fwr_status status) {
    if (self->stage.keeps)
        fwr_release(frame);
    return status;
}

/* A video cannot go back in time. Stills have no timestamps, and so take any order. */
static fwr_status check_order(encode_stage *self, const fwr_step *step) {
    const int64_t pts = step->inputs[0]->image.pts;

    if (fwr_step_is_requested(step) && !self->output.container.still && self->frames > 0 &&
        pts <= self->last_pts)
        return fwr_fail(
            FWR_ERR_USAGE,
            "frame %lld was requested after frame %lld, but a video's timestamps must "
            "rise; request frames in order, or give them new timestamps in a host stage",
            (long long)step->index, (long long)self->last_index);
    self->last_index = step->index;
    self->last_pts = pts;
    return FWR_OK;
}

static void name_lost_metadata(encode_stage *self, const fwr_side_data *photograph) {
    const fwr_container *container = &self->output.container;

    if (self->named_lost_metadata || !photograph ||
        !(photograph->exif.size || photograph->xmp.size) ||
        !(container->still || av_match_name(container->format->name, "webp,gif,avif,apng")) ||
        fwr_still_holds_metadata(self->codec->codec_id))
        return;
    self->named_lost_metadata = true;
    fwr_notice(self->graph.log,
               "%s leaves out the photograph's EXIF and XMP; .jpg, .png and .tif keep them",
               self->output.name);
}

static fwr_status run(fwr_stage *stage, const fwr_step *step) {
    encode_stage *self = (encode_stage *)stage;
    fwr_frame *frame = step->inputs[0];
    const fwr_status accepted =
        self->is_part ? fwr_part_writer_accept(&self->part, step) : check_order(self, step);

    /* The audio at the ends of a part also needs the views of the frames around it. */
    fwr_output_add_view(&self->output, frame);
    if (accepted != FWR_OK)
        return skip_frame(self, frame, accepted);
    self->frames++;
    if (self->single && self->frames == 2) {
        fwr_notice(self->graph.log,
                   "%s takes only the first frame; put %%04d in its name to get them all",
                   self->output.name);
        self->graph.on_sink_done(self->graph.pipeline, stage);
    }
    if ((self->single && self->frames > 1) || fwr_output_is_disabled(&self->output)) {
        close_readers(self, NULL);
        self->failed = !self->single;
        return skip_frame(self, frame, FWR_DROPPED);
    }

    name_lost_metadata(self, frame->side_data);

    const fwr_log *outer = enter(self);
    fwr_status status = self->fills_gaps ? fill_gap(self, step) : FWR_OK;

    status = status == FWR_OK ? encode(self, frame) : skip_frame(self, frame, status);
    leave(outer);
    return status;
}

static bool has_damaged_input(const encode_stage *self) {
    const fwr_stage *other;

    for (int i = 0; (other = self->graph.stage_at(self->graph.pipeline, i)); i++) {
        if (fwr_stage_source_info(other) && fwr_decoder_input_status(other) != FWR_OK)
            return true;
    }
    return false;
}

static fwr_status finish(fwr_stage *stage, bool complete) {
    encode_stage *self = (encode_stage *)stage;
    const fwr_log *outer = enter(self);
    fwr_first_error first = {0};

    /* After an abort too: the frames that the encoder has taken count as delivered. */
    if (self->frames && !self->failed)
        fwr_first_error_keep(&first, encode(self, NULL));
    if (self->encoder->kind.ops->release_frames) {
        self->encoder->kind.ops->release_frames(self->encoder);
    } else {
        fwr_video_encoder_close(self->encoder);
        self->encoder = NULL;
    }

    const bool all_written = complete && !self->failed;
    const bool stopped = self->graph.stopped(self->graph.pipeline);
    if (self->is_part)
        fwr_first_error_keep(&first, fwr_part_writer_finish(&self->part, &self->output, all_written,
                                                            !stopped, has_damaged_input(self)));
    else
        fwr_first_error_keep(
            &first,
            fwr_output_finish(&self->output, all_written && !(stopped && self->keep_if_stopped)));
    leave(outer);

    if (complete && !self->frames && !self->is_part)
        fwr_warn(self->graph.log, "%s was not written, as no frame came", self->output.name);
    return fwr_first_error_status(&first);
}

static void interrupt(fwr_stage *stage) {
    ((encode_stage *)stage)->output.file.interrupted = true;
}

static void explain(const fwr_stage *stage, char *text, size_t size) {
    const encode_stage *self = (const encode_stage *)stage;

    if (self->writing)
        av_strlcatf(text, size, "%s to accept more data", self->output.name);
}

static void destroy(fwr_stage *stage) {
    encode_stage *self = (encode_stage *)stage;
    const fwr_log *outer = enter(self);

    fwr_video_encoder_close(self->encoder);
    close_readers(self, NULL);
    fwr_output_destroy(&self->output);
    fwr_part_record_free(&self->part.record);
    leave(outer);

    avcodec_parameters_free(&self->codec);
    av_packet_free(&self->packet);
    free(self);
}

static const fwr_stage_ops encode_ops = {
    .prepare = prepare,
    .run = run,
    .finish = finish,
    .interrupt = interrupt,
    .explain = explain,
    .destroy = destroy,
};

fwr_status fwr_encode_status(fwr_stage *stage) {
    if (fwr_gpx_stage_path(stage))
        return FWR_OK;
    if (stage->ops != &encode_ops)
        return fwr_fail(FWR_ERR_USAGE, "%s is no encoder; pass the port of one", stage->name);
    return fwr_output_status(&((encode_stage *)stage)->output);
}

const char *fwr_encode_url(const fwr_stage *stage) {
    if (stage->ops != &encode_ops)
        return fwr_gpx_stage_path(stage);

    const fwr_output *output = &((const encode_stage *)stage)->output;
    return output->file.redirect ? NULL : output->url;
}

bool fwr_encode_writes_numbered_stills(const fwr_stage *stage) {
    const encode_stage *self = (const encode_stage *)stage;

    return stage->ops == &encode_ops && self->output.container.still && !self->single;
}

fwr_status fwr_encode_earlier_input_status(const fwr_stage *stage) {
    const encode_stage *self = (const encode_stage *)stage;

    if (stage->ops != &encode_ops || !self->part.already_finished || !self->part.record.damaged)
        return FWR_OK;
    return fwr_fail(FWR_ERR_INPUT, "%s was made from an input that is cut short or damaged",
                    self->output.name);
}

bool fwr_encode_part_is_finished(const fwr_stage *stage) {
    return stage->ops == &encode_ops && ((const encode_stage *)stage)->part.finished;
}

static fwr_status open_encoder(encode_stage *self, const fwr_video *source,
                               const fwr_encoder_params *params) {
    const fwr_container *container = &self->output.container;
    const fwr_preset_use live = container->is_url ? FWR_PRESET_NETWORK : FWR_PRESET_LIVE;
    AVDictionary *options = NULL;
    fwr_status status = fwr_options_parse("codec", params->options, &options);
    const fwr_video_encoder_params encoder_params = {
        .device = self->stage.device,
        .source = source,
        .options = options,
        .use = params->live && !container->still ? live : FWR_PRESET_FILE,
        .still = container->still,
        .single = self->single,
        .repeats = self->fills_gaps,
        .untagged = !container->states_matrix,
        .limited_range = av_match_name(container->format->name, "avi,nut"),
        .global_header = container->format->flags & AVFMT_GLOBALHEADER,
        .muxer_has_field_order =
            av_match_name(container->format->name, "matroska,mov,yuv4mpegpipe"),
        .log = self->graph.log,
    };

    if (status == FWR_OK)
        status = fwr_video_encoder_select(&encoder_params, params->codec, self->output.name,
                                          container, &self->encoder);
    av_dict_free(&options);
    return status;
}

static void set_input_format(encode_stage *self, const fwr_video *source) {
    const fwr_format *from = &source->format, *to = &self->encoder->input.format;
    fwr_stage *stage = &self->stage;
    fwr_sphere *sphere = &stage->video.sphere;

    stage->video = *source;
    stage->video.format = *to;
    stage->video.hdr = self->encoder->hdr;
    stage->video.field_order = self->encoder->field_order;
    stage->memory = self->encoder->memory;
    stage->keeps = self->encoder->keeps;
    stage->device_bytes = self->encoder->device_bytes;
    stage->spare_units = FWR_MAX(self->encoder->max_parallel, 1) - 1;
    stage->unit_bytes = self->encoder->parallel_bytes;
    av_strlcpy(stage->detail, self->encoder->kind.name, sizeof stage->detail);

    if (fwr_is_hdr(from) && !fwr_is_hdr(to)) {
        stage->video.recoloured = true;
        fwr_notice(self->graph.log, "tone-mapping HDR to SDR for %s%s", self->output.name,
                   self->output.container.still ? "" : "; the codec hevc keeps 10-bit HDR");
    }
    if (to->width != from->width || to->height != from->height)
        fwr_notice(self->graph.log, "%s needs even sides, so %s is cropped from %dx%d to %dx%d",
                   stage->detail, self->output.name, from->width, from->height, to->width,
                   to->height);

    /* A full panorama stays full: a gap would be more visible than scaling by one pixel. */
    if (sphere->full_width == from->width)
        sphere->full_width = to->width;
    if (sphere->full_height == from->height)
        sphere->full_height = to->height;
}

static fwr_status read_audio(void *audio, int64_t until, AVPacket *packet) {
    return fwr_audio_reader_read(audio, until, packet);
}

/* Appends the input's tracks of that type to the `*count` sources. */
static fwr_status open_readers(encode_stage *self, fwr_source_info *info, enum AVMediaType type,
                               fwr_audio_source *sources, int *count) {
    fwr_carried_track *track;

    for (int i = 0; info && *count < FWR_MAX_CARRIED && (track = fwr_source_carried_track(info, i));
         i++) {
        if (track->codecpar->codec_type != type)
            continue;
        if (self->output.container.audio_codec != AV_CODEC_ID_NONE)
            FWR_TRY(fwr_audio_reader_open(track, &self->readers[*count]));
        sources[*count] = (fwr_audio_source){.name = info->name,
                                             .codec = track->codecpar,
                                             .time_base = track->time_base,
                                             .read = read_audio,
                                             .context = self->readers[*count],
                                             .info = &track->info,
                                             .main = track == fwr_source_audio_track(info)};
        ++*count;
    }
    return FWR_OK;
}

static fwr_status set_output_streams(encode_stage *self, const fwr_encode_request *request) {
    const AVCodecContext *codec = self->encoder->codec;
    const fwr_video *video = &self->stage.video;
    fwr_audio_source sources[FWR_MAX_CARRIED + 1] = {0};
    int count = 0;

    if (avcodec_parameters_from_context(self->codec, codec) < 0)
        return fwr_out_of_memory();
    if (codec->hw_frames_ctx)
        self->codec->format = codec->sw_pix_fmt;
    if (self->is_part)
        FWR_TRY(
            fwr_part_writer_init(&self->part, request, &self->stage, self->codec, &self->output));

    FWR_TRY(open_readers(self, video->audio_info ? video->audio_info : video->source_info,
                         AVMEDIA_TYPE_AUDIO, sources, &count));
    FWR_TRY(open_readers(self, video->source_info, AVMEDIA_TYPE_SUBTITLE, sources, &count));
    FWR_TRY(fwr_output_set_streams(&self->output, &self->stage.video, self->codec, sources,
                                   self->is_part ? &self->part.segment : NULL));
    close_readers(self, self->output.muxer);
    return FWR_OK;
}

static fwr_status set_up(encode_stage *self, const fwr_encode_request *request) {
    const fwr_container *container = request->container;
    fwr_output *output = &self->output;

    FWR_TRY(fwr_output_init(output, request->params, container, self->graph.log));
    self->packet = av_packet_alloc();
    self->codec = avcodec_parameters_alloc();
    if (!self->packet || !self->codec)
        return fwr_out_of_memory();

    self->fills_gaps =
        !request->params->live && !request->source->sampled && fwr_gap_fill_needed(container);
    self->single = container->still && !output->numbered && !request->params->write;
    self->stage.first_frame_only = self->single;
    av_strlcatf(self->stage.name, sizeof self->stage.name, "encode %s",
                container->is_url ? output->name : av_basename(output->name));

    FWR_TRY(open_encoder(self, request->source, request->params));
    set_input_format(self, request->source);
    return set_output_streams(self, request);
}

fwr_status fwr_encode_create(const fwr_encode_request *request, fwr_stage **stage) {
    encode_stage *self = calloc(1, sizeof *self);

    if (!self)
        return fwr_out_of_memory();
    self->stage = (fwr_stage){
        .ops = &encode_ops, .kind = FWR_STAGE_ENCODE, .device = request->device, .sink = true};
    self->graph = request->graph;
    self->is_part = request->part != NULL;
    self->keep_if_stopped = request->params->keep_if_stopped;

    const fwr_log *outer = fwr_av_enter(self->graph.log);
    const fwr_status status = set_up(self, request);
    fwr_av_leave(outer);

    if (status == FWR_OK)
        *stage = &self->stage;
    else
        destroy(&self->stage);
    return status;
}
