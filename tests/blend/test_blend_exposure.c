/* Lenses that differ in exposure are compensated, in every format, and steadily. */
#include "base/arith.h"
#include "blend/ray_tracer.h"

#include <math.h>
#include <string.h>

enum {
    SIDE = 600,
    HEIGHT = 540,
    WHOLE = 180
};

static const world far = {0};
static const camera front = {.fov = 195}, back = {.fov = 195, .yaw = 180};
static const camera dim = {.fov = 195, .yaw = 180, .loss = {{0.24, 0.3, 0.38}}};

static picture stitch(const camera *lenses, int count, int side, fwr_pixel_format pixel,
                      const fwr_stitch_params *given) {
    fwr_rig *rig = rig_from(rig_text(lenses, count, side, 2 * HEIGHT, NULL));
    fwr_stitch_params params = *given;
    picture images[FWR_MAX_INPUTS];

    for (int i = 0; i < count; i++)
        images[i] = render(&far, &lenses[i], side, pixel);
    params.rig = rig;

    const picture stitched = stitch_on(test_device(), images, count, &params);
    pictures_destroy(images, count);
    fwr_rig_destroy(rig);
    return stitched;
}

typedef struct score {
    double step, error;
} score;

static score score_of(const char *name, camera first, camera second, int side,
                      fwr_pixel_format pixel, const fwr_stitch_params *params) {
    picture stitched = stitch((camera[]){first, second}, 2, side, pixel, params);
    picture truth = render(&far, &(camera){0}, HEIGHT, pixel);
    const score s = {worst_step(&stitched, &truth, 0, 358),
                     error_around(&stitched, &truth, (vector){0}, WHOLE)};

    print_message("%s: step %.2f, error %.2f levels\n", name, s.step, s.error);
    picture_destroy(&stitched);
    picture_destroy(&truth);
    return s;
}

static void darkened_and_tinted_lens_leaves_no_step_in_any_format(void **state) {
    static const fwr_pixel_format formats[] = {FWR_NV12, FWR_I420, FWR_I422, FWR_RGB24, FWR_GRAY8};
    (void)state;

    for (int i = 0; i < FWR_COUNT(formats); i++) {
        const score s = score_of(fwr_format_name(formats[i]), front, dim, SIDE + i % 4, formats[i],
                                 fwr_stitch_params(EVEN));

        assert_true(s.step <= 2);
        assert_true(s.error <= 2);
    }
}

static void exposure_and_bands_each_work_alone(void **state) {
    (void)state;

    const score plain =
        score_of("feather", front, dim, SIDE, FWR_NV12, fwr_stitch_params(FEATHERED));
    const score gains =
        score_of("feather, auto", front, dim, SIDE, FWR_NV12,
                 fwr_stitch_params(.blend = FWR_BLEND_FEATHER, .exposure = FWR_EXPOSURE_AUTO));
    const score bands =
        score_of("multiband, off", front, dim, SIDE, FWR_NV12,
                 fwr_stitch_params(.blend = FWR_BLEND_MULTIBAND, .exposure = FWR_EXPOSURE_OFF));

    assert_true(gains.step <= 2 && gains.error <= 2);
    assert_true(bands.step < plain.step / 2);
    assert_true(bands.error > 20);
}

static void vignetting_that_the_rig_omits_is_reduced(void **state) {
    camera first = front, second = back;
    (void)state;

    first.vignetting = second.vignetting = 0.5;
    const score off =
        score_of("vignetting left", first, second, SIDE, FWR_NV12,
                 fwr_stitch_params(.blend = FWR_BLEND_MULTIBAND, .exposure = FWR_EXPOSURE_OFF));
    const score even =
        score_of("vignetting evened", first, second, SIDE, FWR_NV12, fwr_stitch_params(EVEN));
    assert_true(even.error < 0.5 * off.error);
}

static void flare_that_no_gain_explains_fades_across_the_seam(void **state) {
    camera flared = dim;
    (void)state;

    flared.flare = 6;
    const score feather =
        score_of("flare, feather", front, flared, SIDE, FWR_NV12,
                 fwr_stitch_params(.blend = FWR_BLEND_FEATHER, .exposure = FWR_EXPOSURE_AUTO));
    const score bands =
        score_of("flare, multiband", front, flared, SIDE, FWR_NV12, fwr_stitch_params(EVEN));
    assert_true(bands.step < feather.step / 2);
}

static void six_lenses_are_evened_out_together(void **state) {
    camera lenses[] = {{.yaw = 0},   {.yaw = 90},   {.yaw = 180},
                       {.yaw = -90}, {.pitch = 90}, {.pitch = -90}};
    double step = 0;
    (void)state;

    for (int i = 0; i < FWR_COUNT(lenses); i++) {
        lenses[i].fov = 125;
        lenses[i].loss = (rgb){{0.05 * i, 0.06 * i, i ? 0.33 - 0.04 * i : 0}};
    }

    picture stitched = stitch(lenses, 6, 400, FWR_NV12, fwr_stitch_params(EVEN));
    picture truth = render(&far, &(camera){0}, HEIGHT, FWR_NV12);
    for (int i = 0; i < 36; i++) {
        const vector a = direction_of(lenses[i / 6].yaw, lenses[i / 6].pitch);
        const vector b = direction_of(lenses[i % 6].yaw, lenses[i % 6].pitch);

        if (fabs(degrees_between(a, b) - 90) < 1)
            step = fmax(
                step, step_at(&stitched, &truth, (vector){a.x + b.x, a.y + b.y, a.z + b.z}, a, b));
    }

    const double error = error_around(&stitched, &truth, (vector){0}, WHOLE);
    print_message("step %.2f, error %.2f levels\n", step, error);
    assert_true(step <= 2 && error <= 2.5);
    picture_destroy(&stitched);
    picture_destroy(&truth);
}

static int turn_ahead(void *user, const fwr_image *frame, int64_t index, fwr_view *view) {
    (void)user;
    (void)frame;
    (void)index;
    view->yaw = 0;
    return 0;
}

static void cubic_and_steered_stitches_are_evened_out_too(void **state) {
    (void)state;

    const score s = score_of("cubic, steered", front, dim, SIDE, FWR_NV12,
                             fwr_stitch_params(EVEN, .interpolation = FWR_INTERPOLATION_CUBIC,
                                               .yaw = 40, .steer = turn_ahead));
    assert_true(s.step <= 2 && s.error <= 2);
}

static void ten_bits_are_evened_out_as_ten_bits(void **state) {
    const camera lenses[] = {front, dim};
    fwr_rig *rig = rig_from(rig_text(lenses, 2, SIDE, 2 * HEIGHT, NULL));
    picture deep[2], truth = render(&far, &(camera){0}, HEIGHT, FWR_NV12);
    size_t between = 0;
    (void)state;

    for (int i = 0; i < 2; i++) {
        picture image = render(&far, &lenses[i], SIDE, FWR_NV12);

        deep[i] = picture_create(SIDE, SIDE, FWR_P010, &image.format.color);
        for (size_t k = 0; k < image.size; k++)
            ((uint16_t *)deep[i].data)[k] = (uint16_t)(image.data[k] << 8);
        picture_destroy(&image);
    }

    picture stitched =
        stitch_on(test_device(), deep, 2, fwr_stitch_params(.rig = rig, .format = FWR_P010, EVEN));
    picture rounded = picture_create(2 * HEIGHT, HEIGHT, FWR_NV12, &truth.format.color);
    for (size_t k = 0; k < rounded.size; k++) {
        const unsigned sample = ((const uint16_t *)stitched.data)[k];

        rounded.data[k] = (uint8_t)((sample + 127 + k / 2 % 2) >> 8);
        between += sample % 256 != 0;
    }
    assert_true(between > rounded.size / 2);
    assert_true(worst_step(&rounded, &truth, 0, 358) <= 2);
    assert_true(error_around(&rounded, &truth, (vector){0}, WHOLE) <= 2);

    pictures_destroy(deep, 2);
    picture_destroy(&truth);
    picture_destroy(&stitched);
    picture_destroy(&rounded);
    fwr_rig_destroy(rig);
}

static double mean_behind(const picture *panorama) {
    double sum = 0;

    for (int y = HEIGHT / 2 - 50; y < HEIGHT / 2 + 50; y++) {
        for (int x = 0; x < 100; x++)
            sum += pixel_at(panorama, x, y).c[1] / 1e4;
    }
    return sum;
}

static void exposure_jump_settles_smoothly_within_a_second(void **state) {
    fwr_rig *rig = rig_from(rig_text((camera[]){front, back}, 2, SIDE, 2 * HEIGHT, NULL));
    picture images[] = {render(&far, &front, SIDE, FWR_NV12), render(&far, &back, SIDE, FWR_NV12)};
    stitch_session t = session_start(images, 2, fwr_stitch_params(.rig = rig, EVEN));
    picture before = session_frame(&t, images);
    const double level = mean_behind(&before);
    double last = 0;
    (void)state;

    picture_destroy(&images[1]);
    images[1] = render(&far, &dim, SIDE, FWR_NV12);
    for (int frame = 0; frame < 30; frame++) {
        picture stitched = session_frame(&t, images);
        const double now = mean_behind(&stitched);

        if (frame == 0 ? now > level - 20 : now < last - 0.1 || now > last + 8)
            fail_msg("frame %d is at %.2f after %.2f, on the way to %.2f", frame, now, last, level);
        if (frame == 29) {
            print_message("after 1 s, %.2f levels off\n", now - level);
            assert_true(fabs(now - level) < 0.5);
            assert_true(worst_step(&stitched, &before, 0, 358) <= 2);
        }
        last = now;
        picture_destroy(&stitched);
    }

    /* Going back in time starts afresh. */
    picture_destroy(&images[1]);
    images[1] = render(&far, &back, SIDE, FWR_NV12);
    t.time = 0;
    picture again = session_frame(&t, images);
    assert_true(picture_distance(&again, &before) <= 1);

    session_end(&t);
    picture_destroy(&again);
    picture_destroy(&before);
    pictures_destroy(images, 2);
    fwr_rig_destroy(rig);
}

static int clipped_pixels(const picture *panorama) {
    int count = 0;

    for (int i = 0; i < 2 * HEIGHT * HEIGHT; i++)
        count += pixel_at(panorama, i % (2 * HEIGHT), i / (2 * HEIGHT)).c[1] > 253;
    return count;
}

/* `p` gets the lenses' pictures, the truth and the stitch. */
static void stitch_against_the_light(bool capped, picture p[4]) {
    const world sunward = {.glare = 170, .capped = capped};
    fwr_rig *rig = rig_from(rig_text((camera[]){front, dim}, 2, SIDE, 2 * HEIGHT, NULL));

    p[0] = render(&sunward, &front, SIDE, FWR_NV12);
    p[1] = render(&sunward, &dim, SIDE, FWR_NV12);
    p[2] = render(&sunward, &(camera){0}, HEIGHT, FWR_NV12);
    p[3] = stitch_on(test_device(), p, 2, fwr_stitch_params(.rig = rig, EVEN));
    fwr_rig_destroy(rig);
}

static void highlights_that_only_the_darker_lens_holds_are_kept(void **state) {
    picture p[4];
    (void)state;

    stitch_against_the_light(false, p);
    const int evened = clipped_pixels(&p[2]), ours = clipped_pixels(&p[3]);
    print_message("%d pixels clip, and %d at one exposure\n", ours, evened);
    assert_true(evened > 5000 && ours < evened / 10);
    assert_true(error_around(&p[3], &p[2], direction_of(0, 0), 35) < 1.5);
    pictures_destroy(p, FWR_COUNT(p));
}

static void white_that_was_only_darkened_is_white_again(void **state) {
    picture p[4];
    (void)state;

    stitch_against_the_light(true, p);
    const double step = worst_step(&p[3], &p[2], 0, 358);
    print_message("step %.2f levels\n", step);
    assert_true(step <= 2);
    assert_true(error_around(&p[3], &p[2], direction_of(180, 0), 45) <= 2);
    pictures_destroy(p, FWR_COUNT(p));
}

static void covered_lens_changes_neither_itself_nor_the_other(void **state) {
    camera covered = back;
    (void)state;

    covered.loss = (rgb){{1, 1, 1}};
    picture stitched =
        stitch((camera[]){front, covered}, 2, SIDE, FWR_NV12, fwr_stitch_params(EVEN));
    picture truth = render(&far, &(camera){0}, HEIGHT, FWR_NV12);
    assert_true(error_around(&stitched, &truth, direction_of(0, 0), 50) < 1.5);
    assert_true(mean_behind(&stitched) < 0.5);
    picture_destroy(&stitched);
    picture_destroy(&truth);
}

/* They differ by far more than a gain makes up for. */
static void nearly_black_lens_does_not_darken_a_bright_one(void **state) {
    fwr_rig *rig = rig_from(rig_text((camera[]){front, back}, 2, SIDE, 2 * HEIGHT, NULL));

    (void)state;
    for (int dark = 0; dark < 2; dark++) {
        picture p[3];

        for (int i = 0; i < 2; i++) {
            p[i] = picture_create(SIDE, SIDE, FWR_GRAY8, NULL);
            picture_fill(&p[i], 0, i == dark ? 6 : 235);
        }
        p[2] = stitch_on(test_device(), p, 2, fwr_stitch_params(.rig = rig, EVEN));
        assert_in_range(*picture_at(&p[2], 0, dark ? HEIGHT : 0, HEIGHT / 2), 234, 236);
        assert_in_range(*picture_at(&p[2], 0, dark ? 0 : HEIGHT, HEIGHT / 2), 11, 13);
        pictures_destroy(p, FWR_COUNT(p));
    }
    fwr_rig_destroy(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(darkened_and_tinted_lens_leaves_no_step_in_any_format),
        cmocka_unit_test(exposure_and_bands_each_work_alone),
        cmocka_unit_test(vignetting_that_the_rig_omits_is_reduced),
        cmocka_unit_test(flare_that_no_gain_explains_fades_across_the_seam),
        cmocka_unit_test(six_lenses_are_evened_out_together),
        cmocka_unit_test(cubic_and_steered_stitches_are_evened_out_too),
        cmocka_unit_test(ten_bits_are_evened_out_as_ten_bits),
        cmocka_unit_test(exposure_jump_settles_smoothly_within_a_second),
        cmocka_unit_test(highlights_that_only_the_darker_lens_holds_are_kept),
        cmocka_unit_test(white_that_was_only_darkened_is_white_again),
        cmocka_unit_test(covered_lens_changes_neither_itself_nor_the_other),
        cmocka_unit_test(nearly_black_lens_does_not_darken_a_bright_one),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
