/* The correspondence between our formats and FFmpeg's. */
#include "media/ffmpeg/pixfmt.h"

#include <libavutil/pixdesc.h>

enum AVPixelFormat fwr_pixel_to_av(fwr_pixel_format pixel) {
    const fwr_pixel_layout *layout = fwr_layout_of(pixel);

    return layout ? av_get_pix_fmt(layout->ffmpeg_name) : AV_PIX_FMT_NONE;
}

static enum AVPixelFormat without_range(enum AVPixelFormat pixel) {
    switch (pixel) {
    case AV_PIX_FMT_YUVJ420P:
        return AV_PIX_FMT_YUV420P;
    case AV_PIX_FMT_YUVJ422P:
        return AV_PIX_FMT_YUV422P;
    case AV_PIX_FMT_YUVJ444P:
        return AV_PIX_FMT_YUV444P;
    case AV_PIX_FMT_YUVJ440P:
        return AV_PIX_FMT_YUV440P;
    case AV_PIX_FMT_YUVJ411P:
        return AV_PIX_FMT_YUV411P;
    default:
        return pixel;
    }
}

fwr_pixel_format fwr_pixel_from_av(enum AVPixelFormat pixel) {
    const char *name = av_get_pix_fmt_name(without_range(pixel));

    for (int i = 1; name && i <= FWR_LAST_FORMAT; i++) {
        if (!strcmp(name, fwr_layout_of((fwr_pixel_format)i)->ffmpeg_name))
            return (fwr_pixel_format)i;
    }
    return FWR_FORMAT_AUTO;
}

int fwr_av_depth(enum AVPixelFormat pixel) {
    const AVPixFmtDescriptor *desc = av_pix_fmt_desc_get(pixel);

    return desc->flags & AV_PIX_FMT_FLAG_BAYER ? av_get_bits_per_pixel(desc)
                                               : FFMAX(desc->comp[0].depth, 8);
}

bool fwr_av_is_rgb(enum AVPixelFormat pixel) {
    return av_pix_fmt_desc_get(pixel)->flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL) ||
           pixel == AV_PIX_FMT_XYZ12LE || pixel == AV_PIX_FMT_XYZ12BE;
}

fwr_pixel_format fwr_pixel_nearest(enum AVPixelFormat pixel) {
    const AVPixFmtDescriptor *desc = av_pix_fmt_desc_get(pixel);
    const fwr_pixel_format same = fwr_pixel_from_av(pixel);

    if (same || !desc)
        return same;

    const int depth = fwr_av_depth(pixel);
    const bool alpha = desc->flags & AV_PIX_FMT_FLAG_ALPHA;
    const bool gray = desc->nb_components <= 2 && !fwr_av_is_rgb(pixel);

    if (gray && !alpha)
        return depth > 8 ? FWR_GRAY16 : FWR_GRAY8;
    if (gray || fwr_av_is_rgb(pixel)) {
        if (alpha)
            return depth > 8 ? FWR_RGBA64 : FWR_RGBA;
        return desc->flags & AV_PIX_FMT_FLAG_FLOAT ? FWR_RGBF32 : depth > 8 ? FWR_RGB48 : FWR_RGB24;
    }
    if (depth == 10 && !alpha && desc->log2_chroma_w && desc->log2_chroma_h)
        return FWR_P010;
    if (depth > 8 || alpha)
        return fwr_yuv16_format(desc->log2_chroma_w, desc->log2_chroma_h, alpha);
    if (!desc->log2_chroma_w)
        return FWR_I444;
    return desc->log2_chroma_h ? FWR_I420 : FWR_I422;
}

fwr_av_color fwr_color_to_av(const fwr_format *format) {
    static const enum AVColorSpace spaces[] = {[FWR_MATRIX_AUTO] = AVCOL_SPC_RGB,
                                               [FWR_BT601] = AVCOL_SPC_SMPTE170M,
                                               [FWR_BT709] = AVCOL_SPC_BT709,
                                               [FWR_BT2020] = AVCOL_SPC_BT2020_NCL};
    static const enum AVChromaLocation locations[] = {[FWR_SITING_LEFT] = AVCHROMA_LOC_LEFT,
                                                      [FWR_SITING_CENTER] = AVCHROMA_LOC_CENTER,
                                                      [FWR_SITING_TOP_LEFT] = AVCHROMA_LOC_TOPLEFT};
    const fwr_color *color = &format->color;

    return (fwr_av_color){
        .space = spaces[color->matrix],
        .range = color->range == FWR_RANGE_FULL ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG,
        .location = fwr_layout_of(format->pixel)->chroma_shift_x ? locations[color->siting]
                                                                 : AVCHROMA_LOC_UNSPECIFIED,
        .primaries = color->primaries ? color->primaries : AVCOL_PRI_UNSPECIFIED,
        .transfer = color->transfer ? color->transfer : AVCOL_TRC_UNSPECIFIED};
}

static fwr_matrix matrix_from_av(enum AVColorSpace space) {
    switch (space) {
    case AVCOL_SPC_BT470BG:
    case AVCOL_SPC_SMPTE170M:
    case AVCOL_SPC_FCC:
        return FWR_BT601;
    case AVCOL_SPC_BT709:
    case AVCOL_SPC_SMPTE240M:
        return FWR_BT709;
    case AVCOL_SPC_BT2020_NCL:
    case AVCOL_SPC_BT2020_CL:
        return FWR_BT2020;
    default:
        return FWR_MATRIX_AUTO;
    }
}

fwr_color fwr_color_from_av(const AVFrame *frame, enum AVPixelFormat pixel) {
    fwr_color color = {.matrix = matrix_from_av(frame->colorspace)};

    if (frame->color_range == AVCOL_RANGE_JPEG || without_range(pixel) != pixel)
        color.range = FWR_RANGE_FULL;
    else if (frame->color_range == AVCOL_RANGE_MPEG)
        color.range = FWR_RANGE_LIMITED;

    if (frame->chroma_location == AVCHROMA_LOC_LEFT)
        color.siting = FWR_SITING_LEFT;
    else if (frame->chroma_location == AVCHROMA_LOC_CENTER)
        color.siting = FWR_SITING_CENTER;
    else if (frame->chroma_location == AVCHROMA_LOC_TOPLEFT)
        color.siting = FWR_SITING_TOP_LEFT;

    if (frame->color_primaries != AVCOL_PRI_UNSPECIFIED &&
        frame->color_primaries != AVCOL_PRI_RESERVED)
        color.primaries = (int)frame->color_primaries;
    if (frame->color_trc != AVCOL_TRC_UNSPECIFIED && frame->color_trc != AVCOL_TRC_RESERVED)
        color.transfer = (int)frame->color_trc;
    return color;
}

/* FFmpeg orders planar RGB as G, B, R. */
static int av_plane(fwr_pixel_format pixel, int plane) {
    return pixel == FWR_RGBF32 ? (plane + 2) % 3 : plane;
}

void fwr_image_to_av(const fwr_image *image, const fwr_format *format, AVFrame *frame) {
    const fwr_av_color color = fwr_color_to_av(format);

    for (int i = 0; i < fwr_layout_of(format->pixel)->planes; i++) {
        frame->data[av_plane(format->pixel, i)] = image->data[i];
        frame->linesize[av_plane(format->pixel, i)] = (int)image->stride[i];
    }
    frame->width = format->width;
    frame->height = format->height;
    frame->format = fwr_pixel_to_av(format->pixel);
    frame->colorspace = color.space;
    frame->color_range = color.range;
    frame->chroma_location = color.location;
    frame->color_primaries = color.primaries;
    frame->color_trc = color.transfer;
}

fwr_image fwr_image_from_av(const AVFrame *frame, fwr_pixel_format pixel) {
    fwr_image image = {.width = frame->width, .height = frame->height, .format = pixel};

    for (int i = 0; i < fwr_layout_of(pixel)->planes; i++) {
        image.data[i] = frame->data[av_plane(pixel, i)];
        image.stride[i] = frame->linesize[av_plane(pixel, i)];
    }
    return image;
}
