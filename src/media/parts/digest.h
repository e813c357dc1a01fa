/* Short names for long contents, by which two processes tell that they have the same. */
#ifndef FWR_MEDIA_PARTS_DIGEST_H
#define FWR_MEDIA_PARTS_DIGEST_H

#include "base/bytes.h"

#define FWR_DIGEST_SIZE 33 /* hexadecimal, with its NUL */

/* It guards against mistakes, not against forgery. */
void fwr_digest(const void *data, size_t size, char digest[FWR_DIGEST_SIZE]);

/* Adds what stands for a file under any name: its size, and a digest of all of it or, past a
 * megabyte, of pieces spread over it. */
fwr_status fwr_digest_add_file(fwr_bytes *bytes, const char *path);

#endif
