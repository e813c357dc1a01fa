/* The kinds of waits, calls and work, which the probe records and the analysis reads. */
#ifndef CHECK_KINDS_H
#define CHECK_KINDS_H

typedef enum wait_kind {
    WAIT_NONE,

    /* These have an owner. */
    WAIT_MUTEX,
    WAIT_READ_LOCK,
    WAIT_WRITE_LOCK,
    WAIT_SPIN_LOCK,
    WAIT_ONCE,
    WAIT_GIL, /* Python's; only the watcher tells it from a condition variable */
    WAIT_JOIN,

    /* These have no owner: any thread may signal them. */
    WAIT_CONDITION,
    WAIT_SEMAPHORE,
    WAIT_BARRIER,
    WAIT_FUTEX, /* futures, atomic waits, latches */

    WAIT_SLEEP,
    WAIT_BUSY, /* a busy-wait loop */
    WAIT_CUDA,
    WAIT_KINDS,
} wait_kind;

typedef enum call_kind {
    CALL_OTHER,
    CALL_QUEUE, /* enqueues work on a stream */
    CALL_COPY,  /* returns when its copy is done: synchronous, or of pageable memory */
    CALL_WAIT_STREAM,
    CALL_WAIT_EVENT,
    CALL_WAIT_DEVICE,
    CALL_ALLOCATE,
    CALL_PIN,

    /* These synchronize implicitly with all streams. */
    CALL_FREE,
    CALL_UNPIN,
    CALL_MODULE,
    CALL_STACK,
    CALL_CONTEXT, /* destroys a context */

    CALL_LOAD, /* looks up a kernel, which loads it */
    CALL_KINDS,
} call_kind;

typedef enum work_kind {
    WORK_NONE,
    WORK_KERNEL,
    WORK_UPLOAD,
    WORK_DOWNLOAD,
    WORK_COPY, /* on the device, or a fill */
    WORK_HOST,
    WORK_GRAPH,
    WORK_WAIT_VALUE,
    WORK_WRITE_VALUE,
    WORK_WAIT_EVENT,
    WORK_RECORD_EVENT,
    WORK_WAIT_EXTERNAL, /* for a graphics API's semaphore */
    WORK_KINDS,
} work_kind;

/* Traits of a call, and of the work that it queues. */
enum {
    TRAIT_DEFAULT_STREAM = 1 << 0,  /* the legacy default stream */
    TRAIT_BLOCKING_STREAM = 1 << 1, /* synchronizes with the legacy default stream */
    TRAIT_FIRST_LOAD = 1 << 2,
    TRAIT_GROWS_STACK = 1 << 3,
    TRAIT_POLLS = 1 << 4,    /* the kernel loops around a volatile or atomic read */
    TRAIT_MAY_POLL = 1 << 5, /* its machine code does not rule out such a loop */
    TRAIT_PAGEABLE = 1 << 6,
    TRAIT_HAS_HOST_NODE = 1 << 7,
    TRAIT_HAS_WAIT_VALUE = 1 << 8,
};

#endif
