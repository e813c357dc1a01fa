/* Finds the lenses that border on each other, and follows the middle of each overlap. */
#include "rig/warp/seams.h"

#include "base/error.h"
#include "rig/ray.h"
#include "rig/warp/lens_weight.h"

#include <stdlib.h>
#include <string.h>

enum {
    SPHERE_PROBES = 16384,
    /* Degrees to either side of the plane between two lenses in which their seam is sought. */
    SCAN_DEGREES = 60,
    SCAN_STEP = 2,
    ROOM_STEP = 2 /* rows */
};

/* Two lenses border on each other where the second best is no further behind. */
#define BORDER ((float)FWR_RADIANS(4))

/* Axes that are nearer to each other say nothing of where the lenses are. */
#define MIN_APART ((float)FWR_RADIANS(2))

#define MAX_REACH ((float)FWR_RADIANS(45))

/* What a bin's room keeps from a lens's edge, for the bin's own width. */
#define BIN_GUARD ((float)FWR_RADIANS(0.7))

typedef struct sight {
    float score;
    fwr_xy point;
} sight;

static fwr_ray axis_of(const fwr_rig_model *rig, int lens) {
    return rig->lenses[lens].from_rig.row[2];
}

static sight sight_of(const fwr_rig_model *rig, int index, fwr_ray ray) {
    const fwr_lens_model *lens = &rig->lenses[index];
    sight s = {-FWR_FAR, {0, 0}};

    if (fwr_lens_project(lens, ray, &s.point))
        s.score =
            fwr_lens_score(rig, index, s.point, fwr_lens_margin(lens, rig->mask_data, s.point),
                           fwr_best_claim(rig, ray));
    return s;
}

/* Gives each lens a bit for every later one that it borders on, and counts them. */
static int find_borders(const fwr_rig_model *rig, uint64_t *borders) {
    int count = rig->lens_count == 2;

    borders[0] = (uint64_t)count << 1;
    for (int probe = 0; rig->lens_count > 2 && probe < SPHERE_PROBES; probe++) {
        const fwr_ray ray = fwr_lattice_ray(probe, SPHERE_PROBES);
        float scores[2] = {-FWR_FAR, -FWR_FAR};
        int best = 0, second = 0;

        for (int lens = 0; lens < rig->lens_count; lens++) {
            const float score = sight_of(rig, lens, ray).score;

            if (score > scores[0]) {
                second = best, scores[1] = scores[0];
                best = lens, scores[0] = score;
            } else if (score > scores[1]) {
                second = lens, scores[1] = score;
            }
        }
        if (scores[1] <= 0 || scores[0] - scores[1] > BORDER)
            continue;

        const uint64_t bit = 1ULL << FWR_MAX(best, second);
        count += !(borders[FWR_MIN(best, second)] & bit);
        borders[FWR_MIN(best, second)] |= bit;
    }
    return count;
}

/* The latitude on a meridian at which both lenses have the same score; NAN for none. Of several,
 * the one that is deepest inside both. */
static float find_middle(const fwr_rig_model *rig, const fwr_seam *seam, fwr_ray meridian) {
    float middle = NAN, deepest = 0, last_lead = NAN, last_depth = 0;

    for (int degrees = -SCAN_DEGREES; degrees <= SCAN_DEGREES; degrees += SCAN_STEP) {
        const fwr_ray ray = fwr_seam_ray(seam, meridian, FWR_RADIANS(degrees));
        const float first = sight_of(rig, seam->lens[0], ray).score;
        const float second = first > -BORDER ? sight_of(rig, seam->lens[1], ray).score : -FWR_FAR;
        const float lead = second > -BORDER ? second - first : NAN, depth = (first + second) / 2;

        if (last_lead < 0 && lead >= 0) {
            const float back = lead / (lead - last_lead), there = fwr_lerp(depth, last_depth, back);

            if (there > deepest) {
                deepest = there;
                middle = FWR_RADIANS(degrees - back * SCAN_STEP);
            }
        }
        last_lead = lead;
        last_depth = depth;
    }
    return middle;
}

static bool others_lead(const fwr_rig_model *rig, const fwr_seam *seam, fwr_ray ray) {
    const float own = sight_of(rig, seam->lens[0], ray).score;

    for (int lens = 0; lens < rig->lens_count; lens++) {
        if (sight_of(rig, lens, ray).score > own + BORDER)
            return true;
    }
    return false;
}

/* An image that wraps around jumps from one of its sides to the other. */
static bool sees_too(const fwr_rig_model *rig, int index, fwr_ray ray, fwr_xy near) {
    const fwr_lens_model *lens = &rig->lenses[index];
    const sight s = sight_of(rig, index, ray);

    return s.score > BIN_GUARD && fabsf(s.point.x - near.x) < lens->middle.x;
}

static int find_room(const fwr_rig_model *rig, const fwr_seam *seam, int bin, float middle) {
    const fwr_ray meridian = fwr_seam_meridian(seam, (float)bin + 0.5F);
    int room = FWR_MAX_ROOM;

    for (int i = 0; i < 4; i++) {
        const int lens = seam->lens[i / 2];
        const float step = i % 2 ? FWR_ROW_ANGLE : -FWR_ROW_ANGLE;
        const fwr_xy near = sight_of(rig, lens, fwr_seam_ray(seam, meridian, middle)).point;
        int rows = 0;

        while (rows <= room &&
               sees_too(rig, lens, fwr_seam_ray(seam, meridian, middle + step * (float)rows), near))
            rows += ROOM_STEP;
        room = FWR_CLAMP(rows - ROOM_STEP, 0, room);
    }
    return room;
}

/* The arc is the ring but for its longest gap. `middles` has NAN in the gaps. */
static void choose_arc(const float *middles, fwr_seam *seam) {
    int longest = 0;

    for (int i = 0, gap = 0; i < 2 * FWR_RING_BINS; i++) {
        gap = isnan(middles[i % FWR_RING_BINS]) ? gap + 1 : 0;
        if (gap > longest) {
            longest = gap;
            seam->start = (i + 1) % FWR_RING_BINS;
        }
    }
    seam->bin_count = FWR_ROUND_UP(FWR_MAX(FWR_RING_BINS - longest, 0), FWR_SEGMENT_BINS);
}

/* Bins in a gap keep the middle of the one before, and have no room. */
static void describe_bins(const fwr_rig_model *rig, const float *middles, int index, fwr_seam *seam,
                          fwr_seam_bin *bins) {
    float middle = 0, low = FWR_FAR, high = -FWR_FAR;

    for (int i = 0; i < seam->bin_count; i++) {
        const float found = middles[(seam->start + i) % FWR_RING_BINS];

        middle = isnan(found) ? middle : found;
        bins[i] = (fwr_seam_bin){index, middle, isnan(found) ? 0 : find_room(rig, seam, i, middle)};
        low = fminf(low, middle), high = fmaxf(high, middle);
    }

    /* The seam may be routed away from the middle. */
    const float reach = seam->reach + FWR_MAX_ROOM / 2.0F * FWR_ROW_ANGLE;
    seam->low = sinf(fmaxf(low - reach, FWR_RADIANS(-89)));
    seam->high = sinf(fminf(high + reach, FWR_RADIANS(89)));
}

/* Leaves the seam with no bins if the lenses do not overlap there. */
static void follow_seam(const fwr_rig_model *rig, int index, fwr_seam *seam, fwr_seam_bin *bins) {
    const fwr_ray a = axis_of(rig, seam->lens[0]), b = axis_of(rig, seam->lens[1]);
    const float apart = acosf(fwr_clampf(fwr_dot(a, b), -1, 1));
    float middles[FWR_RING_BINS];

    if (apart < MIN_APART)
        return;

    const fwr_ray z = fwr_normalize(fwr_add_scaled(b, a, -1));
    const fwr_ray x =
        fwr_normalize(fwr_cross(fabsf(z.y) < 0.7F ? (fwr_ray){0, 1, 0} : (fwr_ray){1, 0, 0}, z));
    seam->to_strip = (fwr_rotation){{x, fwr_cross(z, x), z}};
    /* A fade must be over before it comes to lenses that these two do not border on. */
    seam->reach = fwr_clampf(apart / 3, BORDER, MAX_REACH);

    for (int i = 0; i < FWR_RING_BINS; i++) {
        const fwr_ray meridian = fwr_seam_meridian(seam, (float)i + 0.5F);
        const float middle = find_middle(rig, seam, meridian);

        middles[i] = isnan(middle) || others_lead(rig, seam, fwr_seam_ray(seam, meridian, middle))
                         ? NAN
                         : middle;
    }
    choose_arc(middles, seam);
    describe_bins(rig, middles, index, seam, bins);
}

static void link_lenses(const fwr_seams *found, int lens_count, int *links) {
    int at = lens_count + 1;

    for (int lens = 0; lens < lens_count; lens++) {
        links[lens] = at;
        for (int i = 0; i < found->count; i++) {
            if (found->seams[i].lens[0] == lens || found->seams[i].lens[1] == lens)
                links[at++] = i;
        }
    }
    links[lens_count] = at;
}

fwr_status fwr_seams_find(const fwr_rig_model *rig, fwr_seams *found) {
    uint64_t borders[FWR_RIG_MAX_LENSES] = {0};
    const size_t most = (size_t)find_borders(rig, borders);
    fwr_seam *seams = calloc(most + 1, sizeof *seams);
    fwr_seam_bin *bins = calloc(most * FWR_RING_BINS + 1, sizeof *bins);
    int *links = calloc((size_t)rig->lens_count + 1 + 2 * most, sizeof *links);

    *found = (fwr_seams){.seams = seams, .bins = bins, .links = links};
    if (!seams || !bins || !links)
        return fwr_out_of_memory();

    for (int first = 0; first < rig->lens_count; first++) {
        for (int second = first + 1; second < rig->lens_count; second++) {
            fwr_seam *seam = &seams[found->count];

            if (!(borders[first] >> second & 1))
                continue;
            *seam = (fwr_seam){.lens = {first, second}, .first_bin = found->bin_count};
            follow_seam(rig, found->count, seam, bins + found->bin_count);
            found->bin_count += seam->bin_count;
            found->count += seam->bin_count > 0;
        }
    }
    link_lenses(found, rig->lens_count, links);
    found->link_count = links[rig->lens_count];
    return FWR_OK;
}

void fwr_seams_destroy(fwr_seams *seams) {
    free((void *)seams->seams);
    free((void *)seams->bins);
    free((void *)seams->links);
    *seams = (fwr_seams){0};
}
