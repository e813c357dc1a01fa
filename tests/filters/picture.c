/* Makes, filters and compares the pictures of the filters' tests. */
#include "picture.h"

#include <math.h>
#include <stdlib.h>

picture picture_blank(fwr_pixel_format format, int width, int height, fwr_color color) {
    picture p = {width, height, format, color, fwr_image_size(format, width, height), NULL};

    p.data = calloc(p.size, 1);
    assert_non_null(p.data);
    return p;
}

void picture_free(picture *p) {
    free(p->data);
    p->data = NULL;
}

static bool is_yuva(const picture *p) {
    return p->format >= FWR_YUVA420P16 && p->format <= FWR_YUVA444P16;
}

int picture_channels(const picture *p) {
    if (p->format == FWR_GRAY8 || p->format == FWR_GRAY16)
        return 1;
    return p->format == FWR_RGBA || p->format == FWR_BGRA || p->format == FWR_RGBA64 || is_yuva(p)
               ? 4
               : 3;
}

bool picture_is_16_bit(const picture *p) {
    return p->format >= FWR_YUV420P16;
}

bool picture_is_rgb(const picture *p) {
    return (p->format >= FWR_RGB24 && p->format <= FWR_RGBF32) || p->format >= FWR_RGB48;
}

int picture_shift_x(const picture *p, int channel) {
    return picture_shift_y(p, channel) ||
           ((channel == 1 || channel == 2) &&
            (p->format <= FWR_UYVY || p->format == FWR_YUV422P16 || p->format == FWR_YUVA422P16));
}

int picture_shift_y(const picture *p, int channel) {
    return (channel == 1 || channel == 2) &&
           (p->format <= FWR_P010 || p->format == FWR_YUV420P16 || p->format == FWR_YUVA420P16);
}

/* What one code of 8 bits is in 16. */
static double scale_of_16_bits(const picture *p, int channel) {
    const bool full_range =
        p->color.range ? p->color.range == FWR_RANGE_FULL : p->format == FWR_GRAY16;

    return picture_is_rgb(p) || channel == 3 || (channel == 0 && full_range) ? 257 : 256;
}

int picture_columns(const picture *p, int channel) {
    return picture_shift_x(p, channel) ? (p->width + 1) / 2 : p->width;
}

int picture_rows(const picture *p, int channel) {
    return picture_shift_y(p, channel) ? (p->height + 1) / 2 : p->height;
}

double picture_sample_x(const picture *p, int channel, int x) {
    return picture_shift_x(p, channel) ? 2 * x + (p->color.siting == FWR_SITING_CENTER) * 0.5 : x;
}

double picture_sample_y(const picture *p, int channel, int y) {
    return picture_shift_y(p, channel) ? 2 * y + (p->color.siting != FWR_SITING_TOP_LEFT) * 0.5 : y;
}

/* Counted in samples. */
static int index_of(const picture *p, int c, int x, int y) {
    const int pixels = p->width * p->height, n = y * picture_columns(p, c) + x;
    const int quad = 4 * (y * picture_columns(p, 1) + (c ? x : x / 2));

    switch (p->format) {
    case FWR_NV12:
    case FWR_P010:
        return c ? pixels + 2 * n + c - 1 : n;
    case FWR_YUYV:
        return quad + (c ? 2 * c - 1 : x % 2 * 2);
    case FWR_UYVY:
        return quad + (c ? 2 * c - 2 : x % 2 * 2 + 1);
    case FWR_RGB24:
    case FWR_RGBA:
    case FWR_RGB48:
    case FWR_RGBA64:
        return picture_channels(p) * n + c;
    case FWR_BGR24:
    case FWR_BGRA:
        return picture_channels(p) * n + (c < 3 ? 2 - c : c);
    default:
        return c ? pixels + (c - 1) * picture_columns(p, 1) * picture_rows(p, 1) + n : n;
    }
}

double picture_get(const picture *p, int channel, int x, int y) {
    const int i = index_of(p, channel, x, y);

    if (picture_is_16_bit(p))
        return ((const uint16_t *)p->data)[i] / scale_of_16_bits(p, channel);
    if (p->format == FWR_P010)
        return ((const uint16_t *)p->data)[i] / 256.0;
    return p->format == FWR_RGBF32 ? ((const float *)p->data)[i] * 255.0 : p->data[i];
}

void picture_set(picture *p, int channel, int x, int y, double value) {
    const int i = index_of(p, channel, x, y);

    if (picture_is_16_bit(p))
        ((uint16_t *)p->data)[i] = (uint16_t)lround(value * scale_of_16_bits(p, channel));
    else if (p->format == FWR_P010)
        ((uint16_t *)p->data)[i] = (uint16_t)(lround(value * 4) << 6);
    else if (p->format == FWR_RGBF32)
        ((float *)p->data)[i] = (float)(value / 255);
    else
        p->data[i] = (uint8_t)lround(value);
}

picture picture_noise(fwr_pixel_format format, int width, int height, fwr_color color) {
    picture p = picture_blank(format, width, height, color);
    uint64_t seed = (uint64_t)width * 65536 + (uint64_t)height;

    for (int c = 0; c < picture_channels(&p); c++) {
        for (int y = 0; y < picture_rows(&p, c); y++) {
            for (int x = 0; x < picture_columns(&p, c); x++)
                picture_set(&p, c, x, y, test_random(&seed) % 1021 / 4.0);
        }
    }
    return p;
}

picture picture_scene(fwr_pixel_format format, int width, int height, fwr_color color) {
    picture p = picture_blank(format, width, height, color);

    for (int c = 0; c < picture_channels(&p); c++) {
        for (int row = 0; row < picture_rows(&p, c); row++) {
            for (int column = 0; column < picture_columns(&p, c); column++) {
                const double x = picture_sample_x(&p, c, column), y = picture_sample_y(&p, c, row);
                const double tint = sin(x * 0.21 + 2 * c) * cos(y * 0.17 + c);
                const double detail =
                    15 * sin(x * 0.9 + y * 0.4) + 25 * ((column / 23 + row / 17) % 2);

                picture_set(&p, c, column, row,
                            c && !picture_is_rgb(&p) ? 128 + 30 * tint : 115 + 45 * tint + detail);
            }
        }
    }
    return p;
}

fwr_port *filter_add(fwr_pipeline *p, fwr_port *source, const filter *f) {
    switch (f->kind) {
    case CONVERT:
        return fwr_add_convert(p, source,
                               fwr_convert_params(.format = f->format, .color = f->color));
    case SCALE:
        return fwr_add_scale(p, source, fwr_scale_params(.width = f->width, .height = f->height));
    case CROP:
        return fwr_add_crop(
            p, source,
            fwr_crop_params(.width = f->width, .height = f->height, .x = f->x, .y = f->y));
    case LUT:
        return fwr_add_lut(p, source, f->lut);
    case OVERLAY:
        return fwr_add_overlay(p, source, f->overlay);
    case PAD:
        return fwr_add_pad(p, source, f->pad);
    case DEINTERLACE:
        return fwr_add_deinterlace(p, source, NULL);
    case FLIP:
        return fwr_add_flip(p, source, fwr_flip_params(.direction = f->direction));
    default:
        return fwr_add_rotate(p, source, fwr_rotate_params(.degrees = f->degrees));
    }
}

/* Expected pictures often take their size and format from the result, so those are checked
 * separately. */
static void assert_as_asked(const fwr_port_info *got, const filter *f) {
    assert_true(!f->width || got->width == f->width);
    assert_true(!f->height || got->height == f->height);
    assert_true(!f->format || got->format == f->format);
}

void picture_filter_each(fwr_device *device, const picture *from, const filter *filters, int count,
                         picture *results) {
    fwr_pipeline *p = fwr_pipeline_create(device, fwr_pipeline_params(.depth = 1));
    fwr_port *input = fwr_add_input(
        p, fwr_input_params(.width = from->width, .height = from->height, .format = from->format,
                            .color = from->color, .max_held = 1));
    fwr_port *outputs[FWR_RGBA64];

    assert_in_range(count, 1, FWR_RGBA64);
    for (int i = 0; i < count; i++)
        outputs[i] =
            fwr_add_output(p, filter_add(p, input, &filters[i]), fwr_output_params(.max_held = 1));
    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_push(input, &(fwr_image){.data = {from->data}, .tag = 77}, FWR_SECONDS(30)));

    for (int i = 0; i < count; i++) {
        fwr_port_info *info = fwr_port_info(.width = 0);

        assert_ok(fwr_port_describe(outputs[i], info));
        assert_as_asked(info, &filters[i]);
        results[i] = picture_blank(info->format, info->width, info->height, info->color);

        fwr_image image = {.data = {results[i].data}};
        assert_ok(fwr_pull_into(outputs[i], &image, FWR_SECONDS(30)));
        assert_int_equal(image.tag, 77);
    }
    assert_ok(fwr_pipeline_finish(p, FWR_SECONDS(30)));
    fwr_pipeline_destroy(p);
}

picture picture_filter(const picture *from, filter f) {
    picture result;

    picture_filter_each(test_device(), from, &f, 1, &result);
    return result;
}

static fwr_device *reference;

static void close_reference(void) {
    fwr_device_close(reference);
}

fwr_device *reference_device(void) {
    if (!reference) {
        test_device();
        setenv("FRAMEWEIR_SIMD", "none", 1);
        assert_ok(
            fwr_device_open(fwr_device_params(.kind = FWR_DEVICE_CPU, .threads = 1), &reference));
        atexit(close_reference);
    }
    return reference;
}

static void assert_same_shape(const picture *got, const picture *expected, const char *what) {
    if (got->width != expected->width || got->height != expected->height ||
        got->format != expected->format)
        fail_msg("%s: got %dx%d %s for %dx%d %s", what, got->width, got->height,
                 fwr_format_name(got->format), expected->width, expected->height,
                 fwr_format_name(expected->format));
}

void assert_pictures_near(const picture *got, const picture *expected, int steps,
                          const char *what) {
    const double step = picture_is_16_bit(got)      ? 1.0 / 256
                        : got->format == FWR_P010   ? 0.25
                        : got->format == FWR_RGBF32 ? 0.01
                                                    : 1;
    int wrong = 0;

    assert_same_shape(got, expected, what);
    for (int c = 0; c < picture_channels(got); c++) {
        for (int y = 0; y < picture_rows(got, c); y++) {
            for (int x = 0; x < picture_columns(got, c); x++) {
                const double a = picture_get(got, c, x, y), b = picture_get(expected, c, x, y);

                if (!(fabs(a - b) <= steps * step) && wrong++ < 8)
                    print_error("channel %d at %d,%d is %g, not %g\n", c, x, y, a, b);
            }
        }
    }
    if (wrong)
        fail_msg("%s: %d samples of %dx%d %s are wrong", what, wrong, got->width, got->height,
                 fwr_format_name(got->format));
}

void assert_psnr_at_least(const picture *got, const picture *expected, double decibels,
                          const char *what) {
    assert_same_shape(got, expected, what);
    for (int c = 0; c < picture_channels(got); c++) {
        double squares = 0;

        for (int y = 0; y < picture_rows(got, c); y++) {
            for (int x = 0; x < picture_columns(got, c); x++)
                squares += pow(picture_get(got, c, x, y) - picture_get(expected, c, x, y), 2);
        }

        const double psnr =
            10 * log10(255.0 * 255 * picture_rows(got, c) * picture_columns(got, c) / squares);
        if (!(psnr >= decibels))
            fail_msg("%s: channel %d has %.1f dB, not %.0f", what, c, psnr, decibels);
    }
}

void assert_filter_refused(int width, int height, filter f, const char *message) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *input =
        fwr_add_input(p, fwr_input_params(.width = width, .height = height, .format = FWR_NV12));

    assert_null(filter_add(p, input, &f));
    assert_status(fwr_pipeline_start(p), FWR_ERR_USAGE);
    assert_contains(fwr_pipeline_error(p), message);
    fwr_pipeline_destroy(p);
}
