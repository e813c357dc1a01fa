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
    WAIT_JOIN,

    /* Anybody may end these. */
    WAIT_CONDITION,
    WAIT_SEMAPHORE,
    WAIT_BARRIER,
    WAIT_FUTEX, /* futures, atomic waits, latches */

    WAIT_SLEEP,
    WAIT_BUSY, /* a loop that changes nothing */
    WAIT_CUDA,
    WAIT_KINDS,
} wait_kind;

typedef enum call_kind {
    CALL_OTHER,
    CALL_QUEUE, /* puts work on a stream */
    CALL_COPY,  /* returns when its copy is done: synchronous, or of pageable memory */
    CALL_WAIT_STREAM,
    CALL_WAIT_EVENT,
    CALL_WAIT_DEVICE,
    CALL_ALLOCATE,
    CALL_PIN,

    /* These wait for all streams, which their names do not say. */
    CALL_FREE,
    CALL_UNPIN,
    CALL_MODULE,
    CALL_STACK,
    CALL_CONTEXT, /* ends one */

    CALL_LOAD, /* gets a kernel, which loads it */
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
    TRAIT_DEFAULT_STREAM = 1 << 0,  /* the legacy one */
    TRAIT_BLOCKING_STREAM = 1 << 1, /* takes turns with that */
    TRAIT_FIRST_LOAD = 1 << 2,
    TRAIT_GROWS_STACK = 1 << 3,
    TRAIT_POLLS = 1 << 4,    /* the kernel has a loop that reads memory afresh */
    TRAIT_MAY_POLL = 1 << 5, /* its code does not rule that out */
    TRAIT_PAGEABLE = 1 << 6,
    TRAIT_HAS_HOST_NODE = 1 << 7,
    TRAIT_HAS_WAIT_VALUE = 1 << 8,
};

#endif
