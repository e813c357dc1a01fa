/* Fits a layer's cubic to the lens model, and tells how well. For the host and the CUDA kernels. */
#ifndef FWR_RIG_WARP_TILE_FIT_H
#define FWR_RIG_WARP_TILE_FIT_H

#include "rig/warp/map.h"

/* The model is probed at 4 by 4 Chebyshev nodes, which give the fit, and then at the tile's
 * corners, centre and the middles of its sides, where a fit is worst. */
#define FWR_FIT_NODES 16
#define FWR_FIT_PROBES 25
#define FWR_FIT_CENTRE 20

FWR_INLINE float fwr_fit_node(int i) {
    return (i < 2 ? -1.0F : 1.0F) * (i == 0 || i == 3 ? 0.92387953F : 0.38268343F);
}

/* The u and v of a probe. */
FWR_INLINE fwr_xy fwr_fit_probe(int probe) {
    const int column = (probe - FWR_FIT_NODES) % 3, row = (probe - FWR_FIT_NODES) / 3;
    const fwr_xy node = {fwr_fit_node(probe % 4), fwr_fit_node(probe / 4)};
    const fwr_xy check = {(float)(column - 1), (float)(row - 1)};

    return probe < FWR_FIT_NODES ? node : check;
}

/* Four values at the nodes become the factors of the first four Chebyshev polynomials. */
FWR_INLINE void fwr_fit_chebyshev(float *v, int stride) {
    const float outer = fwr_fit_node(3), inner = fwr_fit_node(2);
    const float outer_sum = v[3 * stride] + v[0], inner_sum = v[2 * stride] + v[stride];
    const float outer_rise = v[3 * stride] - v[0], inner_rise = v[2 * stride] - v[stride];

    v[0] = (outer_sum + inner_sum) / 4;
    v[stride] = (outer * outer_rise + inner * inner_rise) / 2;
    v[2 * stride] = 0.70710678F * (outer_sum - inner_sum) / 2;
    v[3 * stride] = (inner * outer_rise - outer * inner_rise) / 2;
}

/* Those factors become the factors of the powers. */
FWR_INLINE void fwr_fit_powers(float *v, int stride) {
    v[0] -= v[2 * stride];
    v[stride] -= 3 * v[3 * stride];
    v[2 * stride] *= 2;
    v[3 * stride] *= 4;
}

/* Fits one coordinate. Dropping the higher Chebyshev terms is close to the best that a cubic can
 * do. */
FWR_INLINE void fwr_fit_axis(const fwr_xy *probed, int axis, float *cubic) {
    const float centre = axis ? probed[FWR_FIT_CENTRE].y : probed[FWR_FIT_CENTRE].x;
    float terms[FWR_FIT_NODES];

    for (int i = 0; i < FWR_FIT_NODES; i++)
        terms[i] = (axis ? probed[i].y : probed[i].x) - centre;
    for (int i = 0; i < 4; i++)
        fwr_fit_chebyshev(terms + 4 * i, 1);
    for (int i = 0; i < 4; i++)
        fwr_fit_chebyshev(terms + i, 4);

    for (int i = 0; i < FWR_FIT_NODES; i++)
        terms[i] = i % 4 + i / 4 > 3 ? 0 : terms[i];
    for (int i = 0; i < 4; i++)
        fwr_fit_powers(terms + 4 * i, 1);
    for (int i = 0; i < 4; i++)
        fwr_fit_powers(terms + i, 4);

    terms[0] += centre;
    for (int u = 0; u < 4; u++) {
        for (int v = 0; u + v < 4; v++)
            *cubic++ = terms[4 * v + u];
    }
}

typedef struct fwr_fit {
    float error;  /* pixels between the cubic and the model, at the worst probe */
    float radius; /* pixels from the centre's point to the farthest probe's */
} fwr_fit;

FWR_INLINE fwr_fit fwr_fit_cubic(const fwr_xy *probed, fwr_layer *layer) {
    const fwr_xy centre = probed[FWR_FIT_CENTRE];
    fwr_fit fit = {0, 0};

    fwr_fit_axis(probed, 0, layer->cubic[0]);
    fwr_fit_axis(probed, 1, layer->cubic[1]);
    for (int i = 0; i < FWR_FIT_PROBES; i++) {
        const fwr_xy probe = fwr_fit_probe(i), p = probed[i];
        const fwr_xy fitted = fwr_cubic_at(layer, probe.x, probe.y);

        fit.error = fwr_maxf(fit.error, fwr_length(fitted.x - p.x, fitted.y - p.y));
        fit.radius = fwr_maxf(fit.radius, fwr_length(centre.x - p.x, centre.y - p.y));
    }
    return fit;
}

#endif
