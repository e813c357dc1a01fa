/* Calibration on images that were rendered through a known rig. */
#include "calibrate/synthetic.h"
#include "rig/calibrate/image_circle.h"
#include "rig/lens_inverse.h"

#include <stdlib.h>

#define PAIR                                               \
    "i w640 h600 f2 v208 y0 p0 r0 d6 e-4 S28,624,-2,594\n" \
    "i w640 h600 f2 v208 y179 p1.5 r-0.7 d-5 e3 S17,613,5,601\n"

/* Each lens is off by 4 degrees of field of view and 15 pixels of centre, and the second by 3
 * degrees around every axis. */
#define ROUGH_PAIR(v)                                        \
    "i w640 h600 f2 v" #v " y0 p0 r0 d18 e5 S40,636,7,603\n" \
    "i w640 h600 f2 v=0 y182 p-1.5 r2.3 d4 e-9 S26,622,-7,589\n"

typedef struct fixture {
    fwr_rig *truth, *rig;
    fwr_image images[8];
    fwr_calibration result;
} fixture;

static fixture set_up(const char *lenses, synthetic_options options) {
    fixture s = {.truth = synthetic_rig(lenses), .result = *fwr_calibration(.points = 0)};

    for (int i = 0; i < s.truth->lens_count; i++)
        s.images[i] = synthetic_image(s.truth, i, 1, options);
    return s;
}

static fwr_status calibrate(fixture *s, const char *lenses, int frames) {
    fwr_rig *initial = synthetic_rig(lenses);

    fwr_rig_destroy(s->rig);
    const fwr_status status = fwr_rig_calibrate(
        fwr_calibrate_params(.rig = initial, .images = s->images, .frames = frames), &s->rig,
        &s->result);
    if (status == FWR_OK)
        print_message("from %.2f px to %.3f px; %d points, from %.2f px to %.3f px\n",
                      synthetic_rig_error(s->truth, initial), synthetic_rig_error(s->truth, s->rig),
                      s->result.points, s->result.error_before, s->result.error_after);
    fwr_rig_destroy(initial);
    return status;
}

static void assert_recovers(fixture *s, const char *initial, int frames) {
    assert_ok(calibrate(s, initial, frames));
    assert_true(synthetic_rig_error(s->truth, s->rig) < 0.5);
    assert_true(s->result.error_before > 5 && s->result.error_after < 0.5);
}

static void tear_down(fixture *s) {
    for (int i = 0; i < FWR_COUNT(s->images); i++)
        free(s->images[i].data[0]);
    fwr_rig_destroy(s->truth);
    fwr_rig_destroy(s->rig);
}

static void rig_is_the_same_on_any_number_of_threads(void **state) {
    fixture s = set_up(PAIR, (synthetic_options){.rim = 5});
    fwr_rig *initial = synthetic_rig(ROUGH_PAIR(212));
    const int threads[] = {1, 7};

    (void)state;
    for (int i = 0; i < FWR_COUNT(threads); i++) {
        fwr_rig_destroy(s.rig);
        assert_ok(fwr_rig_calibrate(
            fwr_calibrate_params(.rig = initial, .images = s.images, .threads = threads[i]), &s.rig,
            NULL));
        assert_ok(fwr_rig_save(
            s.rig, fwr_rig_save_params(.path = test_scratch(test_text("%d.pto", threads[i])))));
    }
    test_must_run("cmp '%s' '%s'", test_scratch("1.pto"), test_scratch("7.pto"));
    assert_true(synthetic_rig_error(s.truth, s.rig) < 0.5);
    fwr_rig_destroy(initial);
    tear_down(&s);
}

static void rough_pair_comes_within_half_a_pixel(void **state) {
    fixture s = set_up(PAIR, (synthetic_options){0});

    (void)state;
    assert_recovers(&s, ROUGH_PAIR(212), 1);
    assert_recovers(&s, ROUGH_PAIR(204), 1);
    assert_int_equal(s.result.circles, 2);
    assert_true(s.rig->lenses[0].fov == s.rig->lenses[1].fov);

    /* A clean edge is hardly cropped. */
    const fwr_circle circle = fwr_lens_circle(&s.rig->lenses[1]);
    assert_true(hypot(circle.x - 315, circle.y - 303) < 1);
    assert_in_range(circle.radius, 293, 297);
    tear_down(&s);
}

static void rig_that_is_right_stays_as_it_is(void **state) {
    fixture s = set_up(PAIR, (synthetic_options){0});

    (void)state;
    assert_ok(calibrate(&s, PAIR, 1));
    assert_true(synthetic_rig_error(s.truth, s.rig) == 0);
    tear_down(&s);
}

static void field_of_view_may_be_that_of_a_small_circle(void **state) {
    fixture s =
        set_up("i w500 h500 f2 v245 y0 S50,450,50,450\ni w500 h500 f2 v=0 y181 S50,450,50,450\n",
               (synthetic_options){0});

    (void)state;
    assert_recovers(&s, "i w500 h500 f2 v193 y0\ni w500 h500 f2 v=0 y180\n", 1);
    tear_down(&s);
}

static void near_objects_do_not_pull_the_fit(void **state) {
    fixture s = set_up(PAIR, (synthetic_options){.parallax = 1.2});

    (void)state;
    assert_recovers(&s, ROUGH_PAIR(204), 1);
    tear_down(&s);
}

static void coloured_rim_and_housing_are_cropped_away(void **state) {
    static const synthetic_options edges[] = {{.rim = 9}, {.housing = 9}};

    (void)state;
    for (int edge = 0; edge < FWR_COUNT(edges); edge++) {
        fixture s = set_up(PAIR, edges[edge]);

        assert_recovers(&s, ROUGH_PAIR(212), 1);
        for (int i = 0; i < 2; i++)
            assert_in_range(fwr_lens_circle(&s.rig->lenses[i]).radius - FWR_BILINEAR_RADIUS,
                            298 - 15, 298 - 9);
        tear_down(&s);
    }
}

static void lenses_that_fill_their_frames_are_fitted_without_circles(void **state) {
    fixture s = set_up("i w320 h320 f0 v110 b-0.015 y0 p0 r0 d3 e-2\n"
                       "i w320 h320 f0 v=0 b=0 y91 p1 r-1 d-2 e1\n"
                       "i w320 h320 f0 v=0 b=0 y179 p-1 r0 d0 e4\n"
                       "i w320 h320 f0 v=0 b=0 y-90 p0 r1 d1 e1\n"
                       "i w320 h320 f0 v=0 b=0 y0 p90 r0 d-3 e0\n"
                       "i w320 h320 f0 v=0 b=0 y10 p-89 r9 d2 e-3\n",
                       (synthetic_options){0});

    (void)state;
    assert_recovers(&s,
                    "i w320 h320 f0 v114 y0 p0 r0 d-9 e7\n"
                    "i w320 h320 f0 v=0 y88 p1 r0 d7 e13\n"
                    "i w320 h320 f0 v=0 y180 p2 r0 d15 e4\n"
                    "i w320 h320 f0 v=0 y-90 p0 r-2 d1 e-14\n"
                    "i w320 h320 f0 v=0 y0 p87 r0 d-12 e12\n"
                    "i w320 h320 f0 v=0 y3 p-90 r0 d-10 e6\n",
                    1);
    assert_int_equal(s.result.circles, 0);
    assert_true(fabs(s.rig->lenses[5].b + 0.015) < 0.005);
    tear_down(&s);
}

static void blank_overlaps_give_no_rig(void **state) {
    fixture s = set_up(PAIR, (synthetic_options){.blank = true});

    (void)state;
    assert_status(calibrate(&s, PAIR, 1), FWR_ERR_INPUT);
    assert_contains(fwr_last_error(), "too little texture");
    assert_null(s.rig);

    /* A later frame may have what the first lacks. */
    for (int i = 0; i < 2; i++)
        s.images[2 + i] = synthetic_image(s.truth, i, 1, (synthetic_options){0});
    assert_recovers(&s, ROUGH_PAIR(204), 2);
    tear_down(&s);
}

static void detail_in_one_spot_gives_no_rig(void **state) {
    fixture s = set_up(PAIR, (synthetic_options){.only = 12});

    (void)state;
    assert_status(calibrate(&s, PAIR, 1), FWR_ERR_INPUT);
    assert_contains(fwr_last_error(), "too little texture");
    tear_down(&s);
}

static void lenses_that_see_different_scenes_give_no_rig(void **state) {
    fixture s = {.truth = synthetic_rig(PAIR)};

    (void)state;
    for (int i = 0; i < 2; i++)
        s.images[i] = synthetic_image(s.truth, i, 1, (synthetic_options){.seed = i});
    assert_status(calibrate(&s, PAIR, 1), FWR_ERR_INPUT);
    assert_contains(fwr_last_error(), "too little texture");
    tear_down(&s);
}

static void wrong_arguments_are_named(void **state) {
    fixture s = set_up("i w64 h64 f0 v50 y0\ni w64 h64 f0 v50 y180\n", (synthetic_options){0});

    (void)state;
    assert_status(calibrate(&s, "i w64 h64 f0 v50 y0\ni w64 h64 f0 v50 y180\n", 1), FWR_ERR_INPUT);
    assert_contains(fwr_last_error(), "no two lenses");
    assert_status(calibrate(&s, "i w64 h64 f2 v60\n", 1), FWR_ERR_INPUT);
    assert_contains(fwr_last_error(), "no two lenses");
    assert_status(calibrate(&s, "i w64 h64 f2 v200\n", 1), FWR_ERR_INPUT);
    assert_contains(fwr_last_error(), "use larger ones");
    assert_status(calibrate(&s, PAIR, 1), FWR_ERR_INPUT);
    assert_contains(fwr_last_error(), "same shape");
    assert_status(calibrate(&s, PAIR, FWR_MAX_CALIBRATION_FRAMES + 1), FWR_ERR_USAGE);
    assert_contains(fwr_last_error(), "frames; give from 1 to");

    s.images[1].format = FWR_RGB24;
    assert_status(calibrate(&s, PAIR, 1), FWR_ERR_USAGE);
    assert_contains(fwr_last_error(), "i420");
    assert_status(fwr_rig_calibrate(NULL, &s.rig, NULL), FWR_ERR_USAGE);
    tear_down(&s);
}

static void rays_of_every_lens_type_project_back_to_their_points(void **state) {
    static const int types[] = {0, 2, 3, 4, 8, 10, 20, 21};

    (void)state;
    for (int i = 0; i < FWR_COUNT(types); i++) {
        fwr_rig *rig =
            synthetic_rig(test_text("i w800 h600 f%d v120 y40 p-70 r15 a0.01 b-0.03 c0.02 "
                                    "d9 e-7 g5 t-3\n",
                                    types[i]));
        fwr_lens_inverse inverse = fwr_lens_inverse_of(rig->lenses);
        fwr_rig_model model;

        fwr_lens_inverse_rotate(&inverse, (double[]){0.3, -0.2, 0.1});
        rig->lenses[0] = inverse.lens;
        assert_ok(fwr_rig_model_create(rig, &(fwr_sampling){0}, 0, &model));
        for (int k = 0; k < 25; k++) {
            const int column = k % 5, row = k / 5;
            const fwr_xy point = {100 + 150.0F * column, 80 + 110.0F * row};
            double ray[3];
            fwr_xy back;

            fwr_lens_unproject(&inverse, point, ray);
            assert_true(fwr_lens_project(model.lenses, (fwr_ray){ray[0], ray[1], ray[2]}, &back));
            assert_true(fwr_length(back.x - point.x, back.y - point.y) < 0.01F);
        }
        fwr_rig_model_destroy(&model);
        fwr_rig_destroy(rig);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rough_pair_comes_within_half_a_pixel),
        cmocka_unit_test(rig_is_the_same_on_any_number_of_threads),
        cmocka_unit_test(rig_that_is_right_stays_as_it_is),
        cmocka_unit_test(field_of_view_may_be_that_of_a_small_circle),
        cmocka_unit_test(near_objects_do_not_pull_the_fit),
        cmocka_unit_test(coloured_rim_and_housing_are_cropped_away),
        cmocka_unit_test(lenses_that_fill_their_frames_are_fitted_without_circles),
        cmocka_unit_test(blank_overlaps_give_no_rig),
        cmocka_unit_test(detail_in_one_spot_gives_no_rig),
        cmocka_unit_test(lenses_that_see_different_scenes_give_no_rig),
        cmocka_unit_test(wrong_arguments_are_named),
        cmocka_unit_test(rays_of_every_lens_type_project_back_to_their_points),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
