/* Small systems of normal equations, for the host and the CUDA kernels. A matrix is `size` by
 * `size`, row by row, and only its lower triangle is used. */
#ifndef FWR_BASE_CHOLESKY_H
#define FWR_BASE_CHOLESKY_H

#include "base/warp.h"

#include <math.h>
#include <stdbool.h>

/* Replaces a matrix with its factor. False unless it is positive definite. */
FWR_INLINE bool fwr_cholesky_factor(float *matrix, int size) {
    bool definite = true;

    FWR_UNROLLED (row, size) {
        FWR_UNROLLED (column, row + 1) {
            float rest = matrix[row * size + column];

            FWR_UNROLLED (i, column)
                rest -= matrix[row * size + i] * matrix[column * size + i];
            definite &= column < row || rest > 0;
            matrix[row * size + column] =
                column < row ? rest / matrix[column * size + column] : sqrtf(rest > 0 ? rest : 1);
        }
    }
    return definite;
}

/* Replaces a right-hand side with the solution. */
FWR_INLINE void fwr_cholesky_solve(const float *factor, int size, float *vector) {
    FWR_UNROLLED (row, size) {
        FWR_UNROLLED (i, row)
            vector[row] -= factor[row * size + i] * vector[i];
        vector[row] /= factor[row * size + row];
    }
    FWR_UNROLLED (up, size) {
        const int row = size - 1 - up;

        FWR_UNROLLED (i, up)
            vector[row] -= factor[(row + 1 + i) * size + row] * vector[row + 1 + i];
        vector[row] /= factor[row * size + row];
    }
}

#endif
