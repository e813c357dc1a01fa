/* Computes a spectrogram, and high-pass filters the log power of each band over time. */
#include "media/audio/fingerprint.h"

#include "base/arith.h"
#include "base/error.h"

#include <libavutil/mem.h>
#include <libavutil/tx.h>

#include <float.h>
#include <math.h>

enum {
    HOP = FWR_PCM_RATE / FWR_FINGERPRINT_RATE,
    WINDOW = 128,
    LOWEST_BIN = 2,
    NEIGHBOURS = 12,         /* frames on each side in the moving average */
    NOISE_FLOOR_RATIO = 1000 /* a band this far below the mean power has only codec noise */
};

/* Fills the frames from `first` on with each band's power. */
static fwr_status measure_power(const float *samples, int first,
                                fwr_audio_fingerprint *fingerprint) {
    _Alignas(64) AVComplexFloat windowed[WINDOW], spectrum[WINDOW];
    float hann[WINDOW];
    AVTXContext *context;
    av_tx_fn transform;

    if (av_tx_init(&context, &transform, AV_TX_FLOAT_FFT, 0, WINDOW, &(float){1}, 0) < 0)
        return fwr_out_of_memory();
    for (int i = 0; i < WINDOW; i++)
        hann[i] = (float)pow(sin(M_PI * (i + 0.5) / WINDOW), 2);

    for (int frame = first; frame < fingerprint->length; frame++) {
        for (int i = 0; i < WINDOW; i++)
            windowed[i] = (AVComplexFloat){samples[frame * HOP + i] * hann[i], 0};
        transform(context, spectrum, windowed, sizeof *windowed);

        for (int band = 0; band < FWR_FINGERPRINT_BANDS; band++) {
            const AVComplexFloat bin = spectrum[LOWEST_BIN + band];

            fingerprint->values[band * fingerprint->length + frame] =
                bin.re * bin.re + bin.im * bin.im;
        }
    }
    av_tx_uninit(&context);
    return FWR_OK;
}

static double mean_of(const float *values, int count) {
    double sum = 0;

    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum / count;
}

/* The logarithm keeps one loud transient from dominating. Power far below the band's mean, where
 * each microphone has its own noise, hardly counts. */
static void high_pass_log_power(float *row, int count, double noise_floor, float *levels) {
    const float reference = (float)(mean_of(row, count) + noise_floor);

    for (int i = 0; i < count; i++)
        levels[i] = log1pf(row[i] / reference);
    for (int i = 0; i < count; i++) {
        const int from = FWR_MAX(i - NEIGHBOURS, 0), to = FWR_MIN(i + NEIGHBOURS + 1, count);

        row[i] = levels[i] - (float)mean_of(levels + from, to - from);
    }
}

fwr_status fwr_audio_fingerprint_compute(const fwr_pcm *pcm, fwr_audio_fingerprint *fingerprint) {
    const int first = (pcm->begin + pcm->edge) / HOP;

    fingerprint->length = (pcm->end - pcm->edge - WINDOW) / HOP;
    fingerprint->values =
        av_calloc((size_t)fingerprint->length * FWR_FINGERPRINT_BANDS, sizeof *fingerprint->values);
    if (!fingerprint->values)
        return fwr_out_of_memory();
    FWR_TRY(measure_power(pcm->samples, first, fingerprint));

    const double mean = mean_of(fingerprint->values, fingerprint->length * FWR_FINGERPRINT_BANDS);
    float *levels = av_calloc((size_t)fingerprint->length, sizeof *levels);
    if (!levels)
        return fwr_out_of_memory();
    for (int band = 0; band < FWR_FINGERPRINT_BANDS; band++)
        high_pass_log_power(&fingerprint->values[band * fingerprint->length + first],
                            fingerprint->length - first, mean / NOISE_FLOOR_RATIO + FLT_MIN,
                            levels);
    av_free(levels);
    return FWR_OK;
}
