/* Rigs made to suit their inputs: scaled to their size, or built for a dual fisheye. */
#include "support/test.h"

#include "rig/rig.h"

#include <math.h>

static const char rig_text[] =
    "p f2 w400 h200 v360\n"
    "i w2704 h2624 f2 v193 y3 b0.1 d8 e-4 g2 t6 Vx10 Vy12 S20,2680,-32,2640 n\"a.jpg\"\n"
    "i w1920 h1080 f3 v=0 d8\n"
    "k i0 p\"100 200 300 200 200 400\"\n"
    "k i1 p\"100 200 300 200 200 400\"\n";

static const char *lens_text(const fwr_lens *l) {
    return test_text("%dx%d v%g y%g b%g d%g e%g g%g t%g Vx%g Vy%g S%g,%g,%g,%g", l->width,
                     l->height, l->fov, l->yaw, l->b, l->shift_x, l->shift_y, l->shear_x,
                     l->shear_y, l->photometry.vignetting_x, l->photometry.vignetting_y,
                     l->crop.left, l->crop.right, l->crop.top, l->crop.bottom);
}

static fwr_status fit(int width, int height, fwr_rig **fitted) {
    const fwr_lens_source source[] = {{1352, 1312, NULL}, {width, height, "back.mp4"}};
    fwr_rig *rig;

    assert_ok(fwr_rig_parse(rig_text, NULL, &rig));
    const fwr_status status = fwr_rig_fit(rig, source, fitted);
    assert_int_equal(rig->lenses[0].width, 2704);
    assert_true(rig->masks[0].points[0][0] == 100);
    fwr_rig_destroy(rig);
    return status;
}

static void positions_scale_with_each_lens_and_angles_stay(void **state) {
    fwr_rig *rig;

    (void)state;
    assert_ok(fit(3840, 2160, &rig));
    assert_string_equal(lens_text(&rig->lenses[0]),
                        "1352x1312 v193 y3 b0.1 d4 e-2 g1 t3 Vx5 Vy6 S10,1340,-16,1320");
    assert_true(rig->lenses[1].shift_x == 16);
    assert_true(rig->masks[0].points[2][0] == 100 && rig->masks[0].points[2][1] == 200);
    assert_true(rig->masks[1].points[2][0] == 400 && rig->masks[1].points[2][1] == 800);
    assert_int_equal(rig->panorama.width, 400);
    assert_string_equal(fwr_rig_lens_file(rig, 0), "a.jpg");
    fwr_rig_destroy(rig);
}

static void sides_rounded_to_even_numbers_keep_the_shape(void **state) {
    fwr_rig *rig;

    (void)state;
    assert_ok(fit(854, 480, &rig));
    fwr_rig_destroy(rig);
    assert_ok(fit(1000, 562, &rig));
    fwr_rig_destroy(rig);
}

static void other_shape_is_refused_by_name(void **state) {
    fwr_rig *rig;

    (void)state;
    assert_status(fit(1920, 1088, &rig), FWR_ERR_INPUT);
    assert_status(fit(1080, 1920, &rig), FWR_ERR_INPUT);
    assert_null(rig);
    assert_string_equal(fwr_last_error(), "back.mp4 is 1080x1920, but image 2 of the rig (line 3) "
                                          "is 1920x1080; use a rig of the same shape");
}

static void dual_fisheye_in_one_image_has_a_lens_in_each_half(void **state) {
    fwr_rig_info *panorama = fwr_rig_info(.line = 0);
    fwr_rig *rig;

    (void)state;
    assert_ok(fwr_rig_dual_fisheye(
        fwr_dual_fisheye_params(.fov = 193, .width = 3840, .height = 1920), &rig));
    assert_string_equal(lens_text(&rig->lenses[0]),
                        "3840x1920 v386 y0 b0 d-960 e0 g0 t0 Vx0 Vy0 S0,1920,0,1920");
    assert_string_equal(lens_text(&rig->lenses[1]),
                        "3840x1920 v386 y180 b0 d960 e0 g0 t0 Vx0 Vy0 S1920,3840,0,1920");
    assert_ok(fwr_rig_describe(rig, FWR_RIG_PANORAMA, panorama));
    assert_true(panorama->width == 3840 && panorama->height == 1920 && panorama->fov == 360);
    assert_string_equal(panorama->projection, "equirectangular");
    fwr_rig_destroy(rig);
}

static void dual_fisheye_in_two_images_spans_the_middle_square(void **state) {
    fwr_rig *rig;

    (void)state;
    assert_ok(fwr_rig_dual_fisheye(
        fwr_dual_fisheye_params(.fov = 200, .width = 1500, .height = 1000, .images = 2), &rig));
    assert_string_equal(lens_text(&rig->lenses[1]),
                        "1500x1000 v300 y180 b0 d0 e0 g0 t0 Vx0 Vy0 S250,1250,0,1000");
    assert_true(rig->panorama.width == 2000 && rig->panorama.height == 1000);
    fwr_rig_destroy(rig);
}

static void dual_fisheye_in_a_tall_image_has_the_first_lens_on_top(void **state) {
    fwr_rig *rig;

    (void)state;
    assert_ok(fwr_rig_dual_fisheye(
        fwr_dual_fisheye_params(.fov = 193, .width = 1920, .height = 3840), &rig));
    for (int i = 0; i < 2; i++) {
        const fwr_lens *lens = &rig->lenses[i];

        assert_true(lens->fov == 193 && lens->shift_x == 0 && lens->shift_y == 1920 * i - 960);
        assert_true(lens->crop.top == 1920 * i && lens->crop.bottom == 1920 * (i + 1));
    }
    assert_int_equal(rig->panorama.width, 3840);
    fwr_rig_destroy(rig);
}

static fwr_status try_dual_fisheye(double fov, int width, int height) {
    fwr_rig *rig;
    const fwr_status status = fwr_rig_dual_fisheye(
        fwr_dual_fisheye_params(.fov = fov, .width = width, .height = height), &rig);

    fwr_rig_destroy(rig);
    return status;
}

static void impossible_dual_fisheye_is_refused(void **state) {
    (void)state;
    assert_status(try_dual_fisheye(0, 200, 100), FWR_ERR_USAGE);
    assert_status(try_dual_fisheye(NAN, 200, 100), FWR_ERR_USAGE);
    assert_status(try_dual_fisheye(190, 0, 0), FWR_ERR_USAGE);
    assert_status(try_dual_fisheye(190, 40000, 20000), FWR_ERR_USAGE);
    assert_status(try_dual_fisheye(190, 1920, 1080), FWR_ERR_INPUT);
    assert_contains(fwr_last_error(), "1920x1080 is not two squares");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(positions_scale_with_each_lens_and_angles_stay),
        cmocka_unit_test(sides_rounded_to_even_numbers_keep_the_shape),
        cmocka_unit_test(other_shape_is_refused_by_name),
        cmocka_unit_test(dual_fisheye_in_one_image_has_a_lens_in_each_half),
        cmocka_unit_test(dual_fisheye_in_two_images_spans_the_middle_square),
        cmocka_unit_test(dual_fisheye_in_a_tall_image_has_the_first_lens_on_top),
        cmocka_unit_test(impossible_dual_fisheye_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
