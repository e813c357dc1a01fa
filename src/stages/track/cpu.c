/* The tracker's kernels as parallel loops: over bands of a pyramid, and over patches. */
#include "stages/track/cpu.h"

#include "stages/filter/rows.h"
#include "stages/track/patch.h"
#include "stages/track/pyramid.h"

#include <string.h>

enum {
    BANDS = 16,  /* of each picture */
    CHUNK = 256, /* pixels of a level's row */
    MAX_TAPS = 2 << (FWR_TRACK_LEVELS - 1),
    PATCHES_PER_SLICE = 4,
};

/* The filter is separable: down the input's columns first, and then across their sums. */
FWR_ROW_INLINE void build_chunk(const fwr_track_args *a, int picture, int level, int x, int y) {
    const fwr_track_level *input = a->pictures[picture].levels, *own = input + level;
    const int taps = fwr_pyramid_taps(level), count = FWR_MIN(CHUNK, own->width - x);
    const int first = fwr_pyramid_source(level, x, 0), span = ((count - 1) << level) + taps;
    const int begin = FWR_MAX(-first, 0), end = FWR_MIN(span, input->width - first);
    uint8_t *restrict to = a->pyramids[1] + own->offset + y * own->width + x;
    uint16_t sums[(CHUNK << (FWR_TRACK_LEVELS - 1)) + MAX_TAPS];

    memset(sums, 0, (size_t)span * sizeof *sums);
    for (int tap = 0; tap < taps; tap++) {
        const int row = FWR_CLAMP(fwr_pyramid_source(level, y, tap), 0, input->height - 1);
        const uint8_t *pixels = a->inputs[picture] + (ptrdiff_t)row * a->strides[picture];

        for (int i = begin; i < end; i++)
            sums[i] += (uint16_t)(fwr_pyramid_weight(level, tap) * pixels[first + i]);
    }
    for (int i = 0; i < begin; i++)
        sums[i] = sums[begin];
    for (int i = end; i < span; i++)
        sums[i] = sums[end - 1];

    for (int i = 0; i < count; i++) {
        int sum = 0;

        for (int tap = 0; tap < taps; tap++)
            sum += fwr_pyramid_weight(level, tap) * sums[(i << level) + tap];
        to[i] = fwr_pyramid_pixel(level, sum);
    }
}

FWR_ROW_INLINE void build_band(const fwr_track_args *a, int picture, int band, int level) {
    const fwr_track_level *own = &a->pictures[picture].levels[level];

    for (int y = own->height * band / BANDS; y < own->height * (band + 1) / BANDS; y++) {
        for (int x = 0; x < own->width; x += CHUNK)
            build_chunk(a, picture, level, x, y);
    }
}

FWR_ROW_INLINE void build_bands(void *args, int slice, bool avx2) {
    (void)avx2;
    build_band(args, slice / BANDS, slice % BANDS, 0);
    build_band(args, slice / BANDS, slice % BANDS, 1);
    build_band(args, slice / BANDS, slice % BANDS, 2);
}

FWR_SLICE_VARIANTS(build_bands)

#define FIND_PATCHES(target, variant)                                                         \
    target __attribute__((flatten)) static void find_patches_##variant(void *args, int slice, \
                                                                       int worker) {          \
        fwr_patch_work work;                                                                  \
        (void)worker;                                                                         \
        for (int i = 0; i < PATCHES_PER_SLICE; i++)                                           \
            fwr_track_patch_at(args, slice *PATCHES_PER_SLICE + i, &work);                    \
    }

FIND_PATCHES(, plain)
FIND_PATCHES(FWR_TARGET_AVX2, avx2)

_Static_assert(FWR_CORRESPONDENCES % PATCHES_PER_SLICE == 0, "slices are whole");

void fwr_track_cpu(fwr_device *device, fwr_track_args *args, int pictures) {
    fwr_parallel_for(device->thread_pool, pictures * BANDS,
                     device->avx2 ? build_bands_avx2 : build_bands_plain, args);
    fwr_parallel_for(device->thread_pool, FWR_CORRESPONDENCES / PATCHES_PER_SLICE,
                     device->avx2 ? find_patches_avx2 : find_patches_plain, args);
    memcpy(args->pyramids[0], args->pyramids[1], (size_t)args->pyramid_size);
}
