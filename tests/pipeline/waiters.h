/* Threads that sleep in each of the calls that can wait, to see that a failure wakes them all. */
#ifndef TESTS_PIPELINE_WAITERS_H
#define TESTS_PIPELINE_WAITERS_H

#include "probe.h"

typedef enum waiter_call {
    WAIT_TO_PUSH, /* pushes for as long as it can */
    WAIT_TO_PULL, /* pulls likewise */
    WAIT_ON_DESCRIPTOR,
    WAIT_FOR_JOB,
    WAIT_FOR_PIPELINE,
    WAIT_FOR_TIMELINE,
    WAIT_TO_LAUNCH,
    WAIT_TO_ACQUIRE,
} waiter_call;

typedef struct waiter {
    /* The call, and whichever of its arguments it needs. */
    waiter_call call;
    fwr_pipeline *pipeline;
    fwr_port *port;
    fwr_job_id job;
    fwr_point point;
    fwr_ring *ring;
    uint64_t key;

    fwr_thread thread;
    atomic_bool woken;
    bool timed_out; /* only its timeout ended the call */
    fwr_status status;
    char message[1024];
} waiter;

/* Returns after SHORT_WAIT, having checked that none has woken. */
void waiters_start(waiter *waiters, int count);

/* Each must be woken with this status, and with `cause` in its message. */
void waiters_expect(waiter *waiters, int count, fwr_status status, const char *cause);

#endif
