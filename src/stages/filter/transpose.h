/* Vectors of eight floats, and their transposition, for the CPU kernels that resize. */
#ifndef FWR_STAGES_FILTER_TRANSPOSE_H
#define FWR_STAGES_FILTER_TRANSPOSE_H

#include "stages/filter/rows.h"

enum {
    FWR_FLOAT8 = 8
};

typedef float fwr_float8 __attribute__((vector_size(FWR_FLOAT8 * sizeof(float)), may_alias));
typedef int fwr_int8 __attribute__((vector_size(FWR_FLOAT8 * sizeof(int))));

/* Transposes a square of eight vectors, which lie `from_step` and `to_step` apart. */
FWR_ROW_INLINE void fwr_transpose(const fwr_float8 *from, int from_step, fwr_float8 *to,
                                  int to_step) {
    fwr_float8 pairs[FWR_FLOAT8], quads[FWR_FLOAT8];

    for (int i = 0; i < FWR_FLOAT8; i += 2) {
        const fwr_float8 a = from[i * from_step], b = from[(i + 1) * from_step];

        pairs[i] = FWR_SHUFFLE(fwr_int8, a, b, 0, 8, 1, 9, 4, 12, 5, 13);
        pairs[i + 1] = FWR_SHUFFLE(fwr_int8, a, b, 2, 10, 3, 11, 6, 14, 7, 15);
    }
    for (int i = 0; i < FWR_FLOAT8 / 2; i++) {
        const fwr_float8 a = pairs[i / 2 * 4 + i % 2], b = pairs[i / 2 * 4 + i % 2 + 2];

        quads[2 * i] = FWR_SHUFFLE(fwr_int8, a, b, 0, 1, 8, 9, 4, 5, 12, 13);
        quads[2 * i + 1] = FWR_SHUFFLE(fwr_int8, a, b, 2, 3, 10, 11, 6, 7, 14, 15);
    }
    for (int i = 0; i < FWR_FLOAT8 / 2; i++) {
        to[i * to_step] = FWR_SHUFFLE(fwr_int8, quads[i], quads[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
        to[(i + 4) * to_step] =
            FWR_SHUFFLE(fwr_int8, quads[i], quads[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
}

#endif
