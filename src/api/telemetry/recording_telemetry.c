/* Appends each file's frame times, GPS fixes and motion data to those of the files before it. */
#include "api/telemetry/recording_telemetry.h"

#include "base/log.h"
#include "media/decode/stage.h"
#include "media/telemetry/read.h"

/* The ratio between the intervals at which frames are taken and shown, past which a video is a
 * time-lapse or slow motion. Below it, a frame that the camera has dropped would put the two lists
 * out of step. */
#define OTHER_SPEED 1.5

/* The file's first frame is `shown` seconds after the recording's. Returns when it was taken. */
static double add_frame_times(fwr_frame_clock *clock, const fwr_telemetry *t, double shown) {
    const size_t count = t->series[FWR_SERIES_FRAME_TIME].count;

    if (count < 2)
        return fwr_frame_time(clock, shown);

    const double *times = fwr_telemetry_row(t, FWR_SERIES_FRAME_TIME, 0);
    const double interval = (times[count - 1] - times[0]) / (double)(count - 1);
    if (!clock->times.size &&
        (shown > 0 || fabs(log(interval * clock->frame_rate)) < log(OTHER_SPEED)))
        return shown;

    const size_t first = (size_t)llround(shown * clock->frame_rate);
    const double start =
        first ? fwr_frame_time(clock, shown - 1 / clock->frame_rate) + interval : 0;
    clock->times.size = FWR_MIN(clock->times.size, first * sizeof(double));
    for (size_t i = 0; i < count; i++)
        fwr_bytes_add(&clock->times, &(double){start + times[i]}, sizeof(double));
    return start;
}

static void add_fixes(fwr_gps_track *track, const fwr_telemetry *t, double start) {
    for (size_t i = 0; i < t->series[FWR_SERIES_GPS].count; i++) {
        const double *row = fwr_telemetry_row(t, FWR_SERIES_GPS, i);

        fwr_gps_track_add(track, &(fwr_gps_fix){.time = start + row[0],
                                                .latitude = row[FWR_GPS_LATITUDE],
                                                .longitude = row[FWR_GPS_LONGITUDE],
                                                .altitude = row[FWR_GPS_ALTITUDE],
                                                .speed = row[FWR_GPS_SPEED],
                                                .utc = row[FWR_GPS_UTC]});
    }
}

static fwr_status add_file(fwr_recording_telemetry *r, const char *path, double shown,
                           fwr_telemetry *t, const fwr_log *log) {
    FWR_TRY(fwr_read_telemetry(path, t));

    const double start = add_frame_times(&r->clock, t, shown);
    if (fwr_decoder_input_of(r->decoder) == FWR_DECODES_VIDEO)
        add_fixes(&r->track, t, start);
    if (t->damage[0] && t->series[FWR_SERIES_GPS].count)
        fwr_notice(log, "%s may lack some GPS fixes: %s", path, t->damage);
    else if (t->damage[0] &&
             t->series[FWR_SERIES_GYROSCOPE].count + t->series[FWR_SERIES_ORIENTATION].count > 0)
        fwr_notice(log, "%s may lack some motion data: %s", path, t->damage);

    FWR_TRY(fwr_bytes_status(&r->clock.times));
    FWR_TRY(fwr_bytes_status(&r->track.fixes));
    return t->skips_motion ? FWR_OK : fwr_motion_data_add_file(&r->motion, t, start);
}

static fwr_status read_file(fwr_recording_telemetry *r, const char *path, double shown,
                            bool with_motion, const fwr_log *log) {
    fwr_telemetry *t;

    FWR_TRY(fwr_telemetry_create(FWR_TELEMETRY_MEMORY, &t));
    t->skips_motion = !with_motion;

    const fwr_status status = add_file(r, path, shown, t, log);
    fwr_telemetry_destroy(t);
    return status;
}

fwr_status fwr_recording_telemetry_read(fwr_recording_telemetry *r, const fwr_stage *decoder,
                                        bool with_motion, const fwr_log *log) {
    const fwr_decoder_extent extent = fwr_decoder_extent_of(decoder);
    const fwr_decoder_input input = fwr_decoder_input_of(decoder);
    const char *path;

    *r = (fwr_recording_telemetry){
        .decoder = decoder,
        .clock = {.zero = extent.zero, .frame_rate = extent.frame_rate},
        .motion = {.name = fwr_stage_source_info(decoder)->name, .clock = &r->clock}};
    if (input != FWR_DECODES_VIDEO && !(input == FWR_DECODES_STILL && with_motion))
        return FWR_OK;

    for (int i = 0; (path = fwr_decoder_file(decoder, i)); i++) {
        const double shown = fwr_decoder_file_start(decoder, i);

        if (i > 0 && !(shown > 0))
            break;
        FWR_TRY(read_file(r, path, shown, with_motion, log));
        with_motion &= !fwr_motion_data_is_empty(&r->motion);
    }
    return FWR_OK;
}

void fwr_recording_telemetry_free(fwr_recording_telemetry *r) {
    fwr_bytes_free(&r->clock.times);
    fwr_bytes_free(&r->track.fixes);
    fwr_motion_data_free(&r->motion);
}
