/* Makes a camera's files in the scratch folder, from a small clip and its metadata. */
#ifndef TESTS_TELEMETRY_MP4_H
#define TESTS_TELEMETRY_MP4_H

#include "formats.h"

typedef struct mp4_parts {
    const char *video;   /* an MP4 that ends with its moov box */
    fwr_bytes user_data; /* boxes for moov/udta */
    const char *type;    /* of the metadata track; NULL for none */
    fwr_bytes track;     /* its packets */
    int packet_ms;
    fwr_bytes trailer;
} mp4_parts;

/* Five grey frames in each track, made at FIRST_UTC. */
const char *grey_video(int width, int height, int tracks);

/* A test pattern in one or two tracks, in which each `number` has its own hue. */
const char *coloured_video(int number, const char *size, int frames, int tracks);

/* These free the bytes that they are given. The second returns the path. */
void put_box(fwr_bytes *to, const char *type, fwr_bytes *body);
const char *write_mp4(const char *name, mp4_parts *parts);

void put_text_box(fwr_bytes *to, const char *type, const char *text);

fwr_bytes read_bytes(const char *path);

#endif
