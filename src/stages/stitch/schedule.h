/* Which passes a frame takes, and how many items each has. */
#ifndef FWR_STAGES_STITCH_SCHEDULE_H
#define FWR_STAGES_STITCH_SCHEDULE_H

#include "stages/stitch/passes.h"

#define FWR_PASS_ENUMERATOR(name, work) FWR_PASS_##name,

typedef enum fwr_pass_kind {
    FWR_PASSES(FWR_PASS_ENUMERATOR) FWR_PASS_KINDS
} fwr_pass_kind;

#define FWR_MAX_PASSES (FWR_PASS_KINDS + FWR_FIT_ROUNDS)

typedef struct fwr_pass {
    fwr_pass_kind kind;
    int round, items;
} fwr_pass;

typedef struct fwr_schedule {
    fwr_pass passes[FWR_MAX_PASSES];
    int count;
} fwr_schedule;

/* The last is the mesh. */
fwr_schedule fwr_schedule_of(const fwr_stitch_plan *plan);

#endif
