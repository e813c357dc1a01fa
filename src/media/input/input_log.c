/* The warnings that an input gives only once. */
#include "media/input/input_log.h"

bool fwr_input_log_once(fwr_input_log *log, fwr_log_once condition) {
    return !(atomic_fetch_or(&log->logged, (int)condition) & (int)condition);
}

void fwr_input_log_damaged(fwr_input_log *log) {
    if (fwr_input_log_once(log, FWR_ONCE_DAMAGED))
        fwr_warn(log->sink, "%s is damaged, so some frames are wrong or missing", log->name);
}

void fwr_input_log_truncated(fwr_input_log *log) {
    if (fwr_input_log_once(log, FWR_ONCE_TRUNCATED))
        fwr_warn(log->sink, "%s is cut short; the frames before the cut are taken", log->name);
}

fwr_status fwr_input_log_status(const fwr_input_log *log) {
    const int logged = atomic_load(&log->logged);

    if (!(logged & (FWR_ONCE_DAMAGED | FWR_ONCE_TRUNCATED)))
        return FWR_OK;
    return fwr_fail(FWR_ERR_INPUT, "frames are wrong or missing, as %s is %s; copy it again",
                    log->name, logged & FWR_ONCE_TRUNCATED ? "cut short" : "damaged");
}
