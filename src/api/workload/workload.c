/* Weighs a workload's time on the CPU against the start of a GPU. docs/command.md has the
 * measurements behind the figures here and in src/media/estimate. */
#include <frameweir/workload.h>

#include "api/camera/inputs.h"
#include "api/camera/lenses.h"
#include "base/arith.h"
#include "base/log.h"
#include "base/os/sysinfo.h"
#include "base/params.h"
#include "media/estimate/decode_cost.h"
#include "media/estimate/encode_cost.h"
#include "rig/rig.h"

#include <math.h>

/* Seconds that any job takes on a GPU: for the driver, the context, a decoder, and their end. */
#define GPU_START 0.55

/* Seconds of one core for a pixel. */
#define FILTER_PIXEL 3e-9
#define STITCH_PIXEL 12e-9

/* Software codecs run N^SCALING times as fast on N threads, up to MAX_THREADS. */
#define SCALING 0.75

enum {
    MAX_THREADS = 16
};

typedef struct estimate {
    int64_t frames;
    double input_pixels;   /* of a frame of all inputs */
    double aspect;         /* of the picture that is encoded, by default */
    double encode_pixel;   /* core seconds, in all encoders */
    double core_seconds;   /* that spread over the threads */
    double serial_seconds; /* of the longest task that one thread does alone */
} estimate;

static fwr_status add_encoders(const fwr_encoder_params *const *encoders, estimate *e,
                               bool *known) {
    bool single = encoders && *encoders;

    for (; encoders && *encoders; encoders++) {
        fwr_encoder_params params;
        fwr_encode_cost cost = {0};

        FWR_TRY(FWR_READ_PARAMS(&params, *encoders));
        *known = *known && fwr_estimate_encode_cost(&params, &cost);
        e->encode_pixel += cost.core_seconds;
        single &= cost.single;
    }
    e->frames = single ? 1 : INT64_MAX;
    return FWR_OK;
}

/* `lenses` of the camera are in this input, perhaps each in a track of its own. */
static bool add_input(const fwr_decoder_params *params, int lenses, int64_t max_frames,
                      estimate *e) {
    fwr_decode_cost cost;

    /* All parts of a job must come from one kind of device. */
    if (params->in_parts || params->on_demand ||
        !fwr_estimate_decode_cost(params, max_frames, &cost))
        return false;

    const int tracks = FWR_MIN(cost.tracks, lenses);
    e->core_seconds += tracks * cost.core_seconds;
    if (!cost.threaded)
        e->serial_seconds = fmax(e->serial_seconds, cost.core_seconds);
    e->input_pixels += (double)tracks * cost.width * cost.height;
    e->aspect = (double)cost.width / cost.height;
    e->frames = FWR_MAX(e->frames, cost.frames);
    return true;
}

static bool add_camera(const fwr_camera *camera, int64_t max_frames, estimate *e) {
    for (int lens = 0; lens < camera->lens_count; lens++) {
        const fwr_decoder_params params = fwr_camera_decoder_params(camera, lens);
        int lenses = 0;

        if (fwr_camera_first_lens_in_file(camera, lens) != lens)
            continue;
        for (int i = lens; i < camera->lens_count; i++)
            lenses += camera->lens_inputs[i] == camera->lens_inputs[lens];
        if (camera->has_source || !add_input(&params, lenses, max_frames, e))
            return false;
    }
    e->aspect = 2;
    return true;
}

static double output_pixels(const fwr_workload *w, const estimate *e) {
    const double width = w->width, height = w->height;
    const fwr_rig *rig = w->camera && w->camera->fov == 0 ? w->camera->rig : NULL;

    if (w->width || w->height)
        return (w->width ? width : height * e->aspect) * (w->height ? height : width / e->aspect);
    return rig && rig->panorama.width ? (double)rig->panorama.width * rig->panorama.height
                                      : e->input_pixels;
}

static double seconds_on_cpu(const fwr_workload *w, const estimate *e, int threads) {
    const double output = output_pixels(w, e), largest = fmax(output, e->input_pixels);
    const double frame = largest * (w->filters * FILTER_PIXEL + (w->camera ? STITCH_PIXEL : 0)) +
                         output * e->encode_pixel;

    return e->serial_seconds + (e->core_seconds + (double)e->frames * frame) /
                                   pow(FWR_MIN(threads, MAX_THREADS), SCALING);
}

/* INFINITY if it is unknown, or if the CPU may not do. */
static fwr_status estimate_seconds(const fwr_workload *w, int threads, double *seconds) {
    fwr_decoder_params decoder;
    estimate e = {0};
    bool known = !w->needs_cuda;

    FWR_TRY(FWR_READ_PARAMS(&decoder, w->decoder));
    FWR_TRY(add_encoders(w->encoders, &e, &known));

    const int64_t max_frames = e.frames;
    e.frames = 0;
    known = known && (w->camera ? add_camera(w->camera, max_frames, &e)
                                : add_input(&decoder, 1, max_frames, &e));
    *seconds = known ? seconds_on_cpu(w, &e, threads) : INFINITY;
    return FWR_OK;
}

static fwr_status check_workload(const fwr_workload *w) {
    FWR_TRY(FWR_CHECK_RESERVED(w->reserved));
    if (!w->decoder == !w->camera)
        return fwr_fail(FWR_ERR_USAGE,
                        "a workload needs either a .decoder or a .camera; set one of them");
    if (w->width < 0 || w->height < 0 || w->filters < 0)
        return fwr_fail(FWR_ERR_USAGE, "a workload's size and filters cannot be negative");
    return FWR_OK;
}

fwr_status fwr_device_open_for(const fwr_device_params *given, const fwr_workload *given_workload,
                               fwr_device **device) {
    fwr_device_params params;
    fwr_workload workload;
    double seconds = INFINITY;

    if (device)
        *device = NULL;
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_READ_PARAMS(&workload, given_workload));
    FWR_TRY(check_workload(&workload));

    if (params.kind == FWR_DEVICE_AUTO && !params.index && !params.cuda_context)
        FWR_TRY(estimate_seconds(&workload, params.threads > 0 ? params.threads : fwr_host_cores(),
                                 &seconds));
    if (isfinite(seconds))
        fwr_debug(&params.log, "the job should take %.2f s on the CPU", seconds);
    if (seconds < GPU_START) {
        fwr_notice(&params.log, "running on the CPU: the job is too small to repay starting a GPU");
        params.kind = FWR_DEVICE_CPU;
    }
    params.struct_size = sizeof params;
    return fwr_device_open(&params, device);
}
