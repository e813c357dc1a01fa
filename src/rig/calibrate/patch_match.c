/* Extracts band-pass filtered patches, and compares them by normalised cross-correlation (NCC) over
 * the samples that are valid in both. */
#include "rig/calibrate/patch_match.h"

#include "rig/ray.h"

#include <string.h>

enum {
    MAX_SIZE = FWR_PATCH_MAX_SIZE,
    CELL = 4, /* samples between the grid nodes at which the lens model is evaluated */
    NODES = MAX_SIZE / CELL + 2,
    OFFSETS = 2 * FWR_MAX_SEARCH_RADIUS + 1,
    MIN_VALID_SAMPLES = FWR_PATCH_SIZE * FWR_PATCH_SIZE / 5,
};

#define MIN_DETAIL 0.6F      /* RMS, in luma levels */
#define MIN_NCC 0.6F         /* of the best peak */
#define MAX_PEAK_RATIO 0.85F /* of the second peak's score to the best's */
#define MIN_ISOTROPY 0.15F

typedef float float4 __attribute__((vector_size(16)));

typedef struct node {
    float x, y, margin;
} node;

fwr_tangent_plane fwr_tangent_plane_at(fwr_ray centre, float step) {
    const fwr_ray axis = fabsf(centre.y) < 0.9F ? (fwr_ray){0, 1, 0} : (fwr_ray){0, 0, 1};
    const fwr_ray right = fwr_normalize(fwr_cross(axis, centre));

    return (fwr_tangent_plane){centre, right, fwr_cross(centre, right), step};
}

fwr_ray fwr_tangent_plane_ray(const fwr_tangent_plane *s, fwr_xy offset) {
    const float x = offset.x * s->step, y = offset.y * s->step;

    return fwr_normalize((fwr_ray){s->centre.x + x * s->right.x + y * s->down.x,
                                   s->centre.y + x * s->right.y + y * s->down.y,
                                   s->centre.z + x * s->right.z + y * s->down.z});
}

static node lerp(node a, node b, float t) {
    return (node){a.x + t * (b.x - a.x), a.y + t * (b.y - a.y),
                  a.margin + t * (b.margin - a.margin)};
}

/* Fills `detail` with unfiltered luma, and `valid`, for `side` by `side` samples. */
static void sample(fwr_patch *patch, const fwr_rig_model *model, int index,
                   const fwr_pyramid *pyramid, const fwr_tangent_plane *plane, int side) {
    const fwr_lens_model *lens = &model->lenses[index];
    const fwr_raster *raster = fwr_pyramid_level(pyramid, plane->step * lens->focal);
    const float middle = (side - 1) / 2.0F, clearance = 1 / raster->scale.x - 1;
    node nodes[NODES][NODES] = {0};

    for (int y = 0; y < side / CELL + 2; y++) {
        for (int x = 0; x < side / CELL + 2; x++) {
            const fwr_ray ray =
                fwr_tangent_plane_ray(plane, (fwr_xy){x * CELL - middle, y * CELL - middle});
            fwr_xy p;
            const bool projected = fwr_lens_project(lens, ray, &p);

            nodes[y][x] =
                (node){p.x, p.y, projected ? fwr_lens_margin(lens, model->mask_data, p) : -FWR_FAR};
        }
    }

    for (int y = 0; y < side; y++) {
        const node *above = nodes[y / CELL], *below = nodes[y / CELL + 1];
        const float down = (float)(y % CELL) / CELL;

        for (int x = 0; x < side; x++) {
            const node left = lerp(above[x / CELL], below[x / CELL], down);
            const node right = lerp(above[x / CELL + 1], below[x / CELL + 1], down);
            const node at = lerp(left, right, (float)(x % CELL) / CELL);
            const bool valid = at.margin > clearance;

            patch->valid[y][x] = valid;
            patch->detail[y][x] = valid ? fwr_raster_sample(raster, (fwr_xy){at.x, at.y}) : 0;
        }
    }
}

/* Box sums over the 3x3 and the 7x7 samples around each sample of row `y`, without the border. */
static void box_sums(float (*values)[MAX_SIZE], int y, int side, float *narrow, float *wide) {
    float three[MAX_SIZE] = {0}, seven[MAX_SIZE] = {0};

    for (int x = 0; x < side + 2 * FWR_PATCH_BORDER; x++) {
        three[x] = values[y + 2][x] + values[y + 3][x] + values[y + 4][x];
        seven[x] = three[x] + values[y][x] + values[y + 1][x] + values[y + 5][x] + values[y + 6][x];
    }
    for (int x = 0; x < side; x++) {
        narrow[x] = three[x + 2] + three[x + 3] + three[x + 4];
        wide[x] = seven[x] + seven[x + 1] + seven[x + 2] + seven[x + 3] + seven[x + 4] +
                  seven[x + 5] + seven[x + 6];
    }
}

bool fwr_patch_extract(fwr_patch *patch, const fwr_rig_model *model, int lens,
                       const fwr_pyramid *pyramid, const fwr_tangent_plane *plane, int radius) {
    const int side = FWR_PATCH_SIZE + 2 * radius;

    sample(patch, model, lens, pyramid, plane, side + 2 * FWR_PATCH_BORDER);
    patch->side = side;
    patch->count = patch->energy = 0;

    /* In place: a row's result needs only that row and those below. */
    for (int y = 0; y < side; y++) {
        float narrow[MAX_SIZE], wide[MAX_SIZE], narrow_valid[MAX_SIZE], wide_valid[MAX_SIZE];

        box_sums(patch->detail, y, side, narrow, wide);
        box_sums(patch->valid, y, side, narrow_valid, wide_valid);
        for (int x = 0; x < side; x++) {
            const bool valid = narrow_valid[x] == 9 && wide_valid[x] >= 42;
            const float detail = valid ? narrow[x] / 9 - wide[x] / wide_valid[x] : 0;

            patch->detail[y][x] = detail;
            patch->square[y][x] = detail * detail;
            patch->valid[y][x] = valid;
            patch->count += valid;
            patch->energy += detail * detail;
        }
    }
    return patch->count >= MIN_VALID_SAMPLES &&
           patch->energy >= MIN_DETAIL * MIN_DETAIL * patch->count;
}

/* The dot product of a patch with the part of a window whose corner is (x, y). */
static float correlate(const float (*patch)[MAX_SIZE], const float (*window)[MAX_SIZE], int x,
                       int y) {
    float4 sums[3] = {{0}};

    for (int row = 0; row < FWR_PATCH_SIZE; row++) {
        for (int i = 0; i < FWR_PATCH_SIZE / 4; i++) {
            float4 a, b;

            memcpy(&a, patch[row] + 4 * (ptrdiff_t)i, sizeof a);
            memcpy(&b, window[y + row] + x + 4 * (ptrdiff_t)i, sizeof b);
            sums[i % 3] += a * b;
        }
    }

    const float4 sum = sums[0] + sums[1] + sums[2];
    return sum[0] + sum[1] + sum[2] + sum[3];
}

typedef struct comparison {
    float ncc;   /* from -1 to 1 */
    float score; /* lower where fewer samples are valid, since chance peaks are higher there */
} comparison;

static comparison compare(const fwr_patch *patch, const fwr_patch *window, int x, int y) {
    const bool whole = window->count == (float)(window->side * window->side);
    const float patch_energy =
        whole ? patch->energy : correlate(patch->square, window->valid, x, y);
    const float shared = patch_energy / patch->energy;

    if (shared * patch->count < MIN_VALID_SAMPLES)
        return (comparison){-1, -1};

    const float window_energy = correlate(patch->valid, window->square, x, y);
    const float ncc =
        correlate(patch->detail, window->detail, x, y) / sqrtf(patch_energy * window_energy + 1);
    return (comparison){ncc, ncc * sqrtf(sqrtf(shared))};
}

/* Whether no neighbour scores higher. */
static bool is_peak(comparison (*map)[OFFSETS], int size, int x, int y) {
    for (int v = FWR_MAX(y - 1, 0); v <= FWR_MIN(y + 1, size - 1); v++)
        for (int u = FWR_MAX(x - 1, 0); u <= FWR_MIN(x + 1, size - 1); u++)
            if (map[v][u].score > map[y][x].score)
                return false;
    return true;
}

static bool has_second_peak(comparison (*map)[OFFSETS], int size, int x, int y) {
    for (int v = 0; v < size; v++)
        for (int u = 0; u < size; u++)
            if (map[v][u].score > MAX_PEAK_RATIO * map[y][x].score && (u != x || v != y) &&
                is_peak(map, size, u, v))
                return true;
    return false;
}

/* Sub-sample refinement: fits a paraboloid to the peak, and sets `to` to the offset of its
 * maximum. */
static bool refine_peak(comparison (*map)[OFFSETS], int x, int y, fwr_patch_match *match) {
    float c[3][3];

    for (int i = 0; i < 9; i++) {
        c[i / 3][i % 3] = map[y + i / 3 - 1][x + i % 3 - 1].ncc;
        if (c[i / 3][i % 3] == -1)
            return false;
    }

    const float gx = (c[1][2] - c[1][0]) / 2, gy = (c[2][1] - c[0][1]) / 2;
    const float xx = 2 * c[1][1] - c[1][0] - c[1][2], yy = 2 * c[1][1] - c[0][1] - c[2][1];
    const float xy = (c[0][2] + c[2][0] - c[0][0] - c[2][2]) / 4;
    const float mean = (xx + yy) / 2, spread = fwr_length((xx - yy) / 2, xy);
    if (mean - spread < 1e-3F)
        return false;

    const float determinant = xx * yy - xy * xy, angle = atan2f(2 * xy, xx - yy) / 2;
    match->to = (fwr_xy){(gx * yy - gy * xy) / determinant, (gy * xx - gx * xy) / determinant};
    match->major_axis = (fwr_xy){cosf(angle), sinf(angle)};
    match->isotropy = sqrtf((mean - spread) / (mean + spread));
    return match->isotropy >= MIN_ISOTROPY && fwr_length(match->to.x, match->to.y) < 1.5F;
}

/* The centroid of the shared detail. The offset was measured there, and not necessarily at the
 * patch's middle. */
static fwr_xy centre_of_detail(const fwr_patch *patch, const fwr_patch *window, int x, int y) {
    const float middle = (FWR_PATCH_SIZE - 1) / 2.0F;
    float total = 0, across = 0, down = 0;

    for (int v = 0; v < FWR_PATCH_SIZE; v++) {
        for (int u = 0; u < FWR_PATCH_SIZE; u++) {
            const float weight = patch->square[v][u] * window->valid[y + v][x + u];

            total += weight;
            across += weight * u;
            down += weight * v;
        }
    }
    return (fwr_xy){across / total - middle, down / total - middle};
}

bool fwr_patch_search(const fwr_patch *patch, const fwr_patch *window, fwr_patch_match *match) {
    const int radius = (window->side - FWR_PATCH_SIZE) / 2, size = 2 * radius + 1;
    comparison map[OFFSETS][OFFSETS] = {0};
    int x = 0, y = 0;

    for (int v = 0; v < size; v++) {
        for (int u = 0; u < size; u++) {
            map[v][u] = compare(patch, window, u, v);
            if (map[v][u].score > map[y][x].score) {
                x = u;
                y = v;
            }
        }
    }
    if (FWR_MIN(x, y) == 0 || FWR_MAX(x, y) == size - 1 || map[y][x].ncc < MIN_NCC ||
        has_second_peak(map, size, x, y) || !refine_peak(map, x, y, match))
        return false;

    match->from = centre_of_detail(patch, window, x, y);
    match->to.x += match->from.x + (float)(x - radius);
    match->to.y += match->from.y + (float)(y - radius);
    return true;
}
