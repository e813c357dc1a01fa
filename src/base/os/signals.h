/* Turns signals into flags that the command polls. Signal handlers belong to the whole process, so
 * this unit is not in the library. */
#ifndef FWR_BASE_OS_SIGNALS_H
#define FWR_BASE_OS_SIGNALS_H

#include <stdbool.h>

/* The signals that ask a process to end. */
typedef enum fwr_signal {
    FWR_SIGNAL_NONE,
    FWR_SIGNAL_INTERRUPT, /* Ctrl-C */
    FWR_SIGNAL_TERMINATE,
    FWR_SIGNAL_HANGUP,
} fwr_signal;

/* Between these two calls, such a signal is recorded and does not end the process. */
void fwr_signals_catch(void);
void fwr_signals_restore(void);

/* The last signal since the previous call, or FWR_SIGNAL_NONE. */
fwr_signal fwr_signal_take(void);

/* The system's description, such as "Terminated". Not for FWR_SIGNAL_NONE. */
const char *fwr_signal_text(fwr_signal signal);

/* From this call on, a request for a status report (SIGUSR1) is recorded. */
void fwr_status_request_catch(void);

/* Whether one has come since the previous call. */
bool fwr_status_request_take(void);

#endif
