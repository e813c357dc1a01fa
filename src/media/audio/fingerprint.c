/* Takes a wave's short spectra, and keeps what changes in them. */
#include "media/audio/fingerprint.h"

#include "base/arith.h"
#include "base/error.h"

#include <libavutil/mem.h>
#include <libavutil/tx.h>

#include <float.h>
#include <math.h>

enum {
    HOP = FWR_WAVE_RATE / FWR_PRINT_RATE,
    WINDOW = 128,
    LOWEST_BIN = 2,
    NEIGHBOURS = 12,     /* moments on each side, against which one counts as loud or soft */
    FAINTEST_BAND = 1000 /* a band this much below the mean has only the codec's noise */
};

/* Fills the moments from `first` on with each band's power. */
static fwr_status measure_power(const float *samples, int first, fwr_audio_fingerprint *print) {
    _Alignas(64) AVComplexFloat wave[WINDOW], spectrum[WINDOW];
    float taper[WINDOW];
    AVTXContext *context;
    av_tx_fn transform;

    if (av_tx_init(&context, &transform, AV_TX_FLOAT_FFT, 0, WINDOW, &(float){1}, 0) < 0)
        return fwr_out_of_memory();
    for (int i = 0; i < WINDOW; i++)
        taper[i] = (float)pow(sin(M_PI * (i + 0.5) / WINDOW), 2);

    for (int moment = first; moment < print->length; moment++) {
        for (int i = 0; i < WINDOW; i++)
            wave[i] = (AVComplexFloat){samples[moment * HOP + i] * taper[i], 0};
        transform(context, spectrum, wave, sizeof *wave);

        for (int band = 0; band < FWR_PRINT_BANDS; band++) {
            const AVComplexFloat bin = spectrum[LOWEST_BIN + band];

            print->values[band * print->length + moment] = bin.re * bin.re + bin.im * bin.im;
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

/* The logarithm keeps one loud bang from outweighing all else, and what is far below the band's
 * mean, where each microphone has its own hiss, hardly counts. */
static void keep_changes(float *row, int count, double least_power, float *levels) {
    const float usual = (float)(mean_of(row, count) + least_power);

    for (int i = 0; i < count; i++)
        levels[i] = log1pf(row[i] / usual);
    for (int i = 0; i < count; i++) {
        const int from = FWR_MAX(i - NEIGHBOURS, 0), to = FWR_MIN(i + NEIGHBOURS + 1, count);

        row[i] = levels[i] - (float)mean_of(levels + from, to - from);
    }
}

fwr_status fwr_audio_fingerprint_take(const fwr_pcm *wave, fwr_audio_fingerprint *print) {
    const int first = (wave->begin + wave->edge) / HOP;

    print->length = (wave->end - wave->edge - WINDOW) / HOP;
    print->values = av_calloc((size_t)print->length * FWR_PRINT_BANDS, sizeof *print->values);
    if (!print->values)
        return fwr_out_of_memory();
    FWR_TRY(measure_power(wave->samples, first, print));

    const double mean = mean_of(print->values, print->length * FWR_PRINT_BANDS);
    float *levels = av_calloc((size_t)print->length, sizeof *levels);
    if (!levels)
        return fwr_out_of_memory();
    for (int band = 0; band < FWR_PRINT_BANDS; band++)
        keep_changes(&print->values[band * print->length + first], print->length - first,
                     mean / FAINTEST_BAND + FLT_MIN, levels);
    av_free(levels);
    return FWR_OK;
}
