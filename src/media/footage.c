/* Opens an input, and works out its clock and the range that is taken. */
#include "media/footage.h"

#include "base/arith.h"
#include "media/av_format.h"
#include "media/av_log.h"
#include "media/capture.h"

#include <libavutil/spherical.h>

#include <math.h>

/* Seconds. Matroska rounds stamps to milliseconds, and people round the times that they type. */
#define TOLERANCE 0.000501
#define LONGEST_TIME 1e8
/* Seconds. Some containers hold the picture back by this much, while the sound's decoder primes. */
#define PRIMING 0.05

enum {
    QUICK_SCAN = 1 << 28, /* bytes that can be read through with no wait worth a word */
    LARGEST_STILL = 1 << 30,
    FASTEST_RATE = 1000, /* a higher guess is the tick of a clock, not a frame rate */
};

static fwr_status check_params(const fwr_decoder_params *params) {
    const fwr_rational rate = params->frame_rate;

    if (!params->url || !params->url[0])
        return fwr_fail(FWR_ERR_USAGE, "the decoder has no input; set .url to a file's name");
    if (!(params->start >= 0 && params->start <= LONGEST_TIME) ||
        !(params->duration >= 0 && params->duration <= LONGEST_TIME))
        return fwr_fail(FWR_ERR_USAGE, "the start and the duration must be 0 to %.0f seconds",
                        LONGEST_TIME);
    if (!(fabs(params->offset) <= LONGEST_TIME))
        return fwr_fail(FWR_ERR_USAGE, "the offset must be within %.0f seconds of 0", LONGEST_TIME);
    if ((rate.num || rate.den) && (rate.num <= 0 || rate.den <= 0))
        return fwr_fail(FWR_ERR_USAGE, "%d/%d is no frame rate; give one such as 30000/1001",
                        rate.num, rate.den);
    if (params->max_decoders < 0)
        return fwr_fail(FWR_ERR_USAGE, "the number of decoders cannot be negative");
    return FWR_OK;
}

static const void *side_data(const AVStream *stream, enum AVPacketSideDataType type, size_t size) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
    const AVPacketSideData *found = av_packet_side_data_get(
        stream->codecpar->coded_side_data, stream->codecpar->nb_coded_side_data, type);

    return found && found->size >= size ? found->data : NULL;
#else
    size_t found_size;
    const uint8_t *found = av_stream_get_side_data(stream, type, &found_size);

    return found && found_size >= size ? found : NULL;
#endif
}

static void read_geometry(fwr_footage *f, AVStream *stream) {
    fwr_recording *recording = &f->recording;
    const void *matrix =
        side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, sizeof recording->display_matrix);
    const AVSphericalMapping *sphere = side_data(stream, AV_PKT_DATA_SPHERICAL, sizeof *sphere);

    f->pixel_aspect = av_guess_sample_aspect_ratio(f->demuxer->format, stream, NULL);
    recording->turned = matrix != NULL;
    if (matrix)
        memcpy(recording->display_matrix, matrix, sizeof recording->display_matrix);

    f->spherical = sphere && (sphere->projection == AV_SPHERICAL_EQUIRECTANGULAR ||
                              sphere->projection == AV_SPHERICAL_EQUIRECTANGULAR_TILE);
    if (f->spherical) {
        f->cut_left = ldexp(sphere->bound_left, -32);
        f->cut_top = ldexp(sphere->bound_top, -32);
        f->cut_right = ldexp(sphere->bound_right, -32);
        f->cut_bottom = ldexp(sphere->bound_bottom, -32);
    }
}

static bool is_rate(AVRational rate) {
    return rate.num > 0 && rate.den > 0 && av_q2d(rate) <= FASTEST_RATE;
}

/* INT64_MAX if it is unknown, or there is no such stream. */
static int64_t start_of(const fwr_footage *f, int number) {
    const AVStream *stream = number < 0 ? NULL : f->demuxer->format->streams[number];

    if (!stream || stream->start_time == AV_NOPTS_VALUE)
        return INT64_MAX;
    return FWR_MAX(av_rescale_q(stream->start_time, stream->time_base, f->time_base), 0);
}

/* A recording begins with the earlier of its video and its sound, but not with priming. */
static void find_origin(fwr_footage *f) {
    const int64_t video = start_of(f, f->container.earliest);
    const int64_t origin = FWR_MIN(video, start_of(f, f->container.sound));

    if (origin == INT64_MAX)
        return;
    f->zero = origin;
    f->outset = (double)(video - origin) * av_q2d(f->time_base) < PRIMING ? video : origin;
}

static fwr_status describe_video(fwr_footage *f) {
    AVFormatContext *format = f->demuxer->format;
    AVStream *stream = format->streams[f->container.video];

    f->frame_rate = av_guess_frame_rate(format, stream, NULL);
    if (!is_rate(f->frame_rate))
        f->frame_rate = stream->avg_frame_rate;
    if (!is_rate(f->frame_rate))
        f->frame_rate = f->container.default_rate;

    if (format->iformat->flags & AVFMT_NOTIMESTAMPS) {
        f->time_base = av_inv_q(f->frame_rate);
    } else {
        f->time_base = stream->time_base;
        find_origin(f);
    }
    if (stream->duration > 0)
        f->seconds = (double)stream->duration * av_q2d(stream->time_base);
    else if (format->duration > 0)
        f->seconds = (double)format->duration / AV_TIME_BASE;

    read_geometry(f, stream);
    fwr_capture_from_tags(&f->recording.capture, format->metadata);
    fwr_capture_from_tags(&f->recording.capture, stream->metadata);
    if (f->container.sound < 0)
        return FWR_OK;
    return fwr_sound_queues_describe(f, format->streams[f->container.sound]);
}

static fwr_status describe_stills(fwr_footage *f) {
    if (!f->container.still)
        return fwr_fail(FWR_ERR_INPUT, "%s is no still; a series must be of single pictures",
                        f->container.path);
    if (!f->stills.count)
        FWR_TRY(fwr_still_list_add(&f->stills, f->url));

    fwr_demuxer_close(&f->demuxer);
    f->frame_rate = f->container.default_rate;
    f->time_base = av_inv_q(f->frame_rate);
    f->seconds = f->stills.count * av_q2d(f->time_base);
    return FWR_OK;
}

static int64_t stamp_at(const fwr_footage *f, double seconds) {
    return av_sat_add64(f->zero, (int64_t)ceil((seconds - TOLERANCE) / av_q2d(f->time_base)));
}

/* Seconds from the recording's start to the frame nearest the zero of the shared clock. */
static double lead_of(const fwr_footage *f) {
    const double rate = av_q2d(f->frame_rate);

    if (f->offset == 0)
        return 0;
    return round(-f->offset * rate) / rate + (double)(f->outset - f->zero) * av_q2d(f->time_base);
}

static void set_range(fwr_footage *f, const fwr_decoder_params *params) {
    const double start = params->start + lead_of(f);
    double seconds = FWR_MAX(f->seconds - FWR_MAX(start, 0), 0);

    f->from = start > 0 ? stamp_at(f, start) : INT64_MIN;
    f->until = params->duration > 0 ? stamp_at(f, start + params->duration) : INT64_MAX;
    if (params->duration > 0 && (!f->seconds || params->duration < seconds))
        seconds = params->duration;
    f->frame_count = llround(seconds * av_q2d(f->frame_rate));
    if (!f->stills.count)
        fwr_capture_advance(&f->recording.capture, (int64_t)FWR_MAX(start, 0));
}

fwr_status fwr_footage_open(fwr_footage *f, const fwr_decoder_params *params, const fwr_log *log) {
    fwr_container *c = &f->container;

    fwr_sound_queues_init(&f->sound);
    FWR_TRY(check_params(params));
    f->log = log;
    f->offset = params->offset;
    f->url = av_strdup(params->url);
    f->video = avcodec_parameters_alloc();
    if (!f->url || !f->video)
        return fwr_out_of_memory();

    const bool piped = !strcmp(f->url, "-");
    if (!piped) {
        FWR_TRY(fwr_still_list_find(&f->stills, f->url, log));
        c->path = f->stills.count ? f->stills.paths[0] : f->url;
    }
    c->name = piped ? "standard input" : c->path;
    c->track = params->track;
    c->interrupted = &f->interrupted;
    c->default_rate =
        params->frame_rate.num ? fwr_rational_to_av(params->frame_rate) : (AVRational){30, 1};
    f->recording.name = piped ? c->name : f->url;
    FWR_TRY(fwr_demuxer_probe(c, &f->demuxer));

    if (avcodec_parameters_copy(f->video, f->demuxer->format->streams[c->video]->codecpar) < 0)
        return fwr_out_of_memory();
    if (f->video->width > FWR_MAX_SIDE || f->video->height > FWR_MAX_SIDE)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "%s is %dx%d; scale it to at most %d pixels a side",
                        c->name, f->video->width, f->video->height, FWR_MAX_SIDE);
    f->syntax = fwr_nal_syntax_of(f->video);

    FWR_TRY(f->stills.count || c->still ? describe_stills(f) : describe_video(f));
    set_range(f, params);
    return FWR_OK;
}

void fwr_footage_close(fwr_footage *f) {
    fwr_sound_queues_destroy(&f->sound);
    fwr_demuxer_close(&f->demuxer);
    fwr_index_free(&f->index);
    fwr_index_free(&f->stamps);
    fwr_still_list_free(&f->stills);
    avcodec_parameters_free(&f->video);
    av_freep(&f->url);
}

void fwr_footage_say_scan(const fwr_footage *f) {
    if (f->container.size > QUICK_SCAN)
        fwr_notice(f->log, "%s: reading it through once, to find its frames", f->container.name);
}

static fwr_status scan(fwr_footage *f) {
    const fwr_container *c = &f->container;

    if (c->sample_table) {
        fwr_demuxer_close(&f->demuxer);
        FWR_TRY(fwr_demuxer_open(c, FWR_DEMUX_STAMPS, &f->demuxer));
    } else {
        fwr_footage_say_scan(f);
    }
    FWR_TRY(fwr_index_scan(f->demuxer, &f->syntax, f->until, &f->index));

    const AVStream *stream = f->demuxer->format->streams[c->video];
    if (f->demuxer->cut_short ||
        (c->sample_table && f->index && f->until == INT64_MAX &&
         f->demuxer->samples_read <= avformat_index_get_entries_count(stream)))
        fwr_footage_warn_cut_short(f);
    if (f->demuxer->damaged)
        fwr_footage_warn_damaged(f);
    fwr_demuxer_close(&f->demuxer);

    /* A stream that reorders, wrapped by a tool that did not know, has its stamps in the order of
     * storage. Only decoding tells which frame each belongs to. */
    if (f->index && f->video->video_delay && !f->index->reorders)
        fwr_index_free(&f->index);
    return FWR_OK;
}

fwr_status fwr_footage_index(fwr_footage *f, bool needed) {
    const fwr_container *c = &f->container;

    if (f->stills.count)
        FWR_TRY(fwr_index_of_stills(f->stills.count, &f->index));
    else if (c->seekable && !(c->format->flags & AVFMT_NOTIMESTAMPS) && fwr_index_suits(f->video) &&
             (needed || c->sample_table || c->size <= QUICK_SCAN))
        FWR_TRY(scan(f));

    fwr_index *index = f->index;
    if (!index)
        return FWR_OK;
    index->first = fwr_index_frame_at(index, f->from);
    index->end = fwr_index_frame_at(index, f->until);
    if (index->first >= index->end)
        return fwr_footage_no_frame(f, true);
    return FWR_OK;
}

int64_t fwr_footage_frame_ticks(const fwr_footage *f) {
    return FWR_MAX(av_rescale_q(1, av_inv_q(f->frame_rate), f->time_base), 1);
}

void fwr_footage_begin(fwr_footage *f, int64_t first_pts) {
    f->first_pts = first_pts;

    /* The first frame is at zero, unless there is sound to hear before it. */
    if (f->from != INT64_MIN)
        f->zero = first_pts - f->from <= fwr_footage_frame_ticks(f) ? first_pts : f->from;
    if (!f->recording.sound || first_pts < f->zero)
        f->zero = first_pts;
    if (f->index)
        f->frame_count = f->index->end - f->index->first;
}

int64_t fwr_footage_duration(const fwr_footage *f, int frame) {
    const fwr_index *index = f->index;

    if (frame + 1 < index->frame_count)
        return fwr_index_pts(index, frame + 1) - fwr_index_pts(index, frame);
    return index->last_duration > 0 ? index->last_duration : fwr_footage_frame_ticks(f);
}

fwr_status fwr_footage_frame_at(const fwr_footage *f, double seconds, int64_t *frame) {
    const fwr_index *index = f->index;
    bool ended;

    if (!(seconds >= 0 && seconds <= LONGEST_TIME))
        return fwr_fail(FWR_ERR_USAGE, "a frame's time must be 0 to %.0f seconds", LONGEST_TIME);

    if (index) {
        const int64_t pts = f->zero + (int64_t)((seconds + TOLERANCE) / av_q2d(f->time_base));
        const int last = index->end - 1;

        *frame = FWR_MAX(fwr_index_frame_at(index, pts + 1) - 1 - index->first, 0);
        ended = pts >= fwr_index_pts(index, last) + fwr_footage_duration(f, last);
    } else {
        *frame = (int64_t)((seconds + TOLERANCE) * av_q2d(f->frame_rate));
        ended = f->frame_count && *frame >= f->frame_count;
    }
    return ended ? fwr_fail(FWR_END, "%s ends before %.3f s", f->recording.name, seconds) : FWR_OK;
}

fwr_status fwr_footage_read_still(fwr_footage *f, int number, AVPacket *packet) {
    const char *path = f->stills.paths[number];
    fwr_reader reader = {0};
    fwr_status status = FWR_OK;

    av_packet_unref(packet);
    if (fwr_reader_open(&reader, path) != FWR_OK)
        return fwr_fail(FWR_ERR_INPUT, "cannot open %s: %s; check its name and rights", path,
                        fwr_last_error());

    if (!reader.size) {
        status = fwr_fail(FWR_ERR_INPUT, "%s is empty; replace or remove it", path);
    } else if (reader.size > LARGEST_STILL) {
        status = fwr_fail(FWR_ERR_UNSUPPORTED, "%s is larger than the limit of %d MB for a still",
                          path, LARGEST_STILL >> 20);
    } else if (av_new_packet(packet, (int)reader.size) < 0) {
        status = fwr_out_of_memory();
    } else {
        const int64_t got =
            fwr_reader_read(&reader, 0, packet->data, (size_t)packet->size, &f->interrupted);

        if (got != packet->size)
            status = fwr_read_failure(path, got < 0 ? got : -EIO);
    }
    fwr_reader_close(&reader);
    return status;
}

bool fwr_footage_first(fwr_footage *f, fwr_remark remark) {
    return !(atomic_fetch_or(&f->remarks, (int)remark) & (int)remark);
}

void fwr_footage_warn_damaged(fwr_footage *f) {
    if (fwr_footage_first(f, FWR_REMARK_DAMAGE))
        fwr_warn(f->log, "%s is damaged, so some frames are wrong or missing", f->recording.name);
}

void fwr_footage_warn_cut_short(fwr_footage *f) {
    if (fwr_footage_first(f, FWR_REMARK_CUT_SHORT))
        fwr_warn(f->log, "%s is cut short; the frames before the cut are taken", f->recording.name);
}

fwr_status fwr_footage_no_frame(const fwr_footage *f, bool all_too_early) {
    const char *name = f->recording.name;
    const char *cause = fwr_av_complaint();

    if (all_too_early && f->offset < 0)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no frame in that range, which counts from %.3f s into it; check "
                        "the offsets, or start earlier",
                        name, -f->offset);
    if (all_too_early && f->seconds > 0)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no frame in that range: it is %.3f s long; start earlier, or take "
                        "longer",
                        name, f->seconds);
    if (all_too_early)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no frame in that range; start earlier, or take longer", name);
    return fwr_fail(FWR_ERR_INPUT, "no frame of %s could be decoded%s%s; copy or record it again",
                    name, cause[0] ? ": " : "", cause);
}

static bool is_file(const char *path, fwr_file_id id) {
    fwr_file_id other;

    return fwr_file_identify(path, &other) && other.device == id.device &&
           other.number == id.number;
}

bool fwr_recording_reads(const fwr_recording *recording, const char *path) {
    const fwr_footage *f = (const fwr_footage *)recording;
    fwr_file_id id;

    if (!fwr_file_identify(path, &id))
        return false;
    for (int i = 0; i < f->stills.count; i++) {
        if (is_file(f->stills.paths[i], id))
            return true;
    }
    return is_file(path, f->container.id);
}
