/* The size, pixel format and colour of frames, and each format's memory layout. */
#ifndef FWR_FRAME_FORMAT_H
#define FWR_FRAME_FORMAT_H

#include <frameweir/image.h>

#define FWR_LAST_FORMAT FWR_RGBA64 /* of pictures */

typedef struct fwr_format {
    int width, height;
    fwr_pixel_format pixel;
    fwr_color color;
} fwr_format;

/* A plane is a grid of elements, each covering 2^shift pixels: a byte of Y, a UV pair, a YUYV quad.
 */
typedef struct fwr_plane_layout {
    int element_bytes;
    int shift_x, shift_y;
} fwr_plane_layout;

typedef struct fwr_pixel_layout {
    const char *name, *ffmpeg_name;
    int planes;
    fwr_plane_layout plane[FWR_MAX_PLANES];
    int chroma_shift_x, chroma_shift_y;
    int bits; /* significant bits per sample */
    bool rgb, alpha;
} fwr_pixel_layout;

/* NULL for FWR_FORMAT_AUTO and for values outside the enum. */
const fwr_pixel_layout *fwr_layout_of(fwr_pixel_format pixel);

static inline bool fwr_is_gray(fwr_pixel_format pixel) {
    return pixel == FWR_GRAY8 || pixel == FWR_GRAY16;
}

/* True of FWR_BYTES too: all that is dense, and no picture. */
static inline bool fwr_is_tensor(fwr_pixel_format pixel) {
    return pixel >= FWR_TENSOR_CHW_U8 && pixel <= FWR_BYTES;
}

/* The 16-bit planar YUV format with at least the chroma resolution that the shifts give. */
fwr_pixel_format fwr_yuv16_format(int chroma_shift_x, int chroma_shift_y, bool alpha);

/* Kr and Kb, the weights of red and blue in luma. `matrix` is not FWR_MATRIX_AUTO. */
typedef struct fwr_luma_weights {
    double red, blue;
} fwr_luma_weights;

fwr_luma_weights fwr_luma_weights_of(fwr_matrix matrix);

/* A plane's size, in elements, rows and bytes of a row without padding. */
int fwr_plane_width(const fwr_format *format, int plane);
int fwr_plane_height(const fwr_format *format, int plane);
size_t fwr_plane_row_bytes(const fwr_format *format, int plane);

/* Checks a format from outside, and replaces each AUTO in its colour. Fields that mean nothing for
 * the pixel format get fixed values, so two completed formats are equivalent exactly when they are
 * equal.
 */
fwr_status fwr_format_complete(fwr_format *format);

/* The same for a format that may be a tensor. */
fwr_status fwr_format_complete_any(fwr_format *format);

/* What `from` becomes when converted to `pixel` and `color`, whose AUTO fields keep what `from`
 * has. YUV made from RGB defaults to limited BT.709. The result is complete; `color` may be NULL.
 * It is a tensor only if `from` is that tensor. */
fwr_status fwr_format_derive(const fwr_format *from, fwr_pixel_format pixel, const fwr_color *color,
                             fwr_format *result);

/* Codes of H.273. */
enum {
    FWR_PRIMARIES_BT709 = 1,
    FWR_PRIMARIES_BT2020 = 9,
    FWR_TRANSFER_BT709 = 1,
    FWR_TRANSFER_SRGB = 13,
    FWR_TRANSFER_PQ = 16,
    FWR_TRANSFER_HLG = 18
};

static inline bool fwr_is_hdr(const fwr_format *format) {
    return format->color.transfer == FWR_TRANSFER_PQ || format->color.transfer == FWR_TRANSFER_HLG;
}

/* The same complete format with BT.709's matrix, primaries and transfer. */
fwr_format fwr_format_sdr(const fwr_format *format);

/* Whether the same bytes mean the same picture. Primaries and transfer are only metadata. */
bool fwr_format_equal(const fwr_format *a, const fwr_format *b);

#endif
