/* Padding and letterboxing. */
#include "picture.h"

#include "base/arith.h"

static const fwr_color HD = {.matrix = FWR_BT709};

/* Fails unless `got` is `inside` at (left, top), and around it what `color` converts to. */
static void assert_padded(const picture *got, const picture *inside, int left, int top,
                          const uint8_t color[3]) {
    picture flat = picture_blank(FWR_RGB24, got->width, got->height, (fwr_color){0});

    for (size_t i = 0; i < flat.size; i++)
        flat.data[i] = color[i % 3];

    picture expected =
        picture_filter(&flat, (filter){CONVERT, .format = got->format, .color = got->color});
    for (int c = 0; c < picture_channels(got); c++) {
        for (int n = 0; n < picture_columns(inside, c) * picture_rows(inside, c); n++) {
            const int x = n % picture_columns(inside, c), y = n / picture_columns(inside, c);
            const int to_x = x + (left >> picture_shift_x(got, c));
            const int to_y = y + (top >> picture_shift_y(got, c));

            assert_true(picture_get(got, c, to_x, to_y) == picture_get(inside, c, x, y));
            picture_set(&expected, c, to_x, to_y, picture_get(inside, c, x, y));
        }
    }
    assert_pictures_near(got, &expected, 1, fwr_format_name(got->format));
    picture_free(&expected);
    picture_free(&flat);
}

static void every_format_keeps_its_samples_inside_a_border(void **state) {
    const fwr_pad_params *params =
        fwr_pad_params(.width = 83, .height = 13, .placement = FWR_PAD_AT, .x = 35, .y = 3,
                       .color = {200, 30, 90});

    (void)state;
    FOR_EACH_FORMAT(format) {
        picture from = picture_noise(format, 10 + format % 2, 5 + format % 3, HD);
        picture got = picture_filter(&from, (filter){PAD, format, .width = 83, .pad = params});

        assert_padded(&got, &from, 35 - picture_shift_x(&got, 1), 3 - picture_shift_y(&got, 1),
                      params->color);
        picture_free(&got);
        picture_free(&from);
    }
}

static void picture_is_centred_as_it_is_or_scaled_to_fit(void **state) {
    static const struct {
        fwr_pad_placement placement;
        int width, height;
        int inner_width, inner_height, left, top;
    } cases[] = {
        {FWR_PAD_CENTER, 80, 80, 64, 36, 8, 22},    {FWR_PAD_LETTERBOX, 64, 64, 64, 36, 0, 14},
        {FWR_PAD_LETTERBOX, 48, 48, 48, 28, 0, 10}, {FWR_PAD_LETTERBOX, 200, 72, 128, 72, 36, 0},
        {FWR_PAD_LETTERBOX, 32, 18, 32, 18, 0, 0},  {FWR_PAD_LETTERBOX, 1, 1, 1, 1, 0, 0}};
    picture from = picture_scene(FWR_NV12, 64, 36, HD);

    (void)state;
    for (int i = 0; i < FWR_COUNT(cases); i++) {
        const fwr_pad_params *params =
            fwr_pad_params(.width = cases[i].width, .height = cases[i].height,
                           .placement = cases[i].placement);
        picture got = picture_filter(
            &from, (filter){PAD, .width = params->width, .height = params->height, .pad = params});
        picture inside = picture_filter(
            &from, (filter){SCALE, .width = cases[i].inner_width, .height = cases[i].inner_height});

        assert_padded(&got, &inside, cases[i].left, cases[i].top, params->color);
        picture_free(&inside);
        picture_free(&got);
    }
    picture_free(&from);
}

static void picture_that_does_not_fit_is_refused(void **state) {
    (void)state;
    assert_filter_refused(16, 16, (filter){PAD, .pad = NULL}, "each side must be");
    assert_filter_refused(16, 16,
                          (filter){PAD, .pad = fwr_pad_params(.width = 15, .height = 20,
                                                              .placement = FWR_PAD_CENTER)},
                          "does not fit in 15x20");
    assert_filter_refused(16, 16,
                          (filter){PAD, .pad = fwr_pad_params(.width = 20, .height = 20,
                                                              .placement = FWR_PAD_AT, .y = 5)},
                          "at 0,5 does not fit");
    assert_filter_refused(16, 16,
                          (filter){PAD, .pad = fwr_pad_params(.width = 20, .height = 20, .x = 2)},
                          "need the placement");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_keeps_its_samples_inside_a_border),
        cmocka_unit_test(picture_is_centred_as_it_is_or_scaled_to_fit),
        cmocka_unit_test(picture_that_does_not_fit_is_refused),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
