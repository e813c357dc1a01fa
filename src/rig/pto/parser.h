/* The state of the .pto parser, which the parsers of each kind of line share. */
#ifndef FWR_RIG_PTO_PARSER_H
#define FWR_RIG_PTO_PARSER_H

#include "rig/pto/line.h"
#include "rig/rig.h"

typedef struct fwr_pto_mask {
    fwr_mask polygon;
    int type, line;
} fwr_pto_mask;

typedef struct fwr_pto_reader {
    fwr_rig *rig; /* with a capacity of FWR_RIG_MAX_LENSES */
    const fwr_log *log;
    fwr_pto_line line;

    /* Images that links join into one lens, or into one stack, have equal numbers here. */
    int lens_group[FWR_RIG_MAX_LENSES], stack_group[FWR_RIG_MAX_LENSES];

    /* Hugin's "#-hugin" comments; they count only if each image has one. */
    int comment_count;
    bool disabled[FWR_RIG_MAX_LENSES];

    /* As written: a mask may come before its image. */
    fwr_pto_mask *masks;
    int mask_count, point_count;
    int applied_points; /* added to the rig so far */
} fwr_pto_reader;

#endif
