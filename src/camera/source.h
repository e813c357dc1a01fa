/* Where a parser's bytes come from. A recording has gigabytes, so parsers ask for what they need.
 */
#ifndef FWR_CAMERA_SOURCE_H
#define FWR_CAMERA_SOURCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The most bytes of one view or packet. */
#define FWR_MAX_VIEW ((size_t)4 << 20)

/* A range of a file. */
typedef struct fwr_byte_source {
    /* The bytes at a position in the file, valid until the next call; NULL if reading fails. */
    const uint8_t *(*view)(void *user, int64_t at, size_t size);
    void *user;
    int64_t start, size;
} fwr_byte_source;

/* `at` counts from the range's start. NULL also if the bytes are too many, or not all in it. */
static inline const uint8_t *fwr_view_bytes(const fwr_byte_source *source, int64_t at,
                                            size_t size) {
    if (at < 0 || size > FWR_MAX_VIEW || (int64_t)size > source->size - at)
        return NULL;
    return source->view(source->user, source->start + at, size);
}

/* One sample of an MP4's metadata track. */
typedef struct fwr_timed_packet {
    const uint8_t *data; /* valid until the next packet */
    size_t size;
    double time, duration; /* seconds; the first frame is at 0 */
} fwr_timed_packet;

typedef struct fwr_packet_source {
    bool (*next)(void *user, fwr_timed_packet *packet); /* false after the last */
    void *user;
} fwr_packet_source;

#endif
