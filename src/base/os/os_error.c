/* Maps errno to fwr_os_error and back. */
#include "base/os/os_error.h"

#include "base/arith.h"

#include <errno.h>
#include <string.h>

/* Any other errno is stored with the length of this table added. */
static const int named[] = {
    [FWR_OS_NOT_FOUND] = ENOENT,
    [FWR_OS_ACCESS_DENIED] = EACCES,
    [FWR_OS_INTERRUPTED] = EINTR,
    [FWR_OS_IO_ERROR] = EIO,
};

fwr_os_error fwr_os_last_error(void) {
    for (int error = FWR_OS_OK + 1; error < FWR_COUNT(named); error++) {
        if (named[error] == errno)
            return error;
    }
    return FWR_COUNT(named) + errno;
}

const char *fwr_os_error_text(fwr_os_error error) {
    return strerror(error < FWR_COUNT(named) ? named[error] : error - FWR_COUNT(named));
}
