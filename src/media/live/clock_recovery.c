/* Tracks a sender's clock through jitter, drift, pauses and restarts. */
#include "media/live/clock_recovery.h"

#include "base/arith.h"

/* Timestamps may step back this far where only the PTS is known. */
#define MAX_REORDER FWR_MS(500)
/* A timestamp step that exceeds the elapsed time by this much is a discontinuity. */
#define MAX_PUSH_JUMP FWR_SECONDS(2)
#define MAX_PULL_JUMP FWR_SECONDS(10)
#define MAX_LAG FWR_SECONDS(1)
#define PACING_WINDOW FWR_MS(300)
#define DRIFT_WINDOW FWR_SECONDS(2)
/* Less drift is ignored, or two cameras half a frame apart would keep changing their pairing. */
#define MIN_DRIFT FWR_MS(5)

enum {
    PACING_PACKETS = 4
};

static void start_window(fwr_clock_recovery *c, int64_t timestamp, int64_t arrival) {
    c->window_arrival = arrival;
    c->window_timestamp = timestamp;
    c->min_transit = arrival - timestamp;
    c->window_packets = 0;
}

static bool is_discontinuity(const fwr_clock_recovery *c, int64_t timestamp, int64_t arrival) {
    const int64_t step = timestamp - c->last;
    const int64_t max_jump = c->pacing == FWR_PACING_PUSH ? MAX_PUSH_JUMP : MAX_PULL_JUMP;
    const bool lags = c->anchored && !c->backpressure && arrival - c->anchor - timestamp > MAX_LAG;

    return c->reconnected_at || step < -MAX_REORDER ||
           step > arrival - c->last_arrival + max_jump || (lags && c->stalls_are_discontinuities);
}

/* A whole number of frames on, so that the timestamps stay on the frame grid. */
static int64_t timestamp_after_discontinuity(const fwr_clock_recovery *c, int64_t arrival) {
    const int64_t now = (c->reconnected_at ? c->reconnected_at : arrival) - c->anchor;
    const int64_t frames =
        c->anchored && !c->backpressure ? FWR_DIV_UP(now - c->last, c->period) : 1;

    return c->last + FWR_MAX(frames, 1) * c->period;
}

static void switch_to_push(fwr_clock_recovery *c, int64_t arrival) {
    c->pacing = FWR_PACING_PUSH;
    c->anchor = c->min_transit;
    c->anchored = true;
    c->push_since = arrival;
}

static void measure(fwr_clock_recovery *c, int64_t timestamp, int64_t arrival) {
    const int64_t elapsed = arrival - c->window_arrival;

    c->window_packets++;
    c->min_transit = FWR_MIN(c->min_transit, arrival - timestamp);
    if (c->pacing == FWR_PACING_PUSH) {
        const bool drifted = elapsed >= DRIFT_WINDOW && c->min_transit > c->anchor + MIN_DRIFT;

        if (drifted || c->min_transit < c->anchor)
            c->anchor = c->min_transit;
        if (elapsed >= DRIFT_WINDOW)
            start_window(c, timestamp, arrival);
    } else if (elapsed >= PACING_WINDOW && c->window_packets >= PACING_PACKETS) {
        if (c->pacing == FWR_PACING_UNKNOWN &&
            timestamp - c->window_timestamp <= elapsed + elapsed / 4)
            switch_to_push(c, arrival);
        start_window(c, timestamp, arrival);
    }
}

void fwr_clock_recovery_update(fwr_clock_recovery *c, int64_t sent, int64_t arrival,
                               bool backpressure) {
    c->backpressure |= backpressure;
    if (!c->started) {
        c->shift = -sent;
        start_window(c, 0, arrival);
        if (c->pacing == FWR_PACING_PUSH)
            switch_to_push(c, arrival);
    } else if (is_discontinuity(c, sent + c->shift, arrival)) {
        c->shift = timestamp_after_discontinuity(c, arrival) - sent;
        start_window(c, sent + c->shift, arrival);
    }

    const int64_t timestamp = sent + c->shift;
    if (c->backpressure)
        start_window(c, timestamp, arrival);
    measure(c, timestamp, arrival);

    c->backpressure &= c->anchored && arrival - c->anchor - timestamp > MAX_LAG;
    c->started = true;
    c->reconnected_at = 0;
    c->last = FWR_MAX(c->last, timestamp);
    c->last_arrival = arrival;
}

int64_t fwr_clock_recovery_due(const fwr_clock_recovery *c, int64_t timestamp, int64_t arrival) {
    const int64_t earliest = c->pacing == FWR_PACING_PUSH ? c->push_since : c->anchor + timestamp;

    return FWR_MAX(arrival, earliest);
}
