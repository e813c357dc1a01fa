/* Compresses pieces of one deflate stream (RFC 1951) independently of each other. */
#ifndef FWR_CODEC_PNG_DEFLATE_H
#define FWR_CODEC_PNG_DEFLATE_H

#include <frameweir/status.h>

typedef struct fwr_deflater fwr_deflater;

/* `level` is zlib's, from 0 to 9. NULL if memory ran out. */
fwr_deflater *fwr_deflater_create(int level);
void fwr_deflater_destroy(fwr_deflater *deflater);

/* The room that a piece of that size needs, at any level. */
size_t fwr_deflate_bound(size_t size);

/* The piece refers to nothing before it, and ends on a byte boundary; the `last` ends the stream.
 * Returns its size, or 0 after a failure. */
size_t fwr_deflate(fwr_deflater *deflater, uint8_t *to, const uint8_t *from, size_t size,
                   bool last);

/* The checksums of zlib and of PNG, from the same library. */
uint32_t fwr_adler32(const uint8_t *data, size_t size);
uint32_t fwr_crc32(const uint8_t *data, size_t size);

#endif
