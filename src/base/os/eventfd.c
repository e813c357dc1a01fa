/* Pollable flags on eventfd. */
#include "base/os/eventfd.h"

#include "base/error.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

fwr_status fwr_flag_open(fwr_flag *flag) {
    if (flag->open)
        return FWR_OK;

    flag->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (flag->fd < 0)
        return fwr_fail(FWR_ERR_MEMORY, "cannot make a file descriptor: %s", strerror(errno));
    flag->open = true;
    return FWR_OK;
}

void fwr_flag_close(fwr_flag *flag) {
    if (flag->open)
        close(flag->fd);
    *flag = (fwr_flag){0};
}

void fwr_flag_set(fwr_flag *flag, bool raised) {
    eventfd_t count;

    if (!flag->open || flag->raised == raised)
        return;
    if (raised)
        eventfd_write(flag->fd, 1);
    else
        eventfd_read(flag->fd, &count);
    flag->raised = raised;
}
