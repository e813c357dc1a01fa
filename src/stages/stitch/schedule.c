/* Leaves out the passes of the parts that are off. */
#include "stages/stitch/schedule.h"

static void add(fwr_schedule *s, fwr_pass_kind kind, int round, int items) {
    s->passes[s->count++] = (fwr_pass){kind, round, items};
}

static void add_analysis(const fwr_stitch_plan *plan, fwr_schedule *s) {
    const int bins = plan->seams.bin_count;
    const int columns = bins * FWR_BIN_COLUMNS, segments = bins / FWR_SEGMENT_BINS;

    add(s, FWR_PASS_read, 0, columns + plan->exposure * plan->rig.lens_count * FWR_HIGHLIGHT_PARTS);
    if (plan->flow) {
        add(s, FWR_PASS_costs, 0, columns);
        add(s, FWR_PASS_gather, 0, segments * FWR_SEAM_ROWS);
        add(s, FWR_PASS_select, 0, columns);
    }
    add(s, FWR_PASS_align, 0, bins);
    for (int round = 0; plan->exposure && round < FWR_FIT_ROUNDS; round++)
        add(s, FWR_PASS_fit, round, bins / FWR_PATCH_BINS);
    add(s, FWR_PASS_solve, 0, 1 + plan->bands * segments);
    if (plan->bands) {
        add(s, FWR_PASS_residual, 0, bins);
        add(s, FWR_PASS_bands, 0, bins);
    }
}

fwr_schedule fwr_schedule_of(const fwr_stitch_plan *plan) {
    fwr_schedule s = {0};

    if (plan->corrected)
        add_analysis(plan, &s);
    add(&s, FWR_PASS_mesh, 0, plan->tile_count);
    return s;
}
