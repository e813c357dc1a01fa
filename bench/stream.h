/* A started pipeline that runs a workload between an input and an output, frame after frame. */
#ifndef BENCH_STREAM_H
#define BENCH_STREAM_H

#include "workload.h"

#include <stdatomic.h>

#define STREAM_MAX_SLOTS 256
#define STREAM_PAGEABLE_FRAMES 4 /* per direction, in pageable memory */

typedef enum stream_memory {
    STREAM_POOL,     /* the pools' host frames, which are pinned if there is a GPU */
    STREAM_DEVICE,   /* the pools' device frames */
    STREAM_PAGEABLE, /* the benchmark's own, from calloc() */
} stream_memory;

typedef struct stream_plan {
    const workload *work;
    stream_memory memory;
    const fwr_pipeline_params *params; /* may be NULL */
    /* Frames that one thread keeps in flight. With 0, a second thread feeds the pipeline. */
    int window;
} stream_plan;

typedef struct stream {
    stream_plan plan;
    fwr_pipeline *pipeline;
    fwr_port *inputs[WORKLOAD_MAX_INPUTS], *built, *output;

    bool filled[WORKLOAD_MAX_INPUTS][STREAM_MAX_SLOTS];
    picture pageable_inputs[STREAM_PAGEABLE_FRAMES], pageable_outputs[STREAM_PAGEABLE_FRAMES];
    picture staged, last; /* on its way into a frame; the last that came out */
    int last_variant;

    char *stats[2]; /* from before and after the last stream_rate() */

    int64_t sent;
    _Atomic int64_t received;
    _Atomic double until; /* on the clock of bench_now(); another thread may bring it forward */
} stream;

/* Builds and starts the pipeline, and no more. */
stream *stream_start(fwr_device *device, const stream_plan *plan);

/* Also fills each frame of the input pools, once and for all, and checks a first result. */
stream *stream_open(fwr_device *device, const stream_plan *plan);

void stream_close(stream *s);

/* Sends frames until `s->until`, but at least one, and receives them all. Returns the time at which
 * the last came out, which stream_check() then checks. Any thread, unless the frames are in device
 * memory. */
double stream_run(stream *s);
void stream_check(const stream *s);

/* Does both, and returns the frames per second, filling and draining included. */
double stream_rate(stream *s, double seconds);

/* Prints where the time of the last stream_rate() went. */
void stream_note(const stream *s);

/* The seconds that one job takes from fwr_borrow() to fwr_pull(). With `keep`, stream_check() can
 * then check it. */
double stream_latency(stream *s, const fwr_job_params *job, bool keep);

#endif
