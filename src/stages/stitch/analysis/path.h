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

/* Gives what the cheapest way to each state costs, with this step's own `costs`. A path starts
 * cleared. */
FWR_INLINE void fwr_path_step(fwr_cost *FWR_RESTRICT path, const uint8_t *FWR_RESTRICT costs,
                              fwr_penalties p, fwr_cost *FWR_RESTRICT totals) {
    fwr_cost *last = path + FWR_COST_PADDING, least = FWR_COST(255);

    FWR_EACH_COST (i) {
        fwr_cost near[3], best = fwr_cost_min(last[i], FWR_COST(FWR_MAX_JUMP));

        fwr_cost_neighbours(last + i, near);
        FWR_UNROLLED (k, 3)
            best = fwr_cost_min(best, (fwr_cost)(near[k] + FWR_COST(p.of[k])));
        totals[i] = (fwr_cost)(best + fwr_cost_load(costs, i));
        least = fwr_cost_min(least, totals[i]);
    }
    least = fwr_cost_least(least);
    FWR_EACH_COST (i)
        last[i] = (fwr_cost)(totals[i] - least);
}

FWR_INLINE void fwr_costs_store(uint8_t *FWR_RESTRICT to, const fwr_cost *costs) {
    FWR_EACH_COST (i)
        fwr_cost_store(to, i, costs[i]);
}

#endif
