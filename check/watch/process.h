/* One watched process: its trace buffer, and what the watcher has derived from it over time. */
#ifndef CHECK_WATCH_PROCESS_H
#define CHECK_WATCH_PROCESS_H

#include "site_stats.h"
#include "symbolizer.h"

enum {
    PROCESS_SAMPLES = 64
};

/* A thread's record as last seen, and when each part of it last changed. */
typedef struct thread_view {
    trace_thread record;
    double changed, poll_began, polled, host_began;
    bool sharing_known, process_shared; /* `process_shared` is valid if `sharing_known` */

    /* For a host function that keeps running: hashes of its sampled registers. */
    uint64_t samples[PROCESS_SAMPLES], ticks;
    size_t sample_count;
    int spins; /* above 0 while they repeat */
} thread_view;

typedef struct process {
    struct process *next;
    trace_buffer *trace;
    int pid;
    symbols *symbols;

    double clock; /* seconds; pauses while the process or the watcher is stopped */
    bool stopped;
    uint64_t events_read;
    bool lost_events;
    uint32_t poller_rounds;
    double poller_seen;
    work work;
    site_stats site_stats;
    thread_view *views;
    uint32_t view_count;
    json_t *python_stacks; /* as py-spy last gave them */

    /* What has been reported. */
    json_t *deadlock; /* until it is withdrawn */
    double reported;
    bool confirming, withdrawing, stall_reported, problem_reported;
} process;

/* Maps the trace buffer in `file`, which stays the caller's. NULL if it is none, or if the process
 * has another PID in its own namespace, as in a container. */
process *process_open(int file, int pid);
void process_close(process *p);

/* NULL for a thread that the probe has not seen. */
thread_view *process_view_of(const process *p, int tid);

/* Reads the new events, and with `ended` also those behind one that was never finished. */
void process_read(process *p, double elapsed, bool ended);

/* Updates `stopped` from /proc. False if the process has exited. */
bool process_refresh(process *p);

/* The statistics of the whole run. It reads symbols, which may take seconds. */
run_state process_run_state(process *p);

/* With `symbolized`, opens the process's symbols; otherwise the symbolizer reads no file. */
symbolizer process_symbolizer(process *p, bool symbolized);

#endif
