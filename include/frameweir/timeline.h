/* A timeline is a monotonic counter that jobs, host threads and the caller's own streams signal and
 * wait for, with or without a pipeline. Jobs name theirs in fwr_job_params.
 *
 * A wait may come before its signal exists. It is parked on the host: nothing spins or waits on the
 * GPU, so the signaller can still load its kernel, free memory or do anything else.
 *
 * Whoever declares a signal beforehand inherits the priority of those who wait for it. A
 * declaration that would close a cycle of waits is refused with FWR_ERR_DEADLOCK, and the cycle in
 * the message.
 *
 * A declared signal is lost if its pipeline, stream or deferred launch fails. Until the timeline
 * reaches that value by other means, a wait that nobody has declared a signal for ends with that
 * error, and a job that waits fails its pipeline. The same goes once the device is lost. */
#ifndef FRAMEWEIR_TIMELINE_H
#define FRAMEWEIR_TIMELINE_H

#include <frameweir/job.h>

typedef struct fwr_timeline_params {
    size_t struct_size;
    const char *name; /* for messages */
    uint64_t value;   /* initial */
    /* The most stream signals, and again deferred launches, that may be open at once. Default 16.
     */
    int max_pending;
    int reserved;
} fwr_timeline_params;

#define fwr_timeline_params(...) FWR_PARAMS(fwr_timeline_params, __VA_ARGS__)

/* Makes a timeline, which the caller owns, for use with this device and its pipelines; NULL on
 * failure. Any thread; blocks only on the driver, which makes its events. */
FWR_API fwr_timeline *fwr_timeline_create(fwr_device *device, const fwr_timeline_params *params);

/* Frees it. FWR_ERR_USAGE, and nothing happens, while anybody waits for it or has declared a
 * signal; pending stream signals are awaited. NULL is ignored. Any thread but the library's own;
 * blocks until those streams have reached them. */
FWR_API fwr_status fwr_timeline_destroy(fwr_timeline *timeline);

/* Any thread; does not block. */
FWR_API uint64_t fwr_timeline_value(fwr_timeline *timeline);

/* Raises it to `value`; a lower one changes nothing. Any thread; does not block. */
FWR_API fwr_status fwr_timeline_signal(fwr_timeline *timeline, uint64_t value);

/* Raises it to `value` once the work now on `stream`, a cudaStream_t or CUstream, is complete. On
 * the CPU device, at once. FWR_TIMEOUT if `max_pending` are open. Any thread; does not block. */
FWR_API fwr_status fwr_timeline_signal_after(fwr_timeline *timeline, uint64_t value, void *stream);

typedef struct fwr_wait_params {
    size_t struct_size;
    int priority; /* inherited by whoever will signal */
    int reserved;
    /* What this thread promises to signal once the wait is over. It is only a declaration, for the
     * length of the wait, so that a cycle through this thread is refused and priority passes on. */
    const fwr_point *signals;
    size_t signal_count;
} fwr_wait_params;

#define fwr_wait_params(...) FWR_PARAMS(fwr_wait_params, __VA_ARGS__)

/* Returns when it has reached `value`. Work that this thread then queues on a stream comes after
 * the signaller's. The message of FWR_TIMEOUT names the timeline and the value. FWR_ERR_DEADLOCK in
 * a stage's callback or a deferred launch, if only what is behind that callback has declared that
 * very value. Any number of threads; blocks up to `timeout`. */
FWR_API fwr_status fwr_timeline_wait(fwr_timeline *timeline, uint64_t value,
                                     const fwr_wait_params *params, fwr_timeout timeout);

typedef struct fwr_defer_params {
    size_t struct_size;
    /* Queues the work. It is called once, on a thread of the timeline's, with no lock held and the
     * device's context current. `status` is FWR_OK; or FWR_TIMEOUT or the signaller's error, and
     * fwr_last_error() says what never came, and then it should only clean up. If it returns
     * anything but FWR_OK, or `status` is not FWR_OK, the signals are not given. */
    fwr_status (*launch)(void *user, void *stream, fwr_status status);
    void *user;
    void *stream;        /* the caller's own; passed to `launch` */
    fwr_timeout timeout; /* default: none */
    int priority;        /* inherited by whoever will signal */
    int reserved;
    /* Given once the work that `launch` put on `stream` is complete. */
    const fwr_point *signals;
    size_t signal_count;
} fwr_defer_params;

#define fwr_defer_params(...) FWR_PARAMS(fwr_defer_params, __VA_ARGS__)

/* Has `launch` called once the timeline has reached `value`: a stream's wait, without blocking a
 * thread or the stream. Launches of one timeline run one at a time, in the order in which they
 * became due. Synchronising the stream does not wait for a launch that is still deferred; wait for
 * one of its `signals`. FWR_TIMEOUT if `max_pending` are open. Any thread; does not block. */
FWR_API fwr_status fwr_timeline_defer(fwr_timeline *timeline, uint64_t value,
                                      const fwr_defer_params *params);

#endif
