/* How other threads end an input's blocking reads and sleeps. */
#ifndef FWR_MEDIA_INPUT_INPUT_INTERRUPT_H
#define FWR_MEDIA_INPUT_INPUT_INTERRUPT_H

#include "media/ffmpeg/interrupt.h"

#include <frameweir/status.h>

#include <stdatomic.h>

/* How often a wait polls the flags. */
#define FWR_INTERRUPT_POLL FWR_MS(20)

/* One for each input. Any thread may set them, and nothing clears them. */
typedef struct fwr_stop_flags {
    atomic_bool interrupted; /* every read fails with FWR_CANCELLED */
    atomic_bool stopped;     /* an input that is not seekable ends as if at its end of file */
} fwr_stop_flags;

typedef struct fwr_input_interrupt {
    fwr_stop_flags *flags;
    fwr_interrupt_cb callback; /* set only while the input is being opened, for that thread */
} fwr_input_interrupt;

/* Whether either flag is set, or the callback asks to give up. */
bool fwr_input_should_stop(const fwr_input_interrupt *interrupt);

/* Sleeps until `deadline`, on the clock of fwr_now(); FWR_END if the input should stop first. */
fwr_status fwr_input_sleep_until(const fwr_input_interrupt *interrupt, int64_t deadline);

/* The status and message for a failed fwr_infile_read(). An interrupt gives FWR_CANCELLED. */
fwr_status fwr_read_failure(const char *name, int64_t result);

#endif
