/* Takes the bounding box of what is lit in each lens's part of the picture. */
#include "rig/detect/circles.h"

#include "rig/detect/fisheyes.h"

enum {
    GRID = 192,     /* samples along each side of a region */
    MIN_LIT = 3,    /* samples of a row or column that is not a black bar's */
    BLACK = 32,     /* the brightest luma that counts as that, in either range */
    MIN_RADIUS = 32 /* pixels */
};

/* The ratio by which the sides of two boxes may differ: a frame or dark scenery may cut a circle.
 */
#define MAX_MISMATCH 1.12

/* Low and high, in x and in y. */
typedef struct box {
    double side[2][2];
} box;

static double size_of(const box *b, int axis) {
    return b->side[axis][1] - b->side[axis][0];
}

static double position_in(const box *b, int axis, double share) {
    return b->side[axis][0] + share * size_of(b, axis);
}

/* Of the longest run of lit rows and that of lit columns, which leaves out a logo in a bar; or with
 * `across_gaps`, of all. */
static box lit_box(const fwr_raster *luma, box region, bool across_gaps) {
    int lit[2][GRID] = {0};
    box found = {0};

    for (int row = 0; row < GRID; row++) {
        for (int column = 0; column < GRID; column++) {
            const fwr_xy p = {position_in(&region, 0, (column + 0.5) / GRID),
                              position_in(&region, 1, (row + 0.5) / GRID)};
            const bool is_lit = fwr_raster_sample(luma, p) > BLACK;

            lit[0][column] += is_lit;
            lit[1][row] += is_lit;
        }
    }
    for (int axis = 0; axis < 2; axis++) {
        for (int i = 0, first = -1, longest = 0; i < GRID; i++) {
            if (lit[axis][i] < MIN_LIT) {
                first = across_gaps ? first : -1;
                continue;
            }
            first = first < 0 ? i : first;
            if (i - first >= longest) {
                longest = i - first;
                found.side[axis][0] = position_in(&region, axis, (double)first / GRID);
                found.side[axis][1] = position_in(&region, axis, (i + 1.0) / GRID);
            }
        }
    }
    return found;
}

static bool locate_in(const fwr_raster luma[2], const box regions[2], fwr_circle circles[2]) {
    double shortest = INFINITY, longest = 0;

    for (int i = 0; i < 2; i++) {
        const box lit = lit_box(&luma[i], regions[i], false);

        circles[i] = (fwr_circle){position_in(&lit, 0, 0.5), position_in(&lit, 1, 0.5), 0};
        shortest = fmin(shortest, fmin(size_of(&lit, 0), size_of(&lit, 1)));
        longest = fmax(longest, fmax(size_of(&lit, 0), size_of(&lit, 1)));
    }
    circles[0].radius = circles[1].radius = round(longest / 2);
    return longest >= 2 * MIN_RADIUS && longest < MAX_MISMATCH * shortest &&
           fwr_circle_content(&luma[0], circles[0]) == FWR_CONTENT_CIRCLE &&
           fwr_circle_content(&luma[1], circles[1]) == FWR_CONTENT_CIRCLE;
}

bool fwr_locate_circles(const fwr_raster luma[2], fwr_circle circles[2]) {
    const box whole = {{{0, luma->width}, {0, luma->height}}};

    if (luma[0].data != luma[1].data)
        return locate_in(luma, (const box[]){whole, whole}, circles);

    /* They part in the middle of the picture, or else in that of all that is lit. */
    const box around[2] = {whole, lit_box(luma, whole, true)};
    for (int i = 0; i < 4; i++) {
        const int axis = i % 2;
        box halves[2] = {whole, whole};

        halves[0].side[axis][1] = halves[1].side[axis][0] = position_in(&around[i / 2], axis, 0.5);
        if (locate_in(luma, halves, circles))
            return true;
    }
    return false;
}
