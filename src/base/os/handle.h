/* Handles of the operating system that one API exports for another. */
#ifndef FWR_BASE_OS_HANDLE_H
#define FWR_BASE_OS_HANDLE_H

#include <stdint.h>

/* Closes it unless it is -1, which it then becomes. */
void fwr_handle_close(intptr_t *handle);

#endif
