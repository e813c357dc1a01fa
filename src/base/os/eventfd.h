/* A flag that poll() can watch: its descriptor is readable while it is raised. */
#ifndef FWR_BASE_OS_EVENTFD_H
#define FWR_BASE_OS_EVENTFD_H

#include <frameweir/status.h>

/* Starts zeroed and closed. The owner serialises all calls. */
typedef struct fwr_eventfd {
    int fd;
    bool open, raised;
} fwr_eventfd;

/* Does nothing if it is open already. */
fwr_status fwr_eventfd_open(fwr_eventfd *flag);
void fwr_eventfd_close(fwr_eventfd *flag);

/* Never blocks, and does nothing to a closed flag. */
void fwr_eventfd_set(fwr_eventfd *flag, bool raised);

#endif
