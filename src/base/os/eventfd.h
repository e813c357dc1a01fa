/* An event that applications can poll(): its file descriptor is readable while it is signalled. */
#ifndef FWR_BASE_OS_EVENTFD_H
#define FWR_BASE_OS_EVENTFD_H

#include <frameweir/status.h>

/* Starts zeroed and closed. The owner serialises all calls. */
typedef struct fwr_eventfd {
    int fd;
    bool open, signalled;
} fwr_eventfd;

/* Does nothing if it is open already. */
fwr_status fwr_eventfd_open(fwr_eventfd *event);
void fwr_eventfd_close(fwr_eventfd *event);

/* Never blocks, and does nothing to a closed event. */
void fwr_eventfd_set(fwr_eventfd *event, bool signalled);

#endif
