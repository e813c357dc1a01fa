/* The message of each thread's last error. */
#include "base/error.h"

#include "base/redact.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[FWR_MESSAGE_SIZE];

void fwr_set_error(const char *format, ...) {
    char text[FWR_MESSAGE_SIZE];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fwr_redact(text, sizeof text, false);
    fwr_make_printable(text, true);
    memcpy(message, text, strlen(text) + 1);
}

const char *fwr_last_error(void) {
    return message;
}
