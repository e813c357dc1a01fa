/* One recording's turn on a worker of its batch: its stamp, its pipelines and its result. */
#ifndef FWR_API_BATCH_RECORDING_H
#define FWR_API_BATCH_RECORDING_H

#include "api/batch/plan.h"
#include "api/batch/rig_cache.h"
#include "api/batch/stamp.h"
#include "base/first_error.h"

/* What all recordings of a batch share. */
typedef struct fwr_batch_context {
    fwr_plan plan;
    fwr_recording_fn *process;
    void *user;
    fwr_log log;
    fwr_rig_cache rigs;
    atomic_bool stopped, aborted;
    atomic_uint explanations; /* that have been asked for */
    atomic_int_fast64_t frames;
} fwr_batch_context;

/* A worker sets the first three, zeroes the rest, and joins the queue of the rig cache. */
struct fwr_recording {
    fwr_batch_context *batch;
    const fwr_planned_recording *planned;
    fwr_device *device;

    fwr_rig_turn turn;
    atomic_int permille; /* of its frames; for any thread */
    bool damaged;

    fwr_outfile stamp_file; /* its lock keeps other processes off the recording */
    fwr_stamp earlier, stamp;
    bool started; /* a pipeline has, so the outputs are this run's */
    fwr_first_error pipeline_error, given_error;
};

/* What does not change while the batch runs. */
fwr_recording_info fwr_recording_info_of(const fwr_planned_recording *planned);

/* Tells without a lock whether it is done, and if so whether its input was `damaged`. Fails if it
 * cannot be done. */
fwr_status fwr_recording_check(const fwr_batch_context *batch, const fwr_planned_recording *planned,
                               bool *done, bool *damaged);

/* Has it processed, unless another process has done that by now, which gives FWR_END. */
fwr_status fwr_recording_process(fwr_recording *recording);

#endif
