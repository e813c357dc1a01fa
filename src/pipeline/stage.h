/* The stage interface: what a decoder, filter or encoder implements to run in a pipeline.
 *
 * A stage never waits for another and knows of none. The pipeline calls it with complete inputs and
 * a reserved output, with no lock held and the device's context current. A failure is a status and
 * fwr_fail()'s message; the pipeline adds the stage's name. run/stage_calls.h has the calls in the
 * other direction. A filter's `run` may return FWR_DROPPED, which leaves the frame out of the
 * stages that depend on it.
 *
 * A stage's own struct begins with fwr_stage, whose fields its constructor fills in. */
#ifndef FWR_PIPELINE_STAGE_H
#define FWR_PIPELINE_STAGE_H

#include "device/device.h"
#include "frame/video.h"

typedef struct fwr_stage fwr_stage;

#define FWR_MAX_PHASES 4

/* Where a stage's steps run. */
typedef enum fwr_stage_kind {
    /* A source with its own thread. `run` fills the output, sets its timestamp, and returns when
     * the pixels are complete; FWR_END when there is no such frame. FWR_DROPPED drops the frame,
     * and with it the whole job: other sources may then not be asked for theirs. */
    FWR_STAGE_DECODE,
    /* The library's kernels, or the user's compiled ones, in the device's shared compute lane. On
     * CUDA `record` describes the launches, so that neighbours can be replayed as one graph. On the
     * CPU `run` computes on the device's thread pool. Neither may block or call user code. */
    FWR_STAGE_KERNEL,
    /* User code that queues device work: `run` on a thread of its own, on `step->stream`, which is
     * the stage's own too. On the CPU device `run` does the work itself. May be a source
     * or a sink. */
    FWR_STAGE_LAUNCH,
    /* User code on frames in host memory: `run` on a thread of its own. May be a sink. */
    FWR_STAGE_HOST,
    /* A sink with its own thread: `run`, then `finish` once. `run` returns FWR_DROPPED for a frame
     * that it discards. */
    FWR_STAGE_ENCODE,

    /* The pipeline's own. */
    FWR_STAGE_INPUT,
    FWR_STAGE_OUTPUT,
    FWR_STAGE_COPY,
    FWR_STAGE_LINK,
} fwr_stage_kind;

/* One stage's work on one job. */
typedef struct fwr_step {
    fwr_frame *const *inputs; /* read-only; as many as the stage was added with */
    int input_count;
    /* NULL for a sink. It starts with the timestamp of the first input, which a filter may
     * change. */
    fwr_frame *output;
    int64_t index;  /* the job's number from 0, which for a decoder is the frame wanted */
    int64_t number; /* what the user's code is told; in a part, the number in the whole job */
    void *values;   /* this job's copy of the stage's values; the stage may change it */
    /* Concurrent steps have different channels, or are in order on one stream. So scratch memory is
     * allocated once per channel. */
    int channel;
    fwr_stream *stream;         /* FWR_STAGE_LAUNCH on CUDA */
    int piece, pieces;          /* FWR_STAGE_COPY */
    int claim;                  /* from the stage's gate */
    struct fwr_exec_node *node; /* the pipeline's own */
} fwr_step;

/* What `prepare` is told. Every frame that a step will see is in one of these pools, at its `slot`.
 */
typedef struct fwr_stage_setup {
    const fwr_pool *const *inputs;
    int input_count;
    const fwr_pool *output; /* NULL for a sink */
    int channels;
} fwr_stage_setup;

/* A gate: for a FWR_STAGE_LAUNCH whose steps need an external resource, so that the scheduler does
 * the waiting (rules 3 and 5). All are called with the scheduler's lock held. */
typedef struct fwr_gate_ops {
    /* Whether a step could start now. */
    bool (*open)(const fwr_stage *stage);
    /* Once, for a source: it takes only what is there now, and then opens to return FWR_END. */
    void (*end_input)(fwr_stage *stage);
    /* A step starts; it finds the result in `claim`. */
    int (*claim)(fwr_stage *stage);
    /* Its work on the device is over. */
    void (*unclaim)(fwr_stage *stage, int claim, bool done);
    /* What it waits for, as in "waits for ...". */
    void (*explain)(const fwr_stage *stage, char *text, size_t size);
} fwr_gate_ops;

typedef struct fwr_stage_ops {
    /* Optional. Allocates and loads all that the steps will need (rule 2 of docs/architecture.md),
     * on the starting thread. Sinks are prepared last, so that little can fail once a file exists.
     */
    fwr_status (*prepare)(fwr_stage *stage, const fwr_stage_setup *setup);

    fwr_status (*run)(fwr_stage *stage, const fwr_step *step);

    /* Fills in `stage->launches` launches, which run in order, with the same functions every time.
     * It is also called at the start, on frames with no content, so it must have no side effects
     * but on its output's view. A pure stage's launches depend only on its frames' addresses, its
     * channel and its values, and unless the view moves it is not called again while those stay the
     * same. */
    void (*record)(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches);

    /* For a decoder with several instances: the channel, below `stage->channels`, that decodes a
     * frame. Called with the scheduler's lock held, so it must be quick, and its answer never
     * changes. */
    int (*channel_of)(const fwr_stage *stage, int64_t index);

    /* Optional, for a decoder: how many of its `channels` are of use, now that it starts. */
    int (*most_channels)(const fwr_stage *stage);

    /* Optional, for a decoder on demand: whether it is known to have no frame `index`. Called with
     * the scheduler's lock held. */
    bool (*ends_before)(const fwr_stage *stage, int64_t index);

    /* Optional, for stages with a thread. Called there once after the last step of a pipeline that
     * started, however it ended; `complete` if nothing failed or was aborted. Releases kept frames.
     */
    fwr_status (*finish)(fwr_stage *stage, bool complete);

    /* Optional. Asks a `run` or `finish` that blocks on the outside world to return soon, as the
     * pipeline is being aborted. Called on any thread with the scheduler's lock held: it may only
     * set a flag.
     */
    void (*interrupt)(fwr_stage *stage);

    /* Optional, for a source; called as `interrupt` is, by fwr_pipeline_stop(). Asks a `run` that
     * waits for a frame to return FWR_END. */
    void (*stop)(fwr_stage *stage);

    /* Optional. What a `run` or `finish` in progress waits for, as in "waits for ..."; it may leave
     * `text` empty. Called on any thread with the scheduler's lock held. */
    void (*explain)(const fwr_stage *stage, char *text, size_t size);

    /* Frees the stage in whatever state it is, before its pools go. A stage that was prepared but
     * not finished belongs to a failed start, and removes what it created. Later stages go first.
     */
    void (*destroy)(fwr_stage *stage);

    const fwr_gate_ops *gate; /* optional */
} fwr_stage_ops;

struct fwr_stage {
    const fwr_stage_ops *ops;
    fwr_stage_kind kind;
    char name[96];   /* for messages and traces: "stitch", "decode front.mp4" */
    char detail[64]; /* for statistics: the codec in use, such as "hevc (nvdec)" */
    fwr_device *device;

    bool sink;
    bool first_frame_only; /* a sink that is no reason to run the frames after that */
    fwr_video video;       /* what it puts out; for a sink, what it takes */
    fwr_memory memory;     /* of its output; for a sink, of its input */

    /* Its steps depend only on their inputs and values, so they may overlap and be reordered. */
    bool pure;
    double pre_roll; /* seconds of earlier frames that a part needs for it, beyond the usual */

    /* For FWR_STAGE_KERNEL on CUDA, if it is not pure: its steps overlap all the same. Its first
     * launches are cut into phases, each of which runs after the same phase of the step before.
     * `phase_ends` has the launch after each one's last, and some are left after them all. The
     * steps then take the channels in turn, and none is used again until its step has ended. */
    int phases, phase_ends[FWR_MAX_PHASES];

    /* For a sink: the most frames that it keeps between steps. If not zero, each step's input is
     * the stage's until it calls fwr_release() on it, on any thread, whatever `run` returned. */
    int keeps;

    int launches;           /* that `record` fills in; may be set as late as `prepare` */
    size_t device_bytes;    /* that `prepare` will allocate, roughly, for the memory budget */
    size_t channel_bytes;   /* and more for each channel of its setup */
    size_t allocated_bytes; /* the part of those which it has already, as an open decoder does */

    /* For an encoder: further units that it could have in flight, such as GOPs, and the device
     * memory of each. The pipeline lowers `spare_units` to fit memory before `prepare`. */
    int spare_units;
    size_t unit_bytes;

    /* For a decoder. It can run `channels` instances at once (0 means 1). Each has its own thread,
     * and needs `device_bytes` and, to stay busy, `frames_per_channel` frames of the pool. The
     * pipeline lowers `channels` to fit memory before `prepare`. */
    int channels, frames_per_channel;
    bool live;      /* its `run` waits for frames to arrive, so a long one is no stall */
    bool on_demand; /* it is asked only for frames that the caller requests, in any order */

    int64_t first_index; /* the number that the user's code is told for job 0 */

    /* Bytes that each job has its own copy of, and what that starts as (NULL for zeros). */
    size_t values_size;
    const void *values;

    struct fwr_exec_node *node; /* the pipeline's own, while it runs */
};

#endif
