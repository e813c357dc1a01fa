/* Formats a line and hands it to the caller's log. */
#include "base/log.h"

#include "base/redact.h"

#include <stdarg.h>
#include <stdio.h>

void fwr_log_write(const fwr_log *log, fwr_log_level level, const char *format, ...) {
    if (!log || !log->write)
        return;

    char line[FWR_MESSAGE_SIZE];
    va_list args;

    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    fwr_redact(line, sizeof line, false);
    fwr_make_printable(line, true);
    log->write(log->user, level, line);
}
