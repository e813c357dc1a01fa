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
    BATCH = 1024,    /* candidates that are matched in parallel */
};

typedef struct candidate {
    fwr_ray centre;
    int frame, lenses[2];
    bool matched;
    fwr_match match;
} candidate;

typedef struct patch_pair {
    fwr_patch patch, window;
} patch_pair;

typedef struct matcher {
    fwr_thread_pool *thread_pool;
    const fwr_pyramid_set *images;
    const fwr_rig_model *model;
    const fwr_match_search *search;
    fwr_matches *matches;
    int capacity; /* of `matches` */
    candidate batch[BATCH];
    int batch_size;
    patch_pair scratch[]; /* one for each worker */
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

static bool match_at(const matcher *m, patch_pair *scratch, candidate *c) {
    const fwr_ray centre = c->centre;
    const int frame = c->frame, a = c->lenses[0], b = c->lenses[1];
    const fwr_tangent_plane plane = fwr_tangent_plane_at(centre, m->search->step);
    const fwr_lens_model *lenses = m->model->lenses;
    fwr_xy from, to;
    fwr_patch_match found;

    if (!fwr_patch_extract(&scratch->patch, m->model, a, fwr_pyramid_set_get(m->images, frame, a),
                           &plane, 0) ||
        !fwr_patch_extract(&scratch->window, m->model, b, fwr_pyramid_set_get(m->images, frame, b),
                           &plane, m->search->radius) ||
        !fwr_patch_search(&scratch->patch, &scratch->window, &found) ||
        !fwr_lens_project(&lenses[a], fwr_tangent_plane_ray(&plane, found.from), &from) ||
        !fwr_lens_project(&lenses[b], fwr_tangent_plane_ray(&plane, found.to), &to))
        return false;

    c->match =
        (fwr_match){.point = {{a, b}, {from.x, to.x}, {from.y, to.y}},
                    .direction = centre,
                    .major_axis = direction_on(&plane, found.major_axis.x, found.major_axis.y),
                    .minor_axis = direction_on(&plane, -found.major_axis.y, found.major_axis.x),
                    .isotropy = found.isotropy};
    return true;
}

static void match_candidate(void *context, int index, int worker) {
    matcher *m = context;

    m->batch[index].matched = match_at(m, &m->scratch[worker], &m->batch[index]);
}

/* Matches are kept in the lattice's order, so the result does not depend on the threads. */
static void match_batch(matcher *m) {
    fwr_matches *matches = m->matches;

    fwr_parallel_for(m->thread_pool, m->batch_size, match_candidate, m);
    for (int i = 0; i < m->batch_size && matches->count < m->capacity; i++) {
        const candidate *c = &m->batch[i];

        matches->candidates[c->lenses[0]]++;
        matches->candidates[c->lenses[1]]++;
        if (c->matched)
            matches->items[matches->count++] = c->match;
    }
    m->batch_size = 0;
}

static void match_lattice(matcher *m) {
    const int points = choose_lattice(m);
    int lenses[FWR_RIG_MAX_LENSES], tried = 0;

    for (int i = 0; i < points && m->matches->count < m->capacity; i++) {
        const fwr_ray ray = fwr_lattice_ray(i, points);
        const int count = list_lenses(m, ray, lenses);

        for (int a = 0; a < count; a++) {
            for (int b = a + 1; b < count; b++) {
                m->batch[m->batch_size++] = (candidate){.centre = ray,
                                                        .frame = tried++ % m->images->frames,
                                                        .lenses = {lenses[a], lenses[b]}};
                if (m->batch_size == BATCH)
                    match_batch(m);
            }
        }
    }
    match_batch(m);
}

fwr_status fwr_find_control_points(fwr_thread_pool *thread_pool, const fwr_pyramid_set *images,
                                   const fwr_rig_model *model, const fwr_match_search *search,
                                   fwr_matches *matches) {
    const int capacity = 2 * search->candidates;
    matcher *m =
        calloc(1, sizeof *m + (size_t)fwr_thread_pool_size(thread_pool) * sizeof *m->scratch);

    free(matches->items);
    *matches = (fwr_matches){.items = calloc((size_t)capacity, sizeof *matches->items)};
    if (!m || !matches->items) {
        free(m);
        return fwr_out_of_memory();
    }

    m->thread_pool = thread_pool;
    m->images = images;
    m->model = model;
    m->search = search;
    m->matches = matches;
    m->capacity = capacity;
    match_lattice(m);
    free(m);
    return FWR_OK;
}
