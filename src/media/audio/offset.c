/* Cross-correlates the fingerprints of two inputs. If that has no clear peak, it cross-correlates
 * their waveforms.
 *
 * A lag is the frame of the first fingerprint that coincides with frame 0 of the other. */
#include "media/audio/offset.h"

#include "base/arith.h"
#include "base/error.h"
#include "media/audio/cross_correlate.h"
#include "media/audio/fingerprint.h"
#include "media/ffmpeg/log.h"

#include <libavutil/tx.h>

#include <math.h>

enum {
    PEAK_HALF_WIDTH =
        FWR_FINGERPRINT_RATE / 20,           /* half the width of a peak, in lags, with echoes */
    EVENT_FRAMES = FWR_FINGERPRINT_RATE / 4, /* the length of one acoustic event */
    MIN_EVENTS = 8,
};

#define MIN_PEAK_TO_RMS 8.0 /* over the other lags' RMS; noise reaches about 6 */
#define MIN_PEAK_RATIO 1.3  /* to the second peak */
/* A few transients may coincide by chance, so a peak from few events must also pass one of
 * these. */
#define STRONG_PEAK_RATIO 3.5
#define MIN_CORRELATION 0.6

typedef struct correlator {
    fwr_pcm pcm[2];
    fwr_audio_fingerprint first, other;
    int size; /* of the FFTs; FFmpeg 5 has fast ones only up to 131072 */
    AVTXContext *context;
    av_tx_fn transform;
    AVComplexFloat *in, *out, *sum;
} correlator;

static const float *row_of(const fwr_audio_fingerprint *fingerprint, int band) {
    return &fingerprint->values[(ptrdiff_t)band * fingerprint->length];
}

/* One FFT gives the spectra of two real rows, as its even and odd parts. Sums the conjugate of the
 * cross-spectrum, which a forward FFT then turns into the correlation. */
static void add_band(correlator *s, int band) {
    const float *a = row_of(&s->first, band), *b = row_of(&s->other, band);

    for (int i = 0; i < s->size; i++)
        s->in[i] = (AVComplexFloat){i < s->first.length ? a[i] : 0, i < s->other.length ? b[i] : 0};
    s->transform(s->context, s->out, s->in, sizeof *s->in);

    for (int i = 0; i < s->size; i++) {
        const AVComplexFloat z = s->out[i], mirror = s->out[(s->size - i) & (s->size - 1)];
        const AVComplexFloat x = {z.re + mirror.re, z.im - mirror.im};
        const AVComplexFloat y = {z.im + mirror.im, mirror.re - z.re};

        s->sum[i].re += x.re * y.re + x.im * y.im;
        s->sum[i].im += x.re * y.im - x.im * y.re;
    }
}

static fwr_status correlate(correlator *s) {
    for (s->size = 1; s->size < s->first.length + s->other.length;)
        s->size *= 2;

    s->in = av_calloc((size_t)s->size, sizeof *s->in);
    s->out = av_calloc((size_t)s->size, sizeof *s->out);
    s->sum = av_calloc((size_t)s->size, sizeof *s->sum);
    if (!s->in || !s->out || !s->sum ||
        av_tx_init(&s->context, &s->transform, AV_TX_FLOAT_FFT, 0, s->size, &(float){1}, 0) < 0)
        return fwr_out_of_memory();

    for (int band = 0; band < FWR_FINGERPRINT_BANDS; band++)
        add_band(s, band);
    s->transform(s->context, s->out, s->sum, sizeof *s->sum);
    return FWR_OK;
}

static double score(const correlator *s, int lag) {
    return s->out[(lag + s->size) & (s->size - 1)].re;
}

/* Whether the correlation at a lag is spread over many events, or else is high when normalized. */
static bool is_well_supported(const correlator *s, int lag) {
    const int end = FWR_MIN(s->first.length, s->other.length + lag);
    double sum = 0, squares = 0, first_energy = 0, other_energy = 0;

    for (int from = FWR_MAX(lag, 0); from < end; from += EVENT_FRAMES) {
        double event = 0;

        for (int band = 0; band < FWR_FINGERPRINT_BANDS; band++) {
            for (int i = from; i < FWR_MIN(from + EVENT_FRAMES, end); i++) {
                const double a = row_of(&s->first, band)[i], b = row_of(&s->other, band)[i - lag];

                event += a * b;
                first_energy += a * a;
                other_energy += b * b;
            }
        }
        sum += event;
        squares += event * event;
    }
    return sum * sum > MIN_EVENTS * squares ||
           sum > MIN_CORRELATION * sqrt(first_energy * other_energy);
}

static bool find_peak(const correlator *s, double *offset) {
    const int lowest = 1 - s->other.length, end = s->first.length;
    double second_peak = 0, squares = 0;
    int best = 0;

    for (int lag = lowest; lag < end; lag++)
        best = score(s, lag) > score(s, best) ? lag : best;
    for (int lag = lowest; lag < end; lag++) {
        if (abs(lag - best) > PEAK_HALF_WIDTH) {
            second_peak = fmax(second_peak, score(s, lag));
            squares += score(s, lag) * score(s, lag);
        }
    }

    const double peak = score(s, best), before = score(s, best - 1), after = score(s, best + 1);
    if (!(peak > MIN_PEAK_TO_RMS * sqrt(squares / (end - lowest)) &&
          peak > MIN_PEAK_RATIO * second_peak &&
          (peak > STRONG_PEAK_RATIO * second_peak || is_well_supported(s, best))))
        return false;

    /* Parabolic interpolation of the peak. */
    const double curvature = 2 * peak - before - after;
    *offset =
        (best + (curvature > 0 ? (after - before) / (2 * curvature) : 0)) / FWR_FINGERPRINT_RATE;
    return true;
}

static fwr_status find(correlator *s, const fwr_excerpt *first, const fwr_excerpt *other,
                       double *offset) {
    FWR_TRY(fwr_pcm_read(first, &s->pcm[0]));
    FWR_TRY(fwr_pcm_read(other, &s->pcm[1]));
    FWR_TRY(fwr_audio_fingerprint_compute(&s->pcm[0], &s->first));
    FWR_TRY(fwr_audio_fingerprint_compute(&s->pcm[1], &s->other));
    FWR_TRY(correlate(s));
    if (find_peak(s, offset))
        return FWR_OK;

    const fwr_status status = fwr_cross_correlate(&s->pcm[0], &s->pcm[1], offset);
    if (status == FWR_END)
        return fwr_fail(FWR_ERR_INPUT,
                        "the audio of %s has no clear match in that of %s, in their first %d s; "
                        "check that they are of one take, or give the offset",
                        other->recording.url, first->recording.url, FWR_PCM_MAX_SECONDS);
    return status;
}

fwr_status fwr_find_excerpt_offset(const fwr_excerpt *first, const fwr_excerpt *other,
                                   double *offset) {
    correlator s = {0};
    const fwr_log *outer = fwr_av_enter(NULL);
    const fwr_status status = find(&s, first, other, offset);

    av_tx_uninit(&s.context);
    av_free(s.pcm[0].samples);
    av_free(s.pcm[1].samples);
    av_free(s.in);
    av_free(s.out);
    av_free(s.sum);
    av_free(s.first.values);
    av_free(s.other.values);
    fwr_av_leave(outer);
    return status;
}

fwr_status fwr_find_audio_offset(const char *first, const char *other, double *offset) {
    return fwr_find_excerpt_offset(&(fwr_excerpt){{first, NULL}, 0, FWR_PCM_MAX_SECONDS},
                                   &(fwr_excerpt){{other, NULL}, 0, FWR_PCM_MAX_SECONDS}, offset);
}
