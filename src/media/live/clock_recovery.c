/* Follows a sender's clock through jitter, drift, pauses and restarts. */
#include "media/live/clock_recovery.h"

#include "base/arith.h"

/* Stamps may step back this far, where only those of display order are known. */
#define REORDERING FWR_MS(500)
/* Stamps that run this much further than the time that passed have jumped. */
#define PUSHED_LEAP FWR_SECONDS(2)
#define PULLED_LEAP FWR_SECONDS(10)
#define LONGEST_LAG FWR_SECONDS(1)
#define TEMPO_STRETCH FWR_MS(300)
#define DRIFT_STRETCH FWR_SECONDS(2)
/* Less is not followed, or two cameras half a frame apart would pair now one way, now the other. */
#define LEAST_DRIFT FWR_MS(5)

enum {
    TEMPO_PACKETS = 4
};

static void begin_stretch(fwr_clock_recovery *c, int64_t timestamp, int64_t arrival) {
    c->since = arrival;
    c->since_timestamp = timestamp;
    c->promptest = arrival - timestamp;
    c->packets = 0;
}

static bool is_broken(const fwr_clock_recovery *c, int64_t timestamp, int64_t arrival) {
    const int64_t step = timestamp - c->last;
    const int64_t leap = c->tempo == FWR_TEMPO_PUSHED ? PUSHED_LEAP : PULLED_LEAP;
    const bool lags = c->anchored && !c->held_up && arrival - c->anchor - timestamp > LONGEST_LAG;

    return c->resumed_at || step < -REORDERING || step > arrival - c->last_arrival + leap ||
           (lags && c->counts_pauses);
}

/* A whole number of frames on, so that the stamps stay on their grid. */
static int64_t place_after_break(const fwr_clock_recovery *c, int64_t arrival) {
    const int64_t now = (c->resumed_at ? c->resumed_at : arrival) - c->anchor;
    const int64_t frames = c->anchored && !c->held_up ? FWR_DIV_UP(now - c->last, c->period) : 1;

    return c->last + FWR_MAX(frames, 1) * c->period;
}

static void become_pushed(fwr_clock_recovery *c, int64_t arrival) {
    c->tempo = FWR_TEMPO_PUSHED;
    c->anchor = c->promptest;
    c->anchored = true;
    c->pushed_since = arrival;
}

static void watch(fwr_clock_recovery *c, int64_t timestamp, int64_t arrival) {
    const int64_t elapsed = arrival - c->since;

    c->packets++;
    c->promptest = FWR_MIN(c->promptest, arrival - timestamp);
    if (c->tempo == FWR_TEMPO_PUSHED) {
        const bool drifted = elapsed >= DRIFT_STRETCH && c->promptest > c->anchor + LEAST_DRIFT;

        if (drifted || c->promptest < c->anchor)
            c->anchor = c->promptest;
        if (elapsed >= DRIFT_STRETCH)
            begin_stretch(c, timestamp, arrival);
    } else if (elapsed >= TEMPO_STRETCH && c->packets >= TEMPO_PACKETS) {
        if (c->tempo == FWR_TEMPO_UNKNOWN &&
            timestamp - c->since_timestamp <= elapsed + elapsed / 4)
            become_pushed(c, arrival);
        begin_stretch(c, timestamp, arrival);
    }
}

void fwr_clock_recovery_take(fwr_clock_recovery *c, int64_t own, int64_t arrival, bool held_up) {
    c->held_up |= held_up;
    if (!c->running) {
        c->shift = -own;
        begin_stretch(c, 0, arrival);
        if (c->tempo == FWR_TEMPO_PUSHED)
            become_pushed(c, arrival);
    } else if (is_broken(c, own + c->shift, arrival)) {
        c->shift = place_after_break(c, arrival) - own;
        begin_stretch(c, own + c->shift, arrival);
    }

    const int64_t timestamp = own + c->shift;
    if (c->held_up)
        begin_stretch(c, timestamp, arrival);
    watch(c, timestamp, arrival);

    c->held_up &= c->anchored && arrival - c->anchor - timestamp > LONGEST_LAG;
    c->running = true;
    c->resumed_at = 0;
    c->last = FWR_MAX(c->last, timestamp);
    c->last_arrival = arrival;
}

int64_t fwr_clock_recovery_due(const fwr_clock_recovery *c, int64_t timestamp, int64_t arrival) {
    const int64_t earliest = c->tempo == FWR_TEMPO_PUSHED ? c->pushed_since : c->anchor + timestamp;

    return FWR_MAX(arrival, earliest);
}
