/* Recognises TIFF files that FFmpeg decodes to a black picture without an error. */
#ifndef FWR_MEDIA_DECODE_TIFF_H
#define FWR_MEDIA_DECODE_TIFF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether the first image of the whole `file` is JPEG-compressed. DNG, in which FFmpeg does decode
 * JPEG, does not count. */
bool fwr_tiff_is_jpeg(const uint8_t *file, size_t size);

#endif
