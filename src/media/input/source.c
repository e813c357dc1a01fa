/* Opens an input, indexes it, and completes its description from the first frame. */
#include "media/input/source.h"

#include "base/os/clock.h"
#include "media/ffmpeg/attachments.h"
#include "media/ffmpeg/compat.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/photo_format.h"
#include "media/ffmpeg/pixfmt.h"
#include "media/input/concat_open.h"
#include "media/input/input_files.h"
#include "media/metadata/ambisonic.h"
#include "media/metadata/exif.h"
#include "media/metadata/gpano.h"
#include "media/metadata/tags.h"

#include <libavutil/avstring.h>
#include <libavutil/display.h>
#include <libavutil/pixdesc.h>

#include <math.h>

#define CONNECT_RETRY FWR_MS(200)
#define MAX_DRIFT 0.01
#define MAX_CLOCK_OFFSET 3.2e9 /* seconds */

enum {
    QUICK_SCAN_BYTES = 1 << 28, /* a file up to this size is scanned with no noticeable delay */
};

static fwr_status check_params(const fwr_decoder_params *params) {
    const fwr_rational rate = params->frame_rate;
    const bool bytes = fwr_input_bytes_are_set(&params->bytes);

    FWR_TRY(fwr_input_bytes_check(&params->bytes));
    if (bytes && (params->live || params->in_parts || (params->then && *params->then)))
        return fwr_fail(FWR_ERR_USAGE, "a decoder that reads .bytes takes no .live, .then or "
                                       ".in_parts; save them to a file for that");
    if (!bytes && (!params->url || !params->url[0]))
        return fwr_fail(FWR_ERR_USAGE, "the decoder has no input; set .url to a file's name");
    if (!(params->start >= 0 && params->start <= FWR_MAX_SECONDS) ||
        !(params->duration >= 0 && params->duration <= FWR_MAX_SECONDS))
        return fwr_fail(FWR_ERR_USAGE, "the start and the duration must be 0 to %.0f seconds",
                        FWR_MAX_SECONDS);
    if (!(fabs(params->offset) <= FWR_MAX_SECONDS))
        return fwr_fail(FWR_ERR_USAGE, "the offset must be within %.0f seconds of 0",
                        FWR_MAX_SECONDS);
    if (!(fabs(params->drift) <= MAX_DRIFT))
        return fwr_fail(FWR_ERR_USAGE, "the drift must be within %g of 0; 100 ppm is 1e-4",
                        MAX_DRIFT);
    if ((rate.num || rate.den) && (rate.num <= 0 || rate.den <= 0))
        return fwr_fail(FWR_ERR_USAGE, "%d/%d is no frame rate; give one such as 30000/1001",
                        rate.num, rate.den);
    if (!(fabs(params->gpx_offset) <= MAX_CLOCK_OFFSET) ||
        (params->gpx_offset != 0 && !params->gpx))
        return fwr_fail(FWR_ERR_USAGE,
                        "a GPX offset needs a GPX file, and is within 100 years of 0");
    if (params->max_decoders < 0)
        return fwr_fail(FWR_ERR_USAGE, "the number of decoders cannot be negative");
    return FWR_OK;
}

fwr_status fwr_source_check_secondary(const fwr_source *reference, fwr_decoder_params *params) {
    const char *name = reference->log.name;

    if (reference->sync.reference)
        return fwr_fail(FWR_ERR_USAGE, "%s follows %s; let the others follow that one too", name,
                        reference->sync.reference->log->name);
    if (params->start != 0 || params->duration != 0)
        return fwr_fail(FWR_ERR_USAGE, "a decoder that follows another takes that one's range; "
                                       "set the start and the duration there only");
    if (params->live != reference->realtime.enabled)
        return fwr_fail(FWR_ERR_USAGE,
                        "a decoder and those that follow it must all be live, or none");
    if (!reference->container.seekable && params->bytes.read &&
        params->bytes.read == reference->container.bytes.read &&
        params->bytes.user == reference->container.bytes.user)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s is a stream, which only one decoder can read; give its size", name);
    if (!reference->container.seekable && !reference->live.network && params->url &&
        !fwr_input_bytes_are_set(&params->bytes) &&
        (!strcmp(params->url, reference->url) ||
         fwr_source_reads_file(&reference->info, params->url)))
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s is a pipe, which only one decoder can read; save it to a file", name);

    if (!params->frame_rate.num && !params->frame_rate.den)
        params->frame_rate = fwr_rational_from_av(reference->timing.frame_rate);
    return FWR_OK;
}

/* Works out what kind of input the URL names, and what messages call it. */
static fwr_status resolve_url(fwr_source *s, const fwr_decoder_params *params) {
    fwr_input_container *c = &s->container;
    const bool piped = !strcmp(s->url, "-");

    if (fwr_input_bytes_are_set(&params->bytes)) {
        c->bytes = params->bytes;
        s->info.name = s->log.name = c->name = s->url;
        return FWR_OK;
    }
    if (params->live)
        FWR_TRY(fwr_live_input_init(&s->live, s->url, params));
    if (s->live.is_stream)
        c->live = &s->live;
    if (!piped && !c->live)
        FWR_TRY(fwr_image_sequence_find(&c->stills, s->url, s->log.sink));
    if (!piped)
        c->path = c->stills.count ? c->stills.paths[0] : s->url;
    c->name = piped ? "standard input" : c->live ? s->live.name : c->path;
    s->info.name = s->log.name = c->stills.count ? s->url : c->name;
    return FWR_OK;
}

/* The first connection to a live stream, which is retried until the timeout. */
static fwr_status connect_stream(fwr_source *s) {
    fwr_input_container *c = &s->container;
    const int64_t deadline = fwr_deadline(s->live.timeout);
    fwr_status status;

    fwr_av_redact(s->url);
    while ((status = fwr_demuxer_probe(c, &s->demuxer)) == FWR_TIMEOUT &&
           fwr_now() + CONNECT_RETRY < deadline &&
           fwr_input_sleep_until(&c->interrupt, fwr_now() + CONNECT_RETRY) == FWR_OK)
        fwr_av_clear_error();
    fwr_av_redact(NULL);

    if (status == FWR_OK && c->audio_unknown)
        fwr_warn(s->log.sink,
                 "%s has audio that could not be probed in time, so it is left out; "
                 "give the option analyzeduration=3000000 to wait longer",
                 c->name);
    if (status != FWR_OK && fwr_input_should_stop(&c->interrupt))
        return fwr_read_failure(c->name, -FWR_OS_INTERRUPTED);
    if (status == FWR_TIMEOUT)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s; check the URL and start its sender, or give a longer timeout",
                        fwr_last_error());
    return status;
}

static fwr_status probe_file(fwr_source *s) {
    const fwr_status status = fwr_demuxer_probe(&s->container, &s->demuxer);

    if (s->container.path && (status == FWR_OK || status == FWR_ERR_INPUT))
        FWR_TRY(fwr_check_photo_format(s->container.path,
                                       status == FWR_OK ? s->demuxer->io.format : NULL));
    return status;
}

static fwr_status add_track(fwr_source *s, const AVStream *stream) {
    const fwr_input_container *c = &s->container;
    fwr_carried_track *track = &s->audio;

    if (stream->index != c->audio) {
        track = av_mallocz(sizeof *track);
        if (!track)
            return fwr_out_of_memory();
        fwr_carried_track_init(track, c, &s->timing, &s->log);
        track->next = s->audio.next;
        s->audio.next = track;
    }
    if (stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO)
        fwr_ambisonic_read(&track->info, stream, c->sample_table ? &s->demuxer->io.reader : NULL);
    return fwr_carried_track_set_stream(track, stream);
}

static fwr_status describe_video(fwr_source *s) {
    AVFormatContext *format = s->demuxer->io.format;
    AVStream *stream = format->streams[s->container.video];
    fwr_source_info *info = &s->info;
    const void *matrix =
        fwr_av_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, sizeof info->display_matrix);

    fwr_timing_init_video(&s->timing, s->demuxer);
    fwr_video_stream_read_geometry(&s->video, format, stream,
                                   s->container.sample_table ? &s->demuxer->io.reader : NULL);
    info->has_display_matrix = matrix != NULL;
    if (matrix)
        memcpy(info->display_matrix, matrix, sizeof info->display_matrix);
    fwr_capture_from_metadata(&info->capture, format->metadata);
    fwr_capture_from_metadata(&info->capture, stream->metadata);
    FWR_TRY(fwr_tags_read(&info->tags, format, stream));
    FWR_TRY(fwr_attachments_read(&info->attachments, format));
    s->video_start = stream->start_time == AV_NOPTS_VALUE ? 0 : stream->start_time;

    for (int i = 0; i < s->container.carried_count; i++)
        FWR_TRY(add_track(s, format->streams[s->container.carried[i]]));
    info->unread_audio = s->container.unread_audio;
    info->unread_subtitles = s->container.unread_subtitles;
    info->unread_data = fwr_count_data_tracks(format);
    info->audio = s->audio.codecpar;
    info->audio_time_base = s->audio.time_base;
    return FWR_OK;
}

static fwr_status describe_stills(fwr_source *s) {
    fwr_input_container *c = &s->container;

    if (!c->still)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s is not a still; an image sequence must be of single images", c->path);
    if (!c->stills.count)
        FWR_TRY(fwr_image_sequence_add(&c->stills, s->url));

    fwr_demuxer_close(&s->demuxer);
    fwr_timing_init_stills(&s->timing, c->default_rate, c->stills.count);
    return FWR_OK;
}

static fwr_status append_files(fwr_source *s, const char *const *paths) {
    const fwr_concat_target target = {.container = &s->container,
                                      .timing = &s->timing,
                                      .video = &s->video,
                                      .tags = &s->info.tags,
                                      .audio = &s->audio,
                                      .demuxer = s->demuxer,
                                      .log = &s->log};
    const fwr_status status = fwr_concat_open(&target, paths);

    /* This demuxer has read ahead as if the first file were the whole input. */
    fwr_demuxer_close(&s->demuxer);
    return status;
}

fwr_status fwr_source_open(fwr_source *s, const fwr_decoder_params *params, const fwr_log *log) {
    fwr_input_container *c = &s->container;

    s->log.sink = log;
    s->sync.timing = &s->timing;
    s->sync.log = &s->log;
    fwr_carried_track_init(&s->audio, c, &s->timing, &s->log);
    FWR_TRY(check_params(params));
    FWR_TRY(fwr_realtime_init(&s->realtime, params));
    s->url = av_strdup(params->url && params->url[0] ? params->url
                       : params->bytes.data          ? "the input in memory"
                                                     : "the input callback");
    if (!s->url)
        return fwr_out_of_memory();

    c->interrupt.flags = &s->flags;
    c->track = params->track;
    c->default_rate =
        params->frame_rate.num ? fwr_rational_to_av(params->frame_rate) : (AVRational){30, 1};
    FWR_TRY(resolve_url(s, params));
    FWR_TRY(c->live ? connect_stream(s) : probe_file(s));

    FWR_TRY(fwr_video_stream_init(&s->video, fwr_demuxer_stream(s->demuxer, c->video)));
    FWR_TRY(c->stills.count || c->still ? describe_stills(s) : describe_video(s));
    if (params->then && *params->then)
        FWR_TRY(append_files(s, params->then));

    fwr_timing_set_range(&s->timing, params, c->live != NULL);
    return fwr_input_files_collect(c, params->gpx, &s->files);
}

void fwr_source_close(fwr_source *s) {
    for (fwr_carried_track *track; (track = s->audio.next);) {
        s->audio.next = track->next;
        fwr_carried_track_destroy(track);
        av_free(track);
    }
    fwr_carried_track_destroy(&s->audio);
    fwr_tags_free(&s->info.tags);
    fwr_bytes_free(&s->info.gps.fixes);
    fwr_attachments_free(&s->info.attachments);
    fwr_demuxer_close(&s->demuxer);
    fwr_concat_free(&s->container.concat);
    fwr_image_sequence_free(&s->container.stills);
    fwr_live_input_free(&s->live);
    fwr_index_free(&s->timing.index);
    fwr_index_free(&s->sync.timestamps);
    fwr_bytes_free(&s->files);
    fwr_side_data_replace(&s->first_still, NULL);
    fwr_video_stream_free(&s->video);
    av_freep(&s->url);
}

fwr_demuxer *fwr_source_take_demuxer(fwr_source *s) {
    fwr_demuxer *demuxer = s->demuxer;

    s->demuxer = NULL;
    return demuxer;
}

static void log_if_slow_scan(const fwr_source *s) {
    if (s->container.size > QUICK_SCAN_BYTES)
        fwr_notice(s->log.sink, "%s: reading it through once, to find its frames",
                   s->container.name);
}

static fwr_status scan(fwr_source *s) {
    const fwr_input_container *c = &s->container;
    fwr_demuxer *demuxer = fwr_source_take_demuxer(s);
    fwr_index **index = &s->timing.index;

    if (c->sample_table)
        fwr_demuxer_close(&demuxer);
    else
        log_if_slow_scan(s);
    if (!demuxer)
        FWR_TRY(fwr_demuxer_open(c, c->sample_table ? FWR_DEMUX_TIMESTAMPS : FWR_DEMUX_VIDEO,
                                 &demuxer));

    const fwr_status status = fwr_index_scan(demuxer, &s->video.syntax, s->timing.until, index);
    s->losses = demuxer->losses;
    fwr_demuxer_close(&demuxer);
    FWR_TRY(status);

    /* A stream with B-frames that was muxed by a tool unaware of them has its PTS in decode order.
     * Only decoding tells which frame each belongs to. */
    if (*index && s->video.codecpar->video_delay && !(*index)->reorders)
        fwr_index_free(index);
    return FWR_OK;
}

static bool has_scannable_timestamps(const fwr_input_container *c) {
    return c->seekable && !(c->format->flags & AVFMT_NOTIMESTAMPS);
}

fwr_status fwr_source_index(fwr_source *s, bool needed) {
    const fwr_input_container *c = &s->container;

    if (c->stills.count)
        FWR_TRY(fwr_index_of_stills(c->stills.count, &s->timing.index));
    else if (has_scannable_timestamps(c) && fwr_index_supports(s->video.codecpar) &&
             (needed || c->sample_table || c->size <= QUICK_SCAN_BYTES))
        FWR_TRY(scan(s));

    fwr_index *index = s->timing.index;
    if (!index)
        return FWR_OK;
    index->first = fwr_index_frame_at(index, s->timing.from);
    index->end = fwr_index_frame_at(index, s->timing.until);
    if (index->first < index->end)
        return FWR_OK;
    fwr_packet_losses_log(&s->losses, s->timing.from, s->timing.until, &s->log);
    return fwr_timing_no_frame_error(&s->timing, s->log.name, true);
}

/* A reference that is read sequentially may still have a timestamp on each packet. They are scanned
 * once, for its first secondary. */
static fwr_status scan_reference_timestamps(fwr_source *s) {
    const AVCodecParameters *codecpar = s->video.codecpar;
    const bool interlaced = codecpar->codec_id == AV_CODEC_ID_H264 && !fwr_index_supports(codecpar);
    fwr_demuxer *demuxer;
    fwr_index *timestamps;

    if (s->timing.index || s->sync.secondaries || interlaced ||
        !has_scannable_timestamps(&s->container))
        return FWR_OK;
    log_if_slow_scan(s);
    FWR_TRY(fwr_demuxer_open(&s->container, FWR_DEMUX_VIDEO, &demuxer));

    const fwr_status status =
        fwr_index_scan(demuxer, &s->video.syntax, s->timing.until, &timestamps);
    fwr_demuxer_close(&demuxer);
    if (timestamps) {
        timestamps->first = fwr_index_frame_at(timestamps, s->timing.first_pts);
        if (timestamps->first == timestamps->end)
            fwr_index_free(&timestamps);
    }
    s->sync.timestamps = timestamps;
    return status;
}

bool fwr_source_is_still(const fwr_source *s) {
    return s->container.stills.count == 1 && !strcmp(s->container.stills.paths[0], s->url);
}

fwr_status fwr_source_check_in_step(const fwr_source *s, const fwr_source *reference) {
    const fwr_input_container *own = &s->container, *other = &reference->container;
    const fwr_input_timing *t = &s->timing;
    const char *cut = fwr_concat_file_of_lost_length(own->concat);

    /* The tracks of one file lose the same time. */
    if (fwr_source_is_still(s) || fwr_source_is_still(reference) || !strcmp(s->url, reference->url))
        return FWR_OK;
    if (cut || (cut = fwr_concat_file_of_lost_length(other->concat)))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s is cut short and does not say how long it was, so the files after it "
                        "would be out of step with the other inputs; copy it again, or take those "
                        "files in a job of their own",
                        cut);
    if (!own->stills.count || !other->stills.count ||
        av_cmp_q(t->frame_rate, reference->timing.frame_rate))
        return FWR_OK;
    return fwr_image_sequence_check_pair(
        &other->stills, &own->stills,
        llround((t->offset - reference->timing.offset) * av_q2d(t->frame_rate)));
}

fwr_status fwr_source_follow(fwr_source *s, fwr_source *reference, double shift) {
    s->timing.offset += shift;
    FWR_TRY(scan_reference_timestamps(reference));
    FWR_TRY(fwr_source_check_in_step(s, reference));
    s->sync.reference = &reference->sync;
    s->sync.secondaries = NULL;
    s->sync.lasts = fwr_source_is_still(s);
    FWR_TRY(fwr_frame_sync_check_overlap(&s->sync));
    fwr_frame_sync_join(&s->sync, false);
    return FWR_OK;
}

fwr_status fwr_source_index_secondary(fwr_source *s, fwr_source *reference) {
    FWR_TRY(scan_reference_timestamps(reference));
    s->sync.reference = &reference->sync;
    s->sync.lasts = fwr_source_is_still(s);
    s->realtime.clock = reference->realtime.clock;
    if (s->container.live)
        return FWR_OK;

    fwr_frame_sync_set_scan_range(&s->sync);
    FWR_TRY(fwr_source_index(s, true));
    FWR_TRY(fwr_source_check_in_step(s, reference));
    return fwr_frame_sync_set_range(&s->sync);
}

/* What describes an image sequence as a whole is the metadata of the first still in the range. */
static fwr_status describe_first_still(fwr_source *s, const AVFrame *frame) {
    static const int32_t upright[9] = {0};
    fwr_source_info *info = &s->info;
    fwr_gpano_bounds bounds;

    FWR_TRY(fwr_image_sequence_read_metadata(&s->container.stills, s->timing.index->first,
                                             &s->flags.interrupted, frame, &s->first_still));
    FWR_TRY(fwr_exif_read(&s->first_still->exif, &info->capture, info->display_matrix));
    FWR_TRY(fwr_gpano_read(&s->first_still->xmp, frame->width, frame->height, &bounds));

    info->has_display_matrix = memcmp(info->display_matrix, upright, sizeof upright) != 0;
    info->icc_profile = (const uint8_t *)s->first_still->icc_profile.data;
    info->icc_size = s->first_still->icc_profile.size;
    s->video.spherical = bounds.spherical;
    s->video.crop_left = bounds.left;
    s->video.crop_top = bounds.top;
    s->video.crop_right = bounds.right;
    s->video.crop_bottom = bounds.bottom;
    return FWR_OK;
}

fwr_status fwr_source_set_first_frame(fwr_source *s, const AVFrame *frame, int64_t pts,
                                      enum AVCodecID codec, enum AVPixelFormat stored_format) {
    fwr_input_timing *timing = &s->timing;
    const int64_t recording_start = timing->zero;

    if (timing->index)
        fwr_packet_losses_log(&s->losses, timing->from, timing->until, &s->log);
    fwr_timing_set_first_frame(timing, pts, s->audio.codecpar != NULL);
    s->video.codec = codec;
    s->video.stored_format = stored_format;
    if (s->container.stills.count)
        return timing->index ? describe_first_still(s, frame) : FWR_OK;

    /* The capture time is that of timestamp zero, which a range moves. */
    if (!s->container.live && timing->from != INT64_MIN)
        fwr_capture_advance(&s->info.capture, av_rescale_q(timing->zero - recording_start,
                                                           timing->time_base, AV_TIME_BASE_Q));
    return FWR_OK;
}

static int64_t to_microseconds(const fwr_input_timing *t, int64_t timestamp) {
    return av_rescale_q_rnd(timestamp, t->time_base, AV_TIME_BASE_Q,
                            AV_ROUND_NEAR_INF | AV_ROUND_PASS_MINMAX);
}

void fwr_source_cut_tags(fwr_source *s) {
    const fwr_input_timing *t = &s->timing;

    fwr_tags_cut_chapters(&s->info.tags, to_microseconds(t, t->zero), to_microseconds(t, t->until));
    if (t->from != INT64_MIN)
        fwr_tags_advance_timecode(&s->info.tags, t->frame_rate,
                                  av_rescale_q(av_sat_sub64(t->first_pts, s->video_start),
                                               t->time_base, av_inv_q(t->frame_rate)));
}

static void describe_metadata(const fwr_source_info *source, fwr_file_info *info) {
    const double anticlockwise =
        source->has_display_matrix ? av_display_rotation_get(source->display_matrix) : 0;

    if (isfinite(anticlockwise))
        info->rotation = (int)(360 - lround(anticlockwise)) % 360;

    av_strlcpy(info->capture_time, source->capture.time, sizeof info->capture_time);
    info->has_place = source->capture.has_location;
    info->latitude = source->capture.latitude;
    info->longitude = source->capture.longitude;

    if (source->audio) {
        av_strlcpy(info->sound_codec, avcodec_get_name(source->audio->codec_id),
                   sizeof info->sound_codec);
        info->sound_channels = source->audio->ch_layout.nb_channels;
        info->sound_rate = source->audio->sample_rate;
    }
}

void fwr_source_describe(const fwr_source *s, const fwr_format *format, fwr_file_info *info) {
    av_strlcpy(info->container, s->container.stills.count ? "image" : s->container.format->name,
               sizeof info->container);
    av_strlcpy(info->codec, avcodec_get_name(s->video.codec), sizeof info->codec);
    av_strlcpy(info->stored_format, av_get_pix_fmt_name(s->video.stored_format),
               sizeof info->stored_format);
    info->width = format->width;
    info->height = format->height;
    info->format = format->pixel;
    info->color = format->color;
    info->frame_rate = fwr_rational_from_av(s->timing.frame_rate);
    info->spherical = s->video.spherical;
    info->duration = s->timing.seconds;
    info->frame_count = s->timing.frame_count;
    info->frame_count_exact = s->timing.index && fwr_frame_sync_reference(&s->sync)->timing->index;
    info->tracks = s->container.tracks;
    describe_metadata(&s->info, info);
}

bool fwr_source_reads_file(const fwr_source_info *info, const char *path) {
    return fwr_input_files_contain(&((const fwr_source *)info)->files, path);
}

fwr_carried_track *fwr_source_audio_track(fwr_source_info *info) {
    return &((fwr_source *)info)->audio;
}

fwr_carried_track *fwr_source_carried_track(fwr_source_info *info, int number) {
    fwr_source *s = (fwr_source *)info;
    fwr_carried_track *track = number < s->container.carried_count ? &s->audio : NULL;

    while (track && !(track->codecpar && track->stream == s->container.carried[number]))
        track = track->next;
    return track;
}
