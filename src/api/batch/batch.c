/* The public functions on a batch, and its workers. Each worker belongs to one device, and takes
 * the first recording that waits. */
#include "api/batch/devices.h"
#include "api/batch/recording.h"
#include "base/arith.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/os/new_folders.h"
#include "base/params.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* If the first recordings all fail with one message, it is not about any of them. */
    MAX_EQUAL_FAILURES = 10,
    STATES = FWR_RECORDING_FAILED + 1,
};

typedef struct result {
    fwr_recording_state state;
    fwr_status status;
    char *error; /* NULL if there was no memory for it */
    bool damaged;
} result;

typedef struct worker {
    fwr_batch *batch;
    fwr_thread thread;
    int device;
    int index; /* of its recording; -1 between two */
    bool had_company;
    fwr_recording recording;
} worker;

struct fwr_batch {
    fwr_batch_context context;
    fwr_device_params device_params;
    bool one_device, started;
    int jobs;

    fwr_device *devices[FWR_MAX_BATCH_DEVICES];
    int device_count;

    fwr_mutex mutex; /* guards all below */
    fwr_cond ended;
    worker *workers;
    int worker_count;
    int workers_on[FWR_MAX_BATCH_DEVICES]; /* that have not ended */
    bool lost[FWR_MAX_BATCH_DEVICES];      /* its driver has failed */
    result *results;
    int counts[STATES], damaged;
    int next; /* no earlier recording waits */
    int64_t bytes_to_do, bytes_done;
    const result *first_ended; /* of those that were tried */
    int equal_failures;        /* -1 once a result has differed from that one */
};

static const char *error_of(const result *r) {
    return r->error ? r->error : "out of host memory";
}

/* A failure's message is in fwr_last_error(). */
static void set_state(fwr_batch *b, int index, fwr_recording_state state, fwr_status status,
                      bool damaged) {
    result *r = &b->results[index];

    b->counts[r->state]--;
    b->counts[state]++;
    *r = (result){.state = state, .status = status};
    if (state == FWR_RECORDING_FAILED)
        r->error = strdup(fwr_last_error());
    r->damaged = damaged && (state == FWR_RECORDING_WRITTEN || state == FWR_RECORDING_SKIPPED);
    b->damaged += r->damaged;
    if (state == FWR_RECORDING_WAITING)
        b->next = FWR_MIN(b->next, index);
}

static int count_workers(const fwr_batch *b, bool lost_too) {
    int count = 0;

    for (int i = 0; i < b->device_count; i++)
        count += lost_too || !b->lost[i] ? b->workers_on[i] : 0;
    return count;
}

/* A GPU that has failed would fail every recording that is left, faster than the others do one. */
static bool take_next(fwr_batch *b, worker *w) {
    const fwr_plan *plan = &b->context.plan;

    while (b->next < plan->count && b->results[b->next].state != FWR_RECORDING_WAITING)
        b->next++;
    if (b->next == plan->count || atomic_load(&b->context.stopped) ||
        b->equal_failures >= MAX_EQUAL_FAILURES || (b->lost[w->device] && count_workers(b, false)))
        return false;

    w->index = b->next;
    w->had_company = b->workers_on[w->device] > 1;
    w->recording = (fwr_recording){.batch = &b->context,
                                   .planned = &plan->recordings[w->index],
                                   .device = b->devices[w->device]};
    set_state(b, w->index, FWR_RECORDING_RUNNING, FWR_OK, false);
    fwr_rig_cache_join(&b->context.rigs, &w->recording.turn, w->index);
    return true;
}

static void count_equal_failures(fwr_batch *b, const result *r) {
    if (!b->first_ended)
        b->first_ended = r;

    const bool equal = r->state == FWR_RECORDING_FAILED && b->equal_failures >= 0 &&
                       strcmp(error_of(r), error_of(b->first_ended)) == 0;
    b->equal_failures = equal ? b->equal_failures + 1 : -1;
}

/* False if the worker is to end, so that the others on its device have more memory. */
static bool record_result(fwr_batch *b, worker *w, fwr_status status) {
    const bool crowded = status == FWR_ERR_MEMORY && w->had_company;
    const bool cut_off = status == FWR_CANCELLED && atomic_load(&b->context.stopped);
    const fwr_recording_state state = crowded || cut_off  ? FWR_RECORDING_WAITING
                                      : status == FWR_OK  ? FWR_RECORDING_WRITTEN
                                      : status == FWR_END ? FWR_RECORDING_SKIPPED
                                                          : FWR_RECORDING_FAILED;

    set_state(b, w->index, state, status, w->recording.damaged);
    if (state != FWR_RECORDING_WAITING) {
        b->bytes_done += w->recording.planned->bytes;
        count_equal_failures(b, &b->results[w->index]);
    }
    b->lost[w->device] |= status == FWR_ERR_DEVICE;
    w->index = -1;
    return !crowded || b->workers_on[w->device] == 1;
}

static void *work(void *argument) {
    worker *w = argument;
    fwr_batch *b = w->batch;

    fwr_lock(&b->mutex);
    for (bool goes_on = true; goes_on && take_next(b, w);) {
        fwr_unlock(&b->mutex);
        const fwr_status status = fwr_recording_process(&w->recording);
        if (status == FWR_ERR_MEMORY && w->had_company)
            fwr_notice(&b->context.log, "trying %s again, with fewer recordings at a time",
                       w->recording.planned->inputs[0]);
        fwr_lock(&b->mutex);
        goes_on = record_result(b, w, status);
    }
    b->workers_on[w->device]--;
    fwr_cond_broadcast(&b->ended);
    fwr_unlock(&b->mutex);
    return NULL;
}

static fwr_status check_params(const fwr_batch_params *params) {
    FWR_TRY(FWR_CHECK_RESERVED(params->reserved));
    if (!params->inputs || !params->inputs[0] || !params->outputs || !params->outputs[0] ||
        !params->process)
        return fwr_fail(FWR_ERR_USAGE, "a batch needs .inputs, .outputs and .process");
    if (params->jobs < 0 || params->jobs > FWR_MAX_BATCH_JOBS)
        return fwr_fail(FWR_ERR_USAGE, "a batch's jobs are 0 to %d", FWR_MAX_BATCH_JOBS);
    if ((params->part || params->parts) && (params->part < 1 || params->part > params->parts))
        return fwr_fail(FWR_ERR_USAGE, "there is no part %d of %d; they count from 1", params->part,
                        params->parts);
    return FWR_OK;
}

static fwr_status find_what_is_left(fwr_batch *b) {
    const fwr_plan *plan = &b->context.plan;

    b->results = calloc((size_t)plan->count + 1, sizeof *b->results);
    if (!b->results)
        return fwr_out_of_memory();
    b->counts[FWR_RECORDING_WAITING] = plan->count;

    for (int i = 0; i < plan->count; i++) {
        bool done, damaged;
        const fwr_status status =
            fwr_recording_check(&b->context, &plan->recordings[i], &done, &damaged);

        if (status != FWR_OK) {
            set_state(b, i, FWR_RECORDING_FAILED, status, false);
            fwr_warn(&b->context.log, "%s", error_of(&b->results[i]));
        } else if (done) {
            set_state(b, i, FWR_RECORDING_SKIPPED, FWR_OK, damaged);
        } else {
            b->bytes_to_do += plan->recordings[i].bytes;
        }
    }
    return FWR_OK;
}

static fwr_status init(fwr_batch *b, const fwr_batch_params *params) {
    fwr_mutex_init(&b->mutex);
    fwr_cond_init(&b->ended);
    fwr_rig_cache_init(&b->context.rigs);
    b->context.process = params->process;
    b->context.user = params->user;
    b->context.log = params->log;
    b->jobs = params->jobs;
    b->one_device = params->one_device;

    FWR_TRY(FWR_READ_PARAMS(&b->device_params, params->device));
    b->device_params.struct_size = sizeof b->device_params;
    b->device_params.log = params->log;
    FWR_TRY(fwr_plan_make(params, &b->context.plan));
    return find_what_is_left(b);
}

fwr_status fwr_batch_open(const fwr_batch_params *given, fwr_batch **batch) {
    fwr_batch_params params;

    if (!batch)
        return fwr_fail(FWR_ERR_USAGE, "fwr_batch_open() needs a pointer for the result");
    *batch = NULL;
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(check_params(&params));

    fwr_batch *b = calloc(1, sizeof *b);
    if (!b)
        return fwr_out_of_memory();

    const fwr_status status = init(b, &params);
    if (status == FWR_OK)
        *batch = b;
    else
        fwr_batch_close(b);
    return status;
}

static fwr_status check_batch(const fwr_batch *b) {
    return b ? FWR_OK
             : fwr_fail(FWR_ERR_USAGE, "the batch is NULL; open one with fwr_batch_open()");
}

static bool only_photographs_wait(const fwr_batch *b) {
    for (int i = 0; i < b->context.plan.count; i++) {
        if (b->results[i].state == FWR_RECORDING_WAITING &&
            b->context.plan.recordings[i].first->role != FWR_ROLE_PHOTOGRAPH)
            return false;
    }
    return true;
}

/* A batch goes on with the threads that it gets. */
static fwr_status start_workers(fwr_batch *b, int count) {
    fwr_status status = FWR_OK;

    b->workers = calloc((size_t)count, sizeof *b->workers);
    if (!b->workers)
        return fwr_out_of_memory();

    while (status == FWR_OK && b->worker_count < count) {
        worker *w = &b->workers[b->worker_count];

        w->batch = b;
        w->device = b->worker_count % b->device_count;
        w->index = -1;
        status = fwr_thread_start(&w->thread, "fwr-batch", work, w);
        b->workers_on[w->device] += status == FWR_OK;
        b->worker_count += status == FWR_OK;
    }
    return b->worker_count ? FWR_OK : status;
}

/* An output folder that cannot be written is one failure, and not one for each recording. */
static fwr_status create_root(const fwr_plan *plan) {
    char *path = fwr_stamp_path(plan->patterns[0], plan->patterns[0]);
    const fwr_status status =
        path ? fwr_create_folders_for(path, FWR_USUAL_FOLDERS, NULL) : FWR_ERR_MEMORY;

    free(path);
    return status;
}

fwr_status fwr_batch_start(fwr_batch *b) {
    int devices;

    FWR_TRY(check_batch(b));
    if (b->started)
        return fwr_fail(FWR_ERR_USAGE, "the batch has been started; open another to run it again");
    b->started = true;

    const int waiting = b->counts[FWR_RECORDING_WAITING];
    if (!waiting)
        return FWR_OK;
    FWR_TRY(create_root(&b->context.plan));
    FWR_TRY(fwr_batch_open_devices(&b->device_params,
                                   b->one_device ? 1 : FWR_MIN(waiting, FWR_MAX_BATCH_DEVICES),
                                   b->devices, &devices));

    const bool photographs = only_photographs_wait(b);
    const int jobs = b->jobs ? b->jobs : fwr_batch_default_jobs(devices, photographs);
    fwr_status status = FWR_OK;

    for (int i = 0; photographs && status == FWR_OK && i < devices; i++)
        status = fwr_batch_expect_photographs(b->devices[i], waiting, jobs, devices);

    fwr_lock(&b->mutex);
    b->device_count = devices;
    if (status == FWR_OK)
        status = start_workers(b, FWR_MIN(jobs * devices, waiting));
    fwr_unlock(&b->mutex);
    return status;
}

static fwr_status summarize(const fwr_batch *b) {
    const int count = b->context.plan.count, left = b->counts[FWR_RECORDING_WAITING];
    const result *worst = NULL;

    if (b->equal_failures >= MAX_EQUAL_FAILURES && left)
        return fwr_fail(b->first_ended->status,
                        "the first recordings all failed alike, so %d more were not tried: %s",
                        left, error_of(b->first_ended));
    if (left && atomic_load(&b->context.stopped))
        return fwr_fail(FWR_CANCELLED, "the batch was stopped with %d of %d recordings left", left,
                        count);
    if (left)
        return fwr_fail(FWR_ERR_USAGE, "the batch does not run; call fwr_batch_start() first");

    for (const result *r = b->results; r < b->results + count; r++) {
        if (r->state == FWR_RECORDING_FAILED && (!worst || worst->status == FWR_ERR_USAGE))
            worst = r;
    }
    if (!worst)
        return FWR_OK;

    /* What suits some recordings and not others is no mistake of usage. */
    const bool is_error =
        worst->status > FWR_ERR_USAGE ||
        (worst->status == FWR_ERR_USAGE && b->counts[FWR_RECORDING_FAILED] == count);
    return fwr_fail(is_error ? worst->status : FWR_ERR_INPUT, "%d of %d recordings failed: %s",
                    b->counts[FWR_RECORDING_FAILED], count, error_of(worst));
}

fwr_status fwr_batch_wait(fwr_batch *b, fwr_timeout timeout) {
    const int64_t deadline = fwr_deadline(timeout);

    FWR_TRY(check_batch(b));
    fwr_lock(&b->mutex);
    while (count_workers(b, true) && fwr_cond_wait(&b->ended, &b->mutex, deadline))
        continue;

    const fwr_status status =
        count_workers(b, true) ? fwr_fail(FWR_TIMEOUT, "the batch is still running") : summarize(b);
    fwr_unlock(&b->mutex);
    return status;
}

void fwr_batch_stop(fwr_batch *b) {
    if (b)
        atomic_store(&b->context.stopped, true);
}

void fwr_batch_abort(fwr_batch *b) {
    if (b)
        atomic_store(&b->context.aborted, true);
    fwr_batch_stop(b);
}

void fwr_batch_explain(fwr_batch *b) {
    if (b)
        atomic_fetch_add(&b->context.explanations, 1);
}

void fwr_batch_close(fwr_batch *b) {
    if (!b)
        return;

    fwr_batch_abort(b);
    for (int i = 0; i < b->worker_count; i++)
        fwr_thread_join(&b->workers[i].thread);
    for (int i = 0; i < b->device_count; i++)
        fwr_batch_close_device(b->devices[i]);
    for (int i = 0; b->results && i < b->context.plan.count; i++)
        free(b->results[i].error);
    free(b->results);
    free(b->workers);
    fwr_rig_cache_destroy(&b->context.rigs);
    fwr_plan_free(&b->context.plan);
    fwr_cond_destroy(&b->ended);
    fwr_mutex_destroy(&b->mutex);
    free(b);
}

static double progress_of(fwr_batch *b) {
    double bytes = (double)b->bytes_done;

    for (int i = 0; i < b->worker_count; i++) {
        fwr_recording *r = &b->workers[i].recording;

        if (b->workers[i].index >= 0)
            bytes += (double)r->planned->bytes * atomic_load(&r->permille) / 1000;
    }
    return b->bytes_to_do ? bytes / (double)b->bytes_to_do : 1;
}

fwr_status fwr_batch_describe(fwr_batch *b, fwr_batch_info *info) {
    FWR_TRY(check_batch(b));
    fwr_lock(&b->mutex);
    const fwr_batch_info ours = {.recordings = b->context.plan.count,
                                 .running = b->counts[FWR_RECORDING_RUNNING],
                                 .written = b->counts[FWR_RECORDING_WRITTEN],
                                 .skipped = b->counts[FWR_RECORDING_SKIPPED],
                                 .failed = b->counts[FWR_RECORDING_FAILED],
                                 .damaged = b->damaged,
                                 .frames = atomic_load(&b->context.frames),
                                 .progress = progress_of(b)};
    fwr_unlock(&b->mutex);
    return fwr_params_write(info, &ours, sizeof ours);
}

fwr_status fwr_batch_describe_recording(fwr_batch *b, int index, fwr_recording_info *info) {
    FWR_TRY(check_batch(b));
    if (index < 0 || index >= b->context.plan.count)
        return fwr_fail(FWR_ERR_USAGE, "the batch has no recording of index %d; it has %d", index,
                        b->context.plan.count);

    fwr_recording_info ours = fwr_recording_info_of(&b->context.plan.recordings[index]);
    const result *r = &b->results[index];

    fwr_lock(&b->mutex);
    ours.state = r->state;
    ours.damaged = r->damaged;
    ours.error = r->state == FWR_RECORDING_FAILED ? error_of(r) : NULL;
    fwr_unlock(&b->mutex);
    return fwr_params_write(info, &ours, sizeof ours);
}
