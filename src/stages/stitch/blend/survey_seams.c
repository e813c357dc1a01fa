/* Finds the lenses that border on each other, and the cells of the strips between them. */
#include "base/error.h"
#include "rig/ray.h"
#include "stages/stitch/blend/survey.h"

#include <stdlib.h>

enum {
    SPHERE_PROBES = 16384,
    /* Degrees to either side of the plane between two lenses in which their seam is sought. */
    SCAN_DEGREES = 80,
    SCAN_STEP = 2,
};

/* Two lenses border on each other where the second best is no further behind. */
#define BORDER FWR_RADIANS(4)

/* Room that a seam keeps from a lens's edge, which is often dark or coloured. */
#define SEAM_ROOM FWR_RADIANS(1.5)

#define COLUMN_ANGLE (float)(2 * FWR_PI / FWR_SEAM_COLUMNS)

static fwr_ray axis_of(const fwr_survey *survey, int lens) {
    return survey->geometry.lenses[lens].from_rig.row[2];
}

static bool may_see(const fwr_survey *survey, int lens, fwr_ray ray) {
    return fwr_dot(axis_of(survey, lens), ray) >= survey->horizon_cosines[lens];
}

/* The margins of all lenses, as the warp has them. */
static void look(const fwr_survey *survey, fwr_ray ray, fwr_sight *sights) {
    const int count = FWR_MAX(survey->geometry.lens_count, 1);

    for (int lens = 0; lens < count; lens++) {
        fwr_xy point;

        sights[lens] = may_see(survey, lens, ray) ? fwr_survey_sight(survey, lens, ray, &point)
                                                  : (fwr_sight){-FWR_FAR, -FWR_FAR, 0};
    }
    fwr_yield_to_claims(sights, count);
}

/* Gives each lens a bit for every later one that it borders on, and counts them. */
static int find_borders(const fwr_survey *survey, uint64_t *borders) {
    int count = 0;

    for (int probe = 0; probe < SPHERE_PROBES; probe++) {
        fwr_sight sights[FWR_RIG_MAX_LENSES];
        int best = 0, second = 1;

        look(survey, fwr_lattice_ray(probe, SPHERE_PROBES), sights);
        for (int lens = 1; lens < survey->geometry.lens_count; lens++) {
            if (sights[lens].margin > sights[best].margin) {
                second = best;
                best = lens;
            } else if (sights[lens].margin > sights[second].margin) {
                second = lens;
            }
        }
        if (sights[second].margin <= 0 || sights[best].margin - sights[second].margin > BORDER)
            continue;

        const uint64_t bit = 1ULL << FWR_MAX(best, second);
        count += !(borders[FWR_MIN(best, second)] & bit);
        borders[FWR_MIN(best, second)] |= bit;
    }
    return count;
}

static fwr_rotation strip_frame(fwr_ray first, fwr_ray second) {
    const fwr_ray between = {second.x - first.x, second.y - first.y, second.z - first.z};
    const fwr_ray z = fwr_dot(between, between) > 1e-6F ? fwr_normalize(between) : first;
    const fwr_ray x =
        fwr_normalize(fwr_cross(fabsf(z.y) < 0.7F ? (fwr_ray){0, 1, 0} : (fwr_ray){1, 0, 0}, z));

    return (fwr_rotation){{x, fwr_cross(z, x), z}};
}

static fwr_ray strip_ray(const fwr_seam *seam, float column, float tilt) {
    const fwr_ray *r = seam->to_strip.row;
    const float x = cosf(tilt) * cosf(column * COLUMN_ANGLE);
    const float y = cosf(tilt) * sinf(column * COLUMN_ANGLE), z = sinf(tilt);

    return (fwr_ray){x * r[0].x + y * r[1].x + z * r[2].x, x * r[0].y + y * r[1].y + z * r[2].y,
                     x * r[0].z + y * r[1].z + z * r[2].z};
}

/* For each row, the angle from the plane between the lenses at which the column has that lead; NAN
 * for none. Of several, the one that is deepest inside both lenses. */
static void find_tilts(const fwr_survey *survey, const fwr_seam *seam, int column, float *tilts) {
    float depths[FWR_SEAM_ROWS], last_lead = NAN, last_depth = 0;

    for (int row = 0; row < FWR_SEAM_ROWS; row++) {
        tilts[row] = NAN;
        depths[row] = 0;
    }
    for (int degrees = -SCAN_DEGREES; degrees <= SCAN_DEGREES; degrees += SCAN_STEP) {
        const fwr_ray ray = strip_ray(seam, column, FWR_RADIANS(degrees));
        fwr_sight sights[2];
        fwr_xy point;

        if (!may_see(survey, seam->lens[0], ray) || !may_see(survey, seam->lens[1], ray)) {
            last_lead = NAN;
            continue;
        }
        for (int side = 0; side < 2; side++)
            sights[side] = fwr_survey_sight(survey, seam->lens[side], ray, &point);
        fwr_yield_to_claims(sights, 2);

        const float lead = (sights[1].margin - sights[0].margin) / 2;
        const float depth = (sights[1].margin + sights[0].margin) / 2;
        for (int row = 0; row < FWR_SEAM_ROWS && !isnan(last_lead) && lead != last_lead; row++) {
            const float back = (lead - (row - FWR_SEAM_MIDDLE) * FWR_ROW_LEAD) / (lead - last_lead);
            const float there = depth + back * (last_depth - depth);

            if (back >= 0 && back <= 1 && there > depths[row]) {
                depths[row] = there;
                tilts[row] = FWR_RADIANS(degrees - back * SCAN_STEP);
            }
        }
        last_lead = lead;
        last_depth = depth;
    }
}

/* By how much the seam's lenses lead the best of the others. */
static float lead_over_others(const fwr_survey *survey, const fwr_seam *seam,
                              const fwr_sight *sights) {
    float other = -FWR_FAR;

    for (int lens = 0; lens < survey->geometry.lens_count; lens++) {
        if (lens != seam->lens[0] && lens != seam->lens[1])
            other = fwr_maxf(other, sights[lens].margin);
    }
    return (fwr_minf(sights[seam->lens[0]].margin, sights[seam->lens[1]].margin) - other) / 2;
}

static bool lenses_meet(const fwr_survey *survey, const fwr_seam *seam, int column) {
    float tilts[FWR_SEAM_ROWS];
    fwr_sight sights[FWR_RIG_MAX_LENSES];

    /* Two lenses meet in nearly every column, and looking costs as much as it would save. */
    if (survey->geometry.lens_count == 2)
        return true;

    find_tilts(survey, seam, column, tilts);
    if (isnan(tilts[FWR_SEAM_MIDDLE]))
        return false;
    look(survey, strip_ray(seam, column, tilts[FWR_SEAM_MIDDLE]), sights);
    return lead_over_others(survey, seam, sights) > -BORDER;
}

static void add_seam(fwr_survey *survey, int first, int second) {
    fwr_overlaps *overlaps = &survey->overlaps;
    fwr_seam *seam = &overlaps->seams[overlaps->seam_count++];
    const fwr_ray a = axis_of(survey, first), b = axis_of(survey, second);

    *seam = (fwr_seam){.lens = {first, second}, .to_strip = strip_frame(a, b)};
    for (int column = 0; column < FWR_SEAM_COLUMNS; column++)
        seam->slots[column] =
            lenses_meet(survey, seam, column) ? overlaps->slot_count++ : FWR_NO_SLOT;

    /* A fade must be over before it comes to lenses that these two do not border on. */
    const float apart = acosf(FWR_CLAMP(fwr_dot(a, b), -1, 1));
    overlaps->reach = fwr_minf(overlaps->reach, fwr_maxf(apart / 3, FWR_RADIANS(4)));
}

fwr_status fwr_survey_find_seams(fwr_survey *survey) {
    fwr_overlaps *overlaps = &survey->overlaps;
    uint64_t borders[FWR_RIG_MAX_LENSES] = {0};
    int neighbours[FWR_RIG_MAX_LENSES] = {0};
    const int count = overlaps->lens_count > 1 ? find_borders(survey, borders) : 0;

    if (count == 0)
        return FWR_OK;
    overlaps->seams = calloc((size_t)count, sizeof *overlaps->seams);
    if (!overlaps->seams)
        return fwr_out_of_memory();

    overlaps->reach = FWR_RADIANS(45);
    for (int first = 0; first < overlaps->lens_count; first++) {
        for (int second = first + 1; second < overlaps->lens_count; second++) {
            if (borders[first] >> second & 1) {
                add_seam(survey, first, second);
                neighbours[first]++;
                neighbours[second]++;
            }
        }
        overlaps->links_per_node =
            FWR_CLAMP(neighbours[first], overlaps->links_per_node, FWR_MAX_LINKS);
    }
    return FWR_OK;
}

/* False if the lens does not draw the whole cell in one piece. */
static bool view_cell(const fwr_survey *survey, int lens, const fwr_ray *rays,
                      fwr_cell_view *view) {
    const fwr_lens_model *model = &survey->geometry.lenses[lens];
    fwr_xy points[3];

    for (int i = 0; i < 3; i++) {
        if (!fwr_lens_project(model, rays[i], &points[i]) ||
            fabsf(points[i].x - points[0].x) > model->middle.x)
            return false;
    }
    *view = (fwr_cell_view){.place = points[0],
                            .along = {points[1].x - points[0].x, points[1].y - points[0].y},
                            .across = {points[2].x - points[0].x, points[2].y - points[0].y},
                            .shade = fwr_survey_shade(survey, lens, points[0])};
    return true;
}

static void survey_cell(const fwr_survey *survey, int column, int row, float tilt, fwr_cell *cell) {
    const fwr_seam *seam = &survey->overlaps.seams[cell->seam];
    const fwr_ray rays[] = {strip_ray(seam, column, tilt), strip_ray(seam, column + 1.0F, tilt),
                            strip_ray(seam, column, tilt + FWR_ROW_LEAD)};
    fwr_sight sights[FWR_RIG_MAX_LENSES];
    float room = FWR_FAR;

    look(survey, rays[0], sights);
    for (int side = 0; side < 2; side++) {
        const int lens = seam->lens[side];

        if (!view_cell(survey, lens, rays, &cell->view[side]))
            return;
        room = fwr_minf(room, fwr_survey_room(survey, lens, sights[lens].margin));
    }

    /* Towards a point where three lenses meet, each seam returns to the middle. */
    const float lead = abs(row - FWR_SEAM_MIDDLE) * FWR_ROW_LEAD;
    cell->room = room - FWR_ROW_LEAD;
    cell->passable = room > SEAM_ROOM && lead < lead_over_others(survey, seam, sights);
}

void fwr_survey_column(const fwr_survey *survey, int seam, int column) {
    const fwr_overlaps *overlaps = &survey->overlaps;
    const int slot = overlaps->seams[seam].slots[column];
    float tilts[FWR_SEAM_ROWS];

    if (slot == FWR_NO_SLOT)
        return;
    find_tilts(survey, &overlaps->seams[seam], column, tilts);
    for (int row = 0; row < FWR_SEAM_ROWS; row++) {
        fwr_cell *cell = &overlaps->cells[row * overlaps->slot_count + slot];

        cell->seam = (int16_t)seam;
        if (!isnan(tilts[row]))
            survey_cell(survey, column, row, tilts[row], cell);
    }
}
