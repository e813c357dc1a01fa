/* Compares blending with enblend's, and the rig's photometry with nona's. */
#include "base/arith.h"
#include "blend/ray_tracer.h"
#include "stitch/oracle.h"

#include <math.h>
#include <string.h>

enum {
    SIDE = 640,
    HEIGHT = 512,
    SUNLIT_HEIGHT = 1600,
    /* Degrees along the seam of `sunlit` between which there is only sky. */
    SKY_FROM = 16,
    SKY_TO = 164,
};

#define TO_ANSWER "ffmpeg -v error -y -i whole.tif -f rawvideo -pix_fmt rgb24 answer"

static const char enblend[] =
    "nona -z NONE -m TIFF_m -o layer rig.pto && enblend --wrap=horizontal "
    "--compression=none -o whole.tif layer*.tif && " TO_ANSWER;

static void keep_all(const char *answer, size_t answer_size, void *bytes, size_t size) {
    assert_int_equal(answer_size, size);
    memcpy(bytes, answer, size);
}

static const char *write_ppm(const picture *image, int lens) {
    const char *path = test_scratch(test_text("%d.ppm", lens));

    test_write("pixels", image->data, image->size);
    test_must_run("{ echo P6 %d %d 255; cat '%s'; } >'%s'", image->format.width,
                  image->format.height, test_scratch("pixels"), path);
    return path;
}

static picture ask_hugin(const char *command, const char *text, const picture *images, int count) {
    const picture answer = picture_create(2 * HEIGHT, HEIGHT, FWR_RGB24, NULL);
    oracle_question question = {.program = command == enblend ? "enblend" : "nona",
                                .command = command,
                                .inputs = {test_write("rig.pto", text, strlen(text))},
                                .digest = keep_all,
                                .size = answer.size};

    for (int i = 0; i < count; i++)
        question.inputs[1 + i] = write_ppm(&images[i], i);
    oracle_ask(&question, answer.data);
    return answer;
}

static void parallax_costs_no_more_than_with_enblend(void **state) {
    static const camera lenses[] = {{.fov = 195, .reach = 0.015},
                                    {.fov = 195, .yaw = 180, .reach = 0.015}};
    /* One that a seam can go around, and two that are wider than the overlap. */
    static const double radii[] = {0.04, 0.1, 0.25};
    const char *text = rig_text(lenses, 2, SIDE, 2 * HEIGHT, NULL);
    fwr_rig *rig = rig_from(text);
    int worse = 0;
    (void)state;

    for (int i = 0; i < FWR_COUNT(radii); i++) {
        const world scene = {.ball = direction_of(90, 5), .radius = radii[i]};
        picture p[5] = {render(&scene, &lenses[0], SIDE, FWR_RGB24),
                        render(&scene, &lenses[1], SIDE, FWR_RGB24),
                        render(&scene, &(camera){0}, HEIGHT, FWR_RGB24)};

        p[3] = ask_hugin(enblend, text, p, 2);
        p[4] = stitch_on(test_device(), p, 2, fwr_stitch_params(.rig = rig, EVEN));

        const double theirs = error_around(&p[3], &p[2], scene.ball, 20);
        const double ours = error_around(&p[4], &p[2], scene.ball, 20);
        print_message("a ball of %g cm: %.2f levels off; enblend, %.2f\n", 200 * radii[i], ours,
                      theirs);
        worse += ours > theirs;
        pictures_destroy(p, FWR_COUNT(p));
    }
    assert_int_equal(worse, 0);
    fwr_rig_destroy(rig);
}

/* Compares the last of `count` lenses, which looks ahead, with what nona makes of it. */
static void assert_photometry_as_nona(const char *const *light, int count) {
    const camera lenses[] = {{.fov = 195, .yaw = count > 1 ? 180 : 0}, {.fov = 195}};
    const char *text = rig_text(lenses, count, SIDE, 2 * HEIGHT, light);
    fwr_rig *rig = rig_from(text);
    picture images[2];

    for (int i = 0; i < count; i++)
        images[i] = render(&(world){0}, &lenses[i], SIDE, FWR_RGB24);

    picture ours = stitch_on(
        test_device(), images, count,
        fwr_stitch_params(.rig = rig, .blend = FWR_BLEND_NONE, .exposure = FWR_EXPOSURE_OFF));
    picture theirs =
        ask_hugin("nona -z NONE -m TIFF -o whole rig.pto && " TO_ANSWER, text, images, count);
    picture unlit = render(&(world){0}, &(camera){0}, HEIGHT, FWR_RGB24);

    const double degrees = count > 1 ? 80 : 94;
    const double error = error_around(&ours, &theirs, direction_of(0, 0), degrees);
    const double change = error_around(&unlit, &theirs, direction_of(0, 0), degrees);
    print_message("%.2f levels from nona, which changes the input by %.2f\n", error, change);
    assert_true(error < 1.5 && change > 10);
    pictures_destroy(images, count);
    picture_destroy(&ours);
    picture_destroy(&theirs);
    picture_destroy(&unlit);
    fwr_rig_destroy(rig);
}

static void photometry_of_the_rig_is_applied_as_nona_applies_it(void **state) {
    (void)state;
    assert_photometry_as_nona(
        (const char *[]){"Eev-0.6 Er1.25 Eb0.85 Va1 Vb-0.7 Vc0.3 Vd-0.2 Vx40 Vy-25 Vm5"}, 1);
    assert_photometry_as_nona((const char *[]){"Eev0.5 Ra1.2 Rb-0.4 Rc0.2"}, 1);
}

/* This curve is steep in the shadows and level near 75, so that doubling the light takes 76 to 74
 * and 77 to 117. nona interpolates before that jump and the stitcher after it, so the lens maps
 * each pixel to itself. */
static const char *extreme_rig(void) {
    return test_text("p f2 w%d h%d v360 E0 R0\ni w%d h%d f4 v360 Eev1 "
                     "Ra-0.6 Rb0.7 Rc-2.2 Rd-0.1 Re-0.4 n\"0.ppm\"\n",
                     2 * HEIGHT, HEIGHT, 2 * HEIGHT, HEIGHT);
}

static void every_grey_is_as_in_nona_under_an_extreme_curve(void **state) {
    const char *text = extreme_rig();
    const int bar = 3 * 2 * HEIGHT / 256; /* bytes */
    fwr_rig *rig = rig_from(text);
    picture bars = picture_create(2 * HEIGHT, HEIGHT, FWR_RGB24, NULL);

    (void)state;
    for (size_t i = 0; i < bars.size; i++)
        bars.data[i] = (uint8_t)(i / bar);

    picture ours = stitch_on(test_device(), &bars, 1, fwr_stitch_params(.rig = rig));
    picture theirs =
        ask_hugin("nona -z NONE -m TIFF -o whole rig.pto && " TO_ANSWER, text, &bars, 1);
    for (int grey = 1; grey < 255; grey++) {
        double difference = 0;

        /* Over enough rows to average out both programs' dither. */
        for (int row = HEIGHT / 2 - 16; row < HEIGHT / 2 + 16; row++) {
            const int green = (row * 256 + grey) * bar + bar / 2 + 1;

            difference += (ours.data[green] - theirs.data[green]) / 32.0;
        }
        if (fabs(difference) > 3)
            fail_msg("grey %d is %.1f levels from nona's", grey, difference);
    }
    picture_destroy(&bars);
    picture_destroy(&ours);
    picture_destroy(&theirs);
    fwr_rig_destroy(rig);
}

static void scene_is_as_in_nona_under_an_extreme_curve(void **state) {
    fwr_rig *rig = rig_from(extreme_rig());
    picture p[3] = {render(&(world){0}, &(camera){0}, HEIGHT, FWR_RGB24)};
    (void)state;

    p[1] = stitch_on(test_device(), p, 1, fwr_stitch_params(.rig = rig));
    p[2] = ask_hugin("nona -z NONE -m TIFF -o whole rig.pto && " TO_ANSWER, extreme_rig(), p, 1);

    const double error = error_around(&p[1], &p[2], direction_of(0, 0), 80);
    print_message("%.2f levels from nona\n", error);
    assert_true(error < 1.5);
    pictures_destroy(p, FWR_COUNT(p));
    fwr_rig_destroy(rig);
}

static void linear_response_is_applied_as_nona_applies_it(void **state) {
    (void)state;
    assert_photometry_as_nona((const char *[]){"Eev0.5 Ra1.2 Rt1"}, 1);
    assert_photometry_as_nona((const char *[]){"Ra0.5", "Rt1"}, 2);
    assert_photometry_as_nona((const char *[]){"Rt1", "Ra0"}, 2);
}

static void panorama_has_the_response_curve_of_the_first_lens(void **state) {
    (void)state;
    assert_photometry_as_nona((const char *[]){"Ra-2 Rb0.3 Rd0.2", "Ra1.5 Rc0.5 Re-0.1"}, 2);
}

static void keep_step(const char *answer, size_t answer_size, void *bytes, size_t size) {
    const picture whole = {
        {2 * SUNLIT_HEIGHT, SUNLIT_HEIGHT, FWR_RGB24, {0}}, (uint8_t *)answer, answer_size};

    assert_int_equal(answer_size, 6 * SUNLIT_HEIGHT * SUNLIT_HEIGHT);
    const double step = worst_step(&whole, NULL, SKY_FROM, SKY_TO);
    memcpy(bytes, &step, size);
}

static void sunlit_sky_has_half_the_step_that_enblend_leaves(void **state) {
    const char *folder = test_shared("samples/sunlit");
    double theirs;
    (void)state;

    test_must_run("cd '%s' && for f in rig.pto front.jpg back.jpg; do cat $f >'%s'$f; done", folder,
                  test_scratch(""));
    oracle_ask(&(oracle_question){.program = "enblend",
                                  .command = enblend,
                                  .inputs = {test_scratch("rig.pto"), test_scratch("front.jpg"),
                                             test_scratch("back.jpg")},
                                  .digest = keep_step,
                                  .size = sizeof theirs},
               &theirs);

    picture stitched = stitch_files(test_device(), test_scratch("rig.pto"),
                                    fwr_stitch_params(.format = FWR_RGB24, EVEN));
    const double ours = worst_step(&stitched, NULL, SKY_FROM, SKY_TO);
    print_message("the step is %.2f levels; enblend's, %.2f\n", ours, theirs);
    assert_true(ours <= theirs / 2);
    picture_destroy(&stitched);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parallax_costs_no_more_than_with_enblend),
        cmocka_unit_test(panorama_has_the_response_curve_of_the_first_lens),
        cmocka_unit_test(every_grey_is_as_in_nona_under_an_extreme_curve),
        cmocka_unit_test(scene_is_as_in_nona_under_an_extreme_curve),
        cmocka_unit_test(linear_response_is_applied_as_nona_applies_it),
        cmocka_unit_test(photometry_of_the_rig_is_applied_as_nona_applies_it),
        cmocka_unit_test(sunlit_sky_has_half_the_step_that_enblend_leaves),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
