/* Compares a lens's corners with its middle, and the middles of two lenses with each other. */
#include "rig/detect/fisheyes.h"

#include "rig/calibrate/quantile.h"

enum {
    GRID = 48,         /* samples across a circle */
    MIN_CONTRAST = 8,  /* luma levels */
    MAX_CORNER = 64,   /* the luma that stray light may give the corners */
    MAX_DISPARITY = 4, /* samples */
    SECTORS = 24,      /* of a rim */
    SECTOR_SAMPLES = 8,
    BOX = 4, /* reads along each side of a sample */
};

/* In radii. A circle may be a little larger than its square. */
#define INSIDE 0.7
#define RIM 0.88
#define OUTSIDE 1.2
#define STRETCHED 1.04 /* filling a 16:9 frame gives 1.125 */

/* Of the detail of two views that look the same way. Unrelated ones have less than 0.2. */
#define MIN_CORRELATION 0.5

/* From -1 to 1. */
static double grid_position(double index) {
    return 2 * (index + 0.5) / GRID - 1;
}

static float read_at(const fwr_raster *luma, fwr_circle c, double x, double y) {
    return fwr_raster_sample(luma, (fwr_xy){c.x + x * c.radius, c.y + y * c.radius});
}

fwr_lens_content fwr_circle_content(const fwr_raster *luma, fwr_circle circle) {
    double inside[GRID * GRID], outside[GRID * GRID];
    int in = 0, out = 0;

    for (int row = 0; row < GRID; row++) {
        for (int column = 0; column < GRID; column++) {
            const double x = grid_position(column), y = grid_position(row);

            if (hypot(x, y) < INSIDE)
                inside[in++] = read_at(luma, circle, x, y);
            if (hypot(x, y) > OUTSIDE)
                outside[out++] = read_at(luma, circle, x, y);
        }
    }

    /* One corner may have a logo, or the sun's flare. */
    const double corners = fwr_quantile(outside, out, 0.7), bright = fwr_quantile(inside, in, 0.9);
    if (corners < MAX_CORNER && bright > corners + MIN_CONTRAST)
        return FWR_CONTENT_CIRCLE;
    return bright - fwr_quantile(inside, in, 0.1) < MIN_CONTRAST ? FWR_CONTENT_BLANK
                                                                 : FWR_CONTENT_FLAT;
}

/* The mean of a sample's area, which evens out a dark sensor's noise. */
static float read_box(const fwr_raster *luma, fwr_circle c, double x, double y) {
    float sum = 0;

    for (int row = 0; row < BOX; row++) {
        for (int column = 0; column < BOX; column++)
            sum +=
                read_at(luma, c, x + (double)column / (BOX * GRID), y + (double)row / (BOX * GRID));
    }
    return sum / (BOX * BOX);
}

bool fwr_rim_has_detail(const fwr_raster *luma, fwr_circle circle) {
    int detailed = 0;

    for (int sector = 0; sector < SECTORS; sector++) {
        float darkest = UINT8_MAX, brightest = 0;

        for (int i = 0; i < SECTOR_SAMPLES; i++) {
            const double angle = 2 * FWR_PI * (sector + (double)i / SECTOR_SAMPLES) / SECTORS;
            const float level = read_box(luma, circle, RIM * cos(angle), RIM * sin(angle));

            darkest = fwr_minf(darkest, level);
            brightest = fwr_maxf(brightest, level);
        }
        detailed += brightest - darkest > 2 * MIN_CONTRAST;
    }
    return detailed >= SECTORS / 4;
}

/* `side` is -1 or 1, across the line through both circles. */
static bool is_lit_beyond(const fwr_raster *luma, fwr_circle c, bool stacked, int side) {
    const double across = (stacked ? c.x : c.y) + side * STRETCHED * c.radius;
    bool lit = false;

    if (across < 0 || across > (stacked ? luma->width : luma->height))
        return false;
    for (int i = 0; i < GRID; i++) {
        const float along = (stacked ? c.y : c.x) + grid_position(i) * c.radius / 4;

        lit |= fwr_raster_sample(luma, stacked ? (fwr_xy){across, along}
                                               : (fwr_xy){along, across}) > MAX_CORNER;
    }
    return lit;
}

bool fwr_circles_are_stretched(const fwr_raster *luma, const fwr_lens lenses[2]) {
    const fwr_circle a = fwr_lens_circle(&lenses[0]), b = fwr_lens_circle(&lenses[1]);
    const bool stacked = fabs(b.y - a.y) > fabs(b.x - a.x);

    return (is_lit_beyond(luma, a, stacked, -1) || is_lit_beyond(luma, b, stacked, -1)) &&
           (is_lit_beyond(luma, a, stacked, 1) || is_lit_beyond(luma, b, stacked, 1));
}

/* Differences along the rows, since any two views of one horizon are alike down their columns. */
static void find_detail(const fwr_raster *luma, const fwr_lens *lens, float detail[GRID][GRID]) {
    const fwr_circle circle = fwr_lens_circle(lens);

    for (int row = 0; row < GRID; row++) {
        float before = 0;

        for (int column = -1; column < GRID; column++) {
            const float level =
                read_box(luma, circle, grid_position(column) / 2, grid_position(row) / 2);

            if (column >= 0)
                detail[row][column] = level - before;
            before = level;
        }
    }
}

static double correlation(float a[GRID][GRID], float b[GRID][GRID], int right, int down) {
    double ab = 0, aa = 0, bb = 0;

    for (int y = MAX_DISPARITY; y < GRID - MAX_DISPARITY; y++) {
        for (int x = MAX_DISPARITY; x < GRID - MAX_DISPARITY; x++) {
            const double first = a[y][x], second = b[y + down][x + right];

            ab += first * second;
            aa += first * first;
            bb += second * second;
        }
    }
    return ab / sqrt(aa * bb + 1);
}

bool fwr_lenses_look_alike(const fwr_raster luma[2], const fwr_lens lenses[2]) {
    float detail[2][GRID][GRID];

    for (int i = 0; i < 2; i++)
        find_detail(&luma[i], &lenses[i], detail[i]);
    for (int down = -MAX_DISPARITY; down <= MAX_DISPARITY; down++) {
        for (int right = -MAX_DISPARITY; right <= MAX_DISPARITY; right++) {
            if (correlation(detail[0], detail[1], right, down) > MIN_CORRELATION)
                return true;
        }
    }
    return false;
}
