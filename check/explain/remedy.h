/* Classifies a cycle, and says how to break it. */
#ifndef CHECK_EXPLAIN_REMEDY_H
#define CHECK_EXPLAIN_REMEDY_H

#include "cycle.h"

/* Sets "kinds" and "remedy" in `finding`. */
void remedy_describe(const wait_graph *w, const cycle *c, json_t *finding);

#endif
