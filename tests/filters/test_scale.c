/* Resizing. */
#include "picture.h"

#include <math.h>

static const fwr_color HD = {.matrix = FWR_BT709, .range = FWR_RANGE_LIMITED};

static filter scale(int width, int height) {
    return (filter){SCALE, .width = width, .height = height};
}

static const char *name_scaling(const picture *from, const picture *to) {
    return test_text("%s (siting %d) from %dx%d to %dx%d", fwr_format_name(from->format),
                     from->color.siting, from->width, from->height, to->width, to->height);
}

static void every_format_agrees_with_swscale(void **state) {
    const filter sizes[] = {scale(96, 54),   scale(128, 72), scale(38, 22),
                            scale(300, 170), scale(192, 40), scale(400, 108)};
    picture got[6];
    (void)state;

    FOR_EACH_FORMAT(format) {
        picture from = picture_scene(format, 192, 108, HD);

        picture_filter_each(test_device(), &from, sizes, 6, got);
        for (int i = 0; i < 6; i++) {
            picture expected = picture_by_swscale(&from, &got[i]);

            assert_int_equal(got[i].format, format);
            assert_psnr_at_least(&got[i], &expected, 50, name_scaling(&from, &expected));
            picture_free(&expected);
            picture_free(&got[i]);
        }
        picture_free(&from);
    }
}

static void assert_as_on_plain_cpu(picture from, const filter *sizes, int count) {
    picture got[8], expected[8];

    picture_filter_each(test_device(), &from, sizes, count, got);
    picture_filter_each(reference_device(), &from, sizes, count, expected);
    for (int i = 0; i < count; i++) {
        assert_pictures_near(&got[i], &expected[i], 1, name_scaling(&from, &got[i]));
        picture_free(&got[i]);
        picture_free(&expected[i]);
    }
    picture_free(&from);
}

static void every_format_agrees_with_the_plain_cpu_kernels(void **state) {
    const filter sizes[] = {scale(1, 1),    scale(3, 50),   scale(19, 7),  scale(515, 19),
                            scale(701, 38), scale(1030, 5), scale(2100, 9)};
    (void)state;

    FOR_EACH_FORMAT(format) {
        const fwr_color color = {.siting = 1 + format % 3};

        assert_as_on_plain_cpu(picture_noise(format, 1030, 38, color), sizes, 7);
        assert_as_on_plain_cpu(picture_noise(format, 1, 1, color), sizes + 1, 2);
        assert_as_on_plain_cpu(picture_noise(format, 5, 3, color), sizes, 7);
    }
}

/* Halving has a kernel of its own on CUDA, with the picture's edge anywhere in a thread's run. */
static void halving_agrees_with_the_plain_cpu_kernels(void **state) {
    static const int widths[] = {1, 2, 3, 8, 9, 10, 11, 15, 240, 241, 242, 486};
    (void)state;

    for (int i = 0; i < 24; i++) {
        const filter half = scale(widths[i / 2], 1 + i * 5 % 37);
        const fwr_color color = {.siting = 1 + i % 3};

        assert_as_on_plain_cpu(
            picture_noise(i % 2 ? FWR_NV12 : FWR_I420, 2 * half.width, 2 * half.height, color),
            &half, 1);
    }
}

/* Rings that get finer outwards. Those too fine for the output must come out grey; a filter that
 * did not widen would turn them into coarse rings of nearly full contrast. */
static void zone_plate_does_not_alias(void **state) {
    static const int sides[] = {256, 171, 100, 37};
    picture plate = picture_blank(FWR_GRAY8, 512, 512, (fwr_color){0});
    (void)state;

    for (int y = 0; y < 512; y++) {
        for (int x = 0; x < 512; x++)
            picture_set(&plate, 0, x, y, 128 + 100 * cos(M_PI * (x * x + y * y) / 1024));
    }

    for (int i = 0; i < 4; i++) {
        picture got = picture_filter(&plate, scale(sides[i], sides[i]));
        const double ratio = 512.0 / sides[i];
        int fine = 0;

        for (int y = 0; y < sides[i] - 2; y++) {
            for (int x = 0; x < sides[i] - 2; x++) {
                const double cycles_per_sample = (fmax(x, y) + 0.5) * ratio / 1024 * ratio;

                if (cycles_per_sample > 0.9) {
                    assert_in_range(picture_get(&got, 0, x, y), 128 - 4, 128 + 4);
                    fine++;
                }
            }
        }
        assert_true(fine > 1000);
        assert_in_range(picture_get(&got, 0, 0, 0), 200, 240);
        picture_free(&got);
    }
    picture_free(&plate);
}

static void longest_row_and_column_shrink_to_their_mean(void **state) {
    (void)state;

    for (int tall = 0; tall < 2; tall++) {
        picture from =
            picture_noise(FWR_RGB24, tall ? 1 : FWR_MAX_SIDE, tall ? FWR_MAX_SIDE : 1, HD);

        /* The edge samples stand for all that lies beyond them, and so weigh much. */
        for (int c = 0; c < 3; c++) {
            picture_set(&from, c, 0, 0, 128);
            picture_set(&from, c, from.width - 1, from.height - 1, 127);
        }

        picture got = picture_filter(&from, scale(1, 1));
        for (int c = 0; c < 3; c++)
            assert_in_range(picture_get(&got, c, 0, 0), 126, 129);
        picture_free(&got);
        picture_free(&from);
    }
}

/* U rises across the picture and V down it, so each sample's value tells where it was taken. */
static void chroma_keeps_its_siting(void **state) {
    static const int sides[] = {12, 24, 70};
    (void)state;

    for (int n = 0; n < 9; n++) {
        picture from = picture_blank(FWR_NV12, 48, 48, (fwr_color){.siting = 1 + n % 3});

        for (int y = 0; y < 24; y++) {
            for (int x = 0; x < 24; x++) {
                picture_set(&from, 1, x, y, 4 * picture_sample_x(&from, 1, x));
                picture_set(&from, 2, x, y, 4 * picture_sample_y(&from, 1, y));
            }
        }

        const int side = sides[n / 3];
        picture got = picture_filter(&from, scale(side, side));
        double error_x = 0, error_y = 0;

        assert_int_equal(got.color.siting, from.color.siting);
        for (int i = 2; i < side / 2 - 2; i++) {
            error_x += picture_get(&got, 1, i, i) / 4 -
                       ((picture_sample_x(&got, 1, i) + 0.5) * 48 / side - 0.5);
            error_y += picture_get(&got, 2, i, i) / 4 -
                       ((picture_sample_y(&got, 1, i) + 0.5) * 48 / side - 0.5);
        }
        assert_true(fabs(error_x) < 0.08 * (side / 2.0 - 4) &&
                    fabs(error_y) < 0.08 * (side / 2.0 - 4));
        picture_free(&got);
        picture_free(&from);
    }
}

static void side_of_zero_keeps_the_aspect_ratio(void **state) {
    static const struct {
        fwr_pixel_format format;
        int asked[2], given[2];
    } cases[] = {
        {FWR_NV12, {80, 0}, {80, 46}},  {FWR_RGB24, {80, 0}, {80, 45}},
        {FWR_YUYV, {80, 0}, {80, 45}},  {FWR_YUYV, {0, 50}, {88, 50}},
        {FWR_GRAY8, {0, 50}, {89, 50}}, {FWR_I420, {1, 0}, {1, 2}},
    };
    (void)state;

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        picture from = picture_blank(cases[i].format, 160, 90, HD);
        picture got = picture_filter(&from, scale(cases[i].asked[0], cases[i].asked[1]));

        assert_int_equal(got.width, cases[i].given[0]);
        assert_int_equal(got.height, cases[i].given[1]);
        picture_free(&got);
        picture_free(&from);
    }
}

static void impossible_sizes_are_refused(void **state) {
    (void)state;
    assert_filter_refused(8, 8, scale(0, 0), "cannot scale to 0x0");
    assert_filter_refused(8, 8, scale(-1, 8), "cannot scale to -1x8");
    assert_filter_refused(8, 8, scale(8, FWR_MAX_SIDE + 1), "each side must be 1 to 32768");
    assert_filter_refused(2, 32768, scale(INT32_MAX, 0), "each side must be 1 to 32768");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_agrees_with_swscale),
        cmocka_unit_test(every_format_agrees_with_the_plain_cpu_kernels),
        cmocka_unit_test(halving_agrees_with_the_plain_cpu_kernels),
        cmocka_unit_test(zone_plate_does_not_alias),
        cmocka_unit_test(longest_row_and_column_shrink_to_their_mean),
        cmocka_unit_test(chroma_keeps_its_siting),
        cmocka_unit_test(side_of_zero_keeps_the_aspect_ratio),
        cmocka_unit_test(impossible_sizes_are_refused),
    };

    reference_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
