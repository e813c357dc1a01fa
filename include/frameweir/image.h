/* Pixel formats, colour descriptions, and pixels in memory. */
#ifndef FRAMEWEIR_IMAGE_H
#define FRAMEWEIR_IMAGE_H

#include <frameweir/status.h>

#define FWR_MAX_PLANES 4
#define FWR_MAX_SIDE 32768 /* pixels */

/* Subsampled plane sizes round up, so every format takes odd sizes. */
typedef enum fwr_pixel_format {
    FWR_FORMAT_AUTO = 0,
    FWR_I420 = 1,    /* planes Y, U, V; 4:2:0 */
    FWR_NV12 = 2,    /* planes Y, UV; 4:2:0 */
    FWR_P010 = 3,    /* as NV12, with 10 bits at the top of 16-bit words */
    FWR_I422 = 4,    /* planes Y, U, V; 4:2:2 */
    FWR_YUYV = 5,    /* one plane of Y0 U Y1 V */
    FWR_UYVY = 6,    /* one plane of U Y0 V Y1 */
    FWR_I444 = 7,    /* planes Y, U, V */
    FWR_GRAY8 = 8,   /* one plane of Y; full range by default */
    FWR_RGB24 = 9,   /* one plane; the name gives the order of the bytes */
    FWR_BGR24 = 10,  /* likewise */
    FWR_RGBA = 11,   /* likewise; alpha is not premultiplied */
    FWR_BGRA = 12,   /* likewise */
    FWR_RGBF32 = 13, /* planes R, G, B of floats; 0 is black and 1 white, and they may go beyond */

    /* Samples of 16 bits, little-endian. Sources of fewer bits are scaled up to them. */
    FWR_YUV420P16 = 14,  /* planes Y, U, V; 4:2:0 */
    FWR_YUV422P16 = 15,  /* planes Y, U, V; 4:2:2 */
    FWR_YUV444P16 = 16,  /* planes Y, U, V */
    FWR_YUVA420P16 = 17, /* as FWR_YUV420P16, and a plane of alpha, which is always full range */
    FWR_YUVA422P16 = 18, /* likewise, 4:2:2 */
    FWR_YUVA444P16 = 19, /* likewise, 4:4:4 */
    FWR_GRAY16 = 20,     /* one plane of Y; full range by default */
    FWR_RGB48 = 21,      /* one plane of R, G, B */
    FWR_RGBA64 = 22,     /* one plane of R, G, B, A */

    /* What fwr_add_tensor() makes: three channels with no padding, in three planes or in one. These
     * are not pictures, so they have no colour and nothing is converted to or from them. */
    FWR_TENSOR_CHW_U8 = 64,
    FWR_TENSOR_CHW_F16 = 65,
    FWR_TENSOR_CHW_F32 = 66,
    FWR_TENSOR_HWC_U8 = 67,
    FWR_TENSOR_HWC_F16 = 68,
    FWR_TENSOR_HWC_F32 = 69,
    /* Likewise for results of your own: `height` records of `width` bytes. An input, a kernel or a
     * host stage may give these formats, and an output may carry them as side data. */
    FWR_BYTES = 70,
} fwr_pixel_format;

typedef enum fwr_matrix {
    FWR_MATRIX_AUTO = 0, /* BT.601 up to 1024x576, else BT.709; RGB formats have none */
    FWR_BT601 = 1,
    FWR_BT709 = 2,
    FWR_BT2020 = 3, /* non-constant luminance */
} fwr_matrix;

typedef enum fwr_range {
    FWR_RANGE_AUTO = 0, /* limited for YUV, full for grey; RGB is always full */
    FWR_RANGE_LIMITED = 1,
    FWR_RANGE_FULL = 2,
} fwr_range;

/* Where a chroma sample lies among the luma samples that share it. */
typedef enum fwr_siting {
    FWR_SITING_AUTO = 0,    /* left */
    FWR_SITING_LEFT = 1,    /* on the left column, between the rows: H.264 and HEVC */
    FWR_SITING_CENTER = 2,  /* in the middle: JPEG */
    FWR_SITING_TOP_LEFT = 3 /* on the top left sample: BT.2020 */
} fwr_siting;

typedef struct fwr_color {
    fwr_matrix matrix;
    fwr_range range;
    fwr_siting siting;
    int primaries, transfer; /* H.273 codes, 0 if unknown; PQ and HLG may be tone-mapped */
} fwr_color;

typedef enum fwr_interpolation {
    FWR_INTERPOLATION_LINEAR = 0,
    FWR_INTERPOLATION_CUBIC = 1, /* Catmull-Rom: sharper, and slower */
} fwr_interpolation;

/* On the CPU device both kinds are ordinary memory. */
typedef enum fwr_memory {
    FWR_MEMORY_HOST = 0,
    FWR_MEMORY_DEVICE = 1,
} fwr_memory;

/* As `fwr_image.stream`: no stream has work pending on these pixels. */
#define FWR_NO_STREAM ((void *)(intptr_t)-1)

/* Pixels in memory. The struct owns nothing, and its layout is fixed.
 *
 * In an image that the caller describes, a zero stride means rows without padding, a negative one
 * (host memory only) means bottom up, and a NULL plane after the first follows the plane before it.
 * `width`, `height` and `format` may be zero; where set, they are checked against the port. */
typedef struct fwr_image {
    void *data[FWR_MAX_PLANES];
    ptrdiff_t stride[FWR_MAX_PLANES]; /* bytes */
    int width, height;
    fwr_pixel_format format;
    int reserved;     /* zero */
    int64_t pts;      /* in the port's time base */
    int64_t duration; /* likewise; zero if unknown */
    uint64_t tag;     /* the caller's own; follows the frame through the pipeline */
    void *stream;     /* device memory only: the cudaStream_t or CUstream that uses the pixels */
} fwr_image;

/* The format's name ("nv12"), or NULL for none. Static text. Any thread; does not block. */
FWR_API const char *fwr_format_name(fwr_pixel_format format);

/* The format of that name, in any case; FFmpeg's names ("yuv420p") work too. FWR_FORMAT_AUTO if
 * there is none, and fwr_last_error() then lists them. Keeps nothing. Any thread; does not block.
 */
FWR_API fwr_pixel_format fwr_format_from_name(const char *name);

/* Bytes that an image needs with no padding; 0 for an unknown format or a size past the limits.
 * Any thread; does not block. */
FWR_API size_t fwr_image_size(fwr_pixel_format format, int width, int height);

#endif
