/* Correlates two whitened waves. FFmpeg 5 has no quick transform as long as they are, so each is
 * cut into blocks, and the pairs of blocks that are equally far apart are summed. */
#include "media/audio/cross_correlate.h"

#include "base/arith.h"
#include "base/error.h"

#include <libavutil/mem.h>
#include <libavutil/tx.h>

#include <math.h>
#include <stdlib.h>

enum {
    BLOCK = 1 << 16,
    SIZE = 2 * BLOCK,
    BAND = 128,               /* bins that are whitened alike: 8 Hz */
    PEAK = FWR_WAVE_RATE / 4, /* lags on each side that belong to a match: about a note */
};

#define ABOVE_RIVAL 2.1 /* times the best other lag */

typedef struct blocks {
    AVComplexFloat (*spectra)[SIZE];
    int count;
} blocks;

typedef struct match {
    AVTXContext *context;
    av_tx_fn transform;
    AVComplexFloat *in, *out;
    blocks first, other;
    float *scores; /* for each lag, from minus the length of the other's blocks */
    int lags;
} match;

static float faded(const fwr_pcm *wave, int i) {
    const int inside = FWR_MIN(i - wave->begin, wave->end - i);

    if (inside >= wave->edge)
        return wave->samples[i];
    return inside > 0 ? wave->samples[i] * (float)pow(sin(M_PI_2 * inside / wave->edge), 2) : 0;
}

/* Only bands above the mean are levelled; raising the faint ones would let the beat decide. */
static void whiten(blocks *b) {
    double power[SIZE / BAND] = {0}, sum = 0;

    for (int block = 0; block < b->count; block++) {
        for (int i = 0; i < SIZE; i++) {
            const double re = b->spectra[block][i].re, im = b->spectra[block][i].im;

            power[i / BAND] += re * re + im * im;
            sum += re * re + im * im;
        }
    }
    for (int band = 0; band < SIZE / BAND; band++) {
        const float gain = (float)(1 / sqrt(power[band] + sum * BAND / SIZE));

        for (int block = 0; block < b->count; block++) {
            for (int i = band * BAND; i < (band + 1) * BAND; i++) {
                b->spectra[block][i].re *= gain;
                b->spectra[block][i].im *= gain;
            }
        }
    }
}

static fwr_status cut(match *m, const fwr_pcm *wave, blocks *b) {
    b->count = FWR_DIV_UP(wave->end, BLOCK);
    b->spectra = av_calloc((size_t)b->count, sizeof *b->spectra);
    if (!b->spectra)
        return fwr_out_of_memory();

    for (int block = 0; block < b->count; block++) {
        for (int i = 0; i < SIZE; i++)
            m->in[i] = (AVComplexFloat){i < BLOCK ? faded(wave, block * BLOCK + i) : 0, 0};
        m->transform(m->context, b->spectra[block], m->in, sizeof *m->in);
    }
    whiten(b);
    return FWR_OK;
}

/* The sum is of the product's conjugate, which a forward transform turns into the correlation. */
static void add_pairs(match *m, int apart) {
    float *middle = &m->scores[(ptrdiff_t)(m->other.count + apart) * BLOCK];

    for (int i = 0; i < SIZE; i++)
        m->in[i] = (AVComplexFloat){0, 0};
    for (int j = FWR_MAX(-apart, 0); j < m->other.count && j + apart < m->first.count; j++) {
        const AVComplexFloat *x = m->first.spectra[j + apart], *y = m->other.spectra[j];

        for (int i = 0; i < SIZE; i++) {
            m->in[i].re += x[i].re * y[i].re + x[i].im * y[i].im;
            m->in[i].im += x[i].re * y[i].im - x[i].im * y[i].re;
        }
    }
    m->transform(m->context, m->out, m->in, sizeof *m->in);
    for (int lag = -BLOCK; lag < BLOCK; lag++)
        middle[lag] += m->out[(lag + SIZE) % SIZE].re;
}

/* The sign is that of the microphones' wiring. */
static fwr_status judge(const match *m, double *offset) {
    float rival = 0;
    int best = 0;

    for (int i = 0; i < m->lags; i++)
        best = fabsf(m->scores[i]) > fabsf(m->scores[best]) ? i : best;
    for (int i = 0; i < m->lags; i++)
        rival = abs(i - best) > PEAK ? fmaxf(rival, fabsf(m->scores[i])) : rival;
    if (!(fabsf(m->scores[best]) > ABOVE_RIVAL * rival))
        return FWR_END;

    *offset = (double)(best - m->other.count * BLOCK) / FWR_WAVE_RATE;
    return FWR_OK;
}

static fwr_status find(match *m, const fwr_pcm *first, const fwr_pcm *other, double *offset) {
    m->in = av_calloc(SIZE, sizeof *m->in);
    m->out = av_calloc(SIZE, sizeof *m->out);
    if (!m->in || !m->out ||
        av_tx_init(&m->context, &m->transform, AV_TX_FLOAT_FFT, 0, SIZE, &(float){1}, 0) < 0)
        return fwr_out_of_memory();
    FWR_TRY(cut(m, first, &m->first));
    FWR_TRY(cut(m, other, &m->other));

    m->lags = (m->first.count + m->other.count) * BLOCK;
    m->scores = av_calloc((size_t)m->lags, sizeof *m->scores);
    if (!m->scores)
        return fwr_out_of_memory();
    for (int apart = 1 - m->other.count; apart < m->first.count; apart++)
        add_pairs(m, apart);
    return judge(m, offset);
}

fwr_status fwr_wave_match(const fwr_pcm *first, const fwr_pcm *other, double *offset) {
    match m = {0};
    const fwr_status status = find(&m, first, other, offset);

    av_tx_uninit(&m.context);
    av_free(m.in);
    av_free(m.out);
    av_free(m.first.spectra);
    av_free(m.other.spectra);
    av_free(m.scores);
    return status;
}
