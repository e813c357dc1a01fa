/* Opens an input, and works out its clock and the range that is taken. */
#include "media/input/source.h"

#include "base/arith.h"
#include "media/ffmpeg/compat.h"
#include "media/ffmpeg/pixfmt.h"
#include "media/input/concat.h"
#include "media/input/input_files.h"
#include "media/metadata/capture.h"

#include <libavutil/spherical.h>

#include <math.h>

/* Seconds. Some containers hold the picture back by this much, while the sound's decoder primes. */
#define PRIMING 0.05

enum {
    FASTEST_RATE = 1000, /* a higher guess is the tick of a clock, not a frame rate */
};

static fwr_status check_params(const fwr_decoder_params *params) {
    const fwr_rational rate = params->frame_rate;

    if (!params->url || !params->url[0])
        return fwr_fail(FWR_ERR_USAGE, "the decoder has no input; set .url to a file's name");
    if (!(params->start >= 0 && params->start <= FWR_LONGEST_TIME) ||
        !(params->duration >= 0 && params->duration <= FWR_LONGEST_TIME))
        return fwr_fail(FWR_ERR_USAGE, "the start and the duration must be 0 to %.0f seconds",
                        FWR_LONGEST_TIME);
    if (!(fabs(params->offset) <= FWR_LONGEST_TIME))
        return fwr_fail(FWR_ERR_USAGE, "the offset must be within %.0f seconds of 0",
                        FWR_LONGEST_TIME);
    if ((rate.num || rate.den) && (rate.num <= 0 || rate.den <= 0))
        return fwr_fail(FWR_ERR_USAGE, "%d/%d is no frame rate; give one such as 30000/1001",
                        rate.num, rate.den);
    if (params->max_decoders < 0)
        return fwr_fail(FWR_ERR_USAGE, "the number of decoders cannot be negative");
    return FWR_OK;
}

static void read_geometry(fwr_source *f, AVStream *stream) {
    fwr_source_info *recording = &f->recording;
    const void *matrix =
        fwr_av_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, sizeof recording->display_matrix);
    const AVSphericalMapping *sphere =
        fwr_av_side_data(stream, AV_PKT_DATA_SPHERICAL, sizeof *sphere);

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
static int64_t start_of(const fwr_source *f, int number) {
    const AVStream *stream = number < 0 ? NULL : f->demuxer->format->streams[number];

    if (!stream || stream->start_time == AV_NOPTS_VALUE)
        return INT64_MAX;
    return FWR_MAX(av_rescale_q(stream->start_time, stream->time_base, f->time_base), 0);
}

/* A recording begins with the earlier of its video and its sound, but not with priming. */
static void find_origin(fwr_source *f) {
    const int64_t video = start_of(f, f->container.earliest);
    const int64_t origin = FWR_MIN(video, start_of(f, f->container.audio));

    if (origin == INT64_MAX)
        return;
    f->zero = origin;
    f->outset = (double)(video - origin) * av_q2d(f->time_base) < PRIMING ? video : origin;
}

double fwr_source_seconds(const fwr_demuxer *demuxer) {
    const AVStream *stream = demuxer->format->streams[demuxer->video];

    if (stream->duration > 0)
        return (double)stream->duration * av_q2d(stream->time_base);
    return (double)FWR_MAX(demuxer->format->duration, 0) / AV_TIME_BASE;
}

static fwr_status describe_video(fwr_source *f) {
    AVFormatContext *format = f->demuxer->format;
    AVStream *stream = format->streams[f->container.video];

    f->frame_rate = av_guess_frame_rate(format, stream, NULL);
    if (!is_rate(f->frame_rate))
        f->frame_rate = stream->avg_frame_rate;
    /* Motion JPEG from a web camera states no rate, but FFmpeg makes one up. */
    if (!is_rate(f->frame_rate) || fwr_demuxer_is(f->demuxer, "mpjpeg"))
        f->frame_rate = f->container.default_rate;

    if (format->iformat->flags & AVFMT_NOTIMESTAMPS) {
        f->time_base = av_inv_q(f->frame_rate);
    } else {
        f->time_base = stream->time_base;
        if (!f->container.live)
            find_origin(f);
    }
    f->seconds = f->container.live ? 0 : fwr_source_seconds(f->demuxer);

    read_geometry(f, stream);
    fwr_capture_from_tags(&f->recording.capture, format->metadata);
    fwr_capture_from_tags(&f->recording.capture, stream->metadata);
    if (f->container.audio < 0)
        return FWR_OK;
    return fwr_audio_queues_describe(f, format->streams[f->container.audio]);
}

static fwr_status describe_stills(fwr_source *f) {
    if (!f->container.still)
        return fwr_fail(FWR_ERR_INPUT, "%s is no still; a series must be of single pictures",
                        f->container.path);
    if (!f->stills.count)
        FWR_TRY(fwr_image_sequence_add(&f->stills, f->url));

    fwr_demuxer_close(&f->demuxer);
    f->frame_rate = f->container.default_rate;
    f->time_base = av_inv_q(f->frame_rate);
    f->seconds = f->stills.count * av_q2d(f->time_base);
    return FWR_OK;
}

static int64_t timestamp_at(const fwr_source *f, double seconds) {
    return av_sat_add64(f->zero, (int64_t)ceil((seconds - FWR_TOLERANCE) / av_q2d(f->time_base)));
}

/* Seconds from the recording's start to the frame nearest the zero of the shared clock. */
static double lead_of(const fwr_source *f) {
    const double rate = av_q2d(f->frame_rate);

    if (f->offset == 0)
        return 0;
    return round(-f->offset * rate) / rate + (double)(f->outset - f->zero) * av_q2d(f->time_base);
}

static void set_range(fwr_source *f, const fwr_decoder_params *params) {
    const double start = f->container.live ? 0 : params->start + lead_of(f);
    double seconds = FWR_MAX(f->seconds - FWR_MAX(start, 0), 0);

    f->from = start > 0 || f->container.live ? timestamp_at(f, start) : INT64_MIN;
    f->until = params->duration > 0 ? timestamp_at(f, start + params->duration) : INT64_MAX;
    if (params->duration > 0 && (!f->seconds || params->duration < seconds))
        seconds = params->duration;
    f->frame_count = llround(seconds * av_q2d(f->frame_rate));
    if (!f->stills.count)
        fwr_capture_advance(&f->recording.capture, (int64_t)FWR_MAX(start, 0));
}

fwr_status fwr_source_open(fwr_source *f, const fwr_decoder_params *params, const fwr_log *log) {
    fwr_input_container *c = &f->container;

    fwr_audio_queues_init(&f->audio);
    FWR_TRY(check_params(params));
    f->log = log;
    f->offset = params->offset;
    f->url = av_strdup(params->url);
    f->video = avcodec_parameters_alloc();
    if (!f->url || !f->video)
        return fwr_out_of_memory();

    const bool piped = !strcmp(f->url, "-");
    FWR_TRY(fwr_live_open(f, params));
    if (!piped && !c->live)
        FWR_TRY(fwr_image_sequence_find(&f->stills, f->url, log));
    if (!piped)
        c->path = f->stills.count ? f->stills.paths[0] : f->url;
    c->name = piped ? "standard input" : c->live ? f->live.name : c->path;
    c->stopped = &f->stopped;
    c->track = params->track;
    c->interrupted = &f->interrupted;
    c->default_rate =
        params->frame_rate.num ? fwr_rational_to_av(params->frame_rate) : (AVRational){30, 1};
    f->recording.name = f->stills.count ? f->url : c->name;
    FWR_TRY(c->live ? fwr_live_connect(f) : fwr_demuxer_probe(c, &f->demuxer));

    if (avcodec_parameters_copy(f->video, f->demuxer->format->streams[c->video]->codecpar) < 0)
        return fwr_out_of_memory();
    f->syntax = fwr_nal_syntax_of(f->video);

    FWR_TRY(f->stills.count || c->still ? describe_stills(f) : describe_video(f));
    if (params->then && *params->then)
        FWR_TRY(fwr_concat_open(f, params->then));
    set_range(f, params);
    return fwr_input_files_note(f, &f->files);
}

void fwr_source_close(fwr_source *f) {
    fwr_audio_queues_destroy(&f->audio);
    fwr_demuxer_close(&f->demuxer);
    fwr_concat_free(&f->container.chain);
    fwr_live_close(&f->live);
    fwr_index_free(&f->index);
    fwr_index_free(&f->timestamps);
    fwr_image_sequence_free(&f->stills);
    fwr_bytes_free(&f->files);
    avcodec_parameters_free(&f->video);
    av_freep(&f->url);
}
