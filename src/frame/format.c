/* The table of pixel formats, and the defaults of colour. */
#include "frame/format.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/os/c_locale.h"

#include <stdio.h>
#include <strings.h>

#define YUV16(name, x, y, alpha)                                                                 \
    {                                                                                            \
        name, name "le", 3 + (alpha), {{2, 0, 0}, {2, x, y}, {2, x, y}, {2 * (alpha), 0, 0}}, x, \
            y, 16, false, alpha                                                                  \
    }

#define CHW(name, bytes) \
    { name, name, 3, {{bytes, 0, 0}, {bytes, 0, 0}, {bytes, 0, 0}}, 0, 0, 8 * (bytes), true, false }
#define HWC(name, bytes) \
    { name, name, 1, {{3 * (bytes), 0, 0}}, 0, 0, 8 * (bytes), true, false }

static const fwr_pixel_layout layouts[] = {
    [FWR_I420] = {"i420", "yuv420p", 3, {{1, 0, 0}, {1, 1, 1}, {1, 1, 1}}, 1, 1, 8, false, false},
    [FWR_NV12] = {"nv12", "nv12", 2, {{1, 0, 0}, {2, 1, 1}}, 1, 1, 8, false, false},
    [FWR_P010] = {"p010", "p010le", 2, {{2, 0, 0}, {4, 1, 1}}, 1, 1, 10, false, false},
    [FWR_I422] = {"i422", "yuv422p", 3, {{1, 0, 0}, {1, 1, 0}, {1, 1, 0}}, 1, 0, 8, false, false},
    [FWR_YUYV] = {"yuyv", "yuyv422", 1, {{4, 1, 0}}, 1, 0, 8, false, false},
    [FWR_UYVY] = {"uyvy", "uyvy422", 1, {{4, 1, 0}}, 1, 0, 8, false, false},
    [FWR_I444] = {"i444", "yuv444p", 3, {{1, 0, 0}, {1, 0, 0}, {1, 0, 0}}, 0, 0, 8, false, false},
    [FWR_GRAY8] = {"gray8", "gray", 1, {{1, 0, 0}}, 0, 0, 8, false, false},
    [FWR_RGB24] = {"rgb24", "rgb24", 1, {{3, 0, 0}}, 0, 0, 8, true, false},
    [FWR_BGR24] = {"bgr24", "bgr24", 1, {{3, 0, 0}}, 0, 0, 8, true, false},
    [FWR_RGBA] = {"rgba", "rgba", 1, {{4, 0, 0}}, 0, 0, 8, true, true},
    [FWR_BGRA] = {"bgra", "bgra", 1, {{4, 0, 0}}, 0, 0, 8, true, true},
    [FWR_RGBF32] =
        {"rgbf32", "gbrpf32le", 3, {{4, 0, 0}, {4, 0, 0}, {4, 0, 0}}, 0, 0, 32, true, false},
    [FWR_YUV420P16] = YUV16("yuv420p16", 1, 1, false),
    [FWR_YUV422P16] = YUV16("yuv422p16", 1, 0, false),
    [FWR_YUV444P16] = YUV16("yuv444p16", 0, 0, false),
    [FWR_YUVA420P16] = YUV16("yuva420p16", 1, 1, true),
    [FWR_YUVA422P16] = YUV16("yuva422p16", 1, 0, true),
    [FWR_YUVA444P16] = YUV16("yuva444p16", 0, 0, true),
    [FWR_GRAY16] = {"gray16", "gray16le", 1, {{2, 0, 0}}, 0, 0, 16, false, false},
    [FWR_RGB48] = {"rgb48", "rgb48le", 1, {{6, 0, 0}}, 0, 0, 16, true, false},
    [FWR_RGBA64] = {"rgba64", "rgba64le", 1, {{8, 0, 0}}, 0, 0, 16, true, true},
    [FWR_TENSOR_CHW_U8] = CHW("tensor_chw_u8", 1),
    [FWR_TENSOR_CHW_F16] = CHW("tensor_chw_f16", 2),
    [FWR_TENSOR_CHW_F32] = CHW("tensor_chw_f32", 4),
    [FWR_TENSOR_HWC_U8] = HWC("tensor_hwc_u8", 1),
    [FWR_TENSOR_HWC_F16] = HWC("tensor_hwc_f16", 2),
    [FWR_TENSOR_HWC_F32] = HWC("tensor_hwc_f32", 4),
    [FWR_BYTES] = {"bytes", "bytes", 1, {{1, 0, 0}}, 0, 0, 8, true, false},
};

const fwr_pixel_layout *fwr_layout_of(fwr_pixel_format pixel) {
    return (unsigned)pixel < FWR_COUNT(layouts) && layouts[pixel].name ? &layouts[pixel] : NULL;
}

fwr_pixel_format fwr_yuv16_format(int chroma_shift_x, int chroma_shift_y, bool alpha) {
    if (!chroma_shift_x)
        return alpha ? FWR_YUVA444P16 : FWR_YUV444P16;
    if (!chroma_shift_y)
        return alpha ? FWR_YUVA422P16 : FWR_YUV422P16;
    return alpha ? FWR_YUVA420P16 : FWR_YUV420P16;
}

fwr_luma_weights fwr_luma_weights_of(fwr_matrix matrix) {
    static const fwr_luma_weights weights[] = {
        [FWR_BT601] = {0.299, 0.114},
        [FWR_BT709] = {0.2126, 0.0722},
        [FWR_BT2020] = {0.2627, 0.0593},
    };

    return weights[matrix];
}

int fwr_plane_width(const fwr_format *format, int plane) {
    return FWR_DIV_UP(format->width, 1 << layouts[format->pixel].plane[plane].shift_x);
}

int fwr_plane_height(const fwr_format *format, int plane) {
    return FWR_DIV_UP(format->height, 1 << layouts[format->pixel].plane[plane].shift_y);
}

size_t fwr_plane_row_bytes(const fwr_format *format, int plane) {
    return (size_t)fwr_plane_width(format, plane) *
           (size_t)layouts[format->pixel].plane[plane].element_bytes;
}

static fwr_status check(const fwr_format *format) {
    const fwr_color *color = &format->color;

    if (!fwr_layout_of(format->pixel))
        return fwr_fail(FWR_ERR_USAGE, "%d is no pixel format; set one, such as FWR_NV12",
                        (int)format->pixel);
    if (format->width < 1 || format->height < 1 || format->width > FWR_MAX_SIDE ||
        format->height > FWR_MAX_SIDE)
        return fwr_fail(FWR_ERR_USAGE, "the size %dx%d is out of range; each side must be 1 to %d",
                        format->width, format->height, FWR_MAX_SIDE);
    if ((unsigned)color->matrix > FWR_BT2020 || (unsigned)color->range > FWR_RANGE_FULL ||
        (unsigned)color->siting > FWR_SITING_TOP_LEFT)
        return fwr_fail(FWR_ERR_USAGE, "the colour description has an unknown matrix, range or "
                                       "siting; use the constants of <frameweir/image.h>");
    return FWR_OK;
}

fwr_status fwr_format_complete(fwr_format *format) {
    FWR_TRY(check(format));
    if (fwr_is_tensor(format->pixel))
        return fwr_fail(
            FWR_ERR_USAGE,
            "%s is no format of pictures; use fwr_add_tensor() or a stage of your own for it",
            layouts[format->pixel].name);

    const fwr_pixel_layout *layout = &layouts[format->pixel];
    fwr_color *color = &format->color;

    if (!color->matrix)
        color->matrix = format->width <= 1024 && format->height <= 576 ? FWR_BT601 : FWR_BT709;
    if (!color->range)
        color->range = fwr_is_gray(format->pixel) ? FWR_RANGE_FULL : FWR_RANGE_LIMITED;
    if (!color->siting || !layout->chroma_shift_x ||
        (!layout->chroma_shift_y && color->siting == FWR_SITING_TOP_LEFT))
        color->siting = FWR_SITING_LEFT;
    if (layout->rgb) {
        color->matrix = FWR_MATRIX_AUTO;
        color->range = FWR_RANGE_FULL;
    }
    return FWR_OK;
}

fwr_status fwr_format_complete_any(fwr_format *format) {
    if (!fwr_is_tensor(format->pixel))
        return fwr_format_complete(format);
    format->color = (fwr_color){.range = FWR_RANGE_FULL, .siting = FWR_SITING_LEFT};
    return check(format);
}

fwr_status fwr_format_derive(const fwr_format *from, fwr_pixel_format pixel, const fwr_color *color,
                             fwr_format *result) {
    const fwr_color wanted = color ? *color : (fwr_color){0};
    fwr_format to = *from;

    if (pixel)
        to.pixel = pixel;
    if (fwr_is_tensor(from->pixel) && to.pixel == from->pixel) {
        *result = to;
        return fwr_format_complete_any(result);
    }
    if (layouts[from->pixel].rgb)
        to.color.matrix = FWR_BT709;
    if (layouts[from->pixel].rgb || fwr_is_gray(from->pixel) != fwr_is_gray(to.pixel))
        to.color.range = FWR_RANGE_AUTO;

    to.color.matrix = wanted.matrix ? wanted.matrix : to.color.matrix;
    to.color.range = wanted.range ? wanted.range : to.color.range;
    to.color.siting = wanted.siting ? wanted.siting : to.color.siting;
    to.color.primaries = wanted.primaries ? wanted.primaries : to.color.primaries;
    to.color.transfer = wanted.transfer ? wanted.transfer : to.color.transfer;

    FWR_TRY(fwr_format_complete(&to));
    *result = to;
    return FWR_OK;
}

fwr_format fwr_format_sdr(const fwr_format *format) {
    fwr_format sdr = *format;

    sdr.color.matrix = layouts[format->pixel].rgb ? FWR_MATRIX_AUTO : FWR_BT709;
    sdr.color.primaries = FWR_PRIMARIES_BT709;
    sdr.color.transfer = FWR_TRANSFER_BT709;
    return sdr;
}

bool fwr_format_equal(const fwr_format *a, const fwr_format *b) {
    return a->width == b->width && a->height == b->height && a->pixel == b->pixel &&
           a->color.matrix == b->color.matrix && a->color.range == b->color.range &&
           a->color.siting == b->color.siting;
}

const char *fwr_format_name(fwr_pixel_format format) {
    return fwr_layout_of(format) ? layouts[format].name : NULL;
}

static bool is_named(const fwr_pixel_layout *layout, const char *name) {
    fwr_c_locale_enter();
    const bool named = !strcasecmp(name, layout->name) || !strcasecmp(name, layout->ffmpeg_name);
    fwr_c_locale_leave();
    return named;
}

fwr_pixel_format fwr_format_from_name(const char *name) {
    char names[256];
    int length = 0;

    for (int i = 1; i <= FWR_LAST_FORMAT; i++) {
        if (name && is_named(&layouts[i], name))
            return (fwr_pixel_format)i;
        length += snprintf(names + length, sizeof names - (size_t)length, "%s%s",
                           length ? ", " : "", layouts[i].name);
    }
    fwr_set_error("there is no pixel format \"%s\"; use one of %s", name ? name : "", names);
    return FWR_FORMAT_AUTO;
}

size_t fwr_image_size(fwr_pixel_format format, int width, int height) {
    const fwr_format f = {.width = width, .height = height, .pixel = format};
    size_t size = 0;

    if (check(&f) != FWR_OK)
        return 0;
    for (int i = 0; i < layouts[format].planes; i++)
        size += fwr_plane_row_bytes(&f, i) * (size_t)fwr_plane_height(&f, i);
    return size;
}
