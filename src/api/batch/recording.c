/* Claims a recording's outputs, calls the caller's function, and runs the pipelines of that. */
#include "api/batch/recording.h"

#include "api/batch/resume.h"
#include "base/arith.h"
#include "base/os/file.h"
#include "base/os/new_folders.h"
#include "base/os/sequence_name.h"
#include "media/encode/stage.h"
#include "media/input/image_sequence.h"
#include "pipeline/build/builder.h"

#include <frameweir/decoder.h>
#include <frameweir/stats.h>

#include <stdlib.h>
#include <string.h>

/* Between looks at the batch's requests and the pipeline's counts. */
#define POLL_INTERVAL FWR_MS(50)

fwr_recording_info fwr_recording_info_of(const fwr_planned_recording *planned) {
    static const char *const none[] = {NULL};

    return (fwr_recording_info){.struct_size = sizeof(fwr_recording_info),
                                .name = planned->name,
                                .inputs = planned->inputs,
                                .then = (const char *const *)planned->then,
                                .outputs = planned->outputs ? (const char *const *)planned->outputs
                                                            : none};
}

/* A still that has no number has no way to escape a percent sign. */
static fwr_status check_names(const fwr_plan *plan, const fwr_planned_recording *planned) {
    for (int i = 0; planned->outputs[i]; i++) {
        const char *output = planned->outputs[i];

        if (fwr_has_image_extension(output) && fwr_is_numbered(output) &&
            !fwr_is_numbered(plan->patterns[i]))
            return fwr_fail(FWR_ERR_OUTPUT,
                            "the %% in %s would stand for a still's number; rename %s", output,
                            planned->inputs[0]);
    }
    return FWR_OK;
}

fwr_status fwr_recording_check(const fwr_batch_context *batch, const fwr_planned_recording *planned,
                               bool *done, bool *damaged) {
    const fwr_plan *plan = &batch->plan;
    fwr_stamp stamp = {0};

    *done = *damaged = false;
    if (planned->first->error)
        return fwr_fail(FWR_ERR_INPUT, "%s", planned->first->error);
    FWR_TRY(check_names(plan, planned));

    char *path = fwr_stamp_path(plan->patterns[0], planned->outputs[0]);
    fwr_status status = path ? fwr_stamp_read(path, &stamp) : FWR_ERR_MEMORY;
    if (status == FWR_OK)
        status = fwr_resume_check(plan, planned, &stamp, &batch->log, done);
    *damaged = *done && stamp.state == FWR_STAMP_DAMAGED;
    fwr_stamp_free(&stamp);
    free(path);
    return status;
}

static fwr_status lock_stamp(fwr_recording *r) {
    const char *output = r->planned->outputs[0];
    char *path = fwr_stamp_path(r->batch->plan.patterns[0], output);
    fwr_status status =
        path ? fwr_create_folders_for(path, FWR_USUAL_FOLDERS, NULL) : FWR_ERR_MEMORY;

    r->stamp_file.in_place = true;
    if (status == FWR_OK)
        status = fwr_outfile_open(&r->stamp_file, path, true);
    if (status == FWR_OK)
        status = fwr_stamp_read(path, &r->earlier);
    free(path);
    return status == FWR_OK ? FWR_OK
                            : fwr_fail(status, "cannot begin %s: %s", output, fwr_last_error());
}

static fwr_status claim(fwr_recording *r) {
    const fwr_plan *plan = &r->batch->plan;
    bool done;

    FWR_TRY(lock_stamp(r));
    FWR_TRY(fwr_resume_check(plan, r->planned, &r->earlier, NULL, &done));
    if (done) {
        r->damaged = r->earlier.state == FWR_STAMP_DAMAGED;
        return FWR_END;
    }

    memcpy(r->stamp.settings, plan->settings, sizeof plan->settings);
    FWR_TRY(fwr_digest_recording(r->planned, r->stamp.inputs));
    for (int i = 0; plan->patterns[i]; i++) {
        FWR_TRY(fwr_template_create_folders(plan->patterns[i], &r->planned->fields));
        FWR_TRY(fwr_stamp_add(&r->stamp, r->planned->outputs[i]));
    }
    return FWR_OK;
}

/* Returns the bytes of all outputs. */
static int64_t measure_outputs(fwr_stamp *stamp) {
    size_t count;
    fwr_stamped_output *outputs = fwr_stamp_outputs(stamp, &count);
    int64_t total = 0;

    for (size_t i = 0; i < count; i++) {
        outputs[i].size = fwr_output_size(outputs[i].path);
        total += outputs[i].size;
    }
    return total;
}

/* Stamps the outputs with the result of the caller's function. */
static fwr_status finish(fwr_recording *r, fwr_status status) {
    fwr_first_error result = {0};

    if (status != FWR_OK && r->given_error.status != FWR_OK)
        fwr_set_error("%s", r->given_error.message);
    else if (r->pipeline_error.status != FWR_OK)
        status = fwr_first_error_status(&r->pipeline_error);
    fwr_first_error_keep(&result, status == FWR_END ? FWR_ERR_CALLBACK : status);

    const int64_t written = measure_outputs(&r->stamp);
    if (status == FWR_OK && !written)
        fwr_first_error_keep(
            &result, fwr_fail(FWR_ERR_OUTPUT, "nothing was written to %s", r->planned->outputs[0]));

    r->stamp.state = result.status != FWR_OK ? FWR_STAMP_UNFINISHED
                     : r->damaged            ? FWR_STAMP_DAMAGED
                                             : FWR_STAMP_DONE;
    if (r->started || result.status == FWR_OK)
        fwr_first_error_keep(&result, fwr_stamp_write(&r->stamp_file, &r->stamp));
    fwr_first_error_keep(&result, fwr_outfile_close(&r->stamp_file));
    return fwr_first_error_status(&result);
}

/* An empty file is what a kill leaves at the start, and has nothing to lose. */
static bool may_replace(const fwr_recording *r) {
    return r->batch->plan.overwrite || r->earlier.state != FWR_STAMP_NONE ||
           fwr_file_size(r->planned->outputs[0]) == 0;
}

fwr_status fwr_recording_process(fwr_recording *r) {
    fwr_status status = claim(r);

    if (status == FWR_OK) {
        fwr_recording_info info = fwr_recording_info_of(r->planned);

        info.device = r->device;
        info.state = FWR_RECORDING_RUNNING;
        info.overwrite = may_replace(r);
        fwr_set_error("the function that processes %s has failed", r->planned->inputs[0]);
        status = finish(r, r->batch->process(r->batch->user, r, &info));
    } else if (status != FWR_END) {
        fwr_warn(&r->batch->log, "%s", fwr_last_error());
    }

    fwr_rig_cache_leave(&r->batch->rigs, &r->turn);
    fwr_outfile_abandon(&r->stamp_file, NULL);
    fwr_stamp_free(&r->earlier);
    fwr_stamp_free(&r->stamp);
    return status;
}

static fwr_status check_still(void *recording, const char *path, int64_t number) {
    (void)number;
    return fwr_plan_check_output(&((const fwr_recording *)recording)->batch->plan, path);
}

/* An encoder may write a file that the batch has not named, as it does for each view. */
static fwr_status claim_encoders(fwr_recording *r, const fwr_pipeline *pipeline) {
    const fwr_stage *stage;

    for (int i = 0; (stage = fwr_graph_stage(pipeline, i)); i++) {
        const char *url = fwr_encode_url(stage);

        if (!url)
            continue;
        FWR_TRY(fwr_plan_check_output(&r->batch->plan, url));
        if (may_replace(r))
            FWR_TRY(fwr_numbered_visit(url, check_still, r));
        if (!r->batch->plan.overwrite && !fwr_stamp_find(&r->stamp, url))
            FWR_TRY(fwr_resume_check_listed(&r->earlier, url));
        FWR_TRY(fwr_stamp_add(&r->stamp, url));
    }
    return FWR_OK;
}

/* A failed start leaves the files as they were, and so their stamp too. */
static fwr_status start(fwr_recording *r, fwr_pipeline *pipeline) {
    fwr_first_error error = {0};

    FWR_TRY(claim_encoders(r, pipeline));
    r->stamp.state = FWR_STAMP_RUNNING;
    FWR_TRY(fwr_stamp_write(&r->stamp_file, &r->stamp));

    fwr_first_error_keep(&error, fwr_pipeline_start(pipeline));
    r->started |= error.status == FWR_OK;
    if (!r->started)
        fwr_first_error_keep(&error, fwr_stamp_write(&r->stamp_file, &r->earlier));
    return fwr_first_error_status(&error);
}

/* `*counted` is what the batch has of this pipeline's frames so far. */
static void note_progress(fwr_recording *r, fwr_pipeline *pipeline, int64_t *counted) {
    const int64_t total = fwr_graph_stage(pipeline, 0)->video.frame_count;
    fwr_counts *counts = fwr_counts(.delivered = 0);

    if (fwr_pipeline_counts(pipeline, NULL, counts) != FWR_OK)
        return;
    atomic_fetch_add(&r->batch->frames, counts->delivered - *counted);
    *counted = counts->delivered;
    if (total > 0)
        atomic_store(&r->permille,
                     (int)FWR_MIN(1000 * (counts->delivered + counts->dropped) / total, 1000));
}

static void explain(const fwr_recording *r, fwr_pipeline *pipeline) {
    char *text = fwr_pipeline_explain(pipeline);

    for (const char *line = text ? text : ""; *line;) {
        const int length = (int)strcspn(line, "\n");

        fwr_notice(&r->batch->log, "%s: %.*s", r->planned->inputs[0], length, line);
        line += length + (line[length] == '\n');
    }
    fwr_free(text);
}

static fwr_status cancelled(const fwr_recording *r) {
    return fwr_fail(FWR_CANCELLED, "%s is unfinished, as the batch was stopped",
                    r->planned->outputs[0]);
}

static fwr_status run(fwr_recording *r, fwr_pipeline *pipeline) {
    unsigned explained = atomic_load(&r->batch->explanations);
    bool stopped = false;
    int64_t counted = 0;
    fwr_status status;

    FWR_TRY(fwr_graph_check(pipeline, NULL, 0));
    if (atomic_load(&r->batch->stopped))
        return cancelled(r);
    FWR_TRY(start(r, pipeline));

    while ((status = fwr_pipeline_wait(pipeline, POLL_INTERVAL)) == FWR_TIMEOUT) {
        const unsigned asked = atomic_load(&r->batch->explanations);

        stopped = atomic_load(&r->batch->stopped);
        if (stopped && atomic_load(&r->batch->aborted))
            fwr_pipeline_abort(pipeline);
        else if (stopped)
            fwr_pipeline_stop(pipeline);
        if (asked != explained)
            explain(r, pipeline);
        explained = asked;
        note_progress(r, pipeline, &counted);
    }
    note_progress(r, pipeline, &counted);

    if (stopped && (status == FWR_OK || status == FWR_CANCELLED))
        return cancelled(r);
    if (status != FWR_OK)
        return fwr_fail(status, "%s", fwr_pipeline_error(pipeline));
    r->damaged |= fwr_pipeline_input_status(pipeline) != FWR_OK;
    return FWR_OK;
}

fwr_status fwr_recording_run(fwr_recording *r, fwr_pipeline *pipeline) {
    if (!r)
        return fwr_fail(FWR_ERR_USAGE, "the recording is NULL; pass the one that `process` got");

    fwr_rig_cache_leave(&r->batch->rigs, &r->turn);

    const fwr_status status = run(r, pipeline);
    fwr_first_error_keep(&r->pipeline_error, status);
    return status;
}

void fwr_recording_set_error(fwr_recording *r, const char *message) {
    if (!r || !message)
        return;
    r->given_error.status = FWR_ERR_CALLBACK;
    snprintf(r->given_error.message, sizeof r->given_error.message, "%s", message);
}

char *fwr_recording_expand(const fwr_recording *r, const char *text) {
    if (r && text)
        return fwr_template_expand(text, &r->planned->fields);
    fwr_set_error("fwr_recording_expand() needs a recording and a text");
    return NULL;
}
