/* Probes the files of a split recording, checks that they match, and lays them end to end. */
#include "media/input/concat_open.h"

#include "base/arith.h"
#include "base/os/file.h"
#include "media/metadata/tags.h"

#include <libavutil/avstring.h>
#include <libavutil/parseutils.h>

#include <stdarg.h>

enum {
    MAX_FILES = 4096
};

typedef struct probed_file {
    fwr_input_container container;
    fwr_demuxer *demuxer;
} probed_file;

static FWR_PRINTF(3) void set_mismatch_error(const fwr_concat_target *t, const char *name,
                                             const char *format, ...) {
    char reason[256];
    va_list args;

    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    fwr_set_error("%s cannot continue %s: %s; name only the files of one recording, or convert "
                  "it to match",
                  name, t->log->name, reason);
}

/* A macro for the same reason as fwr_fail(). */
#define mismatch(...) (set_mismatch_error(__VA_ARGS__), FWR_ERR_INPUT)

static fwr_status probe_file(const fwr_concat_target *t, const char *path, probed_file *file) {
    if (!strcmp(path, "-") || fwr_file_kind_of(path) != FWR_FILE_OTHER || fwr_is_folder(path))
        return mismatch(t, path, "it is not a regular file");

    file->container = (fwr_input_container){.path = path,
                                            .name = path,
                                            .interrupt.flags = t->container->interrupt.flags,
                                            .default_rate = t->container->default_rate,
                                            .track = t->container->track};
    return fwr_demuxer_probe(&file->container, &file->demuxer);
}

static const AVStream *video_of(const probed_file *file) {
    return fwr_demuxer_stream(file->demuxer, file->container.video);
}

static fwr_status check_video(const fwr_concat_target *t, const probed_file *file) {
    const fwr_input_container *c = &file->container;
    const AVCodecParameters *first = t->video->codecpar, *next = video_of(file)->codecpar;

    if (c->still != t->container->still)
        return mismatch(t, c->name, "one is a still and the other a video");
    if (!c->still && c->format != t->container->format)
        return mismatch(t, c->name, "its container is %s, not %s", c->format->name,
                        t->container->format->name);
    if (next->codec_id != first->codec_id)
        return mismatch(t, c->name, "its codec is %s, not %s", avcodec_get_name(next->codec_id),
                        avcodec_get_name(first->codec_id));
    if (next->width && first->width &&
        (next->width != first->width || next->height != first->height))
        return mismatch(t, c->name, "it is %dx%d, not %dx%d", next->width, next->height,
                        first->width, first->height);
    return FWR_OK;
}

static fwr_status check_audio(const fwr_concat_target *t, const probed_file *file) {
    const fwr_input_container *c = &file->container;
    const char *const names[2] = {t->log->name, c->name};
    const AVCodecParameters *first = t->audio->codecpar;

    if (!first != (c->audio < 0))
        fwr_warn(t->log->sink, "%s has no audio, but %s has; %s", names[first != NULL],
                 names[!first], first ? "there is silence meanwhile" : "it is left out");
    if (!first || c->audio < 0)
        return FWR_OK;

    const AVCodecParameters *next = fwr_demuxer_stream(file->demuxer, c->audio)->codecpar;
    if (fwr_audio_formats_match(first, next))
        return FWR_OK;
    return mismatch(
        t, c->name, "its audio is %s with %d channels at %d Hz, not %s with %d at %d Hz",
        avcodec_get_name(next->codec_id), next->ch_layout.nb_channels, next->sample_rate,
        avcodec_get_name(first->codec_id), first->ch_layout.nb_channels, first->sample_rate);
}

/* Whether one decoder can go on from the first file's packets to this one's. */
static fwr_status check_bitstream(const fwr_concat_target *t, const probed_file *file) {
    const char *name = file->container.name;
    const AVStream *stream = video_of(file);
    const AVCodecParameters *first = t->video->codecpar, *next = stream->codecpar;
    const fwr_nal_syntax syntax = fwr_nal_syntax_of(next);
    fwr_concat *concat = t->container->concat;

    if (concat->bytewise)
        return stream->id == fwr_demuxer_stream(t->demuxer, t->container->video)->id
                   ? FWR_OK
                   : mismatch(t, name, "its video is in another stream");
    if (av_cmp_q(av_inv_q(stream->avg_frame_rate), concat->video_time_base) < 0)
        return mismatch(t, name, "its frame rate is %.5g, not %.5g", av_q2d(stream->avg_frame_rate),
                        av_q2d(t->timing->frame_rate));
    if (next->codec_id == AV_CODEC_ID_RAWVIDEO && next->format != first->format)
        return mismatch(t, name, "its pixel format differs");

    /* AV1 and VP9 repeat their sequence parameters in each keyframe. */
    if (next->codec_id == AV_CODEC_ID_AV1 || next->codec_id == AV_CODEC_ID_VP9 ||
        (next->extradata_size == first->extradata_size &&
         (!next->extradata_size ||
          !memcmp(next->extradata, first->extradata, (size_t)next->extradata_size))))
        return FWR_OK;
    if (!(syntax.h264 || syntax.hevc) || syntax.length_bytes != t->video->syntax.length_bytes ||
        !next->extradata_size || !first->extradata_size)
        return mismatch(t, name, "it was encoded with other settings");
    concat->extradata_differs = true;
    t->video->syntax.max_temporal_id =
        FWR_MAX(t->video->syntax.max_temporal_id, syntax.max_temporal_id);
    return FWR_OK;
}

/* Where the video of the whole file ends by its header, in the concat's time base. A duration that
 * FFmpeg works out from what is there does not count, as with a fragmented MP4. */
static int64_t stated_end(const probed_file *probed, const fwr_concat *concat, int64_t start) {
    const AVStream *stream = video_of(probed);
    const AVFormatContext *format = probed->demuxer->io.format;
    const AVRational base = concat->video_time_base;

    if (probed->container.sample_table && stream->duration > 0 &&
        stream->nb_frames >= avformat_index_get_entries_count(stream))
        return av_sat_add64(start, av_rescale_q(stream->duration, stream->time_base, base));
    if (fwr_demuxer_is(probed->demuxer, "avi") && stream->nb_frames > 0)
        return av_sat_add64(start, av_rescale_q(stream->nb_frames, stream->time_base, base));
    if (!fwr_demuxer_is(probed->demuxer, "matroska"))
        return AV_NOPTS_VALUE;

    /* The track's own tag is better than the file's duration, which may be that of the audio. */
    const AVDictionaryEntry *tag = av_dict_get(stream->metadata, "DURATION", NULL, 0);
    int64_t end = 0;

    if (!tag || av_parse_time(&end, tag->value, 1) < 0 || end <= 0)
        end =
            format->duration_estimation_method == AVFMT_DURATION_FROM_STREAM ? format->duration : 0;
    return end > 0 ? av_rescale_q(end, AV_TIME_BASE_Q, base) : AV_NOPTS_VALUE;
}

/* Finds where a sample table's displayed frames start and end, in the concat's time base. */
static fwr_status measure(const fwr_input_container *c, const fwr_concat *concat, int64_t *start,
                          int64_t *end, bool *truncated) {
    AVPacket *packet = av_packet_alloc();
    fwr_input_container single = *c;
    fwr_demuxer *d = NULL;

    single.concat = NULL;
    *start = INT64_MAX;
    *end = INT64_MIN;

    fwr_status status =
        packet ? fwr_demuxer_open(&single, FWR_DEMUX_TIMESTAMPS, &d) : fwr_out_of_memory();
    while (status == FWR_OK && (status = fwr_demuxer_read(d, packet)) == FWR_OK) {
        if (packet->pts == AV_NOPTS_VALUE || packet->flags & AV_PKT_FLAG_DISCARD)
            continue;
        av_packet_rescale_ts(packet, fwr_demuxer_stream(d, d->video)->time_base,
                             concat->video_time_base);

        const int64_t duration = packet->duration > 0 ? packet->duration : concat->frame_ticks;
        *start = FWR_MIN(*start, packet->pts);
        *end = FWR_MAX(*end, av_sat_add64(packet->pts, duration));
    }
    *truncated = d && d->truncated;
    fwr_demuxer_close(&d);
    av_packet_free(&packet);
    if (status == FWR_END && *start > *end)
        return fwr_fail(FWR_ERR_INPUT, "%s has no frames; leave it out", c->name);
    return status == FWR_END ? FWR_OK : status;
}

/* Moves the chapters of `from` to the end of `tags`. Their file starts at `start`, and its times
 * are shifted by `shift`, both in microseconds. */
static fwr_status move_chapters(fwr_tags *tags, fwr_tags *from, int64_t start, int64_t shift) {
    if (!from->chapter_count)
        return FWR_OK;

    fwr_chapter *all = av_realloc_array(
        tags->chapters, (size_t)tags->chapter_count + (size_t)from->chapter_count, sizeof *all);
    if (!all)
        return fwr_out_of_memory();
    tags->chapters = all;

    /* A file's last chapter may last as long as its audio, and so overlap the next file. */
    for (int i = 0; i < tags->chapter_count; i++) {
        all[i].start = FWR_MIN(all[i].start, start);
        all[i].end = FWR_MIN(all[i].end, start);
    }
    for (int i = 0; i < from->chapter_count; i++) {
        const fwr_chapter *chapter = &from->chapters[i];

        all[tags->chapter_count++] =
            (fwr_chapter){FWR_MAX(av_sat_add64(chapter->start, shift), start),
                          FWR_MAX(av_sat_add64(chapter->end, shift), start), chapter->tags};
    }
    from->chapter_count = 0;
    return FWR_OK;
}

/* The file that was appended last starts at `start`, in the concat's time base. */
static fwr_status append_chapters(const fwr_concat_target *t, const probed_file *probed,
                                  int64_t start) {
    const fwr_concat *concat = t->container->concat;
    const AVRational base = concat->video_time_base;
    const int64_t shift = av_sat_sub64(start, concat->files[concat->count - 1].start);
    fwr_tags own = {0};
    fwr_status status = fwr_tags_read(&own, probed->demuxer->io.format, video_of(probed));

    if (status == FWR_OK)
        status = move_chapters(t->tags, &own, av_rescale_q(start, base, AV_TIME_BASE_Q),
                               av_rescale_q(shift, base, AV_TIME_BASE_Q));
    fwr_tags_free(&own);
    return status;
}

/* By its header, in the concat's time base. */
static int64_t stated_length(const probed_file *probed, const fwr_concat *concat,
                             const fwr_concat_file *file) {
    if (file->stated_end != AV_NOPTS_VALUE)
        return av_sat_sub64(file->stated_end, file->start);
    return fwr_ns_to_timestamp(
        (int64_t)(FWR_MIN(fwr_demuxer_seconds(probed->demuxer), FWR_MAX_SECONDS) * 1e9),
        concat->video_time_base);
}

/* `*end` is where the video of the files so far ends: measured with sample tables, else stated. */
static fwr_status append(const fwr_concat_target *t, const probed_file *probed, int64_t *end) {
    const fwr_input_container *c = &probed->container;
    const AVStream *stream = video_of(probed);
    fwr_concat *concat = t->container->concat;
    fwr_concat_file *file = &concat->files[concat->count++];
    const bool first = concat->count == 1;

    *file = (fwr_concat_file){.path = av_strdup(c->path),
                              .position = first ? 0 : t->container->size,
                              .video = c->video,
                              .audio = t->audio->codecpar ? c->audio : -1,
                              .codecpar = avcodec_parameters_alloc(),
                              .shift = first ? 0 : AV_NOPTS_VALUE};
    if (!file->path || !file->codecpar ||
        avcodec_parameters_copy(file->codecpar, stream->codecpar) < 0)
        return fwr_out_of_memory();
    if (stream->start_time != AV_NOPTS_VALUE)
        file->start = av_rescale_q(stream->start_time, stream->time_base, concat->video_time_base);
    if (!first) {
        t->container->size += c->size;
        t->timing->seconds += fwr_demuxer_seconds(probed->demuxer);
    }
    file->stated_end = stated_end(probed, concat, file->start);
    if (!c->sample_table) {
        *end = av_sat_add64(first ? file->start : *end, stated_length(probed, concat, file));
        return FWR_OK;
    }

    int64_t own_end;
    bool truncated;
    FWR_TRY(measure(c, concat, &file->start, &own_end, &truncated));
    if (truncated) {
        own_end = FWR_MAX(own_end, file->stated_end);
        file->length_lost = file->stated_end == AV_NOPTS_VALUE;
    }
    if (!first)
        file->shift = av_sat_sub64(*end, file->start);
    *end = av_sat_add64(own_end, file->shift);
    return FWR_OK;
}

static fwr_status append_video(const fwr_concat_target *t, const char *path, probed_file *file,
                               int64_t *end) {
    const int64_t start = *end;

    FWR_TRY(probe_file(t, path, file));
    FWR_TRY(check_video(t, file));
    FWR_TRY(check_bitstream(t, file));
    FWR_TRY(check_audio(t, file));
    FWR_TRY(append(t, file, end));
    return append_chapters(t, file, start);
}

static fwr_status append_stills(const fwr_concat_target *t, const char *url, probed_file *file,
                                fwr_image_sequence *found) {
    fwr_image_sequence *stills = &t->container->stills;

    FWR_TRY(fwr_image_sequence_find(found, url, t->log->sink));
    if (!found->count)
        FWR_TRY(fwr_image_sequence_add(found, url));
    FWR_TRY(probe_file(t, found->paths[0], file));
    FWR_TRY(check_video(t, file));
    for (int i = 0; i < found->count; i++)
        FWR_TRY(fwr_image_sequence_add(stills, found->paths[i]));
    t->timing->seconds = stills->count * av_q2d(t->timing->time_base);
    return FWR_OK;
}

static fwr_status create(const fwr_concat_target *t, int count, int64_t *end) {
    const probed_file first = {*t->container, t->demuxer};
    fwr_concat *concat = av_mallocz(sizeof *concat + (size_t)count * sizeof *concat->files);

    if (!concat)
        return fwr_out_of_memory();
    concat->bytewise = fwr_demuxer_is(t->demuxer, "mpegts,mpeg") ||
                       t->container->format->flags & AVFMT_NOTIMESTAMPS;
    concat->video_time_base = t->timing->time_base;
    concat->audio_time_base = t->audio->time_base;
    concat->frame_period = av_inv_q(t->timing->frame_rate);
    concat->frame_ticks = fwr_timing_frame_ticks(t->timing);
    t->container->concat = concat;
    return append(t, &first, end);
}

fwr_status fwr_concat_open(const fwr_concat_target *t, const char *const *paths) {
    const bool stills = t->container->stills.count > 0;
    fwr_status status = FWR_OK;
    int64_t end = 0;
    int count = 1;

    while (paths[count - 1])
        count++;
    if (count > MAX_FILES)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "a recording may have at most %d files", MAX_FILES);
    if (!t->container->seekable)
        return mismatch(t, paths[0], "that is not a regular file");
    if (!stills)
        FWR_TRY(create(t, count, &end));

    for (; status == FWR_OK && *paths; paths++) {
        probed_file file = {0};
        fwr_image_sequence found = {0};

        status =
            stills ? append_stills(t, *paths, &file, &found) : append_video(t, *paths, &file, &end);
        fwr_demuxer_close(&file.demuxer);
        fwr_image_sequence_free(&found);
    }
    return status;
}
