/* Detects the edge between the image and the dark surround along radial scan lines, and fits the
 * circle with the most inliers, as RANSAC does. Dark scenery at the edge only makes its own scan
 * lines outliers. */
#include "rig/calibrate/image_circle.h"

enum {
    SCAN_LINES = 240,
    STEPS = 256,       /* along a scan line, from MIN_RADIUS to MAX_RADIUS */
    EDGE_STEPS = 5,    /* from the middle of an edge to either side of it */
    BEYOND_STEPS = 40, /* past an edge, all of which must be darker */
    MIN_CONTRAST = 12, /* luma levels */
    BLACK = 20,        /* the highest luma of padding, in either range */
};

/* In radii of the initial circle. */
#define MIN_RADIUS 0.72
#define MAX_RADIUS 1.3
#define TOLERANCE 0.005
#define MAX_PADDING 0.08
#define MAX_DECENTRING 0.006 /* of a lens's axis from the middle of its circle */

/* The region of an image that belongs to one lens: low and high, in x and in y. */
typedef struct box {
    double side[2][2];
} box;

typedef struct search {
    const fwr_pyramid_set *images;
    int lens;
    fwr_circle initial;
    box own;
    int count;
    fwr_xy edges[SCAN_LINES];
    bool has_edge[SCAN_LINES]; /* of each scan line */
} search;

fwr_circle fwr_lens_circle(const fwr_lens *lens) {
    const fwr_crop *c = &lens->crop;

    if (!c->set)
        return (fwr_circle){lens->width / 2.0 + lens->shift_x, lens->height / 2.0 + lens->shift_y,
                            FWR_MIN(lens->width, lens->height) / 2.0};
    return (fwr_circle){(c->left + c->right) / 2, (c->top + c->bottom) / 2,
                        fmin(c->right - c->left, c->bottom - c->top) / 2};
}

void fwr_lens_set_circle(fwr_lens *lens, fwr_circle c) {
    lens->crop = (fwr_crop){true, ceil(c.x - c.radius), floor(c.x + c.radius), ceil(c.y - c.radius),
                            floor(c.y + c.radius)};
}

/* Lenses that share an image are divided halfway between their centres, which for two is the
 * image's middle. The other sides are unbounded. */
static box lens_region(const fwr_pyramid_set *images, const fwr_rig *rig, int index) {
    const fwr_lens *lens = &rig->lenses[index];
    const fwr_circle own = fwr_lens_circle(lens);
    box part = {{{-FWR_FAR, FWR_FAR}, {-FWR_FAR, FWR_FAR}}};

    for (int i = 0; i < rig->lens_count; i++) {
        const fwr_circle other = fwr_lens_circle(&rig->lenses[i]);
        const int axis = fabs(other.y - own.y) > fabs(other.x - own.x);
        const double from = axis ? own.y : own.x, to = axis ? other.y : other.x;
        const double middle = (axis ? lens->height : lens->width) / 2.0;
        const double between =
            fabs((from + to) / 2 - middle) < own.radius / 4 ? middle : (from + to) / 2;

        if (!fwr_lenses_share_image(images, index, i) || fabs(to - from) < own.radius)
            continue;
        if (to > from)
            part.side[axis][1] = fmin(part.side[axis][1], between);
        else
            part.side[axis][0] = fmax(part.side[axis][0], between);
    }
    return part;
}

static bool in_region(const search *s, fwr_xy p) {
    const fwr_raster *image = fwr_pyramid_set_get(s->images, 0, s->lens)->luma;

    return p.x >= fmax(s->own.side[0][0], 0) && p.x <= fmin(s->own.side[0][1], image->width) &&
           p.y >= fmax(s->own.side[1][0], 0) && p.y <= fmin(s->own.side[1][1], image->height);
}

/* The mean of all frames. */
static float brightness(const search *s, fwr_xy p, float spacing) {
    float sum = 0;

    for (int frame = 0; frame < s->images->frames; frame++)
        sum += fwr_raster_sample(
            fwr_pyramid_level(fwr_pyramid_set_get(s->images, frame, s->lens), spacing), p);
    return sum / s->images->frames;
}

/* The step at which the profile has fallen halfway to the dark level, or 0 if it has no such
 * edge. */
static float find_falling_edge(const float *profile, int count) {
    float best = 0, half = 0;
    int at = 0;

    for (int i = EDGE_STEPS; i < count - EDGE_STEPS; i++) {
        const float inside = profile[i - EDGE_STEPS];
        float outside = 0;

        for (int k = i + EDGE_STEPS; k < FWR_MIN(i + BEYOND_STEPS, count); k++)
            outside = fwr_maxf(outside, profile[k]);

        const float score = (inside - outside) / (outside + BLACK);
        if (inside - outside >= MIN_CONTRAST && score > fwr_maxf(best, 0.3F)) {
            best = score;
            half = (inside + outside) / 2;
            at = i;
        }
    }
    if (!at)
        return 0;

    int i = at + EDGE_STEPS - 1;
    while (profile[i] < half)
        i--;
    return i + (profile[i] - half) / (profile[i] - profile[i + 1]);
}

static void scan_radially(void *context, int line, int worker) {
    search *s = context;
    const double angle = 2 * FWR_PI * line / SCAN_LINES;
    const double start = MIN_RADIUS * s->initial.radius;
    const double step = (MAX_RADIUS - MIN_RADIUS) * s->initial.radius / STEPS;
    const fwr_xy first = {s->initial.x + start * cos(angle), s->initial.y + start * sin(angle)};
    const fwr_xy stride = {step * cos(angle), step * sin(angle)};
    float profile[STEPS];
    int count = 0;
    (void)worker;

    for (; count < STEPS; count++) {
        const fwr_xy p = {first.x + count * stride.x, first.y + count * stride.y};

        if (!in_region(s, p))
            break;
        profile[count] = brightness(s, p, step);
    }

    const float edge_step = find_falling_edge(profile, count);
    s->has_edge[line] = edge_step > 0;
    s->edges[line] = (fwr_xy){first.x + edge_step * stride.x, first.y + edge_step * stride.y};
}

/* An algebraic least-squares fit, which is linear in x² + y². The radius is 0 for collinear
 * points. */
static fwr_circle fit_circle(const fwr_xy *points, int count) {
    double mx = 0, my = 0, xx = 0, xy = 0, yy = 0, xr = 0, yr = 0;

    for (int i = 0; i < count; i++) {
        mx += (double)points[i].x / count;
        my += (double)points[i].y / count;
    }
    for (int i = 0; i < count; i++) {
        const double x = points[i].x - mx, y = points[i].y - my;

        xx += x * x;
        xy += x * y;
        yy += y * y;
        xr += x * (x * x + y * y) / 2;
        yr += y * (x * x + y * y) / 2;
    }

    const double determinant = xx * yy - xy * xy;
    if (determinant < 1e-6)
        return (fwr_circle){0};

    const double x = (xr * yy - yr * xy) / determinant, y = (yr * xx - xr * xy) / determinant;
    return (fwr_circle){mx + x, my + y, sqrt(x * x + y * y + (xx + yy) / count)};
}

static int collect_inliers(const search *s, fwr_circle circle, fwr_xy *inliers) {
    const double tolerance = fmax(TOLERANCE * s->initial.radius, 1);
    int count = 0;

    for (int i = 0; i < s->count; i++) {
        const fwr_xy p = s->edges[i];

        if (fabs(fwr_length(p.x - circle.x, p.y - circle.y) - circle.radius) < tolerance)
            inliers[count++] = p;
    }
    return count;
}

static bool find_consensus_circle(const search *s, fwr_circle *circle) {
    fwr_xy inliers[SCAN_LINES];
    int best_count = 0;

    for (int parts = 3; parts <= 6; parts++) {
        for (int i = 0; i < s->count; i++) {
            const fwr_xy three[3] = {s->edges[i], s->edges[(i + s->count / parts) % s->count],
                                     s->edges[(i + 2 * s->count / parts) % s->count]};
            const fwr_circle tried = fit_circle(three, 3);
            const int count = collect_inliers(s, tried, inliers);

            if (count > best_count) {
                best_count = count;
                *circle = tried;
            }
        }
    }
    if (best_count < FWR_MAX(SCAN_LINES / 5, s->count / 3))
        return false;

    for (int round = 0; round < 3; round++)
        *circle = fit_circle(inliers, collect_inliers(s, *circle, inliers));
    return hypot(circle->x - s->initial.x, circle->y - s->initial.y) < s->initial.radius / 4 &&
           circle->radius > MIN_RADIUS * s->initial.radius;
}

/* Whether the line at `position` on an axis is black across the middle of the circle. */
static bool is_black(const search *s, fwr_circle c, int axis, double position) {
    for (int i = -16; i <= 16; i++) {
        const double along = (axis ? c.x : c.y) + i * c.radius / 64;
        const fwr_xy p = {axis ? along : position, axis ? position : along};

        if (brightness(s, p, 1) > BLACK)
            return false;
    }
    return true;
}

/* Video that was padded to a square has black bars that cut into the circle. */
static void exclude_padding(search *s, fwr_circle c) {
    for (int i = 0; i < 4; i++) {
        const int axis = i / 2, high = i % 2, outwards = high ? 1 : -1;
        const double edge = (axis ? c.y : c.x) + outwards * c.radius;
        const int max_depth = (int)(MAX_PADDING * c.radius);
        double *side = &s->own.side[axis][high];
        int depth = 0;

        while (depth < max_depth && is_black(s, c, axis, edge - outwards * depth))
            depth++;
        if (depth > 0 && depth < max_depth)
            *side = outwards * fmin(outwards * *side, outwards * edge - depth - 2);
    }
}

/* A large circle inside both the circle and the box. */
static fwr_circle inscribe(fwr_circle c, const box *part) {
    const double left = fmax(c.x - c.radius, part->side[0][0]);
    const double right = fmin(c.x + c.radius, part->side[0][1]);
    const double top = fmax(c.y - c.radius, part->side[1][0]);
    const double bottom = fmin(c.y + c.radius, part->side[1][1]);
    const double radius = fmin(right - left, bottom - top) / 2;
    const double x = FWR_CLAMP(c.x, left + radius, right - radius);
    const double y = FWR_CLAMP(c.y, top + radius, bottom - radius);

    return (fwr_circle){x, y, fmin(radius, c.radius - hypot(x - c.x, y - c.y))};
}

bool fwr_find_image_circle(fwr_thread_pool *thread_pool, const fwr_pyramid_set *images,
                           fwr_rig *rig, int index) {
    fwr_lens *lens = &rig->lenses[index];
    search s = {images, index, fwr_lens_circle(lens), .own = lens_region(images, rig, index)};
    fwr_circle circle = {0};

    if (!fwr_lens_is_circular(lens))
        return false;
    fwr_parallel_for(thread_pool, SCAN_LINES, scan_radially, &s);
    for (int i = 0; i < SCAN_LINES; i++) {
        if (s.has_edge[i])
            s.edges[s.count++] = s.edges[i];
    }
    if (!find_consensus_circle(&s, &circle))
        return false;

    const double x = circle.x - lens->width / 2.0, y = circle.y - lens->height / 2.0;
    if (!rig->factory ||
        hypot(x - lens->shift_x, y - lens->shift_y) > MAX_DECENTRING * circle.radius) {
        lens->shift_x = x;
        lens->shift_y = y;
    }

    /* The edge was detected at half brightness, so the usable circle is a little smaller. */
    circle.radius -= 1 + TOLERANCE * circle.radius;
    exclude_padding(&s, circle);
    fwr_lens_set_circle(lens, inscribe(circle, &s.own));
    return true;
}
