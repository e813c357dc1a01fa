/* Converts pixel formats, colour properties and images to and from FFmpeg's types. */
#ifndef FWR_MEDIA_FFMPEG_PIXFMT_H
#define FWR_MEDIA_FFMPEG_PIXFMT_H

#include "frame/format.h"

#include <libavutil/frame.h>

enum AVPixelFormat fwr_pixel_to_av(fwr_pixel_format pixel);

/* The format with the same layout, "yuvj" formats included; FWR_FORMAT_AUTO if there is none. */
fwr_pixel_format fwr_pixel_from_av(enum AVPixelFormat pixel);

/* As fwr_pixel_from_av(), but falls back on the format that loses least. */
fwr_pixel_format fwr_pixel_nearest(enum AVPixelFormat pixel);

/* Bits per sample, but at least 8. */
int fwr_av_depth(enum AVPixelFormat pixel);

/* Palettes and XYZ count as RGB, which is what they are converted to. */
bool fwr_av_is_rgb(enum AVPixelFormat pixel);

typedef struct fwr_av_color {
    enum AVColorSpace space;
    enum AVColorRange range;
    enum AVChromaLocation location;
    enum AVColorPrimaries primaries;
    enum AVColorTransferCharacteristic transfer;
} fwr_av_color;

/* `format` is complete. */
fwr_av_color fwr_color_to_av(const fwr_format *format);

/* The colour properties of a decoded frame whose format is `pixel`. Unspecified ones stay AUTO. */
fwr_color fwr_color_from_av(const AVFrame *frame, enum AVPixelFormat pixel);

/* Points `frame` at the planes of `image`, and sets its size, format and colour. It takes no
 * reference, and leaves the timestamp alone. */
void fwr_image_to_av(const fwr_image *image, const fwr_format *format, AVFrame *frame);

/* A view of the planes of `frame`, whose bytes are laid out as `pixel`. */
fwr_image fwr_image_from_av(const AVFrame *frame, fwr_pixel_format pixel);

static inline AVRational fwr_rational_to_av(fwr_rational value) {
    return (AVRational){value.num, value.den};
}

static inline fwr_rational fwr_rational_from_av(AVRational value) {
    return (fwr_rational){value.num, value.den};
}

#endif
