/* Pollable flags on eventfd. */
#include "base/os/eventfd.h"

#include "base/error.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

fwr_status fwr_eventfd_open(fwr_eventfd *flag) {
    if (flag->open)
        return FWR_OK;

    flag->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (flag->fd < 0)
        return fwr_fail(FWR_ERR_MEMORY, "cannot make a file descriptor: %s", strerror(errno));
    flag->open = true;
    return FWR_OK;
}

void fwr_eventfd_close(fwr_eventfd *flag) {
    if (flag->open)
        close(flag->fd);
    *flag = (fwr_eventfd){0};
}

void fwr_eventfd_set(fwr_eventfd *flag, bool raised) {
    eventfd_t count;

    if (!flag->open || flag->raised == raised)
        return;
    if (raised)
        eventfd_write(flag->fd, 1);
    else
        eventfd_read(flag->fd, &count);
    flag->raised = raised;
}
