/* The monotonic clock, in nanoseconds. */
#ifndef FWR_BASE_OS_CLOCK_H
#define FWR_BASE_OS_CLOCK_H

#include <frameweir/status.h>

#define FWR_NEVER INT64_MAX

int64_t fwr_now(void);

/* When a time limit that starts now will pass; FWR_NEVER for FWR_FOREVER. */
int64_t fwr_deadline(fwr_timeout timeout);

void fwr_sleep(int64_t nanoseconds);

#endif
