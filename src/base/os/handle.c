/* Handles are file descriptors here. */
#include "base/os/handle.h"

#include <unistd.h>

void fwr_handle_close(intptr_t *handle) {
    if (*handle != -1)
        close((int)*handle);
    *handle = -1;
}
