/* A growable byte buffer. */
#ifndef FWR_BASE_BYTES_H
#define FWR_BASE_BYTES_H

#include "base/error.h"

/* Starts zeroed. After any addition, even of zero bytes, the data is NUL-terminated. When memory
 * runs out `failed` is set and stays, so one check after many additions is enough. */
typedef struct fwr_bytes {
    char *data;
    size_t size, capacity;
    bool failed;
} fwr_bytes;

/* Adds `size` bytes for the caller to fill, and returns them; NULL on failure. */
char *fwr_bytes_extend(fwr_bytes *bytes, size_t size);

void fwr_bytes_add(fwr_bytes *bytes, const void *data, size_t size);
void fwr_bytes_print(fwr_bytes *bytes, const char *format, ...) FWR_PRINTF(2);

/* These add the size first, so that different lists of fields never give the same bytes. */
void fwr_bytes_add_field(fwr_bytes *bytes, const void *data, size_t size);
void fwr_bytes_add_text_field(fwr_bytes *bytes, const char *text);

bool fwr_bytes_equal(const fwr_bytes *a, const fwr_bytes *b);
void fwr_bytes_free(fwr_bytes *bytes);

static inline fwr_status fwr_bytes_status(const fwr_bytes *bytes) {
    return bytes->failed ? fwr_out_of_memory() : FWR_OK;
}

#endif
