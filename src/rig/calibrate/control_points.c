/* Lays a lattice of sites over the sphere, and compares each pair of lenses that sees one. */
#include "rig/calibrate/control_points.h"

#include "base/error.h"
#include "rig/calibrate/patch_match.h"
#include "rig/ray.h"

#include <stdlib.h>

enum {
    SURVEY_POINTS = 4096, /* of the lattice that measures the overlaps' area */
    MOST_POINTS = 200000,
    CLOSEST_SITES = 6, /* samples; nearer sites of one frame would only repeat each other */
};

typedef struct matcher {
    const fwr_pyramid_set *album;
    const fwr_geometry *scene;
    const fwr_match_search *search;
    fwr_patch wanted, window;
} matcher;

static int list_lenses(const matcher *m, fwr_ray ray, int *lenses) {
    int count = 0;

    for (int i = 0; i < m->scene->lens_count; i++) {
        const fwr_lens_model *lens = &m->scene->lenses[i];
        fwr_xy point;

        if (fwr_lens_project(lens, ray, &point) &&
            fwr_lens_margin(lens, m->scene->mask_data, point) > m->search->margin * lens->focal)
            lenses[count++] = i;
    }
    return count;
}

/* The lattice that gives the sites that are asked for. */
static int choose_lattice(const matcher *m) {
    const double closest = CLOSEST_SITES * m->search->step;
    int lenses[FWR_RIG_MAX_LENSES], pairs = 0;

    for (int i = 0; i < SURVEY_POINTS; i++) {
        const int count = list_lenses(m, fwr_lattice_ray(i, SURVEY_POINTS), lenses);

        pairs += count * (count - 1) / 2;
    }
    return (int)fmin(
        fmin((double)SURVEY_POINTS * m->search->sites / FWR_MAX(pairs, 1), MOST_POINTS),
        m->album->frames * 4 * FWR_PI / (closest * closest));
}

static fwr_ray direction_on(const fwr_tangent_plane *site, float x, float y) {
    return (fwr_ray){x * site->right.x + y * site->down.x, x * site->right.y + y * site->down.y,
                     x * site->right.z + y * site->down.z};
}

static bool match_site(matcher *m, fwr_ray centre, int frame, int a, int b, fwr_match *match) {
    const fwr_tangent_plane site = fwr_tangent_plane_at(centre, m->search->step);
    const fwr_lens_model *lenses = m->scene->lenses;
    fwr_xy from, to;
    fwr_patch_match find;

    if (!fwr_patch_extract(&m->wanted, m->scene, a, fwr_pyramid_set_get(m->album, frame, a), &site,
                           0) ||
        !fwr_patch_extract(&m->window, m->scene, b, fwr_pyramid_set_get(m->album, frame, b), &site,
                           m->search->reach) ||
        !fwr_patch_search(&m->wanted, &m->window, &find) ||
        !fwr_lens_project(&lenses[a], fwr_tangent_plane_ray(&site, find.from), &from) ||
        !fwr_lens_project(&lenses[b], fwr_tangent_plane_ray(&site, find.to), &to))
        return false;

    *match = (fwr_match){.point = {{a, b}, {from.x, to.x}, {from.y, to.y}},
                         .site = centre,
                         .sure = direction_on(&site, find.sharp.x, find.sharp.y),
                         .across = direction_on(&site, -find.sharp.y, find.sharp.x),
                         .roundness = find.roundness};
    return true;
}

static void match_lattice(matcher *m, fwr_matches *matches, int room) {
    const int points = choose_lattice(m);
    int lenses[FWR_RIG_MAX_LENSES], tried = 0;

    for (int i = 0; i < points; i++) {
        const fwr_ray ray = fwr_lattice_ray(i, points);
        const int count = list_lenses(m, ray, lenses);

        for (int a = 0; a < count; a++) {
            for (int b = a + 1; b < count && matches->count < room; b++) {
                matches->sites[lenses[a]]++;
                matches->sites[lenses[b]]++;
                matches->count += match_site(m, ray, tried++ % m->album->frames, lenses[a],
                                             lenses[b], &matches->items[matches->count]);
            }
        }
    }
}

fwr_status fwr_find_control_points(const fwr_pyramid_set *album, const fwr_geometry *scene,
                                   const fwr_match_search *search, fwr_matches *matches) {
    const int room = 2 * search->sites;
    matcher *m = calloc(1, sizeof *m);

    free(matches->items);
    *matches = (fwr_matches){.items = calloc((size_t)room, sizeof *matches->items)};
    if (!m || !matches->items) {
        free(m);
        return fwr_out_of_memory();
    }

    m->album = album;
    m->scene = scene;
    m->search = search;
    match_lattice(m, matches, room);
    free(m);
    return FWR_OK;
}
