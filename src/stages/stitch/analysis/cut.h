/* Routes the cut between two lenses along where they agree best. For both devices. */
#ifndef FWR_STAGES_STITCH_ANALYSIS_CUT_H
#define FWR_STAGES_STITCH_ANALYSIS_CUT_H

#include "stages/stitch/analysis/path.h"

#define FWR_CUT_SECONDS 0.08F

/* A bin keeps its row until a route through another costs this much less. */
#define FWR_CUT_HYSTERESIS 8

/* A segment's route looks so many bins further each way. */
#define FWR_CUT_LEAD 24

/* Towards the end of an arc, where a third lens takes over, the cut returns to the middle. */
#define FWR_CUT_END_BINS 3.0F
#define FWR_CUT_TAPER_BINS 6.0F

#define FWR_CUT_BINS (FWR_CUT_LEAD + FWR_SEGMENT_BINS + FWR_CUT_LEAD)

typedef struct __attribute__((aligned(16))) fwr_cut_work {
    uint8_t costs[FWR_CUT_BINS][FWR_SEAM_ROWS];
    uint8_t totals[2][FWR_SEGMENT_BINS][FWR_SEAM_ROWS];
} fwr_cut_work;

/* From the middle to a cut in that row. The two middle rows both stand for the middle itself. */
FWR_INLINE int fwr_cut_rows(int row) {
    return row - FWR_SEAM_ROWS / 2 + (row < FWR_SEAM_ROWS / 2);
}

FWR_INLINE float fwr_cut_freedom(const fwr_seam *seam, int bin) {
    const int along = bin - seam->first_bin, inside = FWR_MIN(along, seam->bin_count - 1 - along);

    if (seam->bin_count == FWR_RING_BINS)
        return 1;
    return fwr_clampf(((float)inside - FWR_CUT_END_BINS) / FWR_CUT_TAPER_BINS, 0, 1);
}

/* Of routes that cost the same, the one nearest to the middle wins. */
FWR_INLINE void fwr_move_cut(const fwr_stitch_plan *plan, const fwr_seam *seam, int index,
                             const fwr_cut_work *w) {
    fwr_bin_state *bin = &plan->bins[index];
    const int i = index % FWR_SEGMENT_BINS;
    const int last = plan->state->elapsed < FWR_FAR ? FWR_BEFORE(plan, bin)->cut_row : -1;
    int best = INT32_MAX;

    FWR_ACROSS (row, FWR_SEAM_ROWS) {
        const int twice = 2 * row + 1 - FWR_SEAM_ROWS;
        const int cost = w->totals[0][i][row] + w->totals[1][i][row] -
                         w->costs[FWR_CUT_LEAD + i][row] + (row == last ? 0 : FWR_CUT_HYSTERESIS);
        const int key = cost << 16 | FWR_MAX(twice, -twice) << 8 | row;

        best = FWR_MIN(best, key);
    }

    const float off = (float)fwr_cut_rows(best & 0xff) * fwr_cut_freedom(seam, index);
    bin->cut_row = best & 0xff;
    bin->cut = fwr_approach(FWR_BEFORE(plan, bin)->cut, off * FWR_ROW_ANGLE,
                            fwr_pace(plan->state->elapsed, FWR_CUT_SECONDS));
}

/* An item is a segment. Each of its bins gets the row through which the cheapest route passes. */
FWR_INLINE void fwr_route_cut(const fwr_stitch_plan *plan, int segment, fwr_cut_work *w) {
    const int first = segment * FWR_SEGMENT_BINS;
    const fwr_seam *seam = fwr_seam_of_bin(plan, first);
    const fwr_penalties penalties = {{1, 2, 5}};
    fwr_padded_costs paths[2];

    FWR_LANE_UNROLLED (i, FWR_CUT_BINS * FWR_COST_PIECES) {
        const int bin = fwr_neighbour(seam, first, i / FWR_COST_PIECES - FWR_CUT_LEAD, 1);

        fwr_copy_piece(w->costs[i / FWR_COST_PIECES], plan->bins[bin].cut_costs,
                       i % FWR_COST_PIECES);
    }
    FWR_WARP_SYNC();
    FWR_UNROLLED (way, 2)
        fwr_padded_clear(paths[way]);
    for (int i = 0; i < FWR_CUT_LEAD + FWR_SEGMENT_BINS; i++) {
        FWR_UNROLLED (way, 2) {
            const int at = way ? FWR_CUT_BINS - 1 - i : i;
            fwr_costs totals;

            fwr_path_step(paths[way], w->costs[at], penalties, totals);
            if (i >= FWR_CUT_LEAD)
                fwr_costs_store(w->totals[way][at - FWR_CUT_LEAD], totals);
        }
    }
    FWR_WARP_SYNC();
    FWR_LANE_STRIDED (i, FWR_SEGMENT_BINS)
        fwr_move_cut(plan, seam, first + i, w);
}

#endif
