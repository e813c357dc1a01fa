/* A flag that poll() can watch: its descriptor is readable while it is raised. */
#ifndef FWR_BASE_OS_EVENTFD_H
#define FWR_BASE_OS_EVENTFD_H

#include <frameweir/status.h>

/* Starts zeroed and closed. The owner serialises all calls. */
typedef struct fwr_flag {
    int fd;
    bool open, raised;
} fwr_flag;

/* Does nothing if it is open already. */
fwr_status fwr_flag_open(fwr_flag *flag);
void fwr_flag_close(fwr_flag *flag);

/* Never blocks, and does nothing to a closed flag. */
void fwr_flag_set(fwr_flag *flag, bool raised);

#endif
