/* Checks that files can continue one another, and lays them end to end. */
#include "media/input/concat.h"

#include "base/arith.h"
#include "base/os/file.h"
#include "media/input/source.h"

#include <libavutil/avstring.h>

#include <stdarg.h>

enum {
    MOST_FILES = 4096
};

/* A file that is open for a look. */
typedef struct candidate {
    fwr_input_container container;
    fwr_demuxer *demuxer;
} candidate;

static FWR_PRINTF(2) fwr_status misfit(const char *const names[2], const char *format, ...) {
    char reason[256];
    va_list args;

    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    return fwr_fail(FWR_ERR_INPUT,
                    "%s cannot continue %s: %s; name only the files of one recording, or convert "
                    "it to match",
                    names[1], names[0], reason);
}

static fwr_status check_ordinary(const fwr_source *f, const char *path) {
    if (!strcmp(path, "-") || fwr_file_kind_of(path) != FWR_FILE_OTHER || fwr_is_folder(path))
        return misfit((const char *[]){f->recording.name, path}, "it is no ordinary file");
    return FWR_OK;
}

static fwr_status look_at(const fwr_source *f, const char *path, candidate *c) {
    FWR_TRY(check_ordinary(f, path));
    c->container = (fwr_input_container){.path = path,
                                         .name = path,
                                         .interrupted = &f->interrupted,
                                         .stopped = &f->stopped,
                                         .default_rate = f->container.default_rate,
                                         .track = f->container.track};
    return fwr_demuxer_probe(&c->container, &c->demuxer);
}

static const AVStream *stream_of(const candidate *c, int number) {
    return c->demuxer->format->streams[number];
}

static fwr_status check_picture(const fwr_source *f, const candidate *c) {
    const char *const names[2] = {f->recording.name, c->container.name};
    const AVCodecParameters *ours = f->video, *its = stream_of(c, c->container.video)->codecpar;

    if (c->container.still != f->container.still)
        return misfit(names, "one is a still and the other a video");
    if (!c->container.still && c->container.format != f->container.format)
        return misfit(names, "its container is %s, not %s", c->container.format->name,
                      f->container.format->name);
    if (its->codec_id != ours->codec_id)
        return misfit(names, "its codec is %s, not %s", avcodec_get_name(its->codec_id),
                      avcodec_get_name(ours->codec_id));
    if (its->width && ours->width && (its->width != ours->width || its->height != ours->height))
        return misfit(names, "it is %dx%d, not %dx%d", its->width, its->height, ours->width,
                      ours->height);
    return FWR_OK;
}

static fwr_status check_audio(const fwr_source *f, const candidate *c) {
    const char *const names[2] = {f->recording.name, c->container.name};
    const AVCodecParameters *ours = f->recording.audio;

    if (!ours != (c->container.audio < 0))
        fwr_warn(f->log, "%s has no sound, but %s has; %s", names[ours != NULL], names[!ours],
                 ours ? "there is silence meanwhile" : "it is left out");
    if (!ours || c->container.audio < 0)
        return FWR_OK;

    const AVCodecParameters *its = stream_of(c, c->container.audio)->codecpar;
    if (its->codec_id == ours->codec_id && its->sample_rate == ours->sample_rate &&
        its->ch_layout.nb_channels == ours->ch_layout.nb_channels)
        return FWR_OK;
    return misfit(names, "its sound is %s with %d channels at %d Hz, not %s with %d at %d Hz",
                  avcodec_get_name(its->codec_id), its->ch_layout.nb_channels, its->sample_rate,
                  avcodec_get_name(ours->codec_id), ours->ch_layout.nb_channels, ours->sample_rate);
}

/* Whether one decoder can go on from the first file's packets to this one's. */
static fwr_status check_coding(fwr_source *f, const candidate *c) {
    const char *const names[2] = {f->recording.name, c->container.name};
    const AVStream *stream = stream_of(c, c->container.video);
    const AVCodecParameters *ours = f->video, *its = stream->codecpar;
    const fwr_nal_syntax syntax = fwr_nal_syntax_of(its);
    fwr_concat *chain = f->container.chain;

    if (chain->joins_bytes)
        return stream->id == f->demuxer->format->streams[f->container.video]->id
                   ? FWR_OK
                   : misfit(names, "its video is in another stream");
    if (av_cmp_q(av_inv_q(stream->avg_frame_rate), chain->video_base) < 0)
        return misfit(names, "its frame rate is %.5g, not %.5g", av_q2d(stream->avg_frame_rate),
                      av_q2d(f->frame_rate));
    if (its->codec_id == AV_CODEC_ID_RAWVIDEO && its->format != ours->format)
        return misfit(names, "its pixel format is another");

    /* AV1 and VP9 repeat what matters in each key frame. */
    if (its->codec_id == AV_CODEC_ID_AV1 || its->codec_id == AV_CODEC_ID_VP9 ||
        (its->extradata_size == ours->extradata_size &&
         (!its->extradata_size ||
          !memcmp(its->extradata, ours->extradata, (size_t)its->extradata_size))))
        return FWR_OK;
    if (!(syntax.h264 || syntax.hevc) || syntax.length_bytes != f->syntax.length_bytes ||
        !its->extradata_size || !ours->extradata_size)
        return misfit(names, "it was encoded with other settings");
    chain->headers_differ = true;
    f->syntax.top_layer = FWR_MAX(f->syntax.top_layer, syntax.top_layer);
    return FWR_OK;
}

/* Finds where a sample table's shown frames begin and end, in the chain's time base. */
static fwr_status measure(const fwr_input_container *c, const fwr_concat *chain, int64_t *start,
                          int64_t *end) {
    AVPacket *packet = av_packet_alloc();
    fwr_input_container alone = *c;
    fwr_demuxer *d = NULL;

    alone.chain = NULL;
    *start = INT64_MAX;
    *end = INT64_MIN;

    fwr_status status =
        packet ? fwr_demuxer_open(&alone, FWR_DEMUX_TIMESTAMPS, &d) : fwr_out_of_memory();
    while (status == FWR_OK && (status = fwr_demuxer_read(d, packet)) == FWR_OK) {
        if (packet->pts == AV_NOPTS_VALUE || packet->flags & AV_PKT_FLAG_DISCARD)
            continue;
        av_packet_rescale_ts(packet, d->format->streams[d->video]->time_base, chain->video_base);

        const int64_t length = packet->duration > 0 ? packet->duration : chain->frame_ticks;
        *start = FWR_MIN(*start, packet->pts);
        *end = FWR_MAX(*end, av_sat_add64(packet->pts, length));
    }
    fwr_demuxer_close(&d);
    av_packet_free(&packet);
    if (status == FWR_END && *start > *end)
        return fwr_fail(FWR_ERR_INPUT, "%s has no frames; leave it out", c->name);
    return status == FWR_END ? FWR_OK : status;
}

/* `*end` is where the video of the files before ends, if they have sample tables. */
static fwr_status append(fwr_source *f, const candidate *c, int64_t *end) {
    fwr_concat *chain = f->container.chain;
    fwr_concat_part *part = &chain->parts[chain->count++];
    const AVStream *stream = stream_of(c, c->container.video);
    const bool first = chain->count == 1;

    *part = (fwr_concat_part){.path = av_strdup(c->container.path),
                              .position = first ? 0 : f->container.size,
                              .video = c->container.video,
                              .audio = f->recording.audio ? c->container.audio : -1,
                              .codec = avcodec_parameters_alloc(),
                              .shift = first ? 0 : AV_NOPTS_VALUE};
    if (!part->path || !part->codec || avcodec_parameters_copy(part->codec, stream->codecpar) < 0)
        return fwr_out_of_memory();
    if (stream->start_time != AV_NOPTS_VALUE)
        part->start = av_rescale_q(stream->start_time, stream->time_base, chain->video_base);
    if (!first) {
        f->container.size += c->container.size;
        f->seconds += fwr_source_seconds(c->demuxer);
    }
    if (!c->container.sample_table)
        return FWR_OK;

    int64_t own_end;
    FWR_TRY(measure(&c->container, chain, &part->start, &own_end));
    if (!first)
        part->shift = av_sat_sub64(*end, part->start);
    *end = av_sat_add64(own_end, part->shift);
    return FWR_OK;
}

static fwr_status append_video(fwr_source *f, const char *path, candidate *c, int64_t *end) {
    FWR_TRY(look_at(f, path, c));
    FWR_TRY(check_picture(f, c));
    FWR_TRY(check_coding(f, c));
    FWR_TRY(check_audio(f, c));
    return append(f, c, end);
}

static fwr_status append_stills(fwr_source *f, const char *url, candidate *c,
                                fwr_image_sequence *found) {
    FWR_TRY(fwr_image_sequence_find(found, url, f->log));
    if (!found->count)
        FWR_TRY(fwr_image_sequence_add(found, url));
    FWR_TRY(look_at(f, found->paths[0], c));
    FWR_TRY(check_picture(f, c));
    for (int i = 0; i < found->count; i++)
        FWR_TRY(fwr_image_sequence_add(&f->stills, found->paths[i]));
    f->seconds = f->stills.count * av_q2d(f->time_base);
    return FWR_OK;
}

static fwr_status begin(fwr_source *f, int count, int64_t *end) {
    const candidate first = {f->container, f->demuxer};
    fwr_concat *chain = av_mallocz(sizeof *chain + (size_t)count * sizeof *chain->parts);

    if (!chain)
        return fwr_out_of_memory();
    chain->joins_bytes = fwr_demuxer_is(f->demuxer, "mpegts,mpeg") ||
                         f->container.format->flags & AVFMT_NOTIMESTAMPS;
    chain->video_base = f->time_base;
    chain->audio_base = f->recording.audio_time_base;
    chain->period = av_inv_q(f->frame_rate);
    chain->frame_ticks = fwr_source_frame_ticks(f);
    f->container.chain = chain;
    return append(f, &first, end);
}

fwr_status fwr_concat_open(fwr_source *f, const char *const *paths) {
    fwr_status status = FWR_OK;
    int64_t end = 0;
    int count = 1;

    while (paths[count - 1])
        count++;
    if (count > MOST_FILES)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "a recording may have at most %d files", MOST_FILES);
    if (!f->container.seekable)
        return misfit((const char *[]){f->recording.name, paths[0]}, "that is no ordinary file");
    if (!f->stills.count)
        FWR_TRY(begin(f, count, &end));

    for (; status == FWR_OK && *paths; paths++) {
        candidate c = {0};
        fwr_image_sequence found = {0};

        status = f->stills.count ? append_stills(f, *paths, &c, &found)
                                 : append_video(f, *paths, &c, &end);
        fwr_demuxer_close(&c.demuxer);
        fwr_image_sequence_free(&found);
    }
    /* It has read ahead as if its file were all. */
    fwr_demuxer_close(&f->demuxer);
    return status;
}

void fwr_concat_free(fwr_concat **chain) {
    for (int i = 0; *chain && i < (*chain)->count; i++) {
        av_free((*chain)->parts[i].path);
        avcodec_parameters_free(&(*chain)->parts[i].codec);
    }
    av_freep(chain);
}
