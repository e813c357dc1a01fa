/* Cross-correlates two whitened signals. FFmpeg 5 has no fast FFT of their length, so each is cut
 * into blocks, and the products of blocks at the same distance are summed. */
#include "media/audio/cross_correlate.h"

#include "base/arith.h"
#include "base/error.h"

#include <libavutil/mem.h>
#include <libavutil/tx.h>

#include <math.h>
#include <stdlib.h>

enum {
    BLOCK = 1 << 16,
    FFT_SIZE = 2 * BLOCK,
    BAND = 128,                         /* bins that are whitened alike: 8 Hz */
    PEAK_HALF_WIDTH = FWR_PCM_RATE / 4, /* half the width of a peak, in lags: about one note */
};

#define MIN_PEAK_RATIO 2.1 /* to the second peak */

typedef struct blocks {
    AVComplexFloat (*spectra)[FFT_SIZE];
    int count;
} blocks;

typedef struct correlator {
    AVTXContext *context;
    av_tx_fn transform;
    AVComplexFloat *in, *out;
    blocks first, other;
    float *scores; /* for each lag, from minus the length of the other's blocks */
    int lags;
} correlator;

static float faded(const fwr_pcm *pcm, int i) {
    const int inside = FWR_MIN(i - pcm->begin, pcm->end - i);

    if (inside >= pcm->edge)
        return pcm->samples[i];
    return inside > 0 ? pcm->samples[i] * (float)pow(sin(M_PI_2 * inside / pcm->edge), 2) : 0;
}

/* Only bands above the mean power are flattened; boosting weak ones would let the beat dominate. */
static void whiten(blocks *b) {
    double power[FFT_SIZE / BAND] = {0}, sum = 0;

    for (int block = 0; block < b->count; block++) {
        for (int i = 0; i < FFT_SIZE; i++) {
            const double re = b->spectra[block][i].re, im = b->spectra[block][i].im;

            power[i / BAND] += re * re + im * im;
            sum += re * re + im * im;
        }
    }
    for (int band = 0; band < FFT_SIZE / BAND; band++) {
        const float gain = (float)(1 / sqrt(power[band] + sum * BAND / FFT_SIZE));

        for (int block = 0; block < b->count; block++) {
            for (int i = band * BAND; i < (band + 1) * BAND; i++) {
                b->spectra[block][i].re *= gain;
                b->spectra[block][i].im *= gain;
            }
        }
    }
}

static fwr_status transform_blocks(correlator *m, const fwr_pcm *pcm, blocks *b) {
    b->count = FWR_DIV_UP(pcm->end, BLOCK);
    b->spectra = av_calloc((size_t)b->count, sizeof *b->spectra);
    if (!b->spectra)
        return fwr_out_of_memory();

    for (int block = 0; block < b->count; block++) {
        for (int i = 0; i < FFT_SIZE; i++)
            m->in[i] = (AVComplexFloat){i < BLOCK ? faded(pcm, block * BLOCK + i) : 0, 0};
        m->transform(m->context, b->spectra[block], m->in, sizeof *m->in);
    }
    whiten(b);
    return FWR_OK;
}

/* Sums the conjugate of the cross-spectrum, which a forward FFT turns into the correlation. */
static void add_pairs(correlator *m, int distance) {
    float *middle = &m->scores[(ptrdiff_t)(m->other.count + distance) * BLOCK];

    for (int i = 0; i < FFT_SIZE; i++)
        m->in[i] = (AVComplexFloat){0, 0};
    for (int j = FWR_MAX(-distance, 0); j < m->other.count && j + distance < m->first.count; j++) {
        const AVComplexFloat *x = m->first.spectra[j + distance], *y = m->other.spectra[j];

        for (int i = 0; i < FFT_SIZE; i++) {
            m->in[i].re += x[i].re * y[i].re + x[i].im * y[i].im;
            m->in[i].im += x[i].re * y[i].im - x[i].im * y[i].re;
        }
    }
    m->transform(m->context, m->out, m->in, sizeof *m->in);
    for (int lag = -BLOCK; lag < BLOCK; lag++)
        middle[lag] += m->out[(lag + FFT_SIZE) % FFT_SIZE].re;
}

/* Compares magnitudes, since the microphones' polarity may differ. */
static fwr_status find_peak(const correlator *m, double *offset) {
    float second_peak = 0;
    int best = 0;

    for (int i = 0; i < m->lags; i++)
        best = fabsf(m->scores[i]) > fabsf(m->scores[best]) ? i : best;
    for (int i = 0; i < m->lags; i++)
        second_peak =
            abs(i - best) > PEAK_HALF_WIDTH ? fmaxf(second_peak, fabsf(m->scores[i])) : second_peak;
    if (!(fabsf(m->scores[best]) > MIN_PEAK_RATIO * second_peak))
        return FWR_END;

    *offset = (double)(best - m->other.count * BLOCK) / FWR_PCM_RATE;
    return FWR_OK;
}

static fwr_status correlate(correlator *m, const fwr_pcm *first, const fwr_pcm *other,
                            double *offset) {
    m->in = av_calloc(FFT_SIZE, sizeof *m->in);
    m->out = av_calloc(FFT_SIZE, sizeof *m->out);
    if (!m->in || !m->out ||
        av_tx_init(&m->context, &m->transform, AV_TX_FLOAT_FFT, 0, FFT_SIZE, &(float){1}, 0) < 0)
        return fwr_out_of_memory();
    FWR_TRY(transform_blocks(m, first, &m->first));
    FWR_TRY(transform_blocks(m, other, &m->other));

    m->lags = (m->first.count + m->other.count) * BLOCK;
    m->scores = av_calloc((size_t)m->lags, sizeof *m->scores);
    if (!m->scores)
        return fwr_out_of_memory();
    for (int distance = 1 - m->other.count; distance < m->first.count; distance++)
        add_pairs(m, distance);
    return find_peak(m, offset);
}

fwr_status fwr_cross_correlate(const fwr_pcm *first, const fwr_pcm *other, double *offset) {
    correlator m = {0};
    const fwr_status status = correlate(&m, first, other, offset);

    av_tx_uninit(&m.context);
    av_free(m.in);
    av_free(m.out);
    av_free(m.first.spectra);
    av_free(m.other.spectra);
    av_free(m.scores);
    return status;
}
