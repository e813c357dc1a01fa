/* Conversions between pixel formats and colour descriptions. */
#include "picture.h"

#include "stages/convert/per_pixel.h"

#include <math.h>

enum {
    FORMATS = FWR_RGBA64
};

static const fwr_color HD = {.matrix = FWR_BT709, .range = FWR_RANGE_LIMITED};

static void convert_to_all(fwr_device *device, const picture *from, fwr_color color,
                           picture results[FORMATS]) {
    filter filters[FORMATS];

    for (int i = 0; i < FORMATS; i++)
        filters[i] = (filter){CONVERT, .format = FWR_I420 + i, .color = color};
    picture_filter_each(device, from, filters, FORMATS, results);
}

static const char *name_pair(const picture *from, const picture *to) {
    return test_text("%dx%d %s (siting %d) to %s (siting %d)", from->width, from->height,
                     fwr_format_name(from->format), from->color.siting, fwr_format_name(to->format),
                     to->color.siting);
}

static void every_pair_agrees_with_swscale(void **state) {
    (void)state;
    FOR_EACH_FORMAT(format) {
        picture from = picture_scene(format, 128, 72, HD), got[FORMATS];

        convert_to_all(test_device(), &from, (fwr_color){0}, got);
        for (int i = 0; i < FORMATS; i++) {
            picture expected = picture_by_swscale(&from, &got[i]);

            assert_psnr_at_least(&got[i], &expected, 45, name_pair(&from, &expected));
            picture_free(&expected);
            picture_free(&got[i]);
        }
        picture_free(&from);
    }
}

static double tent(double distance, double radius) {
    return fmax(1 - fabs(distance) / radius, 0) / radius;
}

/* A channel of `from` at a sample of channel `to_channel` of `to`. */
static double resampled(const picture *from, int c, const picture *to, int to_channel, int x,
                        int y) {
    const double spacing_x = 1 << picture_shift_x(from, c),
                 spacing_y = 1 << picture_shift_y(from, c);
    const double at_x =
        (picture_sample_x(to, to_channel, x) - picture_sample_x(from, c, 0)) / spacing_x;
    const double at_y =
        (picture_sample_y(to, to_channel, y) - picture_sample_y(from, c, 0)) / spacing_y;
    const double radius_x = picture_shift_x(to, to_channel) > picture_shift_x(from, c) ? 2 : 1;
    const double radius_y = picture_shift_y(to, to_channel) > picture_shift_y(from, c) ? 2 : 1;
    double sum = 0;

    for (int j = (int)floor(at_y - radius_y) + 1; j < at_y + radius_y; j++) {
        for (int i = (int)floor(at_x - radius_x) + 1; i < at_x + radius_x; i++)
            sum += tent(i - at_x, radius_x) * tent(j - at_y, radius_y) *
                   picture_get(from, c, (int)fmin(fmax(i, 0), picture_columns(from, c) - 1),
                               (int)fmin(fmax(j, 0), picture_rows(from, c) - 1));
    }
    return sum;
}

/* With noise, a sample taken from the wrong position shows. The widths straddle those of the
 * kernels' runs, warps and chunks. */
static void chroma_is_filtered_from_its_old_sites_to_its_new(void **state) {
    static const int sizes[][2] = {{1, 1}, {2, 2}, {7, 5}, {243, 9}, {2054, 4}, {16, 35}};
    (void)state;

    for (int n = 0; n < 9 * FWR_I444; n++) {
        const int *size = sizes[(n + n / 9) % 6];
        picture from =
            picture_noise(FWR_I420 + n / 9, size[0], size[1], (fwr_color){.siting = 1 + n % 3});
        picture got[FWR_I444];
        filter filters[FWR_I444];

        for (int i = 0; i < FWR_I444; i++)
            filters[i] = (filter){CONVERT, .format = FWR_I420 + i, .color.siting = 1 + n / 3 % 3};
        picture_filter_each(test_device(), &from, filters, FWR_I444, got);

        for (int i = 0; i < FWR_I444; i++) {
            picture expected = picture_blank(got[i].format, size[0], size[1], filters[i].color);

            for (int c = 0; c < 3; c++) {
                for (int y = 0; y < picture_rows(&expected, c); y++) {
                    for (int x = 0; x < picture_columns(&expected, c); x++)
                        picture_set(&expected, c, x, y, resampled(&from, c, &expected, c, x, y));
                }
            }
            assert_pictures_near(&got[i], &expected, 1, name_pair(&from, &expected));
            picture_free(&expected);
            picture_free(&got[i]);
        }
        picture_free(&from);
    }
}

static void every_pair_agrees_with_the_plain_cpu_kernels(void **state) {
    static const int sizes[][2] = {{1, 1}, {21, 3}, {481, 35}, {2056, 5}};
    (void)state;

    FOR_EACH_FORMAT(format) {
        for (int n = 0; n < 4; n++) {
            const int variant = n + (int)format;
            const fwr_color color = {1 + variant % 3, 1 + variant % 2, 1 + variant % 3, 0, 0};
            const fwr_color wanted =
                n % 2 ? (fwr_color){1 + n % 3, 1 + n / 2, 1 + variant / 2 % 3, 0, 0} : color;
            picture from = picture_noise(format, sizes[n][0], sizes[n][1], color);
            picture got[FORMATS], expected[FORMATS];

            convert_to_all(test_device(), &from, wanted, got);
            convert_to_all(reference_device(), &from, wanted, expected);
            for (int i = 0; i < FORMATS; i++) {
                assert_pictures_near(&got[i], &expected[i], 1, name_pair(&from, &got[i]));
                picture_free(&got[i]);
                picture_free(&expected[i]);
            }
            picture_free(&from);
        }
    }
}

static fwr_planes planes_of(const picture *p, fwr_format *format) {
    uint8_t *data = p->data;
    fwr_planes planes = {0};

    *format = (fwr_format){p->width, p->height, p->format, p->color};
    assert_ok(fwr_format_complete(format));
    for (int i = 0; i < fwr_layout_of(p->format)->planes; i++) {
        planes.data[i] = data;
        planes.stride[i] = (ptrdiff_t)fwr_plane_row_bytes(format, i);
        data += planes.stride[i] * fwr_plane_height(format, i);
    }
    return planes;
}

/* CUDA's kernel for 16 bits, compiled for the host. */
static void per_pixel_kernel_agrees_with_the_plain_cpu_kernels(void **state) {
    (void)state;

    FOR_EACH_FORMAT(format) {
        const fwr_color color = {FWR_BT709, 1 + format % 2, 1 + format % 3, 0, 0};
        picture from = picture_noise(format, 21, 7, color), expected[FORMATS];

        convert_to_all(reference_device(), &from, (fwr_color){.matrix = FWR_BT601}, expected);
        for (int i = 0; i < FORMATS; i++) {
            picture got = picture_blank(expected[i].format, 21, 7, expected[i].color);
            fwr_format in, out;
            fwr_convert_args args = {.from = planes_of(&from, &in), .to = planes_of(&got, &out)};

            fwr_convert_plan_make(&in, &out, &args.plan);
            for (int n = 0; n < 21 * 7; n++)
                fwr_convert_pixel(&args, n % 21, n / 21);
            assert_pictures_near(&got, &expected[i], 1, name_pair(&from, &got));
            picture_free(&got);
            picture_free(&expected[i]);
        }
        picture_free(&from);
    }
}

static void repacking_changes_no_sample(void **state) {
    static const fwr_pixel_format pairs[][2] = {
        {FWR_I420, FWR_NV12},      {FWR_NV12, FWR_I420},       {FWR_NV12, FWR_P010},
        {FWR_I422, FWR_YUYV},      {FWR_YUYV, FWR_I422},       {FWR_YUYV, FWR_UYVY},
        {FWR_UYVY, FWR_I422},      {FWR_RGB24, FWR_BGR24},     {FWR_BGR24, FWR_RGBA},
        {FWR_RGBA, FWR_BGRA},      {FWR_BGRA, FWR_RGBA},       {FWR_BGRA, FWR_RGB24},
        {FWR_P010, FWR_YUV420P16}, {FWR_UYVY, FWR_YUVA422P16}, {FWR_BGRA, FWR_RGBA64},
        {FWR_RGBA64, FWR_RGB48}};
    (void)state;

    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        picture from = picture_noise(pairs[i][0], 2075, 5, HD);
        picture got = picture_filter(&from, (filter){CONVERT, .format = pairs[i][1]});
        picture expected = picture_blank(pairs[i][1], from.width, from.height, HD);

        for (int c = 0; c < picture_channels(&expected); c++) {
            for (int y = 0; y < picture_rows(&expected, c); y++) {
                for (int x = 0; x < picture_columns(&expected, c); x++)
                    picture_set(&expected, c, x, y,
                                c < picture_channels(&from) ? picture_get(&from, c, x, y) : 255);
            }
        }
        assert_pictures_near(&got, &expected, 0, name_pair(&from, &got));
        picture_free(&from);
        picture_free(&got);
        picture_free(&expected);
    }
}

static picture flat(fwr_pixel_format format, fwr_color color, const double value[3]) {
    picture p = picture_blank(format, 64, 2, color);

    for (int c = 0; c < 3; c++) {
        for (int i = 0; i < picture_columns(&p, c) * picture_rows(&p, c); i++)
            picture_set(&p, c, i % picture_columns(&p, c), i / picture_columns(&p, c), value[c]);
    }
    return p;
}

static void assert_converts(picture from, picture expected, int steps) {
    picture got = picture_filter(
        &from, (filter){CONVERT, .format = expected.format, .color = expected.color});

    assert_pictures_near(&got, &expected, steps,
                         test_text("%s, matrix %d to %d, range %d to %d", name_pair(&from, &got),
                                   from.color.matrix, got.color.matrix, from.color.range,
                                   got.color.range));
    picture_free(&from);
    picture_free(&got);
    picture_free(&expected);
}

/* The codes follow from the definitions in BT.601, BT.709 and BT.2020. */
static void known_colours_get_their_codes(void **state) {
    static const double rgb[4][3] = {{255, 0, 0}, {0, 255, 0}, {255, 255, 255}, {0, 0, 0}};
    static const struct {
        fwr_color color;
        double yuv[4][3];
    } known[] = {
        {{.matrix = FWR_BT601, .range = FWR_RANGE_LIMITED},
         {{81, 90, 240}, {145, 54, 34}, {235, 128, 128}, {16, 128, 128}}},
        {{.matrix = FWR_BT709, .range = FWR_RANGE_LIMITED},
         {{63, 102, 240}, {173, 42, 26}, {235, 128, 128}, {16, 128, 128}}},
        {{.matrix = FWR_BT2020, .range = FWR_RANGE_LIMITED},
         {{74, 97, 240}, {164, 47, 25}, {235, 128, 128}, {16, 128, 128}}},
        {{.matrix = FWR_BT601, .range = FWR_RANGE_FULL},
         {{76, 85, 255}, {150, 44, 21}, {255, 128, 128}, {0, 128, 128}}},
        {{.matrix = FWR_BT709, .range = FWR_RANGE_FULL},
         {{54, 99, 255}, {182, 30, 12}, {255, 128, 128}, {0, 128, 128}}},
        {{.matrix = FWR_BT2020, .range = FWR_RANGE_FULL},
         {{67, 92, 255}, {173, 36, 11}, {255, 128, 128}, {0, 128, 128}}},
    };
    const fwr_color none = {0};
    (void)state;

    for (int i = 0; i < 6; i++) {
        const int next = (i + 1) % 6;

        for (int n = 0; n < 4; n++) {
            const int rounding = n < 2;

            assert_converts(flat(FWR_RGB24, none, rgb[n]),
                            flat(FWR_NV12, known[i].color, known[i].yuv[n]), 0);
            assert_converts(flat(FWR_I420, known[i].color, known[i].yuv[n]),
                            flat(FWR_BGR24, none, rgb[n]), rounding);
            assert_converts(flat(FWR_NV12, known[i].color, known[i].yuv[n]),
                            flat(FWR_I420, known[next].color, known[next].yuv[n]), rounding);
        }
    }

    const fwr_color full = {.matrix = FWR_BT709, .range = FWR_RANGE_FULL};
    assert_converts(flat(FWR_RGB24, none, rgb[0]),
                    flat(FWR_P010, HD, (double[]){250 / 4.0, 409 / 4.0, 960 / 4.0}), 0);
    assert_converts(flat(FWR_RGB24, none, rgb[2]),
                    flat(FWR_P010, full, (double[]){1023 / 4.0, 128, 128}), 0);
}

/* Blue rises by 16 a pixel across, and red by 16 down, so half a pixel is several codes. */
static void siting_is_honoured_to_and_from_rgb(void **state) {
    picture ramp = picture_blank(FWR_RGB24, 16, 16, (fwr_color){0});
    (void)state;

    for (int i = 0; i < 256; i++) {
        const int x = i % 16, y = i / 16;

        picture_set(&ramp, 0, x, y, 16 * y);
        picture_set(&ramp, 2, x, y, 16 * x);
    }

    for (fwr_siting siting = FWR_SITING_LEFT; siting <= FWR_SITING_TOP_LEFT; siting++) {
        const fwr_color color = {FWR_BT601, FWR_RANGE_FULL, siting, 0, 0};
        picture yuv = picture_filter(&ramp, (filter){CONVERT, .format = FWR_NV12, .color = color});
        picture back = picture_filter(&yuv, (filter){CONVERT, .format = FWR_RGB24});

        for (int n = 1; n < 7; n++) {
            const double blue = 16 * (2 * n + (siting == FWR_SITING_CENTER ? 0.5 : 0));
            const double red = 16 * (2 * n + (siting == FWR_SITING_TOP_LEFT ? 0 : 0.5));

            assert_float_equal(picture_get(&yuv, 1, n, n), (128 + 0.5 * blue - 0.168736 * red),
                               0.51);
            assert_float_equal(picture_get(&yuv, 2, n, n), (128 + 0.5 * red - 0.081312 * blue),
                               0.51);
        }
        for (int n = 3; n < 13; n++) {
            assert_float_equal(picture_get(&back, 0, n, n), (16 * n), 1.1);
            assert_float_equal(picture_get(&back, 2, n, n), (16 * n), 1.1);
        }
        picture_free(&yuv);
        picture_free(&back);
    }
    picture_free(&ramp);
}

static void floats_are_clamped_to_and_from_integers(void **state) {
    const fwr_color none = {0};
    (void)state;

    assert_converts(flat(FWR_RGBF32, none, (double[]){INFINITY, -300, NAN}),
                    flat(FWR_NV12, HD, (double[]){63, 102, 240}), 0);
    assert_converts(flat(FWR_I444, HD, (double[]){255, 128, 128}),
                    flat(FWR_RGBF32, none, (double[]){255, 255, 255}), 0);
}

static void colour_metadata_alone_can_be_changed(void **state) {
    picture from = picture_noise(FWR_NV12, 9, 9, HD);
    picture got =
        picture_filter(&from, (filter){CONVERT, .color = {.primaries = 9, .transfer = 16}});
    (void)state;

    assert_int_equal(got.color.primaries, 9);
    assert_int_equal(got.color.transfer, 16);
    assert_pictures_near(&got, &from, 0, "new metadata");
    picture_free(&from);
    picture_free(&got);
}

static void odd_packed_rows_end_with_their_last_luma_twice(void **state) {
    picture from = picture_noise(FWR_I422, 3, 1, HD);
    picture got = picture_filter(&from, (filter){CONVERT, .format = FWR_UYVY});
    (void)state;

    assert_int_equal(got.data[5], from.data[2]);
    assert_int_equal(got.data[7], from.data[2]);
    picture_free(&from);
    picture_free(&got);
}

static void unknown_formats_and_colours_are_refused(void **state) {
    (void)state;
    assert_filter_refused(8, 8, (filter){CONVERT, .format = (fwr_pixel_format)99},
                          "99 is no pixel format");
    assert_filter_refused(8, 8, (filter){CONVERT, .color.matrix = (fwr_matrix)9}, "unknown matrix");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pair_agrees_with_swscale),
        cmocka_unit_test(chroma_is_filtered_from_its_old_sites_to_its_new),
        cmocka_unit_test(every_pair_agrees_with_the_plain_cpu_kernels),
        cmocka_unit_test(per_pixel_kernel_agrees_with_the_plain_cpu_kernels),
        cmocka_unit_test(repacking_changes_no_sample),
        cmocka_unit_test(known_colours_get_their_codes),
        cmocka_unit_test(siting_is_honoured_to_and_from_rgb),
        cmocka_unit_test(floats_are_clamped_to_and_from_integers),
        cmocka_unit_test(colour_metadata_alone_can_be_changed),
        cmocka_unit_test(odd_packed_rows_end_with_their_last_luma_twice),
        cmocka_unit_test(unknown_formats_and_colours_are_refused),
    };

    reference_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
