/* Turns the caller's interval, distance or rate into a decoder's marks. */
#include "api/sampling/sampling.h"

#include "api/sampling/sharpest.h"
#include "api/telemetry/gps.h"
#include "base/log.h"
#include "media/decode/stage.h"
#include "pipeline/build/builder.h"

#include <math.h>

#define MIN_STEP 0.001 /* seconds or metres */
#define MAX_STEP 1e6
#define MAX_RATE 1000

static bool is_step(double value) {
    return value == 0 || (value >= MIN_STEP && value <= MAX_STEP);
}

fwr_status fwr_check_sampling(const fwr_decoder_params *p) {
    const fwr_rational rate = p->output_rate;
    const int ways = (p->every_seconds != 0) + (p->every_metres != 0) + (rate.num || rate.den);

    if (!is_step(p->every_seconds) || !is_step(p->every_metres))
        return fwr_fail(FWR_ERR_USAGE, "frames are sampled every 0.001 to %.0f seconds or metres",
                        MAX_STEP);
    if ((rate.num || rate.den) &&
        (rate.num <= 0 || rate.den <= 0 || rate.num > (int64_t)MAX_RATE * rate.den))
        return fwr_fail(FWR_ERR_USAGE,
                        "%d/%d is no frame rate up to %d; give one such as 30000/1001", rate.num,
                        rate.den, MAX_RATE);
    if (ways > 1)
        return fwr_fail(FWR_ERR_USAGE, "set one of .every_seconds, .every_metres and .output_rate");
    if (p->sharpest && p->every_seconds == 0 && p->every_metres == 0)
        return fwr_fail(FWR_ERR_USAGE, ".sharpest needs .every_seconds or .every_metres");
    if (ways && (p->on_demand || p->follow))
        return fwr_fail(FWR_ERR_USAGE,
                        "a decoder that is on demand, or follows another, is told which frames to "
                        "give; leave out its sampling and its .output_rate");
    return FWR_OK;
}

static fwr_status mark_distances(fwr_pipeline *pipeline, const fwr_port *decoder, double metres,
                                 fwr_bytes *times) {
    const fwr_stage *stage = decoder->stage;
    const fwr_source_info *source = fwr_stage_source_info(stage);
    const fwr_decoder_extent extent = fwr_decoder_extent_of(stage);
    const double first = fwr_decoder_time(stage, 0), period = 1 / extent.frame_rate;

    FWR_TRY(fwr_graph_need_gps(pipeline, &stage->video));
    if (source->gps_by_capture_time)
        return fwr_fail(FWR_ERR_USAGE, "sampling by distance needs a video, and %s is none",
                        source->name);
    FWR_TRY(
        fwr_gps_track_mark_distances(&source->gps, first, extent.end, metres, period / 2, times));
    if (!times->size)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no GPS fix %sto measure distances by; give a track with --gpx, or "
                        "sample by time",
                        source->name, fwr_gps_count(&source->gps) ? "in that range " : "");

    const double late = *(const double *)(const void *)times->data - first;
    if (late > 0)
        fwr_notice(fwr_graph_log(pipeline),
                   "%s has no position for its first %.1f s, so sampling begins there",
                   source->name, late);
    return FWR_OK;
}

static fwr_status select_times(fwr_stage *decoder, const fwr_bytes *times) {
    return fwr_decoder_select(decoder,
                              &(fwr_marks){.times = (const double *)(const void *)times->data,
                                           .count = (int64_t)(times->size / sizeof(double))});
}

static fwr_status sample(fwr_pipeline *pipeline, fwr_port *decoder,
                         const fwr_decoder_params *params, fwr_bytes *times) {
    fwr_stage *stage = decoder->stage;

    if (params->every_metres != 0) {
        FWR_TRY(mark_distances(pipeline, decoder, params->every_metres, times));
        FWR_TRY(select_times(stage, times));
    } else {
        FWR_TRY(fwr_decoder_select(
            stage, &(fwr_marks){.interval = params->every_seconds, .rate = params->output_rate}));
    }
    if (!params->sharpest)
        return FWR_OK;

    times->size = 0;
    FWR_TRY(fwr_find_sharpest(pipeline, stage, params, times));
    return select_times(stage, times);
}

fwr_status fwr_graph_sample(fwr_pipeline *pipeline, fwr_port *decoder,
                            const fwr_decoder_params *params) {
    fwr_bytes times = {0};

    if (!fwr_decoder_params_sample(params) ||
        fwr_decoder_input_of(decoder->stage) == FWR_DECODES_STILL)
        return FWR_OK;

    const fwr_status status = sample(pipeline, decoder, params, &times);
    fwr_bytes_free(&times);
    return status;
}
