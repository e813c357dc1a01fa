/* Measures the offset near both ends of what two recordings have in common. */
#include "media/audio/drift.h"

#include "base/error.h"
#include "media/audio/offset.h"
#include "media/ffmpeg/log.h"
#include "media/input/source.h"

#include <math.h>

/* Seconds. */
#define MIN_OVERLAP 60.0
#define WINDOW 20.0      /* of one measurement: so short that the drift within it hardly blurs it */
#define MIN_MARGIN 1.0   /* searched on each side of where the window is expected */
#define MIN_CHANGE 0.004 /* of the offset between the ends; less is measuring error */

#define MAX_DRIFT 2e-3 /* quartz clocks are within 1e-4, so more than this is a false match */

enum {
    ATTEMPTS = 5 /* at each end, moving towards the middle */
};

typedef struct measurement {
    double time;   /* the middle of the window, in seconds of the other recording */
    double offset; /* there */
} measurement;

static fwr_status length_of(const fwr_recording *recording, double *seconds) {
    fwr_source source = {0};
    const fwr_log *outer = fwr_av_enter(NULL);
    const fwr_status status = fwr_source_open(
        &source, fwr_decoder_params(.url = recording->url, .then = recording->then), NULL);

    *seconds = source.timing.seconds;
    fwr_source_close(&source);
    fwr_av_leave(outer);
    return status;
}

/* Tries windows from `start` on, `step` seconds apart. FWR_END if none has a clear match. */
static fwr_status measure(const fwr_recording *first, const fwr_recording *other, double expected,
                          double start, double step, measurement *found) {
    for (int i = 0; i < ATTEMPTS; i++) {
        const fwr_excerpt window = {*other, start + i * step, WINDOW};
        const double margin =
            fmin(MIN_MARGIN + MAX_DRIFT * window.start, (FWR_PCM_MAX_SECONDS - WINDOW) / 2);
        const fwr_excerpt around = {*first, fmax(window.start + expected - margin, 0),
                                    WINDOW + 2 * margin};
        double lag;
        const fwr_status status = fwr_find_excerpt_offset(&around, &window, &lag);

        if (status == FWR_ERR_INPUT)
            continue;
        FWR_TRY(status);
        *found = (measurement){window.start + WINDOW / 2, around.start + lag - window.start};
        if (fabs(found->offset - expected) <= margin)
            return FWR_OK;
    }
    return FWR_END;
}

fwr_status fwr_find_audio_drift(const fwr_recording *first, const fwr_recording *other,
                                double *offset, double *drift) {
    double first_length, other_length;
    measurement early, late;

    *drift = 0;
    FWR_TRY(length_of(first, &first_length));
    FWR_TRY(length_of(other, &other_length));

    const double begin = fmax(-*offset, 0), end = fmin(other_length, first_length - *offset);
    const double step = (end - begin - WINDOW) / (2 * ATTEMPTS + 1);
    if (end - begin < MIN_OVERLAP)
        return FWR_OK;

    fwr_status status = measure(first, other, *offset, end - WINDOW, -step, &late);
    if (status != FWR_OK)
        return status == FWR_END ? FWR_OK : status;

    /* The given offset holds for some moment of the first minutes, such as that of one clap. */
    status = measure(first, other, *offset, begin, fmin(step, WINDOW), &early);
    if (status == FWR_END)
        early = (measurement){begin + fmin(end - begin, FWR_PCM_MAX_SECONDS) / 2, *offset};
    else
        FWR_TRY(status);

    const double change = late.offset - early.offset, baseline = late.time - early.time;
    if (baseline < WINDOW || fabs(change) < MIN_CHANGE || fabs(change) > MAX_DRIFT * baseline)
        return FWR_OK;
    *drift = change / baseline;
    *offset = early.offset - *drift * early.time;
    return FWR_OK;
}
