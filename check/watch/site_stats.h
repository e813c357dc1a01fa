/* Statistics per call site, over a whole run. */
#ifndef CHECK_WATCH_SITE_STATS_H
#define CHECK_WATCH_SITE_STATS_H

#include "explain/state.h"
#include "work.h"

/* The fields mean what those of site_stat_state do. */
typedef struct site_stat {
    site_stat_kind kind;
    trace_call call, other;
    trace_hold lock;
    int count, rounds;
    double seconds, busy;
    uint64_t last_round;
} site_stat;

/* Zero-initialise it. */
typedef struct site_stats {
    site_stat *items;
    size_t count, capacity;
    hash_table index;
    hash_table host_locks; /* the addresses that host functions have locked */
    uint64_t round;        /* counts the kernels and copies that were issued */
    double copies_alone, kernels_alone;
} site_stats;

/* Applies an event, to `w` too. */
void site_stats_apply(site_stats *all, work *w, const trace_event *event, double now);

/* Takes the work that is still pending as done. */
void site_stats_finish(site_stats *all, const work *w);

void site_stats_free(site_stats *all);

#endif
