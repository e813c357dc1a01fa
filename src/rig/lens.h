/* The lens model, in a form that the host and the CUDA kernels both compile.
 *
 * Rays are unit vectors with x to the right, y down and z ahead. Points are pixels of the lens's
 * image with the origin at its corner, so the first pixel's centre is (0.5, 0.5). */
#ifndef FWR_RIG_LENS_H
#define FWR_RIG_LENS_H

#include "base/arith.h"
#include "rig/rig.h"

#include <math.h>

#define FWR_PI 3.14159265358979323846
#define FWR_RADIANS(degrees) ((degrees) * (FWR_PI / 180))

/* Pixels: farther than any image reaches. */
#define FWR_FAR 1e6F

/* Pixels from a point to the farthest centre of a tap of its bilinear sample, rounded up. */
#define FWR_BILINEAR_RADIUS 1.5F

/* Pixels by which a lens may be extended to meet another; see warp/lens_weight.h. */
#define FWR_LENS_RIM 4.0F

/* Radians around an include mask, across which the other lenses fade out. */
#define FWR_INCLUDE_MASK_FADE 0.05F

typedef struct fwr_xy {
    float x, y;
} fwr_xy;

typedef struct fwr_ray {
    float x, y, z;
} fwr_ray;

typedef struct fwr_rotation {
    fwr_ray row[3];
} fwr_rotation;

/* Where bilinear sampling reads nothing from outside the crop: the intersection of the rectangle
 * and the circle. */
typedef struct fwr_lens_area {
    float left, right, top, bottom;
    fwr_xy centre;
    float radius;
} fwr_lens_area;

/* The include or the exclude masks of one lens, as a signed distance field: nodes `cell` pixels
 * apart, row by row, from the image's corner. With no such masks it has no columns. */
typedef struct fwr_lens_masks {
    int first; /* in the rig model's `mask_data` */
    int columns, rows;
    float cell;
} fwr_lens_masks;

typedef struct fwr_lens_model {
    fwr_rotation from_rig;
    fwr_lens_type type;
    float focal;     /* pixels per radian at the centre, before radial distortion */
    float aspect;    /* the vertical focal length over that */
    float radial[4]; /* the distortion polynomial, highest power first, of radius / `unit` */
    float unit;
    fwr_xy shift, shear, middle;
    float xi, terms[FWR_RADIAL_TERMS], tangential[2]; /* see fwr_lens_terms */

    /* Beyond these the projection or the distortion is no longer monotonic. */
    float max_angle, max_ideal_radius, max_radius;
    /* Rays farther from the axis than this angle cannot affect the lens. */
    float cull_angle;

    fwr_lens_area area[2]; /* for luma and for chroma */
    float filter_margin;   /* pixels by which those are narrowed, for filters wider than bilinear */
    fwr_lens_masks excluded, included;
} fwr_lens_model;

/* The focal length in pixels per radian at the centre of the lens's image, before radial
 * distortion. */
double fwr_lens_focal(const fwr_lens *lens);

/* As fwr_lens_radius(), with the lens's radial `terms` if it has any. */
double fwr_lens_ideal_radius(const fwr_lens *lens, double angle);

/* Radians from the axis up to which that rises. */
double fwr_lens_max_angle(const fwr_lens *lens);

static inline double fwr_lens_aspect(const fwr_lens *lens) {
    return lens->aspect > 0 ? lens->aspect : 1;
}

/* Whether the lens's crop is a circle rather than a rectangle. */
bool fwr_lens_is_circular(const fwr_lens *lens);

/* Each is one instruction, as fminf() and fmaxf() are only on CUDA. If `a` is a NaN, they give `b`.
 */
FWR_INLINE float fwr_minf(float a, float b) {
#ifdef __CUDA_ARCH__
    return fminf(a, b);
#else
    return a < b ? a : b;
#endif
}

FWR_INLINE float fwr_maxf(float a, float b) {
#ifdef __CUDA_ARCH__
    return fmaxf(a, b);
#else
    return a > b ? a : b;
#endif
}

FWR_INLINE float fwr_clampf(float x, float low, float high) {
    return fwr_minf(fwr_maxf(x, low), high);
}

/* Where a position falls in a table: the entry at or before it, and the next one's share. */
typedef struct fwr_interval {
    int first;
    float share;
} fwr_interval;

/* Both entries are in the table whatever the position, even a NaN. It has two or more. */
FWR_INLINE fwr_interval fwr_interval_at(float position, int entries) {
    const float inside = fwr_clampf(position, 0, (float)(entries - 1));
    const unsigned whole = (unsigned)(int)inside, last = (unsigned)(entries - 2);
    const int first = (int)FWR_MIN(whole, last);
    const fwr_interval interval = {first, inside - (float)first};

    return interval;
}

FWR_INLINE float fwr_lerp(float a, float b, float share) {
    return a + share * (b - a);
}

/* Rises smoothly from 0 at `from` to 1 at `to`. */
FWR_INLINE float fwr_smoothstep(float from, float to, float x) {
    const float t = fwr_clampf((x - from) * (1 / (to - from)), 0, 1);

    return t * t * (3 - 2 * t);
}

/* A minimax polynomial, as exact as a float. It is several times as fast as the host's atan2f(). */
FWR_INLINE float fwr_atan2(float y, float x) {
    const float high = fwr_maxf(fabsf(x), fabsf(y)), low = fwr_minf(fabsf(x), fabsf(y));
    const float t = low / fwr_maxf(high, 1e-30F), s = t * t, q = s * s;
    const float head = 0.999999336F - 0.333298606F * s + (0.199465636F - 0.139086196F * s) * q;
    const float tail = 0.0964217218F - 0.0559119889F * s + (0.0218627273F - 0.00405450439F * s) * q;
    const float octant = t * (head + tail * q * q);
    const float quadrant = fabsf(y) > fabsf(x) ? (float)(FWR_PI / 2) - octant : octant;

    return copysignf(x < 0 ? (float)FWR_PI - quadrant : quadrant, y);
}

/* Where two lenses only just meet, each must be extended over the filter margins of both. */
FWR_INLINE float fwr_lens_rim(const fwr_lens_model *lens) {
    return FWR_LENS_RIM + 2 * lens->filter_margin;
}

FWR_INLINE float fwr_length(float x, float y) {
    return sqrtf(x * x + y * y);
}

FWR_INLINE float fwr_dot(fwr_ray a, fwr_ray b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

FWR_INLINE fwr_ray fwr_cross(fwr_ray a, fwr_ray b) {
    const fwr_ray cross = {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};

    return cross;
}

FWR_INLINE fwr_ray fwr_add_scaled(fwr_ray a, fwr_ray b, float scale) {
    const fwr_ray sum = {a.x + scale * b.x, a.y + scale * b.y, a.z + scale * b.z};

    return sum;
}

FWR_INLINE fwr_xy fwr_xy_of(float x, float y) {
    const fwr_xy point = {x, y};

    return point;
}

FWR_INLINE fwr_ray fwr_rotate(const fwr_rotation *rotation, fwr_ray ray) {
    const fwr_ray rotated = {fwr_dot(rotation->row[0], ray), fwr_dot(rotation->row[1], ray),
                             fwr_dot(rotation->row[2], ray)};

    return rotated;
}

/* Whether the columns of its image are meridians, so that it has no symmetry about its axis. */
FWR_INLINE bool fwr_lens_is_cylindrical(fwr_lens_type type) {
    return type == FWR_LENS_EQUIRECTANGULAR || type == FWR_LENS_EQUI_ANGULAR;
}

FWR_INLINE bool fwr_lens_has_terms(fwr_lens_type type) {
    return type == FWR_LENS_UNIFIED || type == FWR_LENS_KANNALA_BRANDT;
}

/* The distance from the centre, in focal lengths, at which an ideal lens projects a ray `angle` off
 * its axis. */
FWR_INLINE float fwr_lens_radius(fwr_lens_type type, float angle) {
    switch (type) {
    case FWR_LENS_RECTILINEAR:
        return tanf(angle);
    case FWR_LENS_ORTHOGRAPHIC:
        return sinf(angle);
    case FWR_LENS_STEREOGRAPHIC:
        return 2 * tanf(angle / 2);
    case FWR_LENS_THOBY:
        return 1.47F * sinf(0.713F * angle);
    case FWR_LENS_EQUISOLID:
        return 2 * sinf(angle / 2);
    default:
        return angle;
    }
}

FWR_INLINE float fwr_lens_distortion(const fwr_lens_model *lens, float ideal_radius) {
    const float r = ideal_radius / lens->unit;

    return ((lens->radial[0] * r + lens->radial[1]) * r + lens->radial[2]) * r + lens->radial[3];
}

/* From a point of the model's own plane to pixels from the centre. */
FWR_INLINE fwr_xy fwr_lens_apply_terms(const fwr_lens_model *lens, float x, float y) {
    const float *k = lens->terms, *p = lens->tangential, square = x * x + y * y;
    const float radial =
        1 + square * (k[0] + square * (k[1] + square * (k[2] + square * (k[3] + square * k[4]))));
    const float along = radial + 2 * (p[0] * y + p[1] * x), scale = lens->focal * (1 + lens->xi);

    return fwr_xy_of(scale * (x * along + p[1] * square), scale * (y * along + p[0] * square));
}

/* As fwr_lens_project(). With a constant `type` it has no branch, so a loop over it vectorises. */
FWR_INLINE bool fwr_lens_project_as(const fwr_lens_model *lens, fwr_lens_type type, fwr_ray rig_ray,
                                    fwr_xy *point) {
    const fwr_ray ray = fwr_rotate(&lens->from_rig, rig_ray);
    bool drawn = true;
    float x, y, radius;

    if (fwr_lens_is_cylindrical(type)) {
        const float depth = type == FWR_LENS_EQUI_ANGULAR ? fwr_maxf(fabsf(ray.x), fabsf(ray.z))
                                                          : fwr_length(ray.x, ray.z);

        x = lens->focal * fwr_atan2(ray.x, ray.z);
        y = lens->focal * fwr_atan2(ray.y, depth);
        radius = fwr_length(x, y);
    } else {
        const float sine = fwr_maxf(fwr_length(ray.x, ray.y), 1e-12F);
        const float angle = fwr_atan2(sine, ray.z);

        drawn = angle < lens->max_angle;
        if (fwr_lens_has_terms(type)) {
            const float depth = fwr_maxf(ray.z + lens->xi * fwr_length(sine, ray.z), 1e-12F);
            const float scale = type == FWR_LENS_UNIFIED ? 1 / depth : angle / sine;
            const fwr_xy ideal = fwr_lens_apply_terms(lens, scale * ray.x, scale * ray.y);

            x = ideal.x, y = ideal.y;
            radius = fwr_length(x, y);
        } else {
            radius = lens->focal * fwr_lens_radius(type, angle);
            x = radius / sine * ray.x;
            y = radius / sine * ray.y;
        }
    }
    drawn &= radius < lens->max_ideal_radius;
    if (type != FWR_LENS_CIRCULAR_FISHEYE)
        y *= lens->aspect;

    const float factor = fwr_lens_distortion(lens, radius);
    x = x * factor + lens->shift.x;
    y = y * factor + lens->shift.y;

    const fwr_xy sheared = {x + lens->shear.x * y, y + lens->shear.y * x};
    point->x = lens->middle.x + (drawn ? sheared.x : 0);
    point->y = lens->middle.y + (drawn ? sheared.y : 0);
    return drawn;
}

/* Projects a ray of the rig, of any length, into the lens's image, ignoring the crop and the masks.
 * False, with the image's middle, if the ray has no projection. The stitcher needs no more of a
 * lens's type than this. */
FWR_INLINE bool fwr_lens_project(const fwr_lens_model *lens, fwr_ray rig_ray, fwr_xy *point) {
    return fwr_lens_project_as(lens, lens->type, rig_ray, point);
}

/* The signed distance in pixels from a point to the masks' outline, negative inside. */
FWR_INLINE float fwr_masks_distance(const fwr_lens_masks *masks, const float *data, fwr_xy p) {
    const fwr_interval x = fwr_interval_at(p.x / masks->cell, masks->columns);
    const fwr_interval y = fwr_interval_at(p.y / masks->cell, masks->rows);
    const float *above = data + masks->first + y.first * masks->columns + x.first;
    const float *below = above + masks->columns;

    return fwr_lerp(fwr_lerp(above[0], above[1], x.share), fwr_lerp(below[0], below[1], x.share),
                    y.share);
}

/* Pixels from a point to the edge of the area, negative outside. */
FWR_INLINE float fwr_area_margin(const fwr_lens_area *area, fwr_xy p) {
    const float across = fwr_minf(p.x - area->left, area->right - p.x);
    const float down = fwr_minf(p.y - area->top, area->bottom - p.y);
    const float around = area->radius - fwr_length(p.x - area->centre.x, p.y - area->centre.y);

    return fwr_minf(fwr_minf(across, down), around);
}

/* The point itself, or if it is outside the area, one on its edge. */
FWR_INLINE fwr_xy fwr_area_clamp(const fwr_lens_area *area, fwr_xy p) {
    const float distance = fwr_length(p.x - area->centre.x, p.y - area->centre.y);

    if (distance > area->radius) {
        p.x = area->centre.x + (p.x - area->centre.x) * area->radius / distance;
        p.y = area->centre.y + (p.y - area->centre.y) * area->radius / distance;
    }
    p.x = fwr_minf(fwr_maxf(p.x, area->left), area->right);
    p.y = fwr_minf(fwr_maxf(p.y, area->top), area->bottom);
    return p;
}

/* Pixels from a point to the edge of the lens's usable image, negative outside. A masked point is
 * outside the rim too. */
FWR_INLINE float fwr_lens_margin(const fwr_lens_model *lens, const float *mask_data, fwr_xy p) {
    float margin = fwr_area_margin(&lens->area[0], p);

    if (lens->max_radius < FWR_FAR) {
        const float x = p.x - lens->middle.x, y = p.y - lens->middle.y;
        const float unshear = 1 / (1 - lens->shear.x * lens->shear.y);
        const float radius = fwr_length((x - lens->shear.x * y) * unshear - lens->shift.x,
                                        (y - lens->shear.y * x) * unshear - lens->shift.y);

        margin = fwr_minf(margin, lens->max_radius - radius);
    }
    if (lens->excluded.columns) {
        const float clear = fwr_masks_distance(&lens->excluded, mask_data, p) -
                            FWR_BILINEAR_RADIUS - lens->filter_margin;

        margin = fwr_minf(margin, clear > 0 ? clear : clear - fwr_lens_rim(lens));
    }
    return margin;
}

#endif
