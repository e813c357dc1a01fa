/* The playback clock, and the policy for dropping late frames. */
#include "media/input/realtime.h"

#include "base/error.h"
#include "base/os/clock.h"

#define DEFAULT_MAX_DELAY FWR_MS(200)
#define MAX_DROP_TIME FWR_MS(500)

static fwr_status check_params(const fwr_decoder_params *p) {
    if (!p->live && (p->steady || p->format || (p->options && *p->options) || p->timeout ||
                     p->reconnect_for || p->max_delay))
        return fwr_fail(FWR_ERR_USAGE, "a format, options, a steady rate and time limits are only "
                                       "for a live input; set .live too");
    if (p->live && (p->on_demand || p->in_parts))
        return fwr_fail(FWR_ERR_USAGE, "a live input's frames come in real time, so they cannot be "
                                       "read on demand or in parts");
    if (p->timeout < FWR_FOREVER || p->reconnect_for < FWR_FOREVER || p->max_delay < FWR_FOREVER)
        return fwr_fail(FWR_ERR_USAGE, "a time limit cannot be negative; FWR_FOREVER is none");
    return FWR_OK;
}

fwr_status fwr_realtime_init(fwr_realtime *r, const fwr_decoder_params *params) {
    FWR_TRY(check_params(params));
    r->enabled = params->live;
    r->steady = params->steady;
    r->start = params->start;
    r->max_delay = params->max_delay ? params->max_delay : DEFAULT_MAX_DELAY;
    r->clock = &r->own_clock;
    return FWR_OK;
}

int64_t fwr_realtime_zero(const fwr_realtime *r) {
    long long unset = 0;

    atomic_compare_exchange_strong(&r->clock->zero_at, &unset, fwr_now());
    return atomic_load(&r->clock->zero_at);
}

bool fwr_realtime_is_late(const fwr_realtime *r, int64_t due, int64_t slack) {
    return r->max_delay != FWR_FOREVER && fwr_now() - due - slack > r->max_delay;
}

bool fwr_realtime_should_drop(fwr_realtime *r, bool late) {
    const int64_t now = fwr_now();

    if (!r->dropping_since)
        r->dropping_since = now;
    if (!late || now - r->dropping_since > MAX_DROP_TIME)
        r->dropping_since = 0;
    return r->dropping_since != 0;
}
