/* Corrects runs of pixels in loops that compilers vectorise. */
#include "stages/stitch/photometry/avx2.h"

#if FWR_HAVE_AVX2
#include <immintrin.h>
#include <string.h>

enum {
    RUN = 256, /* pixels */
    LANES = 8
};

/* Two points, each with the one after it. Gathers are slower than these loads on AMD's CPUs. */
FWR_AVX2_INLINE __m128 two_segments(const fwr_response_table *table, const unsigned *indices) {
    const __m128i first = _mm_loadl_epi64((const void *)&table->points[indices[0]]);

    return _mm_loadh_pi(_mm_castsi128_ps(first), (const void *)&table->points[indices[1]]);
}

/* As fwr_response_at(), in place. */
FWR_AVX2_INLINE void look_up(const fwr_response_table *table, float *values, int count) {
    unsigned indices[RUN];

    for (int i = 0; i < count; i += LANES) {
        const __m256 position =
            _mm256_min_ps(_mm256_max_ps(_mm256_loadu_ps(values + i), _mm256_setzero_ps()),
                          _mm256_set1_ps(1)) *
            (float)(FWR_RESPONSE_POINTS - 1);
        const __m256i below = _mm256_min_epi32(_mm256_cvttps_epi32(position),
                                               _mm256_set1_epi32(FWR_RESPONSE_POINTS - 2));

        _mm256_storeu_si256((void *)(indices + i), below);
        _mm256_storeu_ps(values + i, position - _mm256_cvtepi32_ps(below));
    }
    for (int i = 0; i < count; i += LANES) {
        const __m256 first =
            _mm256_set_m128(two_segments(table, indices + i + 4), two_segments(table, indices + i));
        const __m256 second = _mm256_set_m128(two_segments(table, indices + i + 6),
                                              two_segments(table, indices + i + 2));
        const __m256 low = _mm256_shuffle_ps(first, second, 0x88),
                     high = _mm256_shuffle_ps(first, second, 0xdd);

        _mm256_storeu_ps(values + i, low + _mm256_loadu_ps(values + i) * (high - low));
    }
}

/* Like fwr_coding, but known to the compiler. */
typedef struct form {
    int bytes, chroma_step, shift_x;
} form;

FWR_AVX2_INLINE float load(const uint8_t *row, int index, int bytes) {
    return fwr_level_of(bytes == 2 ? ((const uint16_t *)row)[index] : row[index], bytes);
}

FWR_AVX2_INLINE void store(uint8_t *row, int index, int bytes, float level) {
    if (bytes == 2)
        ((uint16_t *)row)[index] = (uint16_t)fwr_sample_for(level, bytes);
    else
        row[index] = (uint8_t)fwr_sample_for(level, bytes);
}

FWR_AVX2_INLINE uint8_t *row_of(const fwr_yuv_planes *planes, int channel, int y) {
    return planes->data[channel] + (ptrdiff_t)y * planes->stride[channel];
}

/* Each array has a value for each pixel of a run. */
typedef struct run {
    float chroma[2][RUN], sums[2][RUN], dither[RUN], gains[RUN], rgb[3][RUN];
} run;

/* Writes the luma of one line of the run, and adds to the sums of its chroma. */
FWR_AVX2_INLINE void correct_line(const fwr_photometry_args *a, int bytes, int x, int y, int count,
                                  run *restrict r) {
    const uint8_t *restrict from = row_of(&a->from, 0, y) + x * bytes;
    uint8_t *restrict to = row_of(&a->to, 0, y) + x * bytes;

    for (int i = 0; i < count; i++) {
        const fwr_colour yuv = {
            {load(from, i, bytes) - a->coding.black, r->chroma[0][i], r->chroma[1][i]}};

        r->gains[i] = fwr_vignetting_gain(a, x + i, y);
        for (int c = 0; c < 3; c++)
            r->rgb[c][i] = fwr_weigh(a->coding.to_rgb.row[c], yuv) * (1 / a->white);
    }
    for (int c = 0; c < 3; c++) {
        look_up(&a->curves->to_light, r->rgb[c], count);
        for (int i = 0; i < count; i++)
            r->rgb[c][i] *= r->gains[i] * a->gains.c[c];
        look_up(&a->curves->to_samples, r->rgb[c], count);
    }
    for (int i = 0; i < count; i++) {
        const fwr_colour rgb = {
            {a->white * r->rgb[0][i], a->white * r->rgb[1][i], a->white * r->rgb[2][i]}};

        store(to, i, bytes,
              fwr_weigh(a->coding.to_yuv.row[0], rgb) + r->dither[i] + a->coding.black);
        for (int c = 0; c < 2; c++)
            r->sums[c][i] += fwr_weigh(a->coding.to_yuv.row[1 + c], rgb);
    }
}

/* `sites` whole sites from `column` on. */
FWR_AVX2_INLINE void correct_run(const fwr_photometry_args *a, form f, int column, int row,
                                 int sites, run *restrict r) {
    const int x = column << f.shift_x, count = sites << f.shift_x, top = row << a->coding.shift_y;
    const int lines = FWR_MIN(1 << a->coding.shift_y, a->height - top);
    const int offset = column * f.chroma_step * f.bytes, planes = a->coding.channels - 1;

    for (int i = 0; i < count; i++) {
        r->dither[i] = fwr_dither(x + i, top, f.bytes);
        r->sums[0][i] = r->sums[1][i] = 0;
    }
    for (int c = 0; c < planes; c++) {
        const uint8_t *restrict from = row_of(&a->from, 1 + c, row) + offset;

        for (int i = 0; i < sites; i++)
            r->chroma[c][i << f.shift_x] = r->chroma[c][(i << f.shift_x) + f.shift_x] =
                load(from, i * f.chroma_step, f.bytes) - 128;
    }
    for (int y = top; y < top + lines; y++)
        correct_line(a, f.bytes, x, y, count, r);
    for (int c = 0; c < planes; c++) {
        uint8_t *restrict to = row_of(&a->to, 1 + c, row) + offset;
        const float share = 0.5F / (float)lines;

        for (int i = 0; i < sites; i++) {
            const int at = i << f.shift_x;

            store(to, i * f.chroma_step, f.bytes,
                  (r->sums[c][at] + r->sums[c][at + f.shift_x]) * share + r->dither[at] + 128);
        }
    }
}

FWR_AVX2_INLINE void correct_run_of(const fwr_photometry_args *a, int bytes, int column, int row,
                                    int sites, run *r) {
    if (a->coding.chroma_step == 2)
        correct_run(a, (form){bytes, 2, 1}, column, row, sites, r);
    else if (a->coding.shift_x)
        correct_run(a, (form){bytes, 1, 1}, column, row, sites, r);
    else
        correct_run(a, (form){bytes, 1, 0}, column, row, sites, r);
}

static void copy_row(const fwr_photometry_args *a, int row) {
    const fwr_coding *coding = &a->coding;
    const int end = FWR_MIN((row + 1) << coding->shift_y, a->height);
    const size_t line = (size_t)a->width * coding->bytes;

    for (int y = row << coding->shift_y; y < end; y++) {
        memcpy(a->to.data[0] + (ptrdiff_t)y * a->to.stride[0],
               a->from.data[0] + (ptrdiff_t)y * a->from.stride[0], line);
        if (a->to.alpha)
            memcpy(a->to.alpha + (ptrdiff_t)y * a->to.alpha_stride,
                   a->from.alpha + (ptrdiff_t)y * a->from.alpha_stride, line);
    }
    for (int c = 1; c < coding->channels; c += coding->chroma_step)
        memcpy(a->to.data[c] + (ptrdiff_t)row * a->to.stride[c],
               a->from.data[c] + (ptrdiff_t)row * a->from.stride[c],
               (size_t)a->columns * coding->chroma_step * coding->bytes);
}

FWR_TARGET_AVX2 void fwr_photometry_row_avx2(const fwr_photometry_args *args, int row) {
    /* A copy, which the compiler knows that no write to a sample changes. */
    const fwr_photometry_args a = *args;
    const int shift = a.coding.shift_x, top = row << a.coding.shift_y;
    const int first = FWR_DIV_UP(FWR_MAX(a.left, 0), 1 << shift);
    const int end = FWR_MIN(FWR_DIV_UP(a.right, 1 << shift), a.width >> shift);
    run r = {0};

    copy_row(args, row);
    if (top < a.top || top >= a.bottom)
        return;
    for (int column = first; column < end; column += RUN >> shift) {
        const int sites = FWR_MIN(end - column, RUN >> shift);

        if (a.coding.bytes == 2)
            correct_run_of(&a, 2, column, row, sites, &r);
        else
            correct_run_of(&a, 1, column, row, sites, &r);
    }
    if (a.columns > a.width >> shift)
        fwr_photometry_site(args, a.columns - 1, row);
}

#endif
