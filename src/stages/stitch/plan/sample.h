/* Reads a lens's planes, in levels. For both devices.
 *
 * Every filter is made of bilinear reads, which CUDA's texture units do. A place is a point of a
 * plane, whose first sample has its centre at (0.5, 0.5). */
#ifndef FWR_STAGES_STITCH_PLAN_SAMPLE_H
#define FWR_STAGES_STITCH_PLAN_SAMPLE_H

#include "stages/stitch/plan/plan.h"

/* Samples between the reads that cover an area, and the most reads along each of its sides. */
#define FWR_READ_PITCH 1.25F
#define FWR_MAX_READS 32

/* The square of the longest step between places for which one read will do. */
#define FWR_UNFILTERED_SQUARE 1.2F

/* In a mean of more reads than this, a cubic's sharpness would be lost anyway. */
#define FWR_MAX_CUBIC_READS 4

/* Of a lane, before it uses any. */
#define FWR_READS_IN_FLIGHT 4

#define FWR_ALPHA_PLANE 3
#define FWR_OPAQUE (65535.0F / 256)

/* Whether an alpha differs from opaque only by rounding. */
FWR_INLINE bool fwr_is_opaque(float alpha) {
    return fabsf(alpha - FWR_OPAQUE) < 3e-5F * FWR_OPAQUE;
}

FWR_INLINE bool fwr_is_interleaved(const fwr_coding *coding, int plane) {
    return plane == 1 && coding->planes == 2;
}

FWR_INLINE fwr_xy fwr_chroma_place(const fwr_coding *coding, fwr_xy point) {
    return fwr_xy_of(point.x * coding->chroma_scale.x + coding->chroma_offset.x,
                     point.y * coding->chroma_scale.y + coding->chroma_offset.y);
}

FWR_INLINE float fwr_level_at(const uint8_t *row, int bytes, int index) {
    return bytes == 2 ? (float)(row[2 * index] | row[2 * index + 1] << 8) / 256 : (float)row[index];
}

/* Clamped to the plane. `y` is V if the plane is `interleaved`. */
FWR_INLINE fwr_xy fwr_read_linear(const fwr_source_plane *plane, int bytes, bool interleaved,
                                  fwr_xy place) {
#ifdef __CUDA_ARCH__
    const float white = bytes == 2 ? FWR_OPAQUE : 255;

    if (!interleaved)
        return fwr_xy_of(white * tex2D<float>(plane->texture, place.x, place.y), 0);

    const float2 pair = tex2D<float2>(plane->texture, place.x, place.y);
    return fwr_xy_of(white * pair.x, white * pair.y);
#else
    const float x = fwr_clampf(place.x - 0.5F, 0, (float)(plane->width - 1));
    const float y = fwr_clampf(place.y - 0.5F, 0, (float)(plane->height - 1));
    const int column = FWR_MAX((int)x, 0), row = FWR_MAX((int)y, 0), channels = 1 + interleaved;
    const int left = column * channels, right = FWR_MIN(column + 1, plane->width - 1) * channels;
    float levels[2] = {0, 0};

    for (int c = 0; c < channels; c++) {
        float lines[2];

        for (int i = 0; i < 2; i++) {
            const uint8_t *line =
                plane->data + (ptrdiff_t)FWR_MIN(row + i, plane->height - 1) * plane->stride;

            lines[i] = fwr_lerp(fwr_level_at(line, bytes, left + c),
                                fwr_level_at(line, bytes, right + c), x - (float)column);
        }
        levels[c] = fwr_lerp(lines[0], lines[1], y - (float)row);
    }
    return fwr_xy_of(levels[0], levels[1]);
#endif
}

/* Along one axis, with L a bilinear read and t the fraction of the place, Catmull-Rom's spline is
 * L(x) + k (2 L(x) - L(x - 1) - L(x + 1)), where k = t (1 - t) / 2. This gives that last term. The
 * two axes' terms are added, which leaves out their product, at most 1/64 of a fourth difference.
 */
FWR_INLINE float fwr_cubic_term(float place, float before, float middle, float after) {
    const float off = place - rintf(place); /* from midway between two samples */

    return (0.125F - 0.5F * off * off) * (2 * middle - before - after);
}

FWR_INLINE fwr_xy fwr_read_cubic(const fwr_source_plane *plane, int bytes, bool interleaved,
                                 fwr_xy place) {
    const float x = place.x, y = place.y;
    const fwr_xy middle = fwr_read_linear(plane, bytes, interleaved, place);
    const fwr_xy left = fwr_read_linear(plane, bytes, interleaved, fwr_xy_of(x - 1, y));
    const fwr_xy right = fwr_read_linear(plane, bytes, interleaved, fwr_xy_of(x + 1, y));
    const fwr_xy above = fwr_read_linear(plane, bytes, interleaved, fwr_xy_of(x, y - 1));
    const fwr_xy below = fwr_read_linear(plane, bytes, interleaved, fwr_xy_of(x, y + 1));

    return fwr_xy_of(middle.x + fwr_cubic_term(x, left.x, middle.x, right.x) +
                         fwr_cubic_term(y, above.x, middle.x, below.x),
                     middle.y + fwr_cubic_term(x, left.y, middle.y, right.y) +
                         fwr_cubic_term(y, above.y, middle.y, below.y));
}

/* Reads along one axis of the picture, weighted as a tent. */
typedef struct fwr_comb {
    int count;    /* 1, or even */
    fwr_xy pitch; /* from one to the next */
} fwr_comb;

/* `step` is from a sample's place to its neighbour's. A read is a tent one sample wide already, so
 * the comb adds only what makes it one step wide, and grows from nothing without a jump. */
FWR_INLINE float fwr_comb_reach(fwr_xy step) {
    return sqrtf(fwr_maxf(step.x * step.x + step.y * step.y - FWR_UNFILTERED_SQUARE, 0));
}

FWR_INLINE int fwr_comb_count(fwr_xy step) {
    const float reach = fwr_comb_reach(step);

    return reach > 0 ? 2 + 2 * (int)fwr_minf(reach / FWR_READ_PITCH, FWR_MAX_READS / 2.0F - 1) : 1;
}

/* This pitch gives every count the variance of the smooth tent. */
FWR_INLINE fwr_comb fwr_comb_of(fwr_xy step, int count) {
    const float square = fwr_maxf(step.x * step.x + step.y * step.y, 1);
    const float share = 2 * fwr_comb_reach(step) / sqrtf(square * (float)(count * count + 2));
    const fwr_comb comb = {count, {step.x * share, step.y * share}};

    return comb;
}

/* Pitches from the middle of a comb to one of its reads. */
FWR_INLINE float fwr_comb_offset(int count, int read) {
    return (float)(2 * read + 1 - count) / 2;
}

/* They add up to 1. */
FWR_INLINE float fwr_comb_weight(int count, int read) {
    return ((float)count / 2 - fabsf(fwr_comb_offset(count, read))) * (count > 1 ? 4.0F : 2.0F) /
           (float)(count * count);
}

/* What a sample of the picture covers in a lens's image: the steps to its neighbours' points. */
typedef struct fwr_footprint {
    fwr_xy across, down;
} fwr_footprint;

FWR_INLINE bool fwr_is_chroma(int plane) {
    return plane == 1 || plane == 2;
}

/* The footprint of a sample of a plane, in that plane, from that of a pixel. */
FWR_INLINE fwr_footprint fwr_plane_footprint(const fwr_stitch_plan *plan, int plane,
                                             fwr_footprint pixel) {
    const fwr_xy scale = plan->source.chroma_scale;
    const float wide = (float)(1 << plan->picture.shift_x),
                high = (float)(1 << plan->picture.shift_y);
    const fwr_footprint chroma = {
        {pixel.across.x * wide * scale.x, pixel.across.y * wide * scale.y},
        {pixel.down.x * high * scale.x, pixel.down.y * high * scale.y}};

    return fwr_is_chroma(plane) ? chroma : pixel;
}

/* Reads a plane at a point of the image, by the plan's filter. `pixel` matters only if that is
 * `filtered`. No read leaves `area`, unless it is NULL. */
FWR_INLINE fwr_xy fwr_read_filtered(const fwr_stitch_plan *plan, const fwr_source *source,
                                    int plane, fwr_xy point, fwr_footprint pixel,
                                    const fwr_lens_area *area) {
    const fwr_coding *coding = &plan->source;
    const fwr_footprint own = fwr_plane_footprint(plan, plane, pixel);
    const fwr_comb across =
        fwr_comb_of(own.across, plan->filtered ? fwr_comb_count(own.across) : 1);
    const fwr_comb down = fwr_comb_of(own.down, plan->filtered ? fwr_comb_count(own.down) : 1);
    const bool chroma = fwr_is_chroma(plane), interleaved = fwr_is_interleaved(coding, plane);
    const bool cubic = plan->cubic && across.count * down.count <= FWR_MAX_CUBIC_READS;
    const float wide = chroma ? (float)(1 << coding->shift_x) : 1;
    const float high = chroma ? (float)(1 << coding->shift_y) : 1;
    fwr_xy sum = {0, 0};

    for (int j = 0; j < down.count; j++) {
        for (int i = 0; i < across.count; i++) {
            const float u = fwr_comb_offset(across.count, i), v = fwr_comb_offset(down.count, j);
            const float weight = fwr_comb_weight(across.count, i) * fwr_comb_weight(down.count, j);
            fwr_xy at = {point.x + (u * across.pitch.x + v * down.pitch.x) * wide,
                         point.y + (u * across.pitch.y + v * down.pitch.y) * high};

            if (area)
                at = fwr_area_clamp(area, at);
            if (chroma)
                at = fwr_chroma_place(coding, at);

            const fwr_xy read =
                cubic ? fwr_read_cubic(&source->planes[plane], coding->bytes, interleaved, at)
                      : fwr_read_linear(&source->planes[plane], coding->bytes, interleaved, at);
            sum.x += weight * read.x;
            sum.y += weight * read.y;
        }
    }
    return sum;
}

/* U and V, likewise. */
FWR_INLINE fwr_xy fwr_read_chroma(const fwr_stitch_plan *plan, const fwr_source *source,
                                  fwr_xy point, fwr_footprint pixel, const fwr_lens_area *area) {
    fwr_xy both = {128, 128};

    for (int plane = 1; plane < FWR_MIN(plan->source.planes, 3); plane++) {
        const fwr_xy read = fwr_read_filtered(plan, source, plane, point, pixel, area);

        both = plane == 1 ? read : fwr_xy_of(both.x, read.x);
    }
    return both;
}

/* Luma or alpha, or for plane 1 both U and V. Bilinear, at a place of that plane. */
FWR_INLINE fwr_xy fwr_read_channels(const fwr_coding *coding, const fwr_source *source, int plane,
                                    fwr_xy place) {
    const bool interleaved = fwr_is_interleaved(coding, plane);
    const fwr_xy read = fwr_read_linear(&source->planes[plane], coding->bytes, interleaved, place);

    if (plane != 1 || interleaved)
        return read;
    return fwr_xy_of(read.x, fwr_read_linear(&source->planes[2], coding->bytes, false, place).x);
}

/* Places to read a plane at, and where the levels go. `second` gets V if the plane is U, and is
 * NULL otherwise. */
typedef struct fwr_reads {
    const float *x, *y;
    float *first, *second;
    int count; /* a multiple of 8 */
} fwr_reads;

#if defined __x86_64__ && !defined __CUDACC__
/* False, with nothing read, for a plane that is too small or too large for it. */
bool fwr_read_many_avx2(const fwr_coding *coding, const fwr_source *source, int plane,
                        const fwr_reads *reads);
#endif

/* As fwr_read_channels(). A warp's lanes share the work out. */
FWR_INLINE void fwr_read_many(const fwr_stitch_plan *plan, const fwr_source *source, int plane,
                              const fwr_reads *reads) {
#if defined __x86_64__ && !defined __CUDACC__
    if (plan->avx2 && fwr_read_many_avx2(&plan->source, source, plane, reads))
        return;
#endif
    for (int first = FWR_LANE; first < reads->count;
         first += FWR_READS_IN_FLIGHT * FWR_LANE_COUNT) {
        fwr_xy read[FWR_READS_IN_FLIGHT];

        FWR_UNROLLED (n, FWR_READS_IN_FLIGHT) {
            const int i = FWR_MIN(first + n * FWR_LANE_COUNT, reads->count - 1);

            read[n] = fwr_read_channels(&plan->source, source, plane,
                                        fwr_xy_of(reads->x[i], reads->y[i]));
        }
        FWR_UNROLLED (n, FWR_READS_IN_FLIGHT) {
            const int i = first + n * FWR_LANE_COUNT;

            if (i < reads->count)
                reads->first[i] = read[n].x;
            if (i < reads->count && reads->second)
                reads->second[i] = read[n].y;
        }
    }
}

#endif
