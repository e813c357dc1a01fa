/* The monotonic clock, in nanoseconds, and calendar time. */
#ifndef FWR_BASE_OS_CLOCK_H
#define FWR_BASE_OS_CLOCK_H

#include <frameweir/status.h>

#include <time.h>

#define FWR_NEVER INT64_MAX

int64_t fwr_now(void);

/* When a timeout that starts now expires; FWR_NEVER for FWR_FOREVER. */
int64_t fwr_deadline(fwr_timeout timeout);

void fwr_sleep(int64_t nanoseconds);

/* Converts seconds since 1970 to a date and time in UTC. False if the year is out of range. */
bool fwr_utc_from_unix_time(int64_t seconds, struct tm *utc);

#endif
