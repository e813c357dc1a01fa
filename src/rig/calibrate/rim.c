/* Compares rings near a lens's edge with what the other lenses see there. Exposure and white
 * balance cause the same difference in every ring; the rim begins where the difference changes. */
#include "rig/calibrate/rim.h"

#include "rig/calibrate/image_circle.h"
#include "rig/calibrate/quantile.h"
#include "rig/lens_inverse.h"

enum {
    RING_SAMPLES = 1024,
    RINGS = 16,
};

#define MAX_CROP 0.35    /* as a fraction of the overlap's narrow width */
#define MAX_LOG_GAIN 0.2 /* natural logarithm */
#define MAX_TINT 2.0     /* levels of chroma */
#define MAX_NCC_DROP 0.15

typedef struct rim_search {
    const fwr_pyramid_set *images;
    const fwr_rig_model *model;
    int lens;
    fwr_lens_inverse inverse;
    fwr_circle circle;
} rim_search;

/* A point of this lens, and the same ray in the other lens that has it farthest from its edge. */
typedef struct correspondence {
    fwr_xy own, theirs;
    int other;
    float margin; /* of the other, in this lens's pixels */
} correspondence;

static bool find_correspondence(const rim_search *s, int sample, double depth,
                                correspondence *pair) {
    const double angle = 2 * FWR_PI * sample / RING_SAMPLES;
    const double radius = s->circle.radius - FWR_BILINEAR_RADIUS - 0.5 - depth;
    const fwr_lens_model *lenses = s->model->lenses;
    double ray[3];

    *pair = (correspondence){
        .own = {s->circle.x + radius * cos(angle), s->circle.y + radius * sin(angle)}};
    if (fwr_lens_margin(&lenses[s->lens], s->model->mask_data, pair->own) < 0)
        return false;

    fwr_lens_unproject(&s->inverse, pair->own, ray);
    for (int i = 0; i < s->model->lens_count; i++) {
        fwr_xy point;

        if (i == s->lens ||
            !fwr_lens_project(&lenses[i], (fwr_ray){ray[0], ray[1], ray[2]}, &point))
            continue;

        const float margin = fwr_lens_margin(&lenses[i], s->model->mask_data, point) *
                             lenses[s->lens].focal / lenses[i].focal;
        if (margin > pair->margin)
            *pair = (correspondence){pair->own, point, i, margin};
    }
    return pair->margin > 0;
}

/* The 10th percentile of the overlap's width; 0 if there is hardly any overlap. */
static double narrow_overlap(const rim_search *s) {
    double widths[RING_SAMPLES];
    int count = 0;

    for (int sample = 0; sample < RING_SAMPLES; sample++) {
        correspondence pair;

        if (find_correspondence(s, sample, 0, &pair))
            widths[count++] = pair.margin;
    }
    return count >= RING_SAMPLES / 8 ? fwr_quantile(widths, count, 0.1) : 0;
}

/* A ring compared with the corresponding points of the other lenses. */
typedef struct ring {
    double gain;    /* natural logarithm */
    double tint[2]; /* levels of U and V */
    double ncc;     /* of their luma */
} ring;

static ring compare_ring(const rim_search *s, double depth) {
    double sum[2] = {0, 0}, squares[2] = {0, 0}, products = 0, tint[2] = {0, 0};
    int count = 0;

    for (int sample = 0; sample < RING_SAMPLES; sample++) {
        correspondence pair;

        if (!find_correspondence(s, sample, depth, &pair))
            continue;
        for (int frame = 0; frame < s->images->frames; frame++, count++) {
            const fwr_pyramid *a = fwr_pyramid_set_get(s->images, frame, s->lens);
            const fwr_pyramid *b = fwr_pyramid_set_get(s->images, frame, pair.other);
            const double luma[2] = {fwr_raster_sample(a->luma, pair.own),
                                    fwr_raster_sample(b->luma, pair.theirs)};

            products += luma[0] * luma[1];
            for (int k = 0; k < 2; k++) {
                sum[k] += luma[k];
                squares[k] += luma[k] * luma[k];
                if (a->chroma[k].data && b->chroma[k].data)
                    tint[k] += fwr_raster_sample(&a->chroma[k], pair.own) -
                               fwr_raster_sample(&b->chroma[k], pair.theirs);
            }
        }
    }

    const double n = FWR_MAX(count, 1);
    const double spread = (n * squares[0] - sum[0] * sum[0]) * (n * squares[1] - sum[1] * sum[1]);
    return (ring){log((sum[0] + 1) / (sum[1] + 1)),
                  {tint[0] / n, tint[1] / n},
                  (n * products - sum[0] * sum[1]) / sqrt(fmax(spread, 1))};
}

/* The rings from the edge inwards, and last one that is clear of the rim. */
typedef struct ring_set {
    const rim_search *search;
    double depths[RINGS + 1];
    ring rings[RINGS + 1];
} ring_set;

static void compare_ring_at(void *context, int index, int worker) {
    ring_set *set = context;
    (void)worker;

    set->rings[index] = compare_ring(set->search, set->depths[index]);
}

double fwr_rim_width(fwr_thread_pool *thread_pool, const fwr_pyramid_set *images,
                     const fwr_rig *rig, const fwr_rig_model *model, int lens) {
    const fwr_lens *own = &rig->lenses[lens];

    if (!fwr_lens_is_circular(own) || !own->crop.set)
        return 0;

    const rim_search s = {images, model, lens, fwr_lens_inverse_of(own), fwr_lens_circle(own)};
    const double overlap = fmin(narrow_overlap(&s), s.circle.radius / 4);
    const double step = MAX_CROP * overlap / RINGS;
    ring_set set = {.search = &s, .depths[RINGS] = overlap / 2};

    for (int i = 0; i < RINGS; i++)
        set.depths[i] = i * step;
    fwr_parallel_for(thread_pool, RINGS + 1, compare_ring_at, &set);

    const ring clean = set.rings[RINGS];
    for (int i = RINGS - 1; i >= 0; i--) {
        const ring r = set.rings[i];

        if (fabs(r.gain - clean.gain) > MAX_LOG_GAIN || clean.ncc - r.ncc > MAX_NCC_DROP ||
            hypot(r.tint[0] - clean.tint[0], r.tint[1] - clean.tint[1]) > MAX_TINT)
            return (i + 1) * step;
    }
    return 0;
}
