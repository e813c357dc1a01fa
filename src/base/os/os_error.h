/* Error codes of the operating system, for the units that return them instead of setting
 * fwr_last_error(). The command links those units, and cannot set the library's message. */
#ifndef FWR_BASE_OS_OS_ERROR_H
#define FWR_BASE_OS_OS_ERROR_H

/* One of the values below, or above them a code that only fwr_os_error_text() can interpret. */
typedef int fwr_os_error;

enum {
    FWR_OS_OK,
    FWR_OS_NOT_FOUND,
    FWR_OS_ACCESS_DENIED,
    FWR_OS_INTERRUPTED,
    FWR_OS_IO_ERROR,
};

/* Why this thread's last call of the system or of <stdio.h> failed. */
fwr_os_error fwr_os_last_error(void);

/* The system's description, valid until this thread's next call. */
const char *fwr_os_error_text(fwr_os_error error);

#endif
