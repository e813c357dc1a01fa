/* The analysis: pure functions from a recorded state to findings, in the format of --json.
 *
 * They read no clock, file or process, so tests run them on states that were recorded on a GPU. */
#ifndef CHECK_EXPLAIN_EXPLAIN_H
#define CHECK_EXPLAIN_EXPLAIN_H

#include "state.h"

typedef struct verdict {
    json_t *deadlock; /* NULL without a cycle; the caller's to release */
    bool due;         /* it should be reported by now */
    bool final;       /* it is proven, or has outlasted the hang timeout */
    double longest;   /* seconds for which any of its parties has waited */
} verdict;

verdict explain_deadlock(const hang_state *state);

/* Whether something has made no progress for the whole hang timeout, with or without a cycle. */
bool explain_is_stalled(const hang_state *state);

/* Each thread's source location and each stream's state. */
json_t *explain_stall(const hang_state *state);

/* These append to a list. */
void explain_hazards(const run_state *state, json_t *list);
void explain_overlap(const run_state *state, json_t *list);

/* Sorts what explain_overlap() listed, with the greatest loss first. */
void explain_rank(json_t *list);

#endif
