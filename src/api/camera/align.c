/* Calibrates on the first frames that show enough texture. No failure here stops the stitch. */
#include "api/camera/align.h"

#include "api/camera/inputs.h"
#include "api/camera/samples.h"
#include "api/graph.h"
#include "base/arith.h"
#include "base/first_error.h"
#include "base/log.h"

enum {
    SAMPLES = 3,
    STRIDE = 2,
    SPAN = SAMPLES * STRIDE, /* frames that one attempt covers */
    /* Each attempt is three times as far in as the one before: the last at frame 13122. */
    GROWTH = 3,
    MAX_ATTEMPTS = 9,
};

typedef struct aligner {
    fwr_camera *camera;
    fwr_pipeline *pipeline;
    fwr_port *const *lenses;
    int64_t frames; /* of the whole recording; 0 if unknown */
    double period;  /* seconds */
    bool sampled;   /* the last attempt got its frames */
} aligner;

static bool is_interrupted(void *pipeline) {
    return fwr_graph_interrupted(pipeline);
}

/* `frame` counts from time 0 whatever the range, so that all cuts of a recording get one rig. */
static fwr_status sample(aligner *a, int64_t frame, fwr_samples *samples) {
    fwr_sample_request request = {
        .count = SAMPLES, .stride = STRIDE, .interrupt_cb = {is_interrupted, a->pipeline}};

    if (fwr_camera_has_stream(a->camera))
        return fwr_samples_peek(samples, a->pipeline, a->lenses, a->camera->lens_count);
    if (frame) {
        /* A little before the frame, so that rounding its timestamp cannot skip it. */
        request.start = ((double)frame - 0.25) * a->period;
        request.duration = SPAN * a->period;
    }
    FWR_TRY(fwr_samples_read(samples, a->camera, &request));
    if (!frame) {
        a->frames = samples->range_frames;
        a->period = (double)samples->frame_rate.den / samples->frame_rate.num;
    }
    return FWR_OK;
}

static fwr_status calibrate(const aligner *a, const fwr_samples *samples) {
    const fwr_log *log = fwr_graph_log(a->pipeline);
    fwr_calibration *result = fwr_calibration(.points = 0);
    fwr_camera *camera = a->camera;
    fwr_rig *rig;

    FWR_TRY(fwr_rig_calibrate(fwr_calibrate_params(.rig = camera->rig, .images = samples->images,
                                                   .frames = samples->frames, .log = *log),
                              &rig, result));

    fwr_rig_destroy(camera->rig);
    camera->rig = rig;
    fwr_notice(log, "aligned the lenses at %d points: the median error was %.2f px, and is %.2f px",
               result->points, result->error_before, result->error_after);
    return FWR_OK;
}

static fwr_status attempt(aligner *a, int64_t frame) {
    fwr_samples *samples = fwr_samples_create();
    fwr_status status = samples ? sample(a, frame, samples) : FWR_ERR_MEMORY;

    a->sampled = status == FWR_OK;
    if (a->sampled)
        status = calibrate(a, samples);
    fwr_samples_destroy(samples);
    return status;
}

/* The recording's last frames get an attempt too. No later than `frame` if there is none left. */
static int64_t next_frame(const aligner *a, int64_t frame) {
    const int64_t next = frame ? frame * GROWTH : SPAN;

    return a->frames ? FWR_MIN(next, a->frames - FWR_MIN(SPAN - 1, (a->frames + 1) / 2)) : next;
}

void fwr_camera_align(fwr_camera *camera, fwr_pipeline *pipeline, fwr_port *const *lenses) {
    aligner a = {.camera = camera, .pipeline = pipeline, .lenses = lenses};
    const int attempts = fwr_camera_has_stream(camera) ? 1 : MAX_ATTEMPTS;
    fwr_first_error error = {0};
    int64_t frame = 0;

    for (int i = 0; i < attempts; i++) {
        const fwr_status status = attempt(&a, frame);

        if (status == FWR_OK)
            return;
        fwr_first_error_keep(&error, status);
        if (!a.sampled || status != FWR_ERR_INPUT || next_frame(&a, frame) <= frame)
            break;
        frame = next_frame(&a, frame);
    }
    (void)fwr_first_error_status(&error);
    fwr_notice(fwr_graph_log(pipeline), "keeping the ideal geometry: %s", fwr_last_error());
}
