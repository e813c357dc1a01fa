/* Moves fixes from the clock on which they were taken to the timeline of the frames. */
#include "api/telemetry/gps.h"

#include "media/decode/stage.h"
#include "media/metadata/capture.h"
#include "media/metadata/gpx.h"
#include "pipeline/build/builder.h"

#include <stdlib.h>

/* Seconds. A camera's clock that is off by more than any time zone was never set. */
#define MAX_CLOCK_ERROR 86400.0

/* Seconds by which the UTC of a sound fix may be off. */
#define UTC_JITTER 0.5

/* Seconds at the start of a track in which a GoPro's UTC may lag, as by 1.5 s. */
#define STALE_TIME 2.0

typedef fwr_recording_telemetry recording;

static bool read_same_file(const fwr_stage *a, const fwr_stage *b) {
    return !strcmp(fwr_stage_source_info(a)->name, fwr_stage_source_info(b)->name);
}

static bool is_read_earlier(fwr_port *const *decoders, int index) {
    for (int i = 0; i < index; i++) {
        if (read_same_file(decoders[i]->stage, decoders[index]->stage))
            return true;
    }
    return false;
}

/* That of the first decoder, unless only a later one has a track. It is `known`, or else it is
 * read into `own`, which has room for that of the first decoder and that of another. */
static fwr_status find_recording(fwr_port *const *decoders, int count, recording *known,
                                 recording own[2], const fwr_log *log, recording **found) {
    *found = own;
    for (int i = 0; i < count && !fwr_gps_count(&(*found)->track); i++) {
        const fwr_stage *decoder = decoders[i]->stage;
        recording *r = known && read_same_file(known->decoder, decoder) ? known : &own[i > 0];

        if (is_read_earlier(decoders, i))
            continue;
        if (r != known) {
            fwr_recording_telemetry_free(r);
            FWR_TRY(fwr_recording_telemetry_read(r, decoder, false, log));
        }
        if (i == 0 || fwr_gps_count(&r->track))
            *found = r;
    }
    return FWR_OK;
}

/* These two give the UTC of the recording's first frame, or NaN. A capture time is that of
 * timestamp zero. */
static double start_by_camera_clock(const recording *r) {
    return fwr_capture_utc(&fwr_stage_source_info(r->decoder)->capture) - r->clock.zero;
}

static double start_by_gps(const recording *r) {
    const fwr_gps_fix *fixes = fwr_gps_fixes(&r->track);
    double start = NAN;

    for (size_t i = 0; i < fwr_gps_count(&r->track); i++) {
        if (!isnan(fixes[i].utc))
            start = fixes[i].utc - fixes[i].time;
        if (!isnan(start) && fixes[i].time > fixes->time + STALE_TIME)
            break;
    }
    return start;
}

/* 0 if it is unknown. */
static double length_of(const recording *r) {
    return fwr_frame_time(&r->clock, fwr_decoder_extent_of(r->decoder).seconds);
}

static bool overlaps(const fwr_gps_track *gpx, double start, double length) {
    const fwr_gps_fix *fixes = fwr_gps_fixes(gpx);

    return fixes[fwr_gps_count(gpx) - 1].utc >= start && (!length || fixes->utc <= start + length);
}

static fwr_capture time_of(double utc) {
    fwr_capture capture = {0};

    fwr_capture_set_utc(&capture, round(utc));
    return capture;
}

static fwr_status refuse_gpx(const recording *r, const fwr_gps_track *gpx,
                             const fwr_decoder_params *params, double start) {
    const fwr_gps_fix *fixes = fwr_gps_fixes(gpx);
    const long long offset = llround(fixes->utc - start + params->gpx_offset);

    return fwr_fail(
        FWR_ERR_INPUT,
        "%s runs from %s to %s, but %s begins at %s; if the camera's clock is in local "
        "time, correct it with --gpx-offset: %s%lld:%02lld:%02lld would start both "
        "together",
        params->gpx, time_of(fixes->utc).time, time_of(fixes[fwr_gps_count(gpx) - 1].utc).time,
        fwr_stage_source_info(r->decoder)->name, time_of(start).time, offset < 0 ? "-" : "",
        llabs(offset) / 3600, llabs(offset) / 60 % 60, llabs(offset) % 60);
}

/* Replaces the recording's own track. The time of its own fixes is the best that it has. */
static fwr_status match_gpx(recording *r, fwr_gps_track *gpx, const fwr_decoder_params *params,
                            const fwr_log *log) {
    const double by_clock = start_by_camera_clock(r) + params->gpx_offset;
    const fwr_gps_track own = r->track;
    double start = start_by_gps(r) + params->gpx_offset;

    if (isnan(start) ||
        (!overlaps(gpx, start, length_of(r)) && overlaps(gpx, by_clock, length_of(r))))
        start = by_clock;
    if (isnan(start)) {
        fwr_notice(log, "%s has no capture time, so it is taken to begin with %s",
                   fwr_stage_source_info(r->decoder)->name, params->gpx);
        start = fwr_gps_fixes(gpx)->utc + params->gpx_offset;
    }
    if (!overlaps(gpx, start, length_of(r)))
        return refuse_gpx(r, gpx, params, start);

    for (size_t i = 0; i < fwr_gps_count(gpx); i++)
        fwr_gps_fixes(gpx)[i].time -= start;
    r->track = *gpx;
    *gpx = own;
    return FWR_OK;
}

static fwr_status use_gpx(recording *r, const fwr_decoder_params *params, const fwr_log *log) {
    fwr_gps_track gpx = {0};
    fwr_status status = fwr_gpx_read(params->gpx, log, &gpx);

    if (status == FWR_OK)
        status = match_gpx(r, &gpx, params, log);
    fwr_bytes_free(&gpx.fixes);
    return status;
}

/* Only in a track whose UTC otherwise keeps pace with its times, as a time-lapse's does not. */
static bool has_stale_utc(const fwr_gps_track *track, const fwr_gps_fix *fix, double start) {
    const fwr_gps_fix *first = fwr_gps_fixes(track), *last = first + fwr_gps_count(track) - 1;

    return fix->time <= first->time + STALE_TIME && start + fix->time - fix->utc > UTC_JITTER &&
           last->time > first->time + 2 * STALE_TIME &&
           fabs(start + last->time - last->utc) <= UTC_JITTER;
}

static fwr_status move_to_timeline(const recording *r, fwr_source_info *source) {
    const double start = isnan(start_by_gps(r)) ? start_by_camera_clock(r) : start_by_gps(r);
    const double stretch = 1 + fwr_decoder_extent_of(r->decoder).stretch;

    for (size_t i = 0; i < fwr_gps_count(&r->track); i++) {
        fwr_gps_fix fix = fwr_gps_fixes(&r->track)[i];

        if (isnan(fix.utc) || has_stale_utc(&r->track, &fix, start))
            fix.utc = start + fix.time;
        fix.time = (fwr_frame_shown(&r->clock, fix.time) - r->clock.zero) * stretch;
        fwr_gps_track_add(&source->gps, &fix);
    }

    /* Readers of CAMM tell the epoch of its times by the file's creation time. */
    if (fwr_gps_count(&r->track) && !(fabs(start - start_by_camera_clock(r)) < MAX_CLOCK_ERROR))
        fwr_capture_set_utc(&source->capture, start + fwr_frame_time(&r->clock, r->clock.zero));
    return fwr_bytes_status(&source->gps.fixes);
}

static fwr_status read_for_video(fwr_port *const *decoders, int count, recording *known,
                                 const fwr_decoder_params *params, const fwr_log *log) {
    recording own[2] = {0}, *r;
    fwr_status status = find_recording(decoders, count, known, own, log, &r);

    if (status == FWR_OK && params->gpx)
        status = use_gpx(r, params, log);
    if (status == FWR_OK)
        status = move_to_timeline(r, fwr_stage_source_info(decoders[0]->stage));
    for (int i = 0; i < 2; i++)
        fwr_recording_telemetry_free(&own[i]);
    return status;
}

static fwr_status read_for_photographs(fwr_source_info *source, const fwr_decoder_params *params,
                                       const fwr_log *log) {
    source->gps_by_capture_time = true;
    FWR_TRY(fwr_gpx_read(params->gpx, log, &source->gps));
    for (size_t i = 0; i < fwr_gps_count(&source->gps); i++)
        fwr_gps_fixes(&source->gps)[i].time -= params->gpx_offset;
    return FWR_OK;
}

fwr_status fwr_graph_read_gps(fwr_pipeline *pipeline, fwr_port *const *decoders, int count,
                              const fwr_decoder_params *params, fwr_recording_telemetry *known) {
    const fwr_stage *first = decoders[0]->stage;
    const fwr_decoder_input input = fwr_decoder_input_of(first);
    const fwr_log *log = fwr_graph_log(pipeline);
    fwr_source_info *source = fwr_stage_source_info(first);

    source->gps_read = true;
    source->gps_end = fwr_decoder_extent_of(first).end;
    if (params->gpx && input == FWR_DECODES_STREAM)
        return fwr_fail(FWR_ERR_USAGE, "%s cannot be matched with a live stream; record that first",
                        params->gpx);

    FWR_TRY(params->gpx && input != FWR_DECODES_VIDEO
                ? read_for_photographs(source, params, log)
                : read_for_video(decoders, count, known, params, log));
    fwr_gps_track_finish(&source->gps);
    return FWR_OK;
}

fwr_status fwr_graph_need_gps(fwr_pipeline *pipeline, const fwr_video *video) {
    fwr_port *port;

    if (!video->source_info || video->source_info->gps_read)
        return FWR_OK;
    for (int i = 0; (port = fwr_graph_port(pipeline, i)); i++) {
        if (fwr_stage_source_info(port->stage) == video->source_info)
            return fwr_graph_read_gps(pipeline, &port, 1, &(fwr_decoder_params){0}, NULL);
    }
    return FWR_OK;
}
