/* Counts each lens's matches, measures their spread, and follows them from lens to lens. */
#include "rig/calibrate/connectivity.h"

/* Of a lens's matches, in halves of its shorter side. */
#define LEAST_SPREAD 0.35

enum {
    LEAST_MATCHES = 12,  /* of a lens */
    LEAST_OF_A_PAIR = 4, /* that tie two lenses together */
};

/* The root mean square distance of a lens's matches from their middle. Matches in one spot cannot
 * tell a turn from a wider lens. */
static double spread_of(const fwr_rig *rig, const fwr_matches *matches, int lens, int *count) {
    const fwr_lens *own = &rig->lenses[lens];
    double x = 0, y = 0, squares = 0;

    *count = 0;
    for (int i = 0; i < 2 * matches->count; i++) {
        const fwr_control_point *p = &matches->items[i / 2].point;

        if (p->lens[i % 2] != lens)
            continue;
        x += p->x[i % 2];
        y += p->y[i % 2];
        squares += p->x[i % 2] * p->x[i % 2] + p->y[i % 2] * p->y[i % 2];
        ++*count;
    }

    const double n = FWR_MAX(*count, 1);
    return sqrt(fmax(squares / n - (x * x + y * y) / (n * n), 0)) /
           (FWR_MIN(own->width, own->height) / 2.0);
}

/* The lenses that a chain of matched pairs leads to from `lens`, as bits. */
static uint64_t tied_to(const fwr_rig *rig, const fwr_matches *matches, int lens, uint64_t tied) {
    int shared[FWR_RIG_MAX_LENSES] = {0};

    tied |= 1ULL << lens;
    for (int i = 0; i < matches->count; i++) {
        const int *pair = matches->items[i].point.lens;

        if (pair[0] == lens || pair[1] == lens)
            shared[pair[0] + pair[1] - lens]++;
    }
    for (int other = 0; other < rig->lens_count; other++)
        if (shared[other] >= LEAST_OF_A_PAIR && !(tied >> other & 1))
            tied = tied_to(rig, matches, other, tied);
    return tied;
}

int fwr_find_unconstrained_lens(const fwr_rig *rig, const fwr_bundle_parameters *adjuster,
                                const fwr_matches *matches) {
    uint64_t tied = 0;

    for (int lens = 0; lens < rig->lens_count; lens++) {
        int count;

        if (!fwr_bundle_lens_is_free(adjuster, lens))
            continue;
        if (!tied)
            tied = tied_to(rig, matches, lens, 0);
        if (spread_of(rig, matches, lens, &count) < LEAST_SPREAD || count < LEAST_MATCHES ||
            !(tied >> lens & 1))
            return lens;
    }
    return -1;
}
