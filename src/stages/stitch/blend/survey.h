/* Works out a rig's overlaps. Each part can be cut into pieces that run side by side. */
#ifndef FWR_STAGES_STITCH_BLEND_SURVEY_H
#define FWR_STAGES_STITCH_BLEND_SURVEY_H

#include "rig/lens_inverse.h"
#include "rig/warp/lens_weight.h"
#include "stages/stitch/blend/overlap.h"

typedef struct fwr_survey {
    fwr_overlaps overlaps;
    fwr_geometry geometry; /* for its lenses and masks */
    fwr_lens_inverse optics[FWR_RIG_MAX_LENSES];
    float horizon_cosines[FWR_RIG_MAX_LENSES]; /* with some room to spare */
} fwr_survey;

/* Finds the seams and lays out the meshes.
 * `rig` and `filter_margin` are as in fwr_geometry_params. Leaves a survey that
 * fwr_survey_destroy() accepts, even on failure. */
fwr_status fwr_survey_create(const fwr_rig *rig, int filter_margin, fwr_survey *survey);
void fwr_survey_destroy(fwr_survey *survey);

/* Then, in any order: the cells of one column of one seam, and one row of one lens's nodes. */
void fwr_survey_column(const fwr_survey *survey, int seam, int column);
void fwr_survey_nodes(const fwr_survey *survey, int lens, int row);

/* Last of all. */
void fwr_survey_grafts(fwr_survey *survey);

#endif
