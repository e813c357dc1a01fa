/* The median deinterlacer's arithmetic, in C and in CUDA. */
#ifndef FWR_STAGES_DEINTERLACE_MEDIAN_H
#define FWR_STAGES_DEINTERLACE_MEDIAN_H

#include "stages/filter/sample.h"

#include <string.h>

typedef struct fwr_deinterlace_args {
    fwr_planes from, to;
    int samples[FWR_FILTER_PLANES], rows[FWR_FILTER_PLANES]; /* zero for a plane that is absent */
    int sample_bytes;                                        /* 1, 2, or 4 for a float */
    int kept_parity; /* of the first field's rows; -1 keeps both */
} fwr_deinterlace_args;

/* The rows that make one row of the output. In the field that is kept, all three are the same. */
typedef struct fwr_median_rows {
    const uint8_t *above, *own, *below;
    uint8_t *to;
} fwr_median_rows;

FWR_INLINE fwr_median_rows fwr_median_rows_at(const fwr_deinterlace_args *args, int plane, int y) {
    const int last = args->rows[plane] - 1;
    const int step = y % 2 == 1 - args->kept_parity && last > 0;
    fwr_median_rows rows;

    rows.above = fwr_planes_row(&args->from, plane, y > 0 ? y - step : y + step);
    rows.own = fwr_planes_row(&args->from, plane, y);
    rows.below = fwr_planes_row(&args->from, plane, y < last ? y + step : y - step);
    rows.to = fwr_planes_row(&args->to, plane, y);
    return rows;
}

/* A caller's buffer need not be aligned, so samples are moved with memcpy(). */
#define FWR_DEFINE_MEDIAN(name, type)                                             \
    FWR_INLINE void name(const fwr_median_rows *rows, int x) {                    \
        const size_t at = (size_t)x * sizeof(type);                               \
        type above, own, below;                                                   \
                                                                                  \
        memcpy(&above, rows->above + at, sizeof above);                           \
        memcpy(&own, rows->own + at, sizeof own);                                 \
        memcpy(&below, rows->below + at, sizeof below);                           \
        own = (type)FWR_CLAMP(own, FWR_MIN(above, below), FWR_MAX(above, below)); \
        memcpy(rows->to + at, &own, sizeof own);                                  \
    }

FWR_DEFINE_MEDIAN(fwr_median_8, uint8_t)
FWR_DEFINE_MEDIAN(fwr_median_16, uint16_t)
FWR_DEFINE_MEDIAN(fwr_median_float, float)

/* Writes the samples of a row from `begin` to before `end`. */
FWR_INLINE void fwr_deinterlace_span(const fwr_deinterlace_args *args, int plane, int y, int begin,
                                     int end) {
    const fwr_median_rows rows = fwr_median_rows_at(args, plane, y);

    if (args->sample_bytes == 1) {
        for (int x = begin; x < end; x++)
            fwr_median_8(&rows, x);
    } else if (args->sample_bytes == 2) {
        for (int x = begin; x < end; x++)
            fwr_median_16(&rows, x);
    } else {
        for (int x = begin; x < end; x++)
            fwr_median_float(&rows, x);
    }
}

#endif
