/* Describes in words what a party is doing. */
#ifndef CHECK_EXPLAIN_DESCRIBE_H
#define CHECK_EXPLAIN_DESCRIBE_H

#include "cycle.h"

/* A stream and the host function that it runs are one party to the reader. This gives the thread
 * for such a stream, and otherwise `index`. */
int describe_effective_party(const wait_graph *w, int index);

/* Whether the party is such a thread, which is described with its stream. */
bool describe_is_merged(const wait_graph *w, int index);

/* `step` is the effective party's edge, or NULL if it has none. With `all_holds` it lists every
 * lock that is held, and not just those that are waited for. */
json_t *describe_party(const wait_graph *w, int index, const edge *step, bool all_holds);

/* Sets "party" and "text" to say whom the guess of `c` names. */
void describe_guess(const wait_graph *w, const cycle *c, json_t *finding);

#endif
