/* The trace buffer: the shared memory of a watched process and the watcher.
 *
 * The probe, inside the process, only writes, and never waits for the watcher. The watcher only
 * reads (except for `tick`) and takes no lock: it trusts a thread's record once its serial number
 * has been stable for a while, and it checks every index. Untouched pages cost no memory. */
#ifndef CHECK_TRACE_H
#define CHECK_TRACE_H

#include "kinds.h"

#include <stdatomic.h>
#include <stdint.h>

/* The environment variable with the abstract address of the watcher's socket. Each process sends
 * the file descriptor of its trace buffer there. */
#define TRACE_SOCKET_VARIABLE "FRAMEWEIR_CHECK_SOCKET"

enum {
    TRACE_THREADS = 2048,
    TRACE_HOLDS = 16,
    TRACE_SIGNALS = 8,
    TRACE_SITES = 1 << 15,
    TRACE_FRAMES = 30,
    TRACE_NAMES = 1 << 15,
    TRACE_NAME_SIZE = 508,
    TRACE_MODULES = 1024,
    TRACE_PATH_SIZE = 1000,
    TRACE_EVENTS = 1 << 18,
};

/* A CUDA call. Call sites and names are indices into the trace buffer's tables; 0 is none. `order`
 * numbers calls as they begin, and work has the number of the call that enqueued it. */
typedef struct trace_call {
    uint64_t order;
    uint64_t object; /* an event, a host function, a graph's number or a wait-value's address */
    uint32_t value;  /* the low 32 bits of the value that is awaited or written */
    uint32_t name, site, kernel;
    uint32_t context, stream;
    uint16_t traits;
    uint8_t kind, work; /* call_kind, work_kind */
} trace_call;

typedef struct trace_wait {
    uint64_t object;
    uint64_t mutex;   /* that a condition variable reacquires */
    int64_t deadline; /* monotonic nanoseconds; 0 for none */
    uint32_t kind, site;
} trace_wait;

typedef struct trace_hold {
    uint64_t object; /* 0 if another thread has released it */
    uint32_t kind, site;
} trace_hold;

/* Consecutive unsuccessful attempts: sleeps, timeouts, failed try-locks and not-ready queries. */
typedef struct trace_poll {
    uint64_t serial, count;
    trace_wait wait;
    trace_call call;
} trace_poll;

typedef struct trace_host {
    uint64_t function; /* 0 while the thread runs no host function */
    uint64_t order;    /* 0 for a graph's node */
    uint64_t graph;
    uint32_t serial, context;
} trace_host;

typedef struct trace_thread {
    _Atomic uint32_t taken;
    int32_t tid; /* 0 until it runs */
    uint64_t thread_serial, handle, routine, argument;

    uint32_t serial; /* changes whenever a wait or call begins or ends */
    trace_wait wait;
    trace_call call;
    trace_poll poll;
    trace_host host;

    uint32_t hold_count, signal_count;
    trace_hold holds[TRACE_HOLDS];
    uint64_t signals[TRACE_SIGNALS]; /* the objects that it signalled last */
} trace_thread;

typedef struct trace_site {
    _Atomic uint32_t hash;
    uint32_t count;
    uint64_t frames[TRACE_FRAMES]; /* return addresses, innermost first */
} trace_site;

typedef struct trace_name {
    _Atomic uint32_t hash;
    char text[TRACE_NAME_SIZE];
} trace_name;

typedef struct trace_module {
    uint64_t bias, start, end;
    char path[TRACE_PATH_SIZE];
} trace_module;

typedef enum event_type {
    EVENT_QUEUED,       /* `call` queued work */
    EVENT_DONE,         /* the work `call.order` is done, and all before it on `call.stream` */
    EVENT_POLLED,       /* a poller round: what is pending has been so for `seconds` */
    EVENT_CALLED,       /* `call` took `seconds`, for `idle` of which no work was pending */
    EVENT_LOADING,      /* `call` loads a kernel */
    EVENT_STREAM_ENDED, /* the stream was destroyed; its pending work still runs */
    EVENT_CONTEXT_ENDED,
    EVENT_HOST_CALLED, /* the host function `object` made `call` */
    EVENT_HOST_LOCKED, /* the host function `call.object` took the lock `object` at `site` */
    EVENT_HELD_ACROSS, /* the lock `object`, taken at `site`, was held across `call` */
} event_type;

typedef struct trace_event {
    trace_call call;
    uint64_t object;
    float seconds, idle;
    uint32_t site;
    uint16_t type, lock; /* event_type, wait_kind */
} trace_event;

/* A slot of the event ring buffer, which overwrites what the watcher has not read in time. */
typedef struct trace_entry {
    _Atomic uint64_t number; /* counts from 1; 0 while it is being written */
    trace_event event;
} trace_entry;

typedef enum trace_cuda {
    CUDA_UNUSED,
    CUDA_WATCHED,
    CUDA_UNWATCHED, /* `problem` says why */
} trace_cuda;

typedef struct trace_buffer {
    int32_t pid, poller_tid;
    _Atomic uint32_t cuda; /* trace_cuda */
    char problem[512];
    uint32_t copy_engines, hardware_queues;

    _Atomic uint32_t tick;          /* the watcher's clock, which rate-limits unwinding */
    _Atomic uint32_t poller_rounds; /* stops if the driver blocks the completion poller */
    _Atomic uint32_t thread_count, module_count;
    _Atomic uint64_t thread_serials, orders, event_count;

    trace_thread threads[TRACE_THREADS];
    trace_module modules[TRACE_MODULES];
    trace_site sites[TRACE_SITES];
    trace_name names[TRACE_NAMES];
    trace_entry events[TRACE_EVENTS];
} trace_buffer;

#endif
