/* Clocks on POSIX. */
#include "base/os/clock.h"

int64_t fwr_now(void) {
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return FWR_SECONDS(now.tv_sec) + now.tv_nsec;
}

int64_t fwr_deadline(fwr_timeout timeout) {
    if (timeout < 0)
        return FWR_NEVER;

    const int64_t now = fwr_now();
    return timeout < FWR_NEVER - now ? now + timeout : FWR_NEVER;
}

void fwr_sleep(int64_t nanoseconds) {
    const struct timespec span = {nanoseconds / FWR_SECONDS(1), nanoseconds % FWR_SECONDS(1)};

    nanosleep(&span, NULL);
}

bool fwr_utc_from_unix_time(int64_t seconds, struct tm *utc) {
    return gmtime_r(&(time_t){(time_t)seconds}, utc) != NULL;
}
