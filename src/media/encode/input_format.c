/* Negotiates the pixel format, colour properties and size of an encoder's input. */
#include "media/encode/input_format.h"

#include "base/arith.h"
#include "base/error.h"
#include "media/ffmpeg/pixfmt.h"

#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>

#include <stdlib.h>

typedef enum AVPixelFormat av_pixel;

/* For encoders that accept any format: what readers of Y4M and raw video expect. */
#define PLANAR(bits) AV_PIX_FMT_YUV420P##bits, AV_PIX_FMT_YUV422P##bits, AV_PIX_FMT_YUV444P##bits
static const av_pixel planar[] = {PLANAR(),          PLANAR(9),         PLANAR(10),
                                  PLANAR(12),        PLANAR(14),        PLANAR(16),
                                  AV_PIX_FMT_GRAY8,  AV_PIX_FMT_GRAY9,  AV_PIX_FMT_GRAY10,
                                  AV_PIX_FMT_GRAY12, AV_PIX_FMT_GRAY16, AV_PIX_FMT_NONE};

static bool listed(const av_pixel *list, av_pixel pixel) {
    while (*list != AV_PIX_FMT_NONE && *list != pixel)
        list++;
    return *list == pixel;
}

static bool is_one_of(const fwr_encoder_kind *encoder, const char *codecs) {
    return av_match_name(avcodec_get_name(encoder->codec), codecs);
}

static int properties(const fwr_encoder_kind *encoder) {
    return avcodec_descriptor_get(encoder->codec)->props;
}

static bool is_lossless(const fwr_encoder_kind *encoder) {
    return (properties(encoder) & (AV_CODEC_PROP_LOSSLESS | AV_CODEC_PROP_LOSSY)) ==
           AV_CODEC_PROP_LOSSLESS;
}

/* The bits per sample that are worth keeping. */
static int depth_of(const fwr_input_format_request *request) {
    const int bits = fwr_layout_of(request->source->pixel)->bits;

    return request->depth ? FWR_MIN(request->depth, bits) : bits;
}

/* What storing `source` as `pixel` costs. Each term outweighs all that follow it: first what is
 * lost, then what is wasted. */
static int64_t cost_of(av_pixel pixel, fwr_pixel_format source, int depth) {
    const AVPixFmtDescriptor *desc = av_pix_fmt_desc_get(pixel);
    const fwr_pixel_layout *layout = fwr_layout_of(source);
    const bool palette = desc->flags & AV_PIX_FMT_FLAG_PAL;
    const bool gray = desc->nb_components <= 2 && !palette,
               alpha = desc->flags & AV_PIX_FMT_FLAG_ALPHA;
    const bool colour = !gray && !fwr_is_gray(source);
    const int bits = desc->comp[0].depth;
    const int shift_x = desc->log2_chroma_w - layout->chroma_shift_x,
              shift_y = desc->log2_chroma_h - layout->chroma_shift_y;
    const int terms[] = {
        palette || (gray && !fwr_is_gray(source)),
        layout->alpha && !alpha,
        FWR_MAX(depth - bits, 0),
        gray != fwr_is_gray(source),
        colour ? FWR_MAX(shift_x, 0) + FWR_MAX(shift_y, 0) : 0,
        fwr_av_is_rgb(pixel) != layout->rgb,
        colour ? abs(shift_x) + abs(shift_y) : 0,
        alpha && !layout->alpha,
        abs(bits - depth),
        pixel != fwr_pixel_to_av(source),
    };
    int64_t cost = 0;

    for (int i = 0; i < FWR_COUNT(terms); i++)
        cost = cost * 64 + terms[i];
    return cost;
}

static av_pixel closest(const av_pixel *list, fwr_pixel_format source, int depth) {
    av_pixel best = AV_PIX_FMT_NONE;

    for (; *list != AV_PIX_FMT_NONE; list++) {
        if (!(av_pix_fmt_desc_get(*list)->flags & AV_PIX_FMT_FLAG_HWACCEL) &&
            (best == AV_PIX_FMT_NONE ||
             cost_of(*list, source, depth) < cost_of(best, source, depth)))
            best = *list;
    }
    return best;
}

/* Players expect 4:2:0, and decode 10 bits only with some codecs. */
static av_pixel for_playback(const fwr_encoder_kind *encoder, const av_pixel *list,
                             fwr_pixel_format source, int depth) {
    if (fwr_layout_of(source)->alpha && is_one_of(encoder, "vp9") &&
        listed(list, AV_PIX_FMT_YUVA420P))
        return AV_PIX_FMT_YUVA420P;
    if (depth > 8 && depth <= 16 && is_one_of(encoder, "hevc,vp9,av1")) {
        if (listed(list, AV_PIX_FMT_P010LE))
            return AV_PIX_FMT_P010LE;
        if (listed(list, AV_PIX_FMT_YUV420P10LE))
            return AV_PIX_FMT_YUV420P10LE;
    }
    if (source != FWR_I420 && listed(list, AV_PIX_FMT_NV12))
        return AV_PIX_FMT_NV12;
    if (listed(list, AV_PIX_FMT_YUV420P))
        return AV_PIX_FMT_YUV420P;
    return listed(list, AV_PIX_FMT_NV12) ? AV_PIX_FMT_NV12 : closest(list, source, depth);
}

static av_pixel for_jpeg(fwr_pixel_format source) {
    const fwr_pixel_layout *layout = fwr_layout_of(source);

    if (layout->chroma_shift_y || fwr_is_gray(source))
        return AV_PIX_FMT_YUVJ420P;
    return layout->chroma_shift_x ? AV_PIX_FMT_YUVJ422P : AV_PIX_FMT_YUVJ444P;
}

static fwr_status use_requested(const fwr_input_format_request *request, const av_pixel *list,
                                av_pixel *coded) {
    *coded = request->requested;
    if (request->encoder->semi_planar && *coded == AV_PIX_FMT_YUV420P)
        *coded = AV_PIX_FMT_NV12;
    if (request->encoder->semi_planar && *coded == AV_PIX_FMT_YUV420P10LE)
        *coded = AV_PIX_FMT_P010LE;
    if (!list || listed(list, *coded))
        return FWR_OK;

    char names[1024] = "";
    for (; *list != AV_PIX_FMT_NONE; list++)
        av_strlcatf(names, sizeof names, "%s%s", names[0] ? ", " : "", av_get_pix_fmt_name(*list));
    return fwr_fail(FWR_ERR_USAGE, "%s does not take pix_fmt=%s; use one of %s",
                    request->encoder->name, av_get_pix_fmt_name(request->requested), names);
}

/* FFmpeg 5.1 writes the chroma rows of such Y4M a byte short, and nothing reads the file. */
static bool breaks_y4m(const fwr_input_format_request *request, av_pixel coded) {
    return request->encoder->codec == AV_CODEC_ID_WRAPPED_AVFRAME && request->source->width % 2 &&
           fwr_av_depth(coded) > 8 && av_pix_fmt_desc_get(coded)->log2_chroma_w;
}

static fwr_status choose_coded(const fwr_input_format_request *request, av_pixel *coded) {
    const fwr_encoder_kind *encoder = request->encoder;
    const av_pixel *list = encoder->pixels;
    const fwr_pixel_format source = request->source->pixel;
    const int depth = depth_of(request);

    if (request->requested != AV_PIX_FMT_NONE && breaks_y4m(request, request->requested))
        return fwr_fail(FWR_ERR_USAGE,
                        "Y4M takes pix_fmt=%s only at an even width; crop a column, or use 4:4:4",
                        av_get_pix_fmt_name(request->requested));
    if (request->requested != AV_PIX_FMT_NONE)
        return use_requested(request, list, coded);
    if (!list)
        list = planar;

    if (encoder->codec == AV_CODEC_ID_MJPEG && listed(list, for_jpeg(source)))
        *coded = for_jpeg(source);
    else if (request->still && !fwr_layout_of(source)->rgb && !fwr_is_gray(source))
        *coded = closest(list, fwr_layout_of(source)->alpha ? FWR_RGBA : FWR_RGB24, depth);
    else if (is_lossless(encoder) || properties(encoder) & AV_CODEC_PROP_INTRA_ONLY)
        *coded = closest(list, source, depth);
    else
        *coded = for_playback(encoder, list, source, depth);

    if (*coded == AV_PIX_FMT_NONE)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s takes frames only from its own hardware; name another encoder",
                        encoder->name);
    if (breaks_y4m(request, *coded))
        *coded = closest(list, FWR_YUV444P16, depth);
    return FWR_OK;
}

/* Our format that differs from `coded` only in packing or depth, so that colour is always converted
 * by the pipeline's own kernels. */
static fwr_pixel_format intermediate_format(av_pixel coded, fwr_pixel_format source) {
    const AVPixFmtDescriptor *desc = av_pix_fmt_desc_get(coded);
    const bool alpha = desc->flags & AV_PIX_FMT_FLAG_ALPHA && fwr_layout_of(source)->alpha;
    const bool deep = fwr_av_depth(coded) > 8;

    if (fwr_av_is_rgb(coded) || (alpha && desc->nb_components <= 2))
        return deep ? (alpha ? FWR_RGBA64 : FWR_RGB48) : alpha ? FWR_RGBA : FWR_RGB24;
    if (desc->nb_components <= 2)
        return deep ? FWR_GRAY16 : FWR_GRAY8;
    if (deep || alpha)
        return fwr_pixel_nearest(coded);
    return desc->log2_chroma_h ? FWR_I420 : desc->log2_chroma_w ? FWR_I422 : FWR_I444;
}

/* Properties that the codec cannot signal must be those that decoders assume. AUTO keeps the
 * source's. */
static fwr_color color_for(const fwr_input_format_request *request, fwr_pixel_format pixel) {
    const fwr_encoder_kind *encoder = request->encoder;

    if (encoder->codec == AV_CODEC_ID_MJPEG || request->still)
        return (fwr_color){FWR_BT601, FWR_RANGE_FULL, FWR_SITING_CENTER, 0, 0};

    if (is_lossless(encoder)) {
        fwr_format untagged = {request->source->width, request->source->height, pixel, {0}};

        if (!(request->untagged || fwr_layout_of(request->source->pixel)->rgb) ||
            fwr_format_complete(&untagged) != FWR_OK)
            return (fwr_color){0};
        return (fwr_color){.matrix = untagged.color.matrix,
                           .range = request->limited_range ? untagged.color.range : FWR_RANGE_AUTO};
    }

    if (is_one_of(encoder, "h264,hevc,vp9,av1"))
        return (fwr_color){.siting = encoder->signals_siting ? FWR_SITING_AUTO : FWR_SITING_LEFT};
    return (fwr_color){.matrix = is_one_of(encoder, "mpeg2video,prores,dnxhd") ? FWR_MATRIX_AUTO
                                                                               : FWR_BT601,
                       .range = FWR_RANGE_LIMITED,
                       .siting = FWR_SITING_LEFT};
}

static fwr_status crop_to_even_size(const fwr_input_format_request *request,
                                    fwr_input_format *input) {
    const AVPixFmtDescriptor *desc = av_pix_fmt_desc_get(input->coded);
    fwr_format *format = &input->format;

    if (request->still || is_lossless(request->encoder) ||
        is_one_of(request->encoder, "mjpeg,vp8,vp9,webp"))
        return FWR_OK;

    format->width -= desc->log2_chroma_w ? format->width % 2 : 0;
    format->height -= desc->log2_chroma_h ? format->height % 2 : 0;
    if (!format->width || !format->height)
        return fwr_fail(FWR_ERR_USAGE, "%dx%d is too small for %s; each side must be 2 or more",
                        request->source->width, request->source->height, request->encoder->name);
    return FWR_OK;
}

fwr_status fwr_input_format_choose(const fwr_input_format_request *request,
                                   fwr_input_format *input) {
    FWR_TRY(choose_coded(request, &input->coded));

    fwr_pixel_format pixel = fwr_pixel_from_av(input->coded);
    input->repack = !pixel;
    if (input->repack)
        pixel = intermediate_format(input->coded, request->source->pixel);

    fwr_color color = color_for(request, pixel);
    if (av_strstart(av_get_pix_fmt_name(input->coded), "yuvj", NULL))
        color.range = FWR_RANGE_FULL;
    FWR_TRY(fwr_format_derive(request->source, pixel, &color, &input->format));

    /* Viewers assume sRGB for a still with no colour metadata, which matches how video looks on the
     * same screen. They would darken one that signals video's transfer function. */
    if (request->still && input->format.color.transfer != AVCOL_TRC_SMPTE2084 &&
        input->format.color.transfer != AVCOL_TRC_ARIB_STD_B67)
        input->format.color.primaries = input->format.color.transfer = 0;
    return crop_to_even_size(request, input);
}
