/* Interruptible sleeps, and the error of an interrupted or failed read. */
#include "media/input/input_interrupt.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "base/os/file.h"

bool fwr_input_should_stop(const fwr_input_interrupt *interrupt) {
    return atomic_load(&interrupt->flags->interrupted) || atomic_load(&interrupt->flags->stopped) ||
           fwr_is_interrupted(&interrupt->callback);
}

fwr_status fwr_input_sleep_until(const fwr_input_interrupt *interrupt, int64_t deadline) {
    while (!fwr_input_should_stop(interrupt)) {
        const int64_t left = deadline - fwr_now();

        if (left <= 0)
            return FWR_OK;
        fwr_sleep(FWR_MIN(left, FWR_INTERRUPT_POLL));
    }
    return FWR_END;
}

fwr_status fwr_read_failure(const char *name, int64_t result) {
    if (result == -FWR_OS_INTERRUPTED)
        return fwr_fail(FWR_CANCELLED, "reading %s was interrupted", name);
    return fwr_fail(FWR_ERR_INPUT, "cannot read %s: %s; check the disk that it is on", name,
                    fwr_os_error_text((fwr_os_error)-result));
}
