/* Call sites: captured call stacks, as indices into the trace buffer's table. */
#ifndef CHECK_PROBE_SITE_H
#define CHECK_PROBE_SITE_H

#include <stdint.h>

/* Captures the current call stack, at most `frames` deep. Returns its call site, or 0. */
uint32_t site_capture(int frames);

/* The same for locks and waits, which may come by the million. Once the thread has used its
 * unwinding budget, returns the site last captured for this caller, stack depth and object. */
uint32_t site_capture_rate_limited(const void *caller, uint64_t object);

/* Drops the cached sites, which index the parent's trace buffer. */
void site_reset_after_fork(void);

#endif
