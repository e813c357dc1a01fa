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

typedef struct fwr_cut_work {
    fwr_path path;
    uint32_t costs[FWR_CUT_BINS][FWR_SEAM_ROWS / 4];
    uint16_t sums[FWR_SEGMENT_BINS][FWR_SEAM_ROWS];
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

/* An item is a segment. Each of its bins gets the row through which the cheapest route passes. */
FWR_INLINE void fwr_route_cut(const fwr_stitch_plan *plan, int segment, fwr_cut_work *w) {
    const int first = segment * FWR_SEGMENT_BINS;
    const fwr_seam *seam = fwr_seam_of_bin(plan, first);
    const fwr_penalties penalties = {1, 2, 5, FWR_MAX_JUMP};

    FWR_UNROLLED (i, FWR_CUT_BINS)
        fwr_copy_words(w->costs[i],
                       plan->bins[fwr_neighbour(seam, first, i - FWR_CUT_LEAD, 1)].cut_costs,
                       FWR_SEAM_ROWS / 4);

    for (int backwards = 0; backwards < 2; backwards++) {
        fwr_path_start(&w->path);
        for (int i = 0; i < FWR_CUT_LEAD + FWR_SEGMENT_BINS; i++) {
            const int at = backwards ? FWR_CUT_BINS - 1 - i : i;
            const uint8_t *costs = (const uint8_t *)w->costs[at];

            fwr_path_step(&w->path, costs, penalties);
            if (i < FWR_CUT_LEAD)
                continue;

            uint16_t *sums = w->sums[at - FWR_CUT_LEAD];
            FWR_LANE_STRIDED (row, FWR_SEAM_ROWS)
                sums[row] =
                    (uint16_t)(w->path.totals[row] + (backwards ? sums[row] - costs[row] : 0));
        }
    }

    /* Of routes that cost the same, the one nearest to the middle wins. */
    const float pace = fwr_pace(plan->state->elapsed, FWR_CUT_SECONDS);
    for (int i = 0; i < FWR_SEGMENT_BINS; i++) {
        fwr_bin_state *bin = &plan->bins[first + i];
        const int last = plan->state->elapsed < FWR_FAR ? bin->cut_row : -1;
        uint32_t best = UINT32_MAX;

        FWR_LANE_STRIDED (row, FWR_SEAM_ROWS) {
            const int twice = 2 * row + 1 - FWR_SEAM_ROWS;
            const int cost = w->sums[i][row] + (row == last ? 0 : FWR_CUT_HYSTERESIS);
            const uint32_t key = (uint32_t)(cost << 16 | FWR_MAX(twice, -twice) << 8 | row);

            best = FWR_MIN(best, key);
        }

        const int row = (int)(fwr_warp_min(best) & 0xff);
        const float off = (float)fwr_cut_rows(row) * fwr_cut_freedom(seam, first + i);
        FWR_WARP_SYNC();
        if (FWR_LANE == 0) {
            bin->cut_row = row;
            bin->cut = fwr_approach(bin->cut, off * FWR_ROW_ANGLE, pace);
        }
    }
}

#endif
