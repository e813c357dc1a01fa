/* The built-in filters. Each runs on either device, takes every pixel format and every size, and
 * keeps the timestamp and tag of its frames. A filter that would change nothing adds no stage, and
 * returns `source`. Scale, crop, pad, flip and rotate take a rotated input as it is shown: they
 * begin with fwr_add_upright(), unless `as_stored` is set. */
#ifndef FRAMEWEIR_FILTERS_H
#define FRAMEWEIR_FILTERS_H

#include <frameweir/pipeline.h>

typedef struct fwr_convert_params {
    size_t struct_size;
    fwr_pixel_format format; /* default: as it comes */
    fwr_color color;         /* likewise, field by field; YUV made from RGB is limited BT.709 */
} fwr_convert_params;

#define fwr_convert_params(...) FWR_PARAMS(fwr_convert_params, __VA_ARGS__)

/* Changes the pixel format, matrix, range or chroma siting. HDR that goes down to 8 bits is
 * tone-mapped first, unless `color.transfer` is PQ or HLG. The pipeline owns the port.
 * The building thread; does not block. */
FWR_API fwr_port *fwr_add_convert(fwr_pipeline *pipeline, fwr_port *source,
                                  const fwr_convert_params *params);

typedef struct fwr_scale_params {
    size_t struct_size;
    /* One side may be zero. It then keeps the aspect ratio, and is even if the format subsamples
     * its chroma in that direction. */
    int width, height;
    bool as_stored; /* ignore the input's rotation, and leave it to later stages */
    char reserved[7];
} fwr_scale_params;

#define fwr_scale_params(...) FWR_PARAMS(fwr_scale_params, __VA_ARGS__)

/* Resizes with a bicubic filter, which widens when shrinking so that fine detail does not alias.
 * The pipeline owns the port. The building thread; does not block. */
FWR_API fwr_port *fwr_add_scale(fwr_pipeline *pipeline, fwr_port *source,
                                const fwr_scale_params *params);

typedef struct fwr_crop_params {
    size_t struct_size;
    int width, height; /* default: up to the right and the bottom edge */
    int x, y;          /* of the top left pixel that is kept */
    bool as_stored;    /* ignore the input's rotation, and leave it to later stages */
    char reserved[7];
} fwr_crop_params;

#define fwr_crop_params(...) FWR_PARAMS(fwr_crop_params, __VA_ARGS__)

/* Keeps a rectangle, which must lie inside the picture. No sample changes: at an odd offset,
 * subsampled chroma starts with the sample that covers the first pixel. The pipeline owns the port.
 * The building thread; does not block. */
FWR_API fwr_port *fwr_add_crop(fwr_pipeline *pipeline, fwr_port *source,
                               const fwr_crop_params *params);

typedef enum fwr_pad_placement {
    FWR_PAD_LETTERBOX = 0, /* scaled up or down to fit, keeping its aspect ratio, in the middle */
    FWR_PAD_CENTER = 1,    /* as it is, in the middle */
    FWR_PAD_AT = 2,        /* as it is, at `x` and `y` */
} fwr_pad_placement;

typedef struct fwr_pad_params {
    size_t struct_size;
    int width, height;
    fwr_pad_placement placement;
    int x, y;         /* of the picture's top left pixel */
    uint8_t color[3]; /* of the border: red, green and blue; it is opaque */
    bool as_stored;   /* ignore the input's rotation, and leave it to later stages */
    char reserved[8];
} fwr_pad_params;

#define fwr_pad_params(...) FWR_PARAMS(fwr_pad_params, __VA_ARGS__)

/* Puts the picture in a frame of another size, with a border around it. With subsampled chroma its
 * position is rounded down to an even one. The pipeline owns the port.
 * The building thread; does not block. */
FWR_API fwr_port *fwr_add_pad(fwr_pipeline *pipeline, fwr_port *source,
                              const fwr_pad_params *params);

typedef enum fwr_flip {
    FWR_FLIP_HORIZONTAL = 0, /* swaps left and right */
    FWR_FLIP_VERTICAL = 1,   /* swaps top and bottom */
    FWR_FLIP_BOTH = 2,
} fwr_flip;

typedef struct fwr_flip_params {
    size_t struct_size;
    fwr_flip direction;
    int reserved;
    bool as_stored; /* ignore the input's rotation, and leave it to later stages */
    char reserved_2[7];
} fwr_flip_params;

#define fwr_flip_params(...) FWR_PARAMS(fwr_flip_params, __VA_ARGS__)

/* Mirrors the picture. No sample changes. The pipeline owns the port.
 * The building thread; does not block. */
FWR_API fwr_port *fwr_add_flip(fwr_pipeline *pipeline, fwr_port *source,
                               const fwr_flip_params *params);

typedef struct fwr_deinterlace_params {
    size_t struct_size;
    bool only_tagged; /* leave frames alone that are not tagged as interlaced */
    char reserved[7];
} fwr_deinterlace_params;

#define fwr_deinterlace_params(...) FWR_PARAMS(fwr_deinterlace_params, __VA_ARGS__)

/* Makes each frame progressive: keeps its first field, the top one if it is not tagged, and takes
 * the vertical median in the other. Fields are the rows as stored, also after a rotation. Filters
 * that would mix the fields of tagged video add this by themselves. The pipeline owns the port. The
 * building thread; does not block. */
FWR_API fwr_port *fwr_add_deinterlace(fwr_pipeline *pipeline, fwr_port *source,
                                      const fwr_deinterlace_params *params);

typedef struct fwr_rotate_params {
    size_t struct_size;
    int degrees; /* clockwise; a multiple of 90, which may be negative */
    int reserved;
    bool as_stored; /* ignore the input's rotation, and leave it to later stages */
    char reserved_2[7];
} fwr_rotate_params;

#define fwr_rotate_params(...) FWR_PARAMS(fwr_rotate_params, __VA_ARGS__)

/* Rotates the picture. No sample changes, except that 90 and 270 degrees resample 4:2:2 chroma. The
 * pipeline owns the port. The building thread; does not block. */
FWR_API fwr_port *fwr_add_rotate(fwr_pipeline *pipeline, fwr_port *source,
                                 const fwr_rotate_params *params);

typedef struct fwr_lut_params {
    size_t struct_size;
    const char *file; /* a .cube file with a 1D table, a 3D table or both */
    /* Or a 3D table for inputs from 0 to 1: `size` cubed triples of red, green and blue, in which
     * the red input changes fastest. */
    const float *table;
    int size; /* of `table`; 2 to 256 */
    /* What the table leads to, as H.273 codes. Default: BT.709 if the source is HDR or BT.2020,
     * else the source's. */
    int primaries, transfer;
    int reserved;
} fwr_lut_params;

#define fwr_lut_params(...) FWR_PARAMS(fwr_lut_params, __VA_ARGS__)

/* Applies a colour lookup table to full-range RGB, with tetrahedral interpolation. The pixel format
 * and alpha are kept, but grey becomes RGB. The table is copied. The pipeline owns the port.
 * The building thread; blocks while it reads the file. */
FWR_API fwr_port *fwr_add_lut(fwr_pipeline *pipeline, fwr_port *source,
                              const fwr_lut_params *params);

#endif
