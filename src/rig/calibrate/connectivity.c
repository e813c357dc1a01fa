/* Counts each lens's matches, measures their spread, and finds the connected component of the graph
 * of matched lenses. */
#include "rig/calibrate/connectivity.h"

/* Of a lens's matches, in units of half its shorter side. */
#define MIN_SPREAD 0.35

enum {
    MIN_MATCHES = 12,     /* of a lens */
    MIN_PAIR_MATCHES = 4, /* for an edge between two lenses */
};

/* The RMS distance of a lens's matches from their centroid. Matches in one spot cannot separate a
 * rotation from a change in the field of view. */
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

/* The lenses that are connected to `lens` through matched pairs, as a bit mask. */
static uint64_t connected_component(const fwr_rig *rig, const fwr_matches *matches, int lens,
                                    uint64_t connected) {
    int shared[FWR_RIG_MAX_LENSES] = {0};

    connected |= 1ULL << lens;
    for (int i = 0; i < matches->count; i++) {
        const int *pair = matches->items[i].point.lens;

        if (pair[0] == lens || pair[1] == lens)
            shared[pair[0] + pair[1] - lens]++;
    }
    for (int other = 0; other < rig->lens_count; other++)
        if (shared[other] >= MIN_PAIR_MATCHES && !(connected >> other & 1))
            connected = connected_component(rig, matches, other, connected);
    return connected;
}

int fwr_find_unconstrained_lens(const fwr_rig *rig, const fwr_bundle_parameters *parameters,
                                const fwr_matches *matches) {
    uint64_t connected = 0;

    for (int lens = 0; lens < rig->lens_count; lens++) {
        int count;

        if (!fwr_bundle_lens_is_free(parameters, lens))
            continue;
        if (!connected)
            connected = connected_component(rig, matches, lens, 0);
        if (spread_of(rig, matches, lens, &count) < MIN_SPREAD || count < MIN_MATCHES ||
            !(connected >> lens & 1))
            return lens;
    }
    return -1;
}
