/* Calibrates on the first frames that show enough texture. A failure stops the stitch only if the
 * camera is unknown, or its pictures are a stereo pair.
 *
 * Files are opened a second time for it and need no device, so they are aligned on a thread while
 * the device and the decoders open. A stream can be read only once, and waits for its decoders. */
#include "api/camera/align.h"

#include "api/camera/fit.h"
#include "api/camera/inputs.h"
#include "api/graph.h"
#include "base/arith.h"
#include "base/bytes.h"
#include "base/first_error.h"
#include "base/log.h"
#include "base/os/fork.h"
#include "base/os/thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    SAMPLES = 3,
    STRIDE = 2,
    SPAN = SAMPLES * STRIDE, /* frames that one attempt covers */
    /* Each attempt is three times as far in as the one before, or more. */
    GROWTH = 3,
    LAST_FRAME = 13122,
    /* Attempts that failed though there was detail. A hand or a title may have been in the way, so
     * the second is a GOP or more in, and the last in the middle of the recording. */
    MAX_MISMATCHES = 3,
    USUAL_GOP = 60,   /* or a multiple of it; seeking to a keyframe is quickest */
    FILLED_UNTIL = 2, /* attempts that saw a picture with no dark corners */
};

typedef struct fwr_aligner {
    const fwr_camera *camera;
    fwr_port *const *lenses;          /* the decoders of a stream; NULL for files */
    _Atomic(fwr_pipeline *) pipeline; /* once one waits for the result */
    atomic_bool cancelled;
    fwr_thread thread;
    unsigned fork_generation; /* of the process that has the thread */

    int64_t frames;                   /* of the whole recording; 0 if unknown */
    double period;                    /* seconds */
    bool sampled;                     /* the last attempt got its frames */
    bool fitted;                      /* any did */
    int seen[FWR_CONTENT_CIRCLE + 1]; /* attempts, by their content */
    int mismatches;
    bool searched; /* one of those saw two circles, and so tried every start */

    fwr_fit fit;              /* of the last attempt */
    fwr_first_error error;    /* of the first attempt that saw as much as `content` */
    fwr_lens_content content; /* the most that any saw */
    fwr_bytes lines; /* for the pipeline's log; each is a byte for its level, text and a NUL */
} aligner;

static bool is_interrupted(void *user) {
    aligner *a = user;
    fwr_pipeline *pipeline = atomic_load(&a->pipeline);

    return atomic_load(&a->cancelled) || (pipeline && fwr_graph_interrupted(pipeline));
}

static void keep_line(void *lines, fwr_log_level level, const char *line) {
    fwr_bytes_add(lines, &(char){(char)level}, 1);
    fwr_bytes_add(lines, line, strlen(line) + 1);
}

/* `frame` counts from time 0 whatever the range, so that all cuts of a recording get one rig. */
static fwr_status sample(aligner *a, int64_t frame, fwr_samples *samples) {
    fwr_sample_request request = {
        .count = SAMPLES, .stride = STRIDE, .interrupt_cb = {is_interrupted, a}};

    if (a->lenses)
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

static fwr_status fit(aligner *a, const fwr_samples *samples) {
    const fwr_fit_request request = {.thorough = !a->searched,
                                     .thorough_if_plain = !a->seen[FWR_CONTENT_CIRCLE],
                                     .filled_too = a->seen[FWR_CONTENT_FLAT] < FILLED_UNTIL,
                                     .log = {keep_line, &a->lines},
                                     .interrupt_cb = {is_interrupted, a}};
    const fwr_status status = fwr_camera_fit(a->camera, samples, &request, &a->fit);

    a->fitted = true;
    a->seen[a->fit.content]++;
    a->mismatches += a->fit.detailed;
    a->searched |= a->fit.detailed && a->fit.content == FWR_CONTENT_CIRCLE;
    if (a->fit.content > a->content || a->fit.stereo) {
        a->content = a->fit.content;
        a->error = (fwr_first_error){0};
    }
    return status;
}

static fwr_status attempt(aligner *a, int64_t frame) {
    fwr_samples *samples = fwr_samples_create();
    fwr_status status = samples ? sample(a, frame, samples) : FWR_ERR_MEMORY;

    a->sampled = status == FWR_OK;
    if (a->sampled)
        status = fit(a, samples);
    fwr_samples_destroy(samples);
    return status;
}

/* The recording's last frames get an attempt too. No later than `frame` if there is none left. */
static int64_t next_frame(const aligner *a, int64_t frame) {
    const int64_t middle = (a->frames ? a->frames / 2 / USUAL_GOP : 8) * USUAL_GOP;
    const int64_t least = !a->fit.detailed ? SPAN : a->mismatches == 1 ? USUAL_GOP : middle;
    const int64_t next = FWR_MIN(FWR_MAX(frame * GROWTH, least), LAST_FRAME);

    return a->frames ? FWR_MIN(next, a->frames - FWR_MIN(SPAN - 1, (a->frames + 1) / 2)) : next;
}

static void *run_attempts(void *user) {
    aligner *a = user;

    for (int64_t frame = 0;; frame = next_frame(a, frame)) {
        const fwr_status status = attempt(a, frame);

        fwr_first_error_keep(&a->error, status);
        if (a->lenses || !a->sampled || status != FWR_ERR_INPUT ||
            a->mismatches == MAX_MISMATCHES || next_frame(a, frame) <= frame)
            break;
    }
    return NULL;
}

static void release(aligner *a) {
    fwr_rig_destroy(a->fit.rig);
    fwr_bytes_free(&a->lines);
}

/* The child of a fork() has no such thread, and cannot trust what that was writing. */
static aligner *started_aligner(fwr_camera *camera) {
    if (camera->aligner && camera->aligner->fork_generation != fwr_fork_generation())
        camera->aligner = NULL;
    return camera->aligner;
}

void fwr_camera_start_align(fwr_camera *camera) {
    if (!camera || camera->fov == 0 || camera->has_source || camera->recording ||
        started_aligner(camera) || fwr_camera_has_stream(camera))
        return;

    /* After a failure here, fwr_camera_align() does the work itself. */
    aligner *a = calloc(1, sizeof *a);
    if (!a)
        return;
    a->camera = camera;
    a->fork_generation = fwr_fork_generation();
    if (fwr_thread_start(&a->thread, "fwr-align", run_attempts, a) == FWR_OK)
        camera->aligner = a;
    else
        free(a);
}

void fwr_camera_cancel_align(fwr_camera *camera) {
    aligner *a = started_aligner(camera);

    if (!a)
        return;
    atomic_store(&a->cancelled, true);
    fwr_thread_join(&a->thread);
    release(a);
    free(a);
    camera->aligner = NULL;
}

static void replay_lines(const fwr_bytes *lines, const fwr_log *log) {
    for (size_t at = 0; !lines->failed && at < lines->size;
         at += strlen(lines->data + at + 1) + 2) {
        if (lines->data[at] == FWR_LOG_DEBUG)
            fwr_debug(log, "%s", lines->data + at + 1);
        else
            fwr_notice(log, "%s", lines->data + at + 1);
    }
}

static fwr_status refuse(const aligner *a) {
    const bool two = a->camera->lens_inputs[1] != 0;

    if (a->error.status != FWR_ERR_INPUT || !a->fitted)
        return fwr_first_error_status(&a->error);

    /* A reason that has a remedy of its own needs no other. */
    return fwr_fail(FWR_ERR_INPUT, "cannot make a sphere of %s%s%s: %s%s",
                    fwr_camera_lens_name(a->camera, 0).text, two ? " and " : "",
                    two ? fwr_camera_lens_name(a->camera, 1).text : "", a->error.message,
                    strchr(a->error.message, ';') ? ""
                                                  : "; for 360° footage, name its camera, or give "
                                                    "a rig or the field of view of its fisheyes");
}

static fwr_status apply_result(aligner *a, fwr_camera *camera, const fwr_log *log) {
    const fwr_calibration *result = &a->fit.result;

    replay_lines(&a->lines, log);
    if (a->fit.stitched)
        return FWR_OK;
    if (!a->fit.rig && (camera->unknown || a->fit.stereo))
        return refuse(a);
    if (!a->fit.rig) {
        fwr_notice(log, "keeping the %s: %s",
                   camera->rig->factory ? "factory calibration" : "ideal geometry",
                   a->error.message);
        return FWR_OK;
    }
    fwr_rig_destroy(camera->rig);
    camera->rig = a->fit.rig;
    a->fit.rig = NULL;
    fwr_notice(log, "%s at %d points: the median error was %.2f px, and is %.2f px",
               camera->rig->factory ? "refined the factory calibration" : "aligned the lenses",
               result->points, result->error_before, result->error_after);
    return FWR_OK;
}

fwr_status fwr_camera_align(fwr_camera *camera, fwr_pipeline *pipeline, fwr_port *const *lenses,
                            fwr_stitched_layout *stitched) {
    aligner unstarted = {.camera = camera, .lenses = fwr_camera_has_stream(camera) ? lenses : NULL};
    aligner *a = started_aligner(camera) ? camera->aligner : &unstarted;

    camera->aligner = NULL;
    atomic_store(&a->pipeline, pipeline);
    if (a == &unstarted)
        run_attempts(a);
    else
        fwr_thread_join(&a->thread);

    const fwr_status status = apply_result(a, camera, fwr_graph_log(pipeline));
    *stitched = a->fit.stitched;
    release(a);
    if (a != &unstarted)
        free(a);
    return status;
}
