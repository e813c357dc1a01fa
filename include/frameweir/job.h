/* A job is one frame's passage through a pipeline. It can be cancelled, reprioritised and waited
 * for.
 *
 * The device is given only enough work to keep it busy. The rest waits on the host and starts in
 * the order of priority, among all pipelines of the device. A job above priority 0 is urgent: it
 * has buffers reserved in each pool, its kernels run on a high-priority stream, and long copies are
 * split into chunks so that it can overtake them. Whatever a job depends on inherits its priority
 * while it lives: older jobs in a pipeline that keeps order, and whoever will signal a timeline
 * that it waits for. */
#ifndef FRAMEWEIR_JOB_H
#define FRAMEWEIR_JOB_H

#include <frameweir/io.h>

/* Identifies a job of one pipeline. Jobs count from 1, as in messages and traces. An ID is never
 * reused, and needs no freeing. */
typedef uint64_t fwr_job_id;

typedef struct fwr_timeline fwr_timeline;

/* A value on a timeline; see <frameweir/timeline.h>. */
typedef struct fwr_point {
    fwr_timeline *timeline;
    uint64_t value;
} fwr_point;

#define FWR_MAX_PRIORITY 1000000 /* and its negative is the lowest */
#define FWR_MAX_POINTS 4         /* that a job waits for, and that it signals */

typedef struct fwr_job_params {
    size_t struct_size;
    int priority;
    bool no_inheritance; /* its waits do not pass its priority on to their signallers */
    char reserved[3];
    fwr_timeout deadline; /* from now; what has not started by then is dropped */
    /* No step starts until these are reached. Nothing waits on the device meanwhile. */
    const fwr_point *waits;
    size_t wait_count;
    /* Signalled once every step is complete, whether or not the frame has been pulled yet. */
    const fwr_point *signals;
    size_t signal_count;
} fwr_job_params;

#define fwr_job_params(...) FWR_PARAMS(fwr_job_params, __VA_ARGS__)

/* As fwr_push(), and returns the job's ID in `*job`, which may be NULL. With several inputs, the
 * Nth frame of each joins the same job, and their params add up. FWR_ERR_DEADLOCK if its waits
 * would close a cycle. Any number of threads; blocks up to `timeout` while the pipeline is full. */
FWR_API fwr_status fwr_push_job(fwr_port *input, const fwr_image *image,
                                const fwr_job_params *params, fwr_timeout timeout, fwr_job_id *job);

/* As fwr_borrow(), for a job of this priority, which may take the buffers that are reserved for
 * urgent ones. Any number of threads; blocks up to `timeout` while the pipeline is full. */
FWR_API fwr_status fwr_borrow_for(fwr_port *input, int priority, fwr_timeout timeout,
                                  fwr_frame **frame);

/* As fwr_submit(), with the params and results of fwr_push_job(). Any thread; does not block. */
FWR_API fwr_status fwr_submit_job(fwr_frame *frame, const fwr_job_params *params, fwr_job_id *job);

/* Asks a pipeline whose decoders are on demand for frame `index`. FWR_END if the input is known to
 * end before it. Without a frame index that shows only in decoding: the job is then dropped, and a
 * pull that has no other frame to wait for returns FWR_DROPPED. An encoder of video fails on frames
 * whose timestamps do not rise.
 * Any number of threads; blocks up to `timeout` while `max_requests` are open. */
FWR_API fwr_status fwr_request(fwr_pipeline *pipeline, int64_t index, const fwr_job_params *params,
                               fwr_timeout timeout, fwr_job_id *job);

/* The job that a pulled frame belongs to. The holding thread; does not block. */
FWR_API fwr_job_id fwr_frame_job(const fwr_frame *frame);

/* A pulled frame's number in its source, from 0: the `index` of fwr_request(). Frames that were
 * dropped or cancelled leave gaps. -1 for a borrowed frame. The holding thread; does not block. */
FWR_API int64_t fwr_frame_index(const fwr_frame *frame);

/* Steps that have not started never will; those on the device finish and are discarded, and only
 * then are their frames reused. If another job waits for this one's signal, its work goes on for as
 * long as that holds, and only its pulled frames are withheld. FWR_END if it is too late, or was
 * stopped already. Any thread; does not block. */
FWR_API fwr_status fwr_job_cancel(fwr_pipeline *pipeline, fwr_job_id job);

/* Reprioritises the steps that have not started. FWR_END if the job has ended. Any thread; does not
 * block. */
FWR_API fwr_status fwr_job_set_priority(fwr_pipeline *pipeline, fwr_job_id job, int priority);

/* Waits until the job has ended at every sink, which for an output means that its frame was pulled.
 * Returns FWR_OK, FWR_CANCELLED, FWR_DROPPED or the pipeline's error; FWR_END if 16,384 later jobs
 * have displaced it from the history. Any thread but a stage's; blocks up to `timeout`. */
FWR_API fwr_status fwr_job_wait(fwr_pipeline *pipeline, fwr_job_id job, fwr_timeout timeout);

#endif
