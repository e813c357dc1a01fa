/* Dynamic programming along a path, over FWR_LABELS states, as semi-global matching does it. For
 * both devices. Its users go both ways at once, so that no step waits for the one before. */
#ifndef FWR_STAGES_STITCH_ANALYSIS_PATH_H
#define FWR_STAGES_STITCH_ANALYSIS_PATH_H

#include "stages/stitch/analysis/costs.h"

/* With these limits every total fits a byte. */
#define FWR_MAX_COST 63
#define FWR_MAX_JUMP FWR_NO_STATE /* and a smaller penalty is at most FWR_MAX_COST */

/* For a change of 1, 2 or 4 states from one step to the next. Any other costs FWR_MAX_JUMP. */
typedef struct fwr_penalties {
    int of[3];
} fwr_penalties;

/* Costs are copied in pieces, so that neighbouring lanes read neighbouring bytes. */
typedef struct __attribute__((aligned(16), may_alias)) fwr_cost_piece {
    uint8_t bytes[16];
} fwr_cost_piece;

#define FWR_COST_PIECES (FWR_LABELS / 16)

FWR_INLINE void fwr_copy_piece(uint8_t *to, const uint8_t *from, int piece) {
    ((fwr_cost_piece *)to)[piece] = ((const fwr_cost_piece *)from)[piece];
}

/* What the cheapest way to each state costs, with this step's own `costs`. A path starts cleared.
 */
FWR_INLINE fwr_costs fwr_path_step(fwr_padded_costs *path, const uint8_t *costs, fwr_penalties p) {
    fwr_costs near[4];

    fwr_padded_get(path, near);

    fwr_costs best = fwr_costs_min(near[0], fwr_costs_all(FWR_MAX_JUMP));
    FWR_UNROLLED (i, 3)
        best = fwr_costs_min(best, fwr_costs_add(near[1 + i], fwr_costs_all(p.of[i])));

    const fwr_costs totals = fwr_costs_add(best, fwr_costs_load(costs));
    fwr_padded_set(path, fwr_costs_normalize(totals));
    return totals;
}

#endif
