/* The one-dimensional transforms, in place. The inverse ones are normative. The forward ones are
 * their exact transposes, with rows scaled to integers. */
#ifndef FWR_CODEC_H264_TRANSFORM_H
#define FWR_CODEC_H264_TRANSFORM_H

#include "base/warp.h"

FWR_INLINE void forward_8(int v[8]) {
    int even[4], odd[4];

    FWR_UNROLLED (i, 4) {
        even[i] = v[i] + v[7 - i];
        odd[i] = v[i] - v[7 - i];
    }
    v[0] = 8 * (even[0] + even[1] + even[2] + even[3]);
    v[2] = 8 * (even[0] - even[3]) + 4 * (even[1] - even[2]);
    v[4] = 8 * (even[0] - even[1] - even[2] + even[3]);
    v[6] = 4 * (even[0] - even[3]) - 8 * (even[1] - even[2]);
    v[1] = 12 * odd[0] + 10 * odd[1] + 6 * odd[2] + 3 * odd[3];
    v[3] = 10 * odd[0] - 3 * odd[1] - 12 * odd[2] - 6 * odd[3];
    v[5] = 6 * odd[0] - 12 * odd[1] + 3 * odd[2] + 10 * odd[3];
    v[7] = 3 * odd[0] - 6 * odd[1] + 10 * odd[2] - 12 * odd[3];
}

/* 8.5.13 */
FWR_INLINE void inverse_8(int d[8]) {
    const int e[8] = {d[0] + d[4],        -d[3] + d[5] - d[7] - (d[7] >> 1),
                      d[0] - d[4],        d[1] + d[7] - d[3] - (d[3] >> 1),
                      (d[2] >> 1) - d[6], -d[1] + d[7] + d[5] + (d[5] >> 1),
                      d[2] + (d[6] >> 1), d[3] + d[5] + d[1] + (d[1] >> 1)};
    const int f[8] = {e[0] + e[6], e[1] + (e[7] >> 2), e[2] + e[4], e[3] + (e[5] >> 2),
                      e[2] - e[4], (e[3] >> 2) - e[5], e[0] - e[6], e[7] - (e[1] >> 2)};

    FWR_UNROLLED (i, 4) {
        d[i] = f[2 * i] + f[7 - 2 * i];
        d[7 - i] = f[2 * i] - f[7 - 2 * i];
    }
}

/* On four values that are `step` apart. */
FWR_INLINE void forward_4(int *v, int step) {
    const int outer = v[0] + v[3 * step], inner = v[step] + v[2 * step];
    const int outer_odd = v[0] - v[3 * step], inner_odd = v[step] - v[2 * step];

    v[0] = outer + inner;
    v[step] = 2 * outer_odd + inner_odd;
    v[2 * step] = outer - inner;
    v[3 * step] = outer_odd - 2 * inner_odd;
}

/* 8.5.12.2 */
FWR_INLINE void inverse_4(int *d, int step) {
    const int e[4] = {d[0] + d[2 * step], d[0] - d[2 * step], (d[step] >> 1) - d[3 * step],
                      d[step] + (d[3 * step] >> 1)};

    FWR_UNROLLED (i, 2) {
        d[i * step] = e[i] + e[3 - i];
        d[(3 - i) * step] = e[i] - e[3 - i];
    }
}

/* Element `k` of the 2x2 transform of chroma DC, 8.5.11.1, which is its own inverse. */
FWR_INLINE int hadamard_2x2(int a, int b, int c, int d, int k) {
    const int top = k & 1 ? a - b : a + b, bottom = k & 1 ? c - d : c + d;

    return k & 2 ? top - bottom : top + bottom;
}

#endif
