/* A batch turns folders and files, such as a camera's card, into outputs for each recording. It
 * finds and groups the files, opens the devices, and calls a function for each recording that is
 * not done yet, on several threads at once. That function builds a pipeline, and runs it with
 * fwr_recording_run().
 *
 *     fwr_batch_open(fwr_batch_params(.inputs = folders, .outputs = names, .process = f), &batch);
 *     fwr_batch_start(batch);
 *     fwr_batch_wait(batch, FWR_FOREVER);
 *
 * What is done is noted in the folder .frameweir, in the first output's folder before any field. */
#ifndef FRAMEWEIR_BATCH_H
#define FRAMEWEIR_BATCH_H

#include <frameweir/pipeline.h>

#define FWR_MAX_BATCH_JOBS 64 /* on one device */

typedef struct fwr_batch fwr_batch;
typedef struct fwr_recording fwr_recording;

typedef enum fwr_recording_state {
    FWR_RECORDING_WAITING = 0, /* also if a stop has cut it short */
    FWR_RECORDING_RUNNING = 1,
    FWR_RECORDING_WRITTEN = 2,
    FWR_RECORDING_SKIPPED = 3, /* an earlier batch wrote it */
    FWR_RECORDING_FAILED = 4,
} fwr_recording_state;

/* The batch owns all that this points to. Lists end with NULL. */
typedef struct fwr_recording_info {
    size_t struct_size;
    const char *name;           /* what {name} stands for */
    const char *const *inputs;  /* its first file alone, from which a camera finds the others */
    const char *const *then;    /* the files that continue that one, for a decoder; NULL for none */
    const char *const *outputs; /* the batch's, with their fields filled in */
    fwr_device *device;         /* while it runs; else NULL */
    const char *error;          /* why it failed; else NULL */
    fwr_recording_state state;
    bool overwrite; /* while it runs: for its encoders, since what exists is to be replaced */
    bool damaged;   /* it is written or skipped, but its input is cut short or damaged */
    char reserved[2];
} fwr_recording_info;

#define fwr_recording_info(...) FWR_PARAMS(fwr_recording_info, __VA_ARGS__)

/* Writes the outputs of one recording, and frees what it has made for that. It runs on the batch's
 * threads, several at once. After FWR_ERR_MEMORY it may be called again, with fewer beside it. Any
 * other failure is that recording's alone, with fwr_last_error() as the reason. */
typedef fwr_status fwr_recording_fn(void *user, fwr_recording *recording,
                                    const fwr_recording_info *info);

typedef struct fwr_batch_params {
    size_t struct_size;
    /* Files, and folders that are searched to any depth; ends with NULL. Proxies, thumbnails,
     * sidecars, hidden files and this batch's own outputs are passed over. So are the photographs
     * in a folder, unless an output is a still. */
    const char *const *inputs;
    /* The paths of a recording's outputs; ends with NULL. Each has the field {name}: the name of
     * the recording's first file, without its extension. {ext} is that extension, and {folder} the
     * file's folder, from the input's own name down. Missing folders are created. */
    const char *const *outputs;
    fwr_recording_fn *process;
    void *user;
    /* Any text that describes what `process` does. An output that was made with another is not
     * taken for done. */
    const char *settings;
    /* The kind of device and its options; the log is the batch's. Default: every GPU that opens, or
     * else the CPU. With an `index`, a `cuda_context` or `one_device`, only that one. */
    const fwr_device_params *device;
    fwr_log log; /* it must outlive the batch */
    /* Recordings at a time on each device. Default 2; for photographs, as many as the cores and the
     * memory allow, up to 16. */
    int jobs;
    /* Takes only share `part` of `parts`, counted from 1. Shares are of about the same bytes, and
     * follow from the inputs alone, so they need nothing from each other. Default: all. */
    int part, parts;
    bool overwrite;  /* do every recording again, and replace any file that is no input */
    bool each_lens;  /* a lens's file is a recording by itself, as for a decoder with no camera */
    bool one_device; /* see `device` */
    char reserved[1];
} fwr_batch_params;

#define fwr_batch_params(...) FWR_PARAMS(fwr_batch_params, __VA_ARGS__)

/* Finds the recordings, and which of them are done. It writes nothing and opens no device. The
 * caller owns the batch. FWR_ERR_USAGE if two recordings would get the same output, or an output is
 * an input; FWR_ERR_INPUT if there is no recording. Any thread; blocks on the file system. */
FWR_API fwr_status fwr_batch_open(const fwr_batch_params *params, fwr_batch **batch);

/* Opens the devices, unless nothing is left to do, and starts the recordings in order. Call it
 * once. Any thread; blocks while the driver starts. */
FWR_API fwr_status fwr_batch_start(fwr_batch *batch);

/* Waits until no recording runs or will. FWR_OK if each is written or skipped, and FWR_CANCELLED if
 * a stop has left some undone. Otherwise it is the status of a failed one, but FWR_ERR_USAGE only
 * if all failed so. If the first ten fail with one and the same message, the rest are not tried.
 * Any thread but the batch's; blocks up to `timeout`. */
FWR_API fwr_status fwr_batch_wait(fwr_batch *batch, fwr_timeout timeout);

/* No more recordings start, and the pipelines that run get fwr_pipeline_stop(), or
 * fwr_pipeline_abort(). A later batch does those recordings again. Any thread; does not block. */
FWR_API void fwr_batch_stop(fwr_batch *batch);
FWR_API void fwr_batch_abort(fwr_batch *batch);

/* Has the log told what fwr_pipeline_explain() says of each pipeline that runs.
 * Any thread; does not block. */
FWR_API void fwr_batch_explain(fwr_batch *batch);

/* Aborts the batch if it still runs, closes its devices and frees it. NULL is ignored.
 * Any thread but the batch's; blocks until every call of `process` has returned. */
FWR_API void fwr_batch_close(fwr_batch *batch);

typedef struct fwr_batch_info {
    size_t struct_size;
    int recordings;
    int running, written, skipped, failed; /* the others wait */
    int damaged;                           /* among the written and the skipped */
    int64_t frames;                        /* that have reached each recording's first sink */
    double progress; /* from 0 to 1, by the bytes of the recordings that were left to do */
} fwr_batch_info;

#define fwr_batch_info(...) FWR_PARAMS(fwr_batch_info, __VA_ARGS__)

/* Each fills `info`, whose `struct_size` the caller has set. Recordings count from 0.
 * Any thread; does not block. */
FWR_API fwr_status fwr_batch_describe(fwr_batch *batch, fwr_batch_info *info);
FWR_API fwr_status fwr_batch_describe_recording(fwr_batch *batch, int index,
                                                fwr_recording_info *info);

/* Starts a pipeline and waits for its end, for the batch's progress, stop and notes. The pipeline
 * stays the caller's. FWR_CANCELLED if the batch was stopped. After any failure the recording is
 * not done, whatever `process` returns. The thread of `process`; blocks until the pipeline ends. */
FWR_API fwr_status fwr_recording_run(fwr_recording *recording, fwr_pipeline *pipeline);

/* Gives the reason for the failure that `process` is about to return, in place of
 * fwr_last_error(). It is copied. The thread of `process`; does not block. */
FWR_API void fwr_recording_set_error(fwr_recording *recording, const char *message);

/* `text` with the recording's fields filled in, as for a log beside each video. The caller frees it
 * with fwr_free(); NULL on failure. The thread of `process`; does not block. */
FWR_API char *fwr_recording_expand(const fwr_recording *recording, const char *text);

#endif
