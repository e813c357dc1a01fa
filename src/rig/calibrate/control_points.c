/* Places candidate points on a Fibonacci lattice over the sphere, and matches a patch at each
 * between every pair of lenses that sees it. */
#include "rig/calibrate/control_points.h"

#include "base/error.h"
#include "rig/calibrate/patch_match.h"
#include "rig/ray.h"

#include <stdlib.h>

enum {
    AREA_SAMPLES = 4096, /* of the lattice that measures the overlaps' area */
    MAX_LATTICE_POINTS = 200000,
    MIN_SPACING = 6, /* samples; closer points of one frame would be redundant */
};

typedef struct matcher {
    const fwr_pyramid_set *images;
    const fwr_rig_model *model;
    const fwr_match_search *search;
    fwr_patch patch, window;
} matcher;

static int list_lenses(const matcher *m, fwr_ray ray, int *lenses) {
    int count = 0;

    for (int i = 0; i < m->model->lens_count; i++) {
        const fwr_lens_model *lens = &m->model->lenses[i];
        fwr_xy point;

        if (fwr_lens_project(lens, ray, &point) &&
            fwr_lens_margin(lens, m->model->mask_data, point) > m->search->margin * lens->focal)
            lenses[count++] = i;
    }
    return count;
}

/* The number of lattice points that gives about as many candidates as are asked for. */
static int choose_lattice(const matcher *m) {
    const double closest = MIN_SPACING * m->search->step;
    int lenses[FWR_RIG_MAX_LENSES], pairs = 0;

    for (int i = 0; i < AREA_SAMPLES; i++) {
        const int count = list_lenses(m, fwr_lattice_ray(i, AREA_SAMPLES), lenses);

        pairs += count * (count - 1) / 2;
    }
    return (int)fmin(
        fmin((double)AREA_SAMPLES * m->search->candidates / FWR_MAX(pairs, 1), MAX_LATTICE_POINTS),
        m->images->frames * 4 * FWR_PI / (closest * closest));
}

static fwr_ray direction_on(const fwr_tangent_plane *plane, float x, float y) {
    return (fwr_ray){x * plane->right.x + y * plane->down.x, x * plane->right.y + y * plane->down.y,
                     x * plane->right.z + y * plane->down.z};
}

static bool match_at(matcher *m, fwr_ray centre, int frame, int a, int b, fwr_match *match) {
    const fwr_tangent_plane plane = fwr_tangent_plane_at(centre, m->search->step);
    const fwr_lens_model *lenses = m->model->lenses;
    fwr_xy from, to;
    fwr_patch_match found;

    if (!fwr_patch_extract(&m->patch, m->model, a, fwr_pyramid_set_get(m->images, frame, a), &plane,
                           0) ||
        !fwr_patch_extract(&m->window, m->model, b, fwr_pyramid_set_get(m->images, frame, b),
                           &plane, m->search->radius) ||
        !fwr_patch_search(&m->patch, &m->window, &found) ||
        !fwr_lens_project(&lenses[a], fwr_tangent_plane_ray(&plane, found.from), &from) ||
        !fwr_lens_project(&lenses[b], fwr_tangent_plane_ray(&plane, found.to), &to))
        return false;

    *match =
        (fwr_match){.point = {{a, b}, {from.x, to.x}, {from.y, to.y}},
                    .direction = centre,
                    .major_axis = direction_on(&plane, found.major_axis.x, found.major_axis.y),
                    .minor_axis = direction_on(&plane, -found.major_axis.y, found.major_axis.x),
                    .isotropy = found.isotropy};
    return true;
}

static void match_lattice(matcher *m, fwr_matches *matches, int capacity) {
    const int points = choose_lattice(m);
    int lenses[FWR_RIG_MAX_LENSES], tried = 0;

    for (int i = 0; i < points; i++) {
        const fwr_ray ray = fwr_lattice_ray(i, points);
        const int count = list_lenses(m, ray, lenses);

        for (int a = 0; a < count; a++) {
            for (int b = a + 1; b < count && matches->count < capacity; b++) {
                matches->candidates[lenses[a]]++;
                matches->candidates[lenses[b]]++;
                matches->count += match_at(m, ray, tried++ % m->images->frames, lenses[a],
                                           lenses[b], &matches->items[matches->count]);
            }
        }
    }
}

fwr_status fwr_find_control_points(const fwr_pyramid_set *images, const fwr_rig_model *model,
                                   const fwr_match_search *search, fwr_matches *matches) {
    const int capacity = 2 * search->candidates;
    matcher *m = calloc(1, sizeof *m);

    free(matches->items);
    *matches = (fwr_matches){.items = calloc((size_t)capacity, sizeof *matches->items)};
    if (!m || !matches->items) {
        free(m);
        return fwr_out_of_memory();
    }

    m->images = images;
    m->model = model;
    m->search = search;
    match_lattice(m, matches, capacity);
    free(m);
    return FWR_OK;
}
