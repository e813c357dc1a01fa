/* Lays a mesh over each lens, with the rig's light and the way to the lens's neighbours. */
#include "stages/stitch/blend/survey.h"

#include "base/error.h"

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

/* Stops. Hugin writes the panorama's exposure with fewer digits than the images'. */
#define SAME_EXPOSURE 1e-3

static bool vignettes(const fwr_lens_photometry *light) {
    const double *terms = light->vignetting;

    return terms[0] != 1 || terms[1] || terms[2] || terms[3];
}

bool fwr_rig_corrects_light(const fwr_rig *rig) {
    for (int i = 0; i < rig->lens_count; i++) {
        const fwr_lens_photometry *light = &rig->lenses[i].photometry;

        if (fabs(light->exposure - rig->panorama.exposure) > SAME_EXPOSURE || light->red != 1 ||
            light->blue != 1 || vignettes(light))
            return true;
    }
    return false;
}

/* The gain on samples that makes up for light that was recorded `factor` times too strongly. */
static float undo(double factor) {
    return pow(fmin(fmax(factor, 1e-6), 1e6), -1 / FWR_GAMMA);
}

fwr_shade fwr_survey_shade(const fwr_survey *survey, int lens, fwr_xy point) {
    const fwr_lens_model *model = &survey->geometry.lenses[lens];
    const fwr_lens_photometry *light = &survey->optics[lens].lens.photometry;
    const fwr_lens_area *area = &model->area[0];
    const float x = point.x - model->middle.x, y = point.y - model->middle.y;
    fwr_shade shade = {.gain = 1};

    /* Hugin measures from the image's middle, whatever the lens's shift, in half diagonals. */
    if (vignettes(light)) {
        const double *v = light->vignetting;
        const double r = hypot(x - light->vignetting_x, y - light->vignetting_y) /
                         fwr_length(model->middle.x, model->middle.y);

        shade.gain = undo(fmax(v[0] + r * r * (v[1] + r * r * (v[2] + r * r * v[3])), 0.02));
    }
    if (model->type != FWR_LENS_EQUIRECTANGULAR) {
        const float corner = fwr_length(area->right - area->left, area->bottom - area->top) / 2;
        const float edge = fwr_maxf(fwr_minf(area->radius, corner), 1);
        const float r = fwr_minf(fwr_length(x - model->shift.x, y - model->shift.y) / edge, 1);

        shade.rim = powf(r, RIM_POWER);
    }
    return shade;
}

fwr_sight fwr_survey_sight(const fwr_survey *survey, int lens, fwr_ray ray, fwr_xy *point) {
    const fwr_lens_model *model = &survey->geometry.lenses[lens];
    const bool drawn = fwr_lens_project(model, ray, point);
    fwr_sight sight = fwr_lens_sight(model, survey->geometry.mask_data, drawn, *point);

    if (sight.margin < 0) {
        const float ahead = FWR_CLAMP(fwr_dot(model->from_rig.row[2], ray), -1, 1);

        sight.margin = fwr_minf(drawn ? sight.margin : 0, model->cull_angle - acosf(ahead));
    }
    return sight;
}

float fwr_survey_room(const fwr_survey *survey, int lens, float margin) {
    return margin - READ_GUARD / survey->geometry.lenses[lens].focal;
}

/* The ray that the lens draws at a point. False if there is none, or only one past a fold. */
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
        sights[i] = fwr_survey_sight(survey, found[i].other, ray, &found[i].place);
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
        link->room = fwr_survey_room(survey, link->other, sights[i].margin) -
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

        overlaps->nodes[node] =
            (fwr_mesh_vertex){fwr_survey_shade(survey, lens, point), lens, depth};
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

static fwr_mesh mesh_of(const fwr_rig *rig, const fwr_lens *lens, const fwr_lens_model *model) {
    const fwr_lens_area *area = &model->area[0];
    const double exposure = exp2(rig->panorama.exposure - lens->photometry.exposure);
    fwr_mesh mesh = {.width = lens->width,
                     .height = lens->height,
                     /* Straight lines between nodes then stay within a tenth of a pixel. */
                     .shift = model->focal >= 800   ? 4
                              : model->focal >= 250 ? 3
                                                    : 2,
                     .gains = {undo(exposure * lens->photometry.red), undo(exposure),
                               undo(exposure * lens->photometry.blue)}};

    span(area->left, area->right, area->centre.x, area->radius, lens->width, &mesh.left,
         &mesh.right);
    span(area->top, area->bottom, area->centre.y, area->radius, lens->height, &mesh.top,
         &mesh.bottom);
    mesh.columns = FWR_DIV_UP(mesh.right - mesh.left, 1 << mesh.shift) + 1;
    mesh.rows = FWR_DIV_UP(mesh.bottom - mesh.top, 1 << mesh.shift) + 1;
    return mesh;
}

fwr_status fwr_survey_create(const fwr_rig *rig, int filter_margin, bool seams,
                             fwr_survey *survey) {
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
        *mesh = mesh_of(rig, &rig->lenses[i], &survey->geometry.lenses[i]);
        mesh->first = overlaps->node_count;
        if (__builtin_add_overflow(mesh->first, mesh->columns * mesh->rows, &overlaps->node_count))
            return fwr_out_of_memory();
    }
    if (seams)
        FWR_TRY(fwr_survey_find_seams(survey));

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
