/* Stitches from and to every pixel format, and holds the tuned kernels to the plain C ones. */
#include "base/arith.h"
#include "stitch/globe.h"

#include <stdlib.h>
#include <string.h>

static const char back_to_back[] = "p f2 w330 h165 v360\n"
                                   "i w301 h301 f2 v200 y0 p0 r0 S0,301,0,301\n"
                                   "i w301 h301 f2 v200 y180 p0 r0 S0,301,0,301\n";

enum {
    CELL = 8,
    CELL_SAMPLES = CELL * CELL * 3
};

/* Converts inputs and results, and is the reference for the tuned kernels. */
static fwr_device *plain;

static picture converted(const picture *image, fwr_pixel_format pixel, const fwr_color *color) {
    fwr_pipeline *pipeline = fwr_pipeline_create(plain, NULL);
    fwr_port *input = add_input_like(pipeline, &image->format);
    fwr_port *output = fwr_add_output(
        pipeline, input,
        fwr_output_params(.format = pixel, .color = color ? *color : (fwr_color){0}));

    start_pipeline(pipeline);
    assert_ok(fwr_push(input, &(fwr_image){.data = {image->data}}, FWR_SECONDS(100)));

    const picture result = pull_picture(output);
    fwr_pipeline_destroy(pipeline);
    return result;
}

typedef struct shoot {
    fwr_rig *rig;
    picture images[2], globe; /* in I444 */
} shoot;

static int start_shoot(void **state) {
    static shoot s;

    plain = plain_device();
    s.rig = rig_from(back_to_back);
    for (int i = 0; i < 2; i++) {
        s.images[i] = picture_create(301, 301, FWR_I444, &(fwr_color){.matrix = FWR_BT709});
        globe_photograph(&s.images[i], true, 200, (pose){180 * i, 0, 0});
    }

    picture like = picture_create(330, 165, FWR_I444, &s.images[0].format.color);
    s.globe = globe_panorama(&like, (pose){0, 0, 0});
    picture_destroy(&like);
    *state = &s;
    return 0;
}

static int end_shoot(void **state) {
    shoot *s = *state;

    pictures_destroy(s->images, 2);
    picture_destroy(&s->globe);
    fwr_rig_destroy(s->rig);
    fwr_device_close(plain);
    return 0;
}

/* Returns the format that the picture came in. */
static fwr_pixel_format check_formats(const shoot *s, fwr_pixel_format first,
                                      fwr_pixel_format second, const fwr_color *second_color,
                                      fwr_pixel_format wanted) {
    picture images[] = {converted(&s->images[0], first, NULL),
                        converted(&s->images[1], second, second_color)};
    picture stitched =
        stitch_on(test_device(), images, 2, fwr_stitch_params(.rig = s->rig, .format = wanted));
    picture back = converted(&stitched, FWR_I444, &s->globe.format.color);
    const bool grey = fwr_is_gray(first) || fwr_is_gray(wanted);
    const double psnr = test_psnr(back.data, s->globe.data, back.size / (grey ? 3 : 1));

    if (psnr < 46)
        fail_msg("%s and %s to %s: %.1f dB", fwr_format_name(first), fwr_format_name(second),
                 fwr_format_name(stitched.format.pixel), psnr);
    pictures_destroy(images, 2);
    picture_destroy(&stitched);
    picture_destroy(&back);
    return stitched.format.pixel;
}

static void output_has_the_format_of_the_input(void **state) {
    for (fwr_pixel_format pixel = FWR_I420; pixel <= FWR_LAST_FORMAT; pixel++)
        assert_int_equal(check_formats(*state, pixel, pixel, NULL, FWR_FORMAT_AUTO),
                         pixel == FWR_P010 ? FWR_NV12 : pixel);
}

static void picture_has_the_format_that_is_asked_for(void **state) {
    static const fwr_pixel_format sources[] = {FWR_NV12, FWR_I420, FWR_RGB24, FWR_GRAY8};

    for (int i = 0; i < FWR_COUNT(sources); i++) {
        for (fwr_pixel_format pixel = FWR_I420; pixel <= FWR_LAST_FORMAT; pixel++)
            assert_int_equal(check_formats(*state, sources[i], sources[i], NULL, pixel), pixel);
    }
}

static void lenses_may_differ_in_format_and_colour(void **state) {
    const fwr_color jpeg = {FWR_BT601, FWR_RANGE_FULL, FWR_SITING_CENTER, 0, 0};

    assert_int_equal(check_formats(*state, FWR_NV12, FWR_I420, &jpeg, FWR_FORMAT_AUTO), FWR_NV12);
    assert_int_equal(check_formats(*state, FWR_I420, FWR_BGRA, NULL, FWR_FORMAT_AUTO), FWR_I420);
    assert_int_equal(check_formats(*state, FWR_RGB24, FWR_YUYV, &jpeg, FWR_FORMAT_AUTO), FWR_RGB24);
}

static void full_chroma_keeps_its_resolution(void **state) {
    fwr_rig *rig = rig_from("p f2 w256 h128 v360\ni w256 h128 f4 v360 y0 p0 r0\n");
    (void)state;

    /* This rig maps each pixel to itself. RGB passes through 8-bit YUV, which rounds. */
    for (int rgb = 0; rgb < 2; rgb++) {
        picture noise = picture_create(256, 128, rgb ? FWR_RGB24 : FWR_I444, NULL);

        picture_fill_noise(&noise, 1);
        picture stitched = stitch_on(test_device(), &noise, 1, fwr_stitch_params(.rig = rig));
        assert_in_range(picture_distance(&stitched, &noise), 0, 1 + 2 * rgb);
        picture_destroy(&noise);
        picture_destroy(&stitched);
    }
    fwr_rig_destroy(rig);
}

/* Counts the luma samples that differ by more than 3, outside the mesh's cell that has the most. */
static size_t far_outside_worst_cell(const picture *a, const picture *b) {
    const int width = a->format.width, height = a->format.height;
    size_t all = 0, worst = 0;

    for (int top = 0; top < height; top += CELL) {
        for (int left = 0; left < width; left += CELL) {
            size_t far = 0;

            for (int y = top; y < FWR_MIN(top + CELL, height); y++) {
                for (int x = left; x < FWR_MIN(left + CELL, width); x++)
                    far += abs(a->data[y * width + x] - b->data[y * width + x]) > 3;
            }
            all += far;
            worst = FWR_MAX(worst, far);
        }
    }
    return all - worst;
}

static void tuned_kernels_agree_with_plain_c_on_noise(void **state) {
    static const fwr_pixel_format pairs[][2] = {
        {FWR_NV12, FWR_NV12}, {FWR_NV12, FWR_I420}, {FWR_I420, FWR_NV12}, {FWR_I420, FWR_I420},
        {FWR_NV12, FWR_I444}, {FWR_I422, FWR_I422}, {FWR_I444, FWR_I444}, {FWR_GRAY8, FWR_GRAY8}};
    static const int widths[] = {1411, 642, 130};
    /* With a gap, masks of both kinds, three lenses in one place, and image edges in view. */
    fwr_rig *rig = rig_from("p f2 w1000 h500 v360\n"
                            "i w533 h401 f2 v220 y0 p10 r40 b-0.02 S20,520,-50,450\n"
                            "i w533 h401 f21 v190 y130 p-10 r0 g5\n"
                            "i w533 h401 f0 v110 y70 p30 r-20\n"
                            "k i0 t0 p\"200 100 300 120 240 260\"\n"
                            "k i2 t1 p\"50 250 150 250 100 380\"\n");
    int spare_cells = 2;
    (void)state;

    for (int i = 0; i < FWR_COUNT(pairs) * FWR_COUNT(widths); i++) {
        const fwr_pixel_format *pair = pairs[i / FWR_COUNT(widths)];
        const fwr_stitch_params *params =
            fwr_stitch_params(.rig = rig, .format = pair[1], .width = widths[i % FWR_COUNT(widths)],
                              .yaw = 17 * i, FEATHERED, .allow_aliasing = true);
        picture images[3];

        for (int lens = 0; lens < 3; lens++) {
            images[lens] = picture_create(533, 401, pair[0], NULL);
            picture_fill_noise(&images[lens], (uint64_t)lens);
        }

        picture ours = stitch_on(test_device(), images, 3, params),
                reference = stitch_on(plain, images, 3, params);
        size_t far = 0;
        for (size_t at = 0; at < ours.size; at++)
            far += abs(ours.data[at] - reference.data[at]) > 3;

        /* CUDA's rounding may put a sample that is right on an edge on its other side. With fused
         * multiply-adds, either device now and then traces a cell that plain C interpolates, as
         * plain C does when the view turns by 0.00003°. */
        const size_t on_edges = test_on_cuda() ? 2 + ours.size / 100000 : 0;
        if (far > on_edges && (far > on_edges + CELL_SAMPLES || spare_cells-- == 0))
            fail_msg("%s to %s, %d wide: %zu samples differ by up to %d", fwr_format_name(pair[0]),
                     fwr_format_name(pair[1]), params->width, far,
                     picture_distance(&ours, &reference));
        assert_in_range(far_outside_worst_cell(&ours, &reference), 0, on_edges);
        assert_true(test_psnr(ours.data, reference.data, ours.size) >= 45);
        pictures_destroy(images, 3);
        picture_destroy(&ours);
        picture_destroy(&reference);
    }
    fwr_rig_destroy(rig);
}

static void photometry_agrees_with_plain_c_on_noise(void **state) {
    static const fwr_pixel_format pixels[] = {
        FWR_NV12, FWR_I420,      FWR_I422,      FWR_I444,      FWR_GRAY8,
        FWR_P010, FWR_YUV420P16, FWR_YUV422P16, FWR_YUV444P16, FWR_GRAY16};
    fwr_rig *rig = rig_from("p f2 w300 h150 v360\n"
                            "i w301 h151 f4 v360 Eev0.4 Er1.2 Vb-0.3 Vm5 Ra0.5 S45,301,41,151\n");
    picture noise = picture_create(301, 151, FWR_RGB24, NULL);
    (void)state;

    picture_fill_noise(&noise, 1);
    for (int i = 0; i < FWR_COUNT(pixels); i++) {
        const fwr_stitch_params *params = fwr_stitch_params(.rig = rig, .format = pixels[i]);
        picture p[5] = {converted(&noise, pixels[i], NULL)};

        p[1] = stitch_on(test_device(), p, 1, params);
        p[2] = stitch_on(plain, p, 1, params);
        p[3] = converted(&p[1], FWR_I444, NULL);
        p[4] = converted(&p[2], FWR_I444, NULL);
        assert_true(test_psnr(p[3].data, p[4].data, p[3].size) >= 45);
        pictures_destroy(p, FWR_COUNT(p));
    }
    picture_destroy(&noise);
    fwr_rig_destroy(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(output_has_the_format_of_the_input),
        cmocka_unit_test(picture_has_the_format_that_is_asked_for),
        cmocka_unit_test(lenses_may_differ_in_format_and_colour),
        cmocka_unit_test(full_chroma_keeps_its_resolution),
        cmocka_unit_test(photometry_agrees_with_plain_c_on_noise),
        cmocka_unit_test(tuned_kernels_agree_with_plain_c_on_noise),
    };

    test_device();
    return cmocka_run_group_tests(tests, start_shoot, end_shoot);
}
