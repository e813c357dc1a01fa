/* The memory that a watched process shares with the watcher.
 *
 * The probe, inside the process, only writes, and never waits for the watcher. The watcher only
 * reads, but for `tick`, and takes no lock: it believes a thread's record once its serial number
 * has stood still for a while, and checks every index. Pages that are not touched cost nothing. */
#ifndef CHECK_LEDGER_H
#define CHECK_LEDGER_H

#include "kinds.h"

#include <stdatomic.h>
#include <stdint.h>

/* Holds the abstract name of the watcher's socket, to which each process sends its ledger. */
#define LEDGER_VARIABLE "FRAMEWEIR_CHECK_SOCKET"

enum {
    LEDGER_THREADS = 2048,
    LEDGER_HOLDS = 16,
    LEDGER_SIGNALS = 8,
    LEDGER_SITES = 1 << 15,
    LEDGER_FRAMES = 30,
    LEDGER_NAMES = 1 << 15,
    LEDGER_NAME_SIZE = 508,
    LEDGER_MODULES = 1024,
    LEDGER_PATH_SIZE = 1000,
    LEDGER_EVENTS = 1 << 18,
};

/* Sites and names are indices into the ledger's tables; 0 is none. Calls are numbered in the order
 * in which they begin, and work has the number of the call that queued it. */
typedef struct ledger_call {
    uint64_t order;
    uint64_t object; /* an event, a host function, a graph's number or a wait-value's address */
    uint32_t value;  /* the low half of what is awaited or written there */
    uint32_t name, site, kernel;
    uint32_t context, stream;
    uint16_t traits;
    uint8_t kind, work; /* call_kind, work_kind */
} ledger_call;

typedef struct ledger_wait {
    uint64_t object;
    uint64_t mutex;   /* that a condition variable takes again */
    int64_t deadline; /* monotonic nanoseconds; 0 for none */
    uint32_t kind, site;
} ledger_wait;

typedef struct ledger_hold {
    uint64_t object; /* 0 if another thread has released it */
    uint32_t kind, site;
} ledger_hold;

/* A run of attempts that all came to nothing: sleeps, time-outs, failed tries and queries. */
typedef struct ledger_poll {
    uint64_t serial, count;
    ledger_wait wait;
    ledger_call call;
} ledger_poll;

typedef struct ledger_host {
    uint64_t function; /* 0 while the thread runs no host function */
    uint64_t order;    /* 0 for a graph's node */
    uint64_t graph;
    uint32_t serial, context;
} ledger_host;

typedef struct ledger_thread {
    _Atomic uint32_t taken;
    int32_t tid; /* 0 until it runs */
    uint64_t birth, handle, routine, argument;

    uint32_t serial; /* changes whenever a wait or call begins or ends */
    ledger_wait wait;
    ledger_call call;
    ledger_poll poll;
    ledger_host host;

    uint32_t hold_count, signal_count;
    ledger_hold holds[LEDGER_HOLDS];
    uint64_t signals[LEDGER_SIGNALS]; /* what it signalled last */
} ledger_thread;

typedef struct ledger_site {
    _Atomic uint32_t hash;
    uint32_t count;
    uint64_t frames[LEDGER_FRAMES]; /* return addresses, innermost first */
} ledger_site;

typedef struct ledger_name {
    _Atomic uint32_t hash;
    char text[LEDGER_NAME_SIZE];
} ledger_name;

typedef struct ledger_module {
    uint64_t bias, start, end;
    char path[LEDGER_PATH_SIZE];
} ledger_module;

typedef enum event_type {
    EVENT_QUEUED,       /* `call` queued work */
    EVENT_DONE,         /* the work `call.order` is done, and all before it on `call.stream` */
    EVENT_SURVEYED,     /* what is still pending stands for the last `seconds` */
    EVENT_CALLED,       /* `call` took `seconds`, for `idle` of which no work was pending */
    EVENT_LOADING,      /* `call` loads a kernel */
    EVENT_STREAM_ENDED, /* its work goes on */
    EVENT_CONTEXT_ENDED,
    EVENT_HOST_CALLED, /* the host function `object` made `call` */
    EVENT_HOST_LOCKED, /* the host function `call.object` took the lock `object` at `site` */
    EVENT_HELD_ACROSS, /* the lock `object`, taken at `site`, was held across `call` */
} event_type;

typedef struct ledger_event {
    ledger_call call;
    uint64_t object;
    float seconds, idle;
    uint32_t site;
    uint16_t type, lock; /* event_type, wait_kind */
} ledger_event;

/* The ring overwrites what the watcher has not read in time. */
typedef struct ledger_entry {
    _Atomic uint64_t number; /* counts from 1; 0 while it is being written */
    ledger_event event;
} ledger_entry;

typedef enum ledger_cuda {
    CUDA_UNUSED,
    CUDA_WATCHED,
    CUDA_UNWATCHED, /* `problem` says why */
} ledger_cuda;

typedef struct ledger {
    int32_t pid, surveyor_tid;
    _Atomic uint32_t cuda; /* ledger_cuda */
    char problem[512];
    uint32_t copy_engines, hardware_queues;

    _Atomic uint32_t tick;    /* the watcher's clock, by which unwinding is rationed */
    _Atomic uint32_t surveys; /* stands still if the driver holds up the surveyor */
    _Atomic uint32_t thread_count, module_count;
    _Atomic uint64_t births, orders, event_count;

    ledger_thread threads[LEDGER_THREADS];
    ledger_module modules[LEDGER_MODULES];
    ledger_site sites[LEDGER_SITES];
    ledger_name names[LEDGER_NAMES];
    ledger_entry events[LEDGER_EVENTS];
} ledger;

#endif
