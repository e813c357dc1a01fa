/* Finds the lenses that border on each other and the cells of the strips between them, and lays a
 * mesh over each lens, with its links to its neighbours. */
#include "stages/stitch/blend/survey.h"

#include "base/error.h"
#include "rig/ray.h"

#include <stdlib.h>

enum {
    MESH_ALIGN = 16,
    /* Pixels around a crop that a filter may still read. */
    MESH_BORDER = 16,
};

/* Pixels by which chroma's area is smaller than luma's. */
#define READ_GUARD 3.0F

/* Cameras make up for most of their vignetting, and what is left is at the rim. An overlap shows
 * only the slope there, so a broader shape would light up a band along the seam. */
#define RIM_POWER 20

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

/* The shape of a fall-off that the rig omits: 0 on the axis and 1 at the edge. */
static float rim_at(const fwr_survey *survey, int lens, fwr_xy point) {
    const fwr_lens_model *model = &survey->geometry.lenses[lens];
    const fwr_lens_area *area = &model->area[0];
    const float x = point.x - model->middle.x, y = point.y - model->middle.y;

    if (model->type == FWR_LENS_EQUIRECTANGULAR)
        return 0;

    const float corner = fwr_length(area->right - area->left, area->bottom - area->top) / 2;
    const float edge = fwr_maxf(fwr_minf(area->radius, corner), 1);
    const float r = fwr_minf(fwr_length(x - model->shift.x, y - model->shift.y) / edge, 1);
    return powf(r, RIM_POWER);
}

/* Also of a ray far outside the lens, whose margin then still falls smoothly. */
static fwr_sight sight_of(const fwr_survey *survey, int lens, fwr_ray ray, fwr_xy *point) {
    const fwr_lens_model *model = &survey->geometry.lenses[lens];
    const bool drawn = fwr_lens_project(model, ray, point);
    fwr_sight sight = fwr_lens_sight(model, survey->geometry.mask_data, drawn, *point);

    if (sight.margin < 0) {
        const float ahead = FWR_CLAMP(fwr_dot(model->from_rig.row[2], ray), -1, 1);

        sight.margin = fwr_minf(drawn ? sight.margin : 0, model->cull_angle - acosf(ahead));
    }
    return sight;
}

/* What is left of a margin once reads of chroma, and cubic ones, are allowed for. */
static float usable_margin(const fwr_survey *survey, int lens, float margin) {
    return margin - READ_GUARD / survey->geometry.lenses[lens].focal;
}

/* The ray that the lens draws at a point. False if there is none, or only one past a fold. */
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

        sights[lens] = may_see(survey, lens, ray) ? sight_of(survey, lens, ray, &point)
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
            sights[side] = sight_of(survey, seam->lens[side], ray, &point);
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

static fwr_status find_seams(fwr_survey *survey) {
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
                            .rim = rim_at(survey, lens, points[0])};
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
        room = fwr_minf(room, usable_margin(survey, lens, sights[lens].margin));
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

static bool ray_of(const fwr_survey *survey, int lens, fwr_xy point, fwr_ray *ray) {
    double exact[3];
    const double radius = fwr_lens_unproject(&survey->optics[lens], point, exact);

    *ray = (fwr_ray){exact[0], exact[1], exact[2]};
    return radius < survey->geometry.lenses[lens].max_ideal_radius;
}

/* The angle from one node to the next, if the lens has masks: their corners can fall between. */
static float mask_slack(const fwr_survey *survey, int masked, int meshed) {
    const fwr_lens_model *lenses = survey->geometry.lenses;

    if (!lenses[masked].excluded.count && !lenses[meshed].included.count)
        return 0;
    return (float)(1 << survey->overlaps.meshes[meshed].shift) / lenses[meshed].focal;
}

/* Keeps the links in the order of their leads, and drops the last if there are too many. */
static void insert_link(fwr_link *links, int room, fwr_link link) {
    for (int i = 0; i < room; i++) {
        if (links[i].seam == FWR_NO_SEAM || link.lead > links[i].lead) {
            const fwr_link displaced = links[i];

            links[i] = link;
            if (displaced.seam == FWR_NO_SEAM)
                return;
            link = displaced;
        }
    }
}

static float depth_of(const fwr_overlaps *overlaps, const fwr_link *links) {
    if (links[0].seam == FWR_NO_SEAM)
        return 1;

    const float in = fwr_maxf(-links[0].lead - FWR_SEAM_MIDDLE * FWR_ROW_LEAD, 0) / overlaps->reach;
    return in * in * (3 - 2 * in);
}

/* `seams` are the lens's own. Returns the node's depth. */
static float link_node(const fwr_survey *survey, int lens, const int *seams, int count,
                       fwr_xy point, fwr_link *links) {
    const fwr_overlaps *overlaps = &survey->overlaps;
    const fwr_lens_model *model = &survey->geometry.lenses[lens];
    fwr_sight sights[FWR_RIG_MAX_LENSES];
    fwr_link found[FWR_RIG_MAX_LENSES];
    fwr_ray ray;

    for (int i = 0; i < overlaps->links_per_node; i++)
        links[i].seam = FWR_NO_SEAM;
    if (count == 0 || !ray_of(survey, lens, point, &ray))
        return 0;

    for (int i = 0; i < count; i++) {
        const int *pair = overlaps->seams[seams[i]].lens;

        found[i] = (fwr_link){.seam = seams[i], .other = pair[pair[0] == lens]};
        sights[i] = sight_of(survey, found[i].other, ray, &found[i].place);
    }
    sights[count] = fwr_lens_sight(model, survey->geometry.mask_data, true, point);
    fwr_yield_to_claims(sights, count + 1);

    for (int i = 0; i < count; i++) {
        fwr_link *link = &found[i];

        link->lead = (sights[i].margin - sights[count].margin) / 2;
        if (link->lead < -overlaps->reach - FWR_SEAM_MIDDLE * FWR_ROW_LEAD)
            continue;

        const fwr_ray turned = fwr_rotate(&overlaps->seams[link->seam].to_strip, ray);
        link->column = (atan2f(turned.y, turned.x) / (2 * FWR_PI) + 1) * FWR_SEAM_COLUMNS;
        link->room = usable_margin(survey, link->other, sights[i].margin) -
                     mask_slack(survey, link->other, lens);
        insert_link(links, overlaps->links_per_node, *link);
    }
    return depth_of(overlaps, links);
}

void fwr_survey_nodes(const fwr_survey *survey, int lens, int row) {
    const fwr_overlaps *overlaps = &survey->overlaps;
    const fwr_mesh *mesh = &overlaps->meshes[lens];
    int seams[FWR_RIG_MAX_LENSES], count = 0;

    for (int i = 0; i < overlaps->seam_count; i++) {
        if (overlaps->seams[i].lens[0] == lens || overlaps->seams[i].lens[1] == lens)
            seams[count++] = i;
    }
    for (int column = 0; column < mesh->columns; column++) {
        const int node = mesh->first + row * mesh->columns + column;
        const fwr_xy point = {mesh->left + (column << mesh->shift),
                              mesh->top + (row << mesh->shift)};
        const float depth = link_node(survey, lens, seams, count, point,
                                      overlaps->links + (size_t)node * overlaps->links_per_node);

        overlaps->nodes[node] = (fwr_mesh_vertex){rim_at(survey, lens, point), lens, depth};
    }
}

/* Whether the warp may read the square from this lens, and a seam may give it to another. */
static bool is_contested(const fwr_survey *survey, int lens, int node) {
    const fwr_overlaps *overlaps = &survey->overlaps;
    const float read = FWR_ROW_LEAD / 2 + 2 * READ_GUARD / survey->geometry.lenses[lens].focal;
    bool shown = false, near = false;

    for (int corner = 0; corner < 4; corner++) {
        const int index = node + corner / 2 * overlaps->meshes[lens].columns + corner % 2;
        const fwr_link *link = &overlaps->links[(size_t)index * overlaps->links_per_node];

        if (link->seam == FWR_NO_SEAM)
            return false;
        shown = shown || link->lead < read + mask_slack(survey, link->other, lens) +
                                          mask_slack(survey, lens, lens);
        near = near ||
               (link->room > 0 && link->lead > -FWR_SEAM_MIDDLE * FWR_ROW_LEAD - FWR_DETAIL_FADE);
    }
    return shown && near;
}

void fwr_survey_grafts(fwr_survey *survey) {
    fwr_overlaps *overlaps = &survey->overlaps;

    for (int lens = 0; lens < overlaps->lens_count && overlaps->seam_count; lens++) {
        const fwr_mesh *mesh = &overlaps->meshes[lens];

        for (int i = 0; i < (mesh->rows - 1) * mesh->columns; i++) {
            if ((i + 1) % mesh->columns && is_contested(survey, lens, mesh->first + i))
                overlaps->grafts[overlaps->graft_count++] = mesh->first + i;
        }
    }
}

static void span(float low, float high, float centre, float radius, int size, int *from, int *to) {
    const float first = fwr_maxf(low, centre - radius) - MESH_BORDER;
    const float last = fwr_minf(high, centre + radius) + MESH_BORDER;

    *from = (int)FWR_CLAMP(first, 0, size - 1) / MESH_ALIGN * MESH_ALIGN;
    *to = FWR_MIN(FWR_ROUND_UP((int)FWR_CLAMP(last, *from + 1, size), MESH_ALIGN), size);
}

static fwr_mesh mesh_of(const fwr_lens *lens, const fwr_lens_model *model) {
    const fwr_lens_area *area = &model->area[0];
    fwr_mesh mesh = {.width = lens->width,
                     .height = lens->height,
                     /* Straight lines between nodes then stay within a tenth of a pixel. */
                     .shift = model->focal >= 800   ? 4
                              : model->focal >= 250 ? 3
                                                    : 2};

    span(area->left, area->right, area->centre.x, area->radius, lens->width, &mesh.left,
         &mesh.right);
    span(area->top, area->bottom, area->centre.y, area->radius, lens->height, &mesh.top,
         &mesh.bottom);
    mesh.columns = FWR_DIV_UP(mesh.right - mesh.left, 1 << mesh.shift) + 1;
    mesh.rows = FWR_DIV_UP(mesh.bottom - mesh.top, 1 << mesh.shift) + 1;
    return mesh;
}

fwr_status fwr_survey_create(const fwr_rig *rig, int filter_margin, fwr_survey *survey) {
    fwr_overlaps *overlaps = &survey->overlaps;

    *overlaps = (fwr_overlaps){.lens_count = rig->lens_count};
    FWR_TRY(fwr_geometry_create(&(fwr_geometry_params){.rig = rig, .filter_margin = filter_margin},
                                &survey->geometry));
    overlaps->meshes = calloc((size_t)rig->lens_count, sizeof *overlaps->meshes);
    if (!overlaps->meshes)
        return fwr_out_of_memory();

    for (int i = 0; i < rig->lens_count; i++) {
        const float horizon = survey->geometry.lenses[i].cull_angle + FWR_RADIANS(3);
        fwr_mesh *mesh = &overlaps->meshes[i];

        survey->optics[i] = fwr_lens_inverse_of(&rig->lenses[i]);
        survey->horizon_cosines[i] = horizon < FWR_PI ? cosf(horizon) : -2;
        *mesh = mesh_of(&rig->lenses[i], &survey->geometry.lenses[i]);
        mesh->first = overlaps->node_count;
        if (__builtin_add_overflow(mesh->first, mesh->columns * mesh->rows, &overlaps->node_count))
            return fwr_out_of_memory();
    }
    FWR_TRY(find_seams(survey));

    const size_t nodes = (size_t)overlaps->node_count;
    overlaps->cells = calloc((size_t)overlaps->slot_count * FWR_SEAM_ROWS + 1, sizeof(fwr_cell));
    overlaps->nodes = calloc(nodes + 1, sizeof(fwr_mesh_vertex));
    overlaps->links = calloc(nodes * overlaps->links_per_node + 1, sizeof(fwr_link));
    overlaps->grafts = calloc(nodes + 1, sizeof(int));
    return overlaps->cells && overlaps->nodes && overlaps->links && overlaps->grafts
               ? FWR_OK
               : fwr_out_of_memory();
}

void fwr_survey_destroy(fwr_survey *survey) {
    const fwr_overlaps *overlaps = &survey->overlaps;

    free(overlaps->seams);
    free(overlaps->cells);
    free(overlaps->meshes);
    free(overlaps->nodes);
    free(overlaps->links);
    free(overlaps->grafts);
    survey->overlaps = (fwr_overlaps){0};
    fwr_geometry_destroy(&survey->geometry);
}
