/* Pictures in the benchmark's own memory: making, moving and comparing them. */
#ifndef BENCH_PICTURE_H
#define BENCH_PICTURE_H

#include "harness.h"

/* Frames of a stream differ by a brightness that is added to every byte, so that a stale or
 * misplaced frame fails its check. */
#define PICTURE_VARIANTS 8
#define PICTURE_VARIANT_STEP 5

/* I420, NV12, P010 or RGBA of even size, with no padding. */
typedef struct picture {
    fwr_pixel_format format;
    int width, height;
    size_t size;
    uint8_t *pixels;
} picture;

typedef struct plane {
    size_t offset;
    int row_bytes, rows;
} plane;

picture picture_create(fwr_pixel_format format, int width, int height);
picture picture_like(const picture *model);
void picture_free(picture *p);

/* Returns how many there are. */
int picture_planes(const picture *p, plane planes[3]);

void picture_fill_noise(picture *p);
void picture_write_variant(const picture *p, int variant, uint8_t *to);

/* To and from a frame of the picture's size and format. */
void picture_store(const picture *p, const fwr_image *to, fwr_memory memory);
void picture_load(picture *p, const fwr_image *from, fwr_memory memory);

typedef struct tolerance {
    double min_psnr; /* dB */
    int max_error;   /* of any byte */
} tolerance;

#define PICTURE_EXACT ((tolerance){0, 0})

/* Checks every byte of `got`, which `who` made, against a variant of `reference`; of P010, the high
 * ones. */
void picture_expect(const picture *reference, int variant, const uint8_t *got, tolerance allowed,
                    const char *who);

#endif
