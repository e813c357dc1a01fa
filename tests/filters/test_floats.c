/* Floats below 0 and above 1 pass through the filters that keep their format. */
#include "picture.h"

#include "base/arith.h"
#include "stages/convert/per_pixel.h"

static const double levels[3] = {-510, 127.5, 765};

static picture beyond_range(void) {
    picture p = picture_blank(FWR_RGBF32, 40, 10, (fwr_color){0});

    for (int n = 0; n < 3 * p.width * p.height; n++)
        picture_set(&p, n % 3, n / 3 % p.width, n / 3 / p.width, levels[n % 3]);
    return p;
}

static void filters_keep_them(void **state) {
    const filter filters[] = {{SCALE, .width = 13, .height = 21},
                              {CONVERT, .color = {.primaries = 9}},
                              {ROTATE, .degrees = 90},
                              {.kind = DEINTERLACE},
                              {PAD, .pad = fwr_pad_params(.width = 80, .height = 22)}};
    picture from = beyond_range(), got[FWR_COUNT(filters)];

    (void)state;
    picture_filter_each(test_device(), &from, filters, FWR_COUNT(filters), got);
    for (int i = 0; i < FWR_COUNT(filters); i++) {
        for (int c = 0; c < 3; c++)
            assert_float_equal(picture_get(&got[i], c, 5, 5), levels[c], 0.01);
        picture_free(&got[i]);
    }
    picture_free(&from);
}

static void cuda_code_for_a_change_of_tags_keeps_them(void **state) {
    const fwr_format format = {1, 1, FWR_RGBF32, {.range = FWR_RANGE_FULL}};
    float from[3] = {-2, 0.5F, INFINITY}, to[3];
    fwr_convert_args args = {0};

    (void)state;
    for (int c = 0; c < 3; c++) {
        args.from.data[c] = (uint8_t *)&from[c];
        args.to.data[c] = (uint8_t *)&to[c];
    }
    fwr_convert_plan_make(&format, &format, &args.plan);
    fwr_convert_pixel(&args, 0, 0);
    assert_memory_equal(to, from, sizeof to);
}

static void tensor_of_floats_keeps_them(void **state) {
    picture from = beyond_range();
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *input = fwr_add_input(
        p, fwr_input_params(.width = from.width, .height = from.height, .format = FWR_RGBF32));
    fwr_port *output = fwr_add_output(
        p,
        fwr_add_tensor(p, input, fwr_tensor_params(.width = 1, .height = 1, .dtype = FWR_FLOAT32)),
        NULL);
    float got[3];

    (void)state;
    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_push(input, &(fwr_image){.data = {from.data}}, FWR_FOREVER));
    assert_ok(fwr_pull_into(output, &(fwr_image){.data = {got}}, FWR_FOREVER));
    for (int c = 0; c < 3; c++)
        assert_float_equal((255 * got[c]), levels[c], 0.01);
    fwr_pipeline_destroy(p);
    picture_free(&from);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_keep_them),
        cmocka_unit_test(cuda_code_for_a_change_of_tags_keeps_them),
        cmocka_unit_test(tensor_of_floats_keeps_them),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
