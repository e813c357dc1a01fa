/* Finds the cycle that best explains a wait-for graph. */
#ifndef CHECK_EXPLAIN_CYCLE_H
#define CHECK_EXPLAIN_CYCLE_H

#include "wait_graph.h"

typedef struct cycle {
    int length;  /* 0 if there is none */
    edge *edges; /* each begins where the one before it ends */
    bool proven;
    bool due;       /* it has lasted long enough to be worth a report */
    double seconds; /* for which all its parties have waited */
    double longest; /* for which any of them has */
} cycle;

/* The caller frees `edges`. */
cycle cycle_find(const wait_graph *w);

/* If `c` rests on a guessed signaller, visits the cycles through other candidates: one for each
 * other reason for which the driver or a lock blocks a party. */
void cycle_visit_alternatives(const wait_graph *w, const cycle *c,
                              void (*visit)(const wait_graph *w, const cycle *other, void *user),
                              void *user);

#endif
