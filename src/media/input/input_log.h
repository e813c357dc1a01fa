/* Where the messages about one input go, and which once-only messages it has had. Thread-safe. */
#ifndef FWR_MEDIA_INPUT_INPUT_LOG_H
#define FWR_MEDIA_INPUT_INPUT_LOG_H

#include "base/error.h"
#include "base/log.h"

#include <stdatomic.h>

/* Conditions that are logged once for each input, however often they occur. */
typedef enum fwr_log_once {
    FWR_ONCE_DAMAGED = 1 << 0,
    FWR_ONCE_TRUNCATED = 1 << 1,
    FWR_ONCE_SIZE_CHANGE = 1 << 2,
    FWR_ONCE_SOFTWARE_FALLBACK = 1 << 3,
    FWR_ONCE_AUDIO_OVERFLOW = 1 << 4,
    FWR_ONCE_ORIENTATION = 1 << 5,
} fwr_log_once;

typedef struct fwr_input_log {
    const char *name;    /* of the input, with no credentials */
    const fwr_log *sink; /* may be NULL */
    atomic_int logged;   /* fwr_log_once flags */
} fwr_input_log;

/* True on the first call for that condition; the caller then writes the message. */
bool fwr_input_log_once(fwr_input_log *log, fwr_log_once condition);

void fwr_input_log_damaged(fwr_input_log *log);
void fwr_input_log_truncated(fwr_input_log *log);

/* FWR_ERR_INPUT once either of those two has been called. */
fwr_status fwr_input_log_status(const fwr_input_log *log);

#endif
