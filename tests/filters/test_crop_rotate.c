/* Crop, flip and rotate. */
#include "picture.h"

#include <stdio.h>

static const fwr_color HD = {.matrix = FWR_BT709, .range = FWR_RANGE_LIMITED};

static filter crop(int width, int height, int x, int y) {
    return (filter){CROP, .width = width, .height = height, .x = x, .y = y};
}

static filter flip(fwr_flip direction) {
    return (filter){FLIP, .direction = direction};
}

static filter rotate(int degrees) {
    return (filter){ROTATE, .degrees = degrees};
}

static bool swaps_axes(const filter *f) {
    return f->kind == ROTATE && f->degrees % 180;
}

static bool is_422(const picture *p) {
    return picture_shift_x(p, 1) && !picture_shift_y(p, 1);
}

static const char *name_transform(const picture *from, const filter *f) {
    return test_text("%dx%d %s, filter %d (%dx%d at %d,%d; direction %d; %d degrees)", from->width,
                     from->height, fwr_format_name(from->format), f->kind, f->width, f->height,
                     f->x, f->y, f->direction, f->degrees);
}

static double expected_sample(const picture *from, const filter *f, int c, int x, int y) {
    const int right = picture_columns(from, c) - 1, bottom = picture_rows(from, c) - 1;

    if (f->kind == CROP)
        return picture_get(from, c, x + (f->x >> picture_shift_x(from, c)),
                           y + (f->y >> picture_shift_y(from, c)));
    if (f->kind == FLIP)
        return picture_get(from, c, f->direction == FWR_FLIP_VERTICAL ? x : right - x,
                           f->direction == FWR_FLIP_HORIZONTAL ? y : bottom - y);

    switch ((f->degrees + 360) % 360) {
    case 90:
        return picture_get(from, c, y, bottom - x);
    case 180:
        return picture_get(from, c, right - x, bottom - y);
    case 270:
        return picture_get(from, c, right - y, x);
    default:
        return picture_get(from, c, x, y);
    }
}

/* Rotating by 90 degrees resamples 4:2:2 chroma, which is left to a test of its own. */
static void assert_transformed(const picture *from, const filter *f, const picture *got) {
    int width = swaps_axes(f) ? from->height : from->width;
    int height = swaps_axes(f) ? from->width : from->height;

    if (f->kind == CROP) {
        width = f->width ? f->width : width - f->x;
        height = f->height ? f->height : height - f->y;
    }

    picture expected = picture_blank(from->format, width, height, from->color);
    for (int c = 0; c < picture_channels(from); c++) {
        const bool resampled = picture_shift_x(from, c) && is_422(from) && swaps_axes(f);

        for (int y = 0; y < picture_rows(&expected, c); y++) {
            for (int x = 0; x < picture_columns(&expected, c); x++)
                picture_set(&expected, c, x, y,
                            resampled ? picture_get(got, c, x, y)
                                      : expected_sample(from, f, c, x, y));
        }
    }
    assert_pictures_near(got, &expected, 0, name_transform(from, f));
    picture_free(&expected);
}

static void every_sample_of_every_format_moves_unchanged(void **state) {
    static const int sizes[][2] = {{1, 1}, {2, 3}, {64, 32}, {275, 141}};
    (void)state;

    for (int n = 0; n < 4 * FWR_RGBA64; n++) {
        const int w = sizes[n % 4][0], h = sizes[n % 4][1];
        const filter filters[] = {flip(FWR_FLIP_HORIZONTAL),
                                  flip(FWR_FLIP_VERTICAL),
                                  flip(FWR_FLIP_BOTH),
                                  rotate(90),
                                  rotate(180),
                                  rotate(270),
                                  rotate(-90),
                                  rotate(360),
                                  crop(1, 1, w - 1, h - 1),
                                  crop(0, 0, w / 21, h / 20),
                                  crop(w - w / 4, h - h / 3, w / 8, h / 4)};
        const int count = sizeof filters / sizeof *filters;
        picture from = picture_noise(FWR_I420 + n / 4, w, h, HD), got[16];

        picture_filter_each(test_device(), &from, filters, count, got);
        for (int i = 0; i < count; i++) {
            assert_transformed(&from, &filters[i], &got[i]);
            picture_free(&got[i]);
        }
        picture_free(&from);
    }
}

/* U rises across the picture and V down it, so each sample's value tells where it was taken. */
static void rotation_by_90_degrees_resamples_422_chroma_to_its_sites(void **state) {
    (void)state;

    for (int n = 0; n < 6; n++) {
        picture from = picture_blank(FWR_I422 + n / 2, 24, 20, (fwr_color){.siting = 1 + n % 2});

        for (int y = 0; y < 20; y++) {
            for (int x = 0; x < 12; x++) {
                picture_set(&from, 1, x, y, 8 * picture_sample_x(&from, 1, x));
                picture_set(&from, 2, x, y, 8 * y);
            }
        }

        for (int degrees = 90; degrees < 360; degrees += 180) {
            picture got = picture_filter(&from, rotate(degrees));

            assert_int_equal(got.format, from.format);
            assert_int_equal(got.color.siting, from.color.siting);
            for (int i = 1; i < 9; i++) {
                const double x = picture_sample_x(&got, 1, i);

                assert_int_equal(picture_get(&got, 1, i, i), 8 * (degrees == 90 ? i : 23 - i));
                assert_int_equal(picture_get(&got, 2, i, i), 8 * (degrees == 90 ? 19 - x : x));
            }
            picture_free(&got);
        }
        picture_free(&from);
    }
}

static void results_are_ffmpegs_byte_for_byte(void **state) {
    static const fwr_pixel_format formats[] = {FWR_I420, FWR_NV12, FWR_RGB24};
    static const char *const names[] = {"yuv420p", "nv12", "rgb24"};
    static const char *const graphs[] = {"hflip",
                                         "vflip",
                                         "transpose=clock",
                                         "hflip,vflip",
                                         "transpose=cclock",
                                         "crop=40:22:6:4",
                                         "crop=33:21:5:3:exact=1"};
    const filter filters[] = {
        flip(FWR_FLIP_HORIZONTAL), flip(FWR_FLIP_VERTICAL), rotate(90), rotate(180), rotate(270),
        crop(40, 22, 6, 4),        crop(33, 21, 5, 3)};
    const char *input = test_scratch("input.raw");
    (void)state;

    test_need_program("ffmpeg");
    for (int n = 0; n < 3; n++) {
        picture from = picture_noise(formats[n], 70, 46, HD), got[7];
        const char *outputs = "";
        FILE *file = fopen(input, "wb");

        assert_int_equal(fwrite(from.data, 1, from.size, file), from.size);
        assert_int_equal(fclose(file), 0);
        for (int i = 0; i < 7; i++)
            outputs = test_text("%s -vf %s -f rawvideo '%s.%d'", outputs, graphs[i], input, i);
        test_must_run(
            "ffmpeg -nostdin -y -v error -f rawvideo -pixel_format %s -video_size 70x46 -i '%s' %s",
            names[n], input, outputs);

        picture_filter_each(test_device(), &from, filters, 7, got);
        for (int i = 0; i < 7; i++) {
            picture expected = picture_blank(formats[n], got[i].width, got[i].height, HD);

            file = fopen(test_text("%s.%d", input, i), "rb");
            assert_int_equal(fread(expected.data, 1, expected.size, file), expected.size);
            assert_int_equal(fgetc(file), EOF);
            assert_int_equal(fclose(file), 0);

            /* At an odd offset, FFmpeg takes NV12's V for its U. */
            if (formats[n] != FWR_NV12 || filters[i].x % 2 == 0)
                assert_pictures_near(&got[i], &expected, 0, graphs[i]);
            picture_free(&expected);
            picture_free(&got[i]);
        }
        picture_free(&from);
    }
}

static void impossible_transforms_are_refused(void **state) {
    (void)state;
    assert_filter_refused(64, 48, crop(32, 32, 33, 0),
                          "cannot crop 32x32 at 33,0 from a picture of 64x48");
    assert_filter_refused(64, 48, crop(0, 0, 0, 48), "choose a rectangle inside it");
    assert_filter_refused(64, 48, crop(8, 8, -2, 0), "choose a rectangle inside it");
    assert_filter_refused(64, 48, crop(8, -8, 0, 16), "choose a rectangle inside it");
    assert_filter_refused(64, 48, crop(INT32_MAX, 8, 8, 0), "choose a rectangle inside it");
    assert_filter_refused(64, 48, rotate(45), "cannot rotate by 45 degrees");
    assert_filter_refused(64, 48, flip((fwr_flip)3), "3 is no direction");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_sample_of_every_format_moves_unchanged),
        cmocka_unit_test(rotation_by_90_degrees_resamples_422_chroma_to_its_sites),
        cmocka_unit_test(results_are_ffmpegs_byte_for_byte),
        cmocka_unit_test(impossible_transforms_are_refused),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
