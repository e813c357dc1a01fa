/* A pipeline is a graph of stages: built, started, then finished or aborted.
 *
 * Each fwr_add_...() adds a stage and returns its port, which the pipeline owns. Pass a port to
 * several stages to fan out, at no copy. A stage with several inputs takes the Nth frame of each,
 * and decoders that meet in one are synchronised so that those frames are of the same time.
 * Uploads, downloads and format conversions are inserted where two stages disagree.
 *
 * A failed fwr_add_...() returns NULL, and later ones accept that NULL. The first error is kept, so
 * checking fwr_pipeline_start() is enough. Build on one thread at a time; after the start, every
 * call may be made from any thread unless it says otherwise. */
#ifndef FRAMEWEIR_PIPELINE_H
#define FRAMEWEIR_PIPELINE_H

#include <frameweir/device.h>
#include <frameweir/image.h>

#define FWR_MAX_INPUTS 64 /* of one stage */

typedef struct fwr_pipeline fwr_pipeline;
typedef struct fwr_port fwr_port;

typedef struct fwr_pipeline_params {
    size_t struct_size;
    /* The most bytes that pools and decoders may take on the device, and again on the host.
     * Default: what the device has free. */
    size_t memory;
    /* Frames that may wait between two stages, beside those being processed. Default 1; on the CUDA
     * device, more if they are below 1 MB. */
    int depth;
    int priority; /* added to that of each job; see <frameweir/job.h> */
    /* Buffers in each pool that are reserved for urgent jobs. By default there is one if the caller
     * makes the jobs and a sink takes them in any order. Setting it also tells the device to split
     * long copies into chunks from the start, rather than from the first urgent job on. */
    int urgent_jobs;
    int max_requests; /* that may be open at once, for decoders on demand; default 1024 */
    bool trace; /* time every step, on the device's own clock, for fwr_pipeline_write_trace() */
    char reserved[7];
    fwr_log log; /* default: the device's */
    /* With work pending and no progress for this long, the log is warned once, with what
     * fwr_pipeline_explain() says. Default 10 seconds; FWR_FOREVER for never. */
    fwr_timeout stall_after;
} fwr_pipeline_params;

#define fwr_pipeline_params(...) FWR_PARAMS(fwr_pipeline_params, __VA_ARGS__)

/* Makes an empty pipeline, which the caller owns; NULL on failure. Any thread; does not block. */
FWR_API fwr_pipeline *fwr_pipeline_create(fwr_device *device, const fwr_pipeline_params *params);

/* Checks the graph, allocates every pool, loads every kernel, opens the outputs and starts. A graph
 * that does not fit is refused with the amount it needs. After a failure, only
 * fwr_pipeline_error() and fwr_pipeline_destroy() are of use.
 * The building thread; blocks on the driver and on files, never on frames. */
FWR_API fwr_status fwr_pipeline_start(fwr_pipeline *pipeline);

/* Ends the input: pushes are refused from now on, and decoders read no further. Frames already
 * inside go on to their sinks. Before the start, it makes the pipeline end as soon as it has
 * started. Any thread; does not block. */
FWR_API void fwr_pipeline_stop(fwr_pipeline *pipeline);

/* Waits until every frame has reached its sinks and every file is complete, and returns the
 * pipeline's result. It does not end the input. Any thread but a stage's; blocks up to `timeout`.
 */
FWR_API fwr_status fwr_pipeline_wait(fwr_pipeline *pipeline, fwr_timeout timeout);

/* Refuses further pushes, lets decoders run to their end, and waits as fwr_pipeline_wait() does.
 * Frames bound for an output must still be pulled meanwhile, unless it may drop them. May be
 * repeated after FWR_TIMEOUT. Any thread but a stage's; blocks up to `timeout`. */
FWR_API fwr_status fwr_pipeline_finish(fwr_pipeline *pipeline, fwr_timeout timeout);

/* Cancels every frame and wakes every waiting call with FWR_CANCELLED. Files are closed with what
 * was already encoded; fwr_pipeline_wait() waits for that. Any thread; does not block. */
FWR_API void fwr_pipeline_abort(fwr_pipeline *pipeline);

/* The first error of the build or of any thread, or "". The pipeline owns the text, which then
 * never changes. Any thread; does not block. */
FWR_API const char *fwr_pipeline_error(fwr_pipeline *pipeline);

/* Aborts the pipeline if it still runs, and frees it with its ports and frames, those that the
 * caller holds too. NULL is ignored. No other call on the pipeline may be under way or follow.
 * Any thread but a stage's; blocks until the steps already running have ended, and the caller's
 * streams have done with the device frames that were submitted or released. */
FWR_API void fwr_pipeline_destroy(fwr_pipeline *pipeline);

/* What becomes of frames when a sink is slower than its source. */
typedef enum fwr_drop_policy {
    FWR_DROP_NEVER = 0,  /* they wait, and in the end so does the source */
    FWR_DROP_OLDEST = 1, /* the frame that has waited longest is dropped, for low latency */
    FWR_DROP_NEWEST = 2, /* the frame that arrives is dropped, and those that wait are kept */
} fwr_drop_policy;

#define FWR_MAX_DROPPING_SINKS 63 /* in a pipeline */

typedef struct fwr_drop_params {
    size_t struct_size;
    fwr_drop_policy policy;
    /* The most frames that are in flight to the sink, up to 1024. Default: those of 200 ms at its
     * frame rate, from 2 to 48. */
    int frames;
} fwr_drop_params;

#define fwr_drop_params(...) FWR_PARAMS(fwr_drop_params, __VA_ARGS__)

/* Lets any sink drop frames rather than hold up the source and the other sinks. They are dropped
 * before the stages that serve only such sinks, which have buffers of their own, and are counted in
 * fwr_pipeline_counts(). The sink takes its frames in order. Once the input has ended, an output or
 * surface that takes nothing for a second loses the rest. A later call replaces this one.
 * The building thread; does not block. */
FWR_API fwr_status fwr_set_drop(fwr_pipeline *pipeline, fwr_port *sink,
                                const fwr_drop_params *params);

/* What comes out of a port; for a sink, what goes in. Known as soon as the stage is added. */
typedef struct fwr_port_info {
    size_t struct_size;
    int width, height;
    fwr_pixel_format format;
    fwr_color color;
    fwr_memory memory;
    int reserved;
    fwr_rational frame_rate; /* frames per second */
    fwr_rational time_base;  /* seconds per unit of `pts` */
    int64_t frame_count;     /* an estimate; 0 if unknown */
} fwr_port_info;

#define fwr_port_info(...) FWR_PARAMS(fwr_port_info, __VA_ARGS__)

/* Fills `info`, whose `struct_size` the caller has set. Any thread; does not block. */
FWR_API fwr_status fwr_port_describe(const fwr_port *port, fwr_port_info *info);

typedef struct fwr_link_params {
    size_t struct_size;
    int width, height;
    fwr_pixel_format format;
    fwr_color color;
    fwr_rational frame_rate; /* default 30/1 */
    fwr_rational time_base;  /* default 1/frame_rate */
} fwr_link_params;

#define fwr_link_params(...) FWR_PARAMS(fwr_link_params, __VA_ARGS__)

/* A placeholder for a port that is added later, so that a graph can be built in any order.
 * The building thread; does not block. */
FWR_API fwr_port *fwr_add_link(fwr_pipeline *pipeline, const fwr_link_params *params);

/* Makes `source` the port that `link` stands for. Its size and time base must be the link's; its
 * format is converted. A connection that closes a cycle is refused with the cycle in the message.
 * The building thread; does not block. */
FWR_API fwr_status fwr_connect(fwr_pipeline *pipeline, fwr_port *source, fwr_port *link);

#endif
