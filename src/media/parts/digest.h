/* Content hashes, by which processes detect that they work on the same job. */
#ifndef FWR_MEDIA_PARTS_DIGEST_H
#define FWR_MEDIA_PARTS_DIGEST_H

#include "base/bytes.h"

#define FWR_DIGEST_SIZE 33 /* hexadecimal, with its NUL */

/* MD5: it detects mistakes, not tampering. */
void fwr_digest(const void *data, size_t size, char digest[FWR_DIGEST_SIZE]);

/* Appends a file's identity, whatever its name: its size, and a digest of all of it or, past a
 * megabyte, of evenly spaced chunks. */
fwr_status fwr_digest_add_file(fwr_bytes *bytes, const char *path);

/* Appends a hash of every byte of the file. */
fwr_status fwr_digest_add_whole_file(fwr_bytes *bytes, const char *path);

/* Adds only its size, and reads none of it. */
fwr_status fwr_digest_add_size(fwr_bytes *bytes, const char *path);

#endif
