/* What was recorded of one process: the whole input of the analysis.
 *
 * A string is NULL wherever it is not known, and is owned by whoever built the state. */
#ifndef CHECK_EXPLAIN_STATE_H
#define CHECK_EXPLAIN_STATE_H

#include "kinds.h"

#include <jansson.h>

#include <stdbool.h>
#include <stdint.h>

enum {
    STATE_HOLDS = 16,
    STATE_SIGNALS = 8,
    STATE_CALLERS = 3,
};

typedef struct source_line {
    const char *function, *file;
    int line;
} source_line;

typedef struct location {
    const char *function, *file;
    const char *binary; /* its name and an offset, where there is no file */
    int line, caller_count;
    source_line callers[STATE_CALLERS]; /* in the program's own source, innermost first */
} location;

/* A CUDA call, or the work that it queued. */
typedef struct call_state {
    const char *name;
    const char *subject; /* the kernel or the host function */
    location at;
    int kind, work; /* call_kind, work_kind */
    int traits, context, stream;
    uint64_t order, object;

    /* The stream and order of the awaited event's record, or of the awaited value's write. */
    int awaited_stream;
    uint64_t awaited_order;
} call_state;

/* A lock, or anything else that is waited for. */
typedef struct object_state {
    uint64_t address;
    const char *name;
    int kind; /* wait_kind */
    location at;
} object_state;

typedef struct thread_state {
    int tid;
    int number; /* from 1, in the order of creation; 0 for the driver's threads */
    bool running;

    object_state wait;   /* its location is the thread's, even with no wait */
    uint64_t mutex;      /* of a condition variable */
    int joined;          /* a tid */
    bool process_shared; /* the object is in memory that other processes may share */
    bool polling;        /* it retries in a loop */
    double seconds;      /* that it has waited or polled */
    double timeout;      /* seconds left; 0 without a limit */
    call_state call;
    location python; /* its innermost line of Python */

    bool in_host_function, in_host_node;
    const char *host_function;
    uint64_t host_address;
    int host_stream, host_context;
    double host_seconds;

    int hold_count, signal_count;
    object_state holds[STATE_HOLDS];
    uint64_t signals[STATE_SIGNALS];
} thread_state;

typedef struct stream_state {
    int id, traits, pending;
    double seconds;  /* for which `head` has been first */
    call_state head; /* the oldest work that is not done */
} stream_state;

typedef struct hang_state {
    int pid;
    double hang_timeout;
    int hardware_queues;
    bool uses_cuda;
    bool has_handlers;    /* signal handlers, which may end any wait */
    bool has_peers;       /* other processes of the program use CUDA, and may write to its memory */
    bool has_unseen_work; /* such as a host function that will end a wait */
    bool stale;           /* work may be done that is listed as pending */

    int thread_count, stream_count, load_count;
    thread_state *threads;
    stream_state *streams;
    call_state *loads; /* of kernels, in order, as long as older work is pending */
} hang_state;

typedef enum site_stat_kind {
    STAT_PAGEABLE,
    STAT_PINNING,
    STAT_ALLOCATING,
    STAT_DEFAULT_STREAM,
    STAT_DEVICE_WAIT,
    STAT_ISSUE_ORDER, /* `other` is the copy that was issued first */
    STAT_HOST_LOCKED,
    STAT_HELD_ACROSS,
    STAT_HOST_CALLED,
    STAT_LOAD_BEHIND, /* `other` is the long kernel */
    STAT_KINDS,
} site_stat_kind;

/* What happened at one call site, over the whole run. */
typedef struct site_stat_state {
    int kind; /* site_stat_kind */
    call_state call, other;
    object_state lock;
    int count;
    int rounds;     /* calls that had work queued since the one before */
    double seconds; /* that it left the GPU idle, was blocked, or waited for a long kernel */
    double busy;    /* seconds that it waited for the GPU, or ran on the default stream */
} site_stat_state;

typedef struct run_state {
    int pid, copy_engines;
    double copies_alone, kernels_alone; /* seconds in which one ran without the other */
    int site_stat_count;
    site_stat_state *site_stats;
} run_state;

json_t *hang_state_write(const hang_state *state);
json_t *run_state_write(const run_state *state);
json_t *location_write(const location *at); /* NULL if nothing is known of it */

/* The state's strings point into `json`. False if that is not such a state; free it either way. */
bool hang_state_read(const json_t *json, hang_state *state);
bool run_state_read(const json_t *json, run_state *state);

void hang_state_free(hang_state *state);
void run_state_free(run_state *state);

#endif
