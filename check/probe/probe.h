/* What the parts of the probe share: the trace buffer, and each thread's record in it.
 *
 * The probe runs inside arbitrary programs. The interposed functions allocate nothing, take no lock
 * and preserve errno, so they may be called from allocators, from signal handlers and before
 * main(). When a table is full, the probe records less. */
#ifndef CHECK_PROBE_PROBE_H
#define CHECK_PROBE_PROBE_H

#include "trace.h"

#include <stdbool.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))

/* The other models of thread-local storage may allocate. */
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

typedef struct probe_thread {
    trace_thread *record;
    bool unrecorded; /* it has exited, or the trace buffer was full */
    int in_probe;    /* in the probe's own code, whose calls are not the program's */
    int depth;       /* nesting depth of CUDA calls */
} probe_thread;

/* NULL until the probe has started, and if there is no watcher. */
extern trace_buffer *probe_trace;
extern PER_THREAD probe_thread this_thread;

/* This thread's record, or NULL. */
trace_thread *probe_record(void);

/* The same, but NULL also while the thread runs CUDA's code or the probe's. */
static inline trace_thread *probe_program_record(void) {
    if (this_thread.in_probe || this_thread.depth)
        return NULL;
    return this_thread.record ? this_thread.record : probe_record();
}

/* A record for a thread that is about to be created, which then adopts it; or NULL. */
trace_thread *probe_reserve_record(void);
void probe_adopt_record(trace_thread *record);
void probe_release_record(trace_thread *record);

/* Whether this process was forked from one that had initialised CUDA. */
bool probe_forked_after_cuda(void);

/* Appends an event to the ring buffer. Lock-free. */
void probe_post(const trace_event *event);

/* The index of `text` in the table of names, or 0 if that is full. */
uint32_t probe_intern(const char *text);

static inline int64_t probe_clock(clockid_t clock) {
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

#endif
