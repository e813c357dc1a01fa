/* Pollable events on eventfd(2). */
#include "base/os/eventfd.h"

#include "base/error.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

fwr_status fwr_eventfd_open(fwr_eventfd *event) {
    if (event->open)
        return FWR_OK;

    event->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (event->fd < 0)
        return fwr_fail(FWR_ERR_MEMORY, "cannot make a file descriptor: %s", strerror(errno));
    event->open = true;
    return FWR_OK;
}

void fwr_eventfd_close(fwr_eventfd *event) {
    if (event->open)
        close(event->fd);
    *event = (fwr_eventfd){0};
}

void fwr_eventfd_set(fwr_eventfd *event, bool signalled) {
    eventfd_t count;

    if (!event->open || event->signalled == signalled)
        return;
    if (signalled)
        eventfd_write(event->fd, 1);
    else
        eventfd_read(event->fd, &count);
    event->signalled = signalled;
}
