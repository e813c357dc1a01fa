/* What tensors hold: from the stage on the device under test, and from the CUDA kernel's code when
 * it runs as C. */
#include "device.h"
#include "reference.h"

#include "frame/frame.h"
#include "stages/tensor/cpu.h"
#include "stages/tensor/params.h"

#include <math.h>
#include <stdlib.h>

static const fwr_color none;

static void *by_stage(fwr_device *device, const picture *from, const fwr_tensor_params *params) {
    fwr_pipeline *p = fwr_pipeline_create(device, NULL);
    fwr_port *input =
        fwr_add_input(p, fwr_input_params(.width = from->width, .height = from->height,
                                          .format = from->format, .color = from->color));
    fwr_port *output = fwr_add_output(p, fwr_add_tensor(p, input, params), NULL);
    fwr_frame *frame;
    fwr_tensor tensor;

    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_push(input, &(fwr_image){.data = {from->data}}, FWR_FOREVER));
    assert_ok(fwr_pull(output, FWR_FOREVER, &frame));
    assert_ok(fwr_frame_tensor(frame, &tensor));
    assert_int_equal(tensor.size, fwr_tensor_bytes(params));

    void *data = memcpy(malloc(tensor.size), tensor.data, tensor.size);
    fwr_release(frame);
    fwr_pipeline_destroy(p);
    return data;
}

/* With no pipeline, by the CUDA kernel's code or the CPU's. */
static void *by_plan(bool tiles, const picture *from, bool mirror, int degrees,
                     const fwr_tensor_params *params) {
    fwr_format format = {from->width, from->height, from->format, from->color};
    fwr_image image = {.data = {from->data}};
    void *data = malloc(fwr_tensor_bytes(params));
    fwr_tensor_args args;

    assert_ok(fwr_format_complete(&format));
    assert_ok(fwr_image_complete(&image, &format));
    fwr_tensor_plan_make(params, &(fwr_tensor_source){&format, &image, mirror, degrees},
                         &params->crop, data, &args.plan);
    args.tile_width = fwr_tensor_tile_width(&args.plan.x, FWR_TENSOR_THREADS);
    if (tiles)
        run_tiles(&args);
    else
        fwr_tensor_on_cpu(reference_device(), &args.plan);
    return data;
}

static void check(picture source, const fwr_tensor_params *params, rectangle from, rectangle to) {
    picture rgb = picture_filter(&source, (filter){CONVERT, .format = FWR_RGBF32});
    void *results[] = {by_stage(test_device(), &source, params),
                       by_stage(reference_device(), &source, params),
                       by_plan(true, &source, false, 0, params)};

    for (int i = 0; i < 3; i++) {
        assert_tensor_shows(params, results[i], &rgb, from, to,
                            test_text("%dx%d %s to %dx%d, way %d", source.width, source.height,
                                      fwr_format_name(source.format), params->width, params->height,
                                      i));
        free(results[i]);
    }
    picture_free(&rgb);
    picture_free(&source);
}

static void check_whole(picture source, const fwr_tensor_params *params) {
    check(source, params, (rectangle){0, 0, source.width, source.height},
          (rectangle){0, 0, params->width, params->height});
}

static void every_format_is_converted_and_then_resized(void **state) {
    (void)state;
    FOR_EACH_FORMAT(format) {
        const fwr_color color = {
            .matrix = 1 + format % 3, .range = 1 + format / 3 % 2, .siting = 1 + format % 3};

        check_whole(picture_noise(format, 75, 23, color),
                    fwr_tensor_params(.width = format % 2 ? 75 : 31, .height = format % 2 ? 23 : 9,
                                      .dtype = FWR_FLOAT32));
    }
}

static void any_ratio_is_antialiased_with_either_filter(void **state) {
    static const int sizes[][4] = {{1, 1, 5, 3},      {9, 7, 1, 1},      {640, 90, 75, 19},
                                   {21, 10, 700, 17}, {1500, 40, 2, 3},  {1100, 9, 1100, 5},
                                   {33, 600, 40, 2},  {601, 13, 600, 13}};

    (void)state;
    for (int i = 0; i < 2 * FWR_COUNT(sizes); i++) {
        const int *size = sizes[i / 2];

        check_whole(picture_noise(FWR_NV12, size[0], size[1], none),
                    fwr_tensor_params(.width = size[2], .height = size[3], .dtype = FWR_FLOAT32,
                                      .interpolation = i % 2));
    }
}

static void every_dtype_layout_and_channel_order_is_dense(void **state) {
    (void)state;
    for (int i = 0; i < 12; i++) {
        fwr_tensor_params params =
            *fwr_tensor_params(.width = 37, .height = 11, .dtype = i % 3, .layout = i / 3 % 2,
                               .bgr = i / 6, .mean = {0.485F, 0.456F, 0.406F},
                               .std = {0.229F, 0.224F, 0.225F});

        if (params.dtype == FWR_UINT8) {
            memset(params.mean, 0, sizeof params.mean);
            memset(params.std, 0, sizeof params.std);
        }
        check_whole(picture_noise(FWR_I420, 50, 30, none), &params);
    }
}

static void crop_is_taken_before_the_resize_and_may_be_flipped(void **state) {
    (void)state;
    for (int i = 0; i < 8; i++) {
        const rectangle from = {5 + i % 2, 3 + i % 2, 41, 20};
        const rectangle to = {0, 0, i & 4 ? 41 : 17, i & 4 ? 20 : 26};

        check(picture_noise(FWR_NV12, 64, 36, none),
              fwr_tensor_params(.width = to.width, .height = to.height, .layout = i % 2,
                                .interpolation = FWR_INTERPOLATION_CUBIC,
                                .crop = {from.x, from.y, from.width, from.height, .flip = i & 2}),
              from, to);
    }
}

static void letterbox_and_center_crop_keep_the_aspect_ratio(void **state) {
    static const struct {
        fwr_tensor_fit fit;
        int width, height;
        rectangle to;
    } cases[] = {
        {FWR_LETTERBOX, 64, 36, {0, 7, 32, 18}},     {FWR_LETTERBOX, 30, 64, {8, 0, 15, 32}},
        {FWR_LETTERBOX, 32, 9, {0, 11, 32, 9}},      {FWR_LETTERBOX, 300, 1, {0, 15, 32, 1}},
        {FWR_CENTER_CROP, 64, 36, {-12, 0, 56, 32}}, {FWR_CENTER_CROP, 32, 39, {0, -4, 32, 39}}};

    (void)state;
    for (int i = 0; i < 2 * FWR_COUNT(cases); i++) {
        const int width = cases[i / 2].width, height = cases[i / 2].height;

        check(picture_noise(FWR_NV12, width, height, none),
              fwr_tensor_params(.width = 32, .height = 32, .dtype = FWR_FLOAT16,
                                .fit = cases[i / 2].fit, .crop.flip = i % 2,
                                .mean = {0.5F, 0.4F, 0.3F}, .fill = {114, 7, 250}),
              (rectangle){0, 0, width, height}, cases[i / 2].to);
    }
}

static void rotated_frame_is_taken_as_it_is_shown(void **state) {
    const fwr_tensor_params *params =
        fwr_tensor_params(.width = 21, .height = 12, .fit = FWR_LETTERBOX,
                          .crop = {.x = 3, .y = 1, .width = 20, .height = 24}, .fill = {9, 9, 9});
    picture stored = picture_noise(FWR_RGB24, 40, 27, none);

    (void)state;
    for (int i = 0; i < 8; i++) {
        picture mirrored = picture_filter(&stored, (filter){.kind = i / 4 ? FLIP : ROTATE});
        picture shown = picture_filter(&mirrored, (filter){ROTATE, .degrees = i % 4 * 90});

        for (int tiles = 0; tiles < 2; tiles++) {
            void *data = by_plan(tiles, &stored, i / 4, i % 4 * 90, params);

            assert_tensor_shows(params, data, &shown, (rectangle){3, 1, 20, 24},
                                (rectangle){5, 0, 10, 12}, test_text("orientation %d", i));
            free(data);
        }
        picture_free(&shown);
        picture_free(&mirrored);
    }
    picture_free(&stored);
}

static void float16_rounds_to_the_nearest_and_ties_to_even(void **state) {
    const fwr_tensor_params one = {.width = 1, .height = 1, .dtype = FWR_FLOAT16};

    (void)state;
    for (uint16_t bits = 0; bits < 0x7bff; bits++) {
        const uint16_t next = bits + 1;
        const float low = (float)tensor_get(&one, &bits, 0, 0, 0);
        const float tie = (low + (float)tensor_get(&one, &next, 0, 0, 0)) / 2;

        assert_int_equal(fwr_half_bits(-low), 0x8000 | bits);
        assert_int_equal(fwr_half_bits(nextafterf(tie, 0)), bits);
        assert_int_equal(fwr_half_bits(tie), bits % 2 ? next : bits);
        assert_int_equal(fwr_half_bits(nextafterf(tie, INFINITY)), next);
    }
    assert_int_equal(fwr_half_bits(65520), 0x7c00);
    assert_int_equal(fwr_half_bits(-INFINITY), 0xfc00);
    assert_int_equal(fwr_half_bits(NAN) & 0x7fff, 0x7e00);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_is_converted_and_then_resized),
        cmocka_unit_test(any_ratio_is_antialiased_with_either_filter),
        cmocka_unit_test(every_dtype_layout_and_channel_order_is_dense),
        cmocka_unit_test(crop_is_taken_before_the_resize_and_may_be_flipped),
        cmocka_unit_test(letterbox_and_center_crop_keep_the_aspect_ratio),
        cmocka_unit_test(rotated_frame_is_taken_as_it_is_shown),
        cmocka_unit_test(float16_rounds_to_the_nearest_and_ties_to_even),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
