/* The blend stage's pass over every pixel on the CPU, in loops that compilers vectorise. */
#include "stages/filter/rows.h"
#include "stages/stitch/blend/blender.h"
#include "stages/stitch/blend/tone.h"

#include <string.h>

enum {
    ROWS_PER_SLICE = 16,
    /* Pairs of pixels that are toned at once; a whole number of the meshes' squares. */
    RUN = 256,
};

/* The tones of a run: its gain, then its offsets. */
typedef struct tone_run {
    float values[4][RUN + 8];
} tone_run;

FWR_ROW_INLINE void spread_tones(const fwr_blend_plan *plan, const fwr_mesh *mesh, int x, int y,
                                 int pairs, tone_run *restrict run) {
    typedef float eight __attribute__((vector_size(32)));
    const float down = fwr_in_nodes(mesh, y + 1.0F - mesh->top);
    const eight shares = (eight){1, 3, 5, 7, 9, 11, 13, 15} * fwr_in_nodes(mesh, 1);
    int column = (x - mesh->left) >> mesh->shift;
    fwr_tone left = fwr_tone_on_column(plan->tones, mesh, column, down);
    eight dither[2]; /* for squares that start at the first and the third of its four columns */

    for (int i = 0; i < 16; i++)
        dither[i / 8][i % 8] = fwr_dither(2 * i + i / 8 * 4, y, plan->coding.bytes);

    /* In a finer mesh, the next square overwrites what is too much. */
    for (int i = 0; i < pairs; i += 1 << (mesh->shift - 1)) {
        const fwr_tone right = fwr_tone_on_column(plan->tones, mesh, ++column, down);
        const eight gains = left.gain + shares * (right.gain - left.gain);

        memcpy(&run->values[0][i], &gains, sizeof gains);
        for (int c = 0; c < 3; c++) {
            const eight offsets = left.offset.c[c] +
                                  shares * (right.offset.c[c] - left.offset.c[c]) +
                                  dither[i / 2 % 2];

            memcpy(&run->values[1 + c][i], &offsets, sizeof offsets);
        }
        left = right;
    }
}

/* Like fwr_coding, but known to the compiler. */
typedef struct form {
    int bytes, planes, shift_x, shift_y;
} form;

/* One channel of a run, as the levels of each row's even and odd pixels. Subsampled chroma has only
 * some of those. */
typedef struct level_run {
    float at[2][2][RUN];
} level_run;

FWR_ROW_INLINE float load(const uint8_t *row, int index, int bytes) {
    return fwr_level_of(bytes == 2 ? ((const uint16_t *)row)[index] : row[index], bytes);
}

FWR_ROW_INLINE void store(uint8_t *row, int index, int bytes, float level) {
    if (bytes == 2)
        ((uint16_t *)row)[index] = (uint16_t)fwr_sample_for(level, bytes);
    else
        row[index] = (uint8_t)fwr_sample_for(level, bytes);
}

/* `count` samples, which go to the two arrays in turn, or with no `odd` all to the first. */
FWR_ROW_INLINE void load_row(const uint8_t *restrict row, int count, int bytes, float zero,
                             float *restrict even, float *restrict odd) {
    for (int i = 0; !odd && i < count; i++)
        even[i] = load(row, i, bytes) - zero;
    for (int i = 0; odd && i < count / 2; i++) {
        even[i] = load(row, 2 * i, bytes) - zero;
        odd[i] = load(row, 2 * i + 1, bytes) - zero;
    }
    if (odd && count % 2)
        even[count / 2] = odd[count / 2] = load(row, count - 1, bytes) - zero;
}

FWR_ROW_INLINE void store_row(uint8_t *restrict row, int count, int bytes, float zero,
                              const float *restrict even, const float *restrict odd) {
    for (int i = 0; !odd && i < count; i++)
        store(row, i, bytes, even[i] + zero);
    for (int i = 0; odd && i < count / 2; i++) {
        store(row, 2 * i, bytes, even[i] + zero);
        store(row, 2 * i + 1, bytes, odd[i] + zero);
    }
    if (odd && count % 2)
        store(row, count - 1, bytes, even[count / 2] + zero);
}

/* Loads or stores `width` by two pixels. */
FWR_ROW_INLINE void move_run(const fwr_yuv_planes *planes, form f, float black, int x,
                             const int *rows, int width, level_run *levels, bool storing) {
    for (int plane = 0; plane < f.planes; plane++) {
        const int shift_x = plane ? f.shift_x : 0, shift_y = plane ? f.shift_y : 0;
        const int step = plane && f.planes == 2 ? 2 : 1;
        const int count = (((width - 1) >> shift_x) + 1) * step;

        for (int r = 0; r < 2 >> shift_y; r++) {
            uint8_t *row = planes->data[plane] +
                           (ptrdiff_t)(rows[r] >> shift_y) * planes->stride[plane] +
                           (x >> shift_x) * step * f.bytes;
            float *even = levels[plane].at[r][0];
            float *odd = step == 2 ? levels[2].at[r][0] : shift_x ? NULL : levels[plane].at[r][1];

            if (storing)
                store_row(row, count, f.bytes, plane ? 128 : black, even, odd);
            else
                load_row(row, count, f.bytes, plane ? 128 : black, even, odd);
        }
    }
}

/* The samples of one site of chroma, in every pair of the run. */
FWR_ROW_INLINE void tone_sites(fwr_mix mix, float ceiling, form f, int r, int side, int pairs,
                               const tone_run *restrict tones, level_run *restrict levels) {
    for (int i = 0; i < pairs; i++) {
        const float gain = tones->values[0][i];
        fwr_colour yuv = {{0, f.planes > 1 ? levels[1].at[r][side][i] : 0,
                           f.planes > 1 ? levels[2].at[r][side][i] : 0}};
        float sum = 0;

        for (int k = 0; k < 1 << (f.shift_x + f.shift_y); k++) {
            float *luma = &levels[0].at[r + (k >> f.shift_x)][side + (k & f.shift_x)][i];

            yuv.c[0] = *luma;
            sum += *luma;
            *luma = fwr_toned(mix.row[0], yuv, gain, tones->values[1][i], ceiling);
        }
        yuv.c[0] = sum / (float)(1 << (f.shift_x + f.shift_y));
        for (int c = 1; c < 3 && f.planes > 1; c++)
            levels[c].at[r][side][i] =
                fwr_toned(mix.row[c], yuv, gain, tones->values[1 + c][i], 128);
    }
}

FWR_ROW_INLINE void tone_two_rows(const fwr_blend_args *job, int lens, int y, form f) {
    const fwr_blend_plan *plan = &job->plan;
    const fwr_mesh *mesh = &plan->overlaps.meshes[lens];
    /* The last row of an odd height stands in for the one below it. */
    const int rows[2] = {y, FWR_MIN(y + 1, mesh->height - 1)};
    tone_run tones;
    level_run levels[3];

    for (int x = mesh->left; x < mesh->right; x += 2 * RUN) {
        const int width = FWR_MIN(mesh->right - x, 2 * RUN), pairs = FWR_DIV_UP(width, 2);

        spread_tones(plan, mesh, x, y, pairs, &tones);
        move_run(&job->sources[lens], f, plan->coding.black, x, rows, width, levels, false);
        for (int r = 0; r < 2 >> f.shift_y; r++) {
            for (int side = 0; side < 2 >> f.shift_x; side++)
                tone_sites(plan->light->mixes[lens], fwr_ceiling(&plan->coding, 0), f, r, side,
                           pairs, &tones, levels);
        }
        move_run(&plan->corrected[lens], f, plan->coding.black, x, rows, width, levels, true);
    }
}

FWR_ROW_INLINE void tone_two_rows_of(const fwr_blend_args *job, int lens, int y, int bytes) {
    const fwr_coding *coding = &job->plan.coding;

    if (coding->channels == 1)
        tone_two_rows(job, lens, y, (form){bytes, 1, 0, 0});
    else if (coding->chroma_step == 2)
        tone_two_rows(job, lens, y, (form){bytes, 2, 1, 1});
    else if (coding->shift_y)
        tone_two_rows(job, lens, y, (form){bytes, 3, 1, 1});
    else if (coding->shift_x)
        tone_two_rows(job, lens, y, (form){bytes, 3, 1, 0});
    else
        tone_two_rows(job, lens, y, (form){bytes, 3, 0, 0});
}

static int slices_of(const fwr_mesh *mesh) {
    return FWR_DIV_UP(mesh->bottom - mesh->top, ROWS_PER_SLICE);
}

FWR_ROW_INLINE void tone_slice(const fwr_blend_args *job, int slice, bool avx2) {
    const fwr_coding *coding = &job->plan.coding;
    const fwr_mesh *meshes = job->plan.overlaps.meshes;
    int lens = 0;

    (void)avx2;
    while (slice >= slices_of(&meshes[lens]))
        slice -= slices_of(&meshes[lens++]);

    const int top = meshes[lens].top + slice * ROWS_PER_SLICE;
    for (int y = top; y < FWR_MIN(top + ROWS_PER_SLICE, meshes[lens].bottom); y += 2) {
        if (coding->bytes == 2)
            tone_two_rows_of(job, lens, y, 2);
        else
            tone_two_rows_of(job, lens, y, 1);
    }
}

FWR_SLICE_VARIANTS(tone_slice)

void fwr_blend_cpu_tone(const fwr_device *device, fwr_blend_args *job) {
    const fwr_overlaps *overlaps = &job->plan.overlaps;
    int slices = 0;

    for (int lens = 0; lens < overlaps->lens_count; lens++)
        slices += slices_of(&overlaps->meshes[lens]);
    fwr_parallel_for(device->thread_pool, slices, device->avx2 ? tone_slice_avx2 : tone_slice_plain,
                     job);
}
