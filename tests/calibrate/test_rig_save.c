/* Saving a rig: what is read back, and what becomes of file names. */
#include "rig/rig.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define RIG                                                                                     \
    "p f2 w2000 h1000 v360 E1.5 S0,2000,100,900\n"                                              \
    "i w900 h800 f2 v200.123456789 a0.001 b-0.02 c-0.000003 y1 p-0.5 r3 d-4.25 e5 g0.5 t-0.25 " \
    "Eev2 Er1.1 Eb0.9 Va1 Vb-0.3 Vc0.1 Vd0.01 Vx3 Vy-2 Vm5 Ra0.5 S-5,895,-50,850\n"             \
    "i w900 h800 f2 v=0 a=0 b=0 c=0 y-179.5\n"                                                  \
    "i w640 h480 f0 v70 y90\n"                                                                  \
    "k i0 t0 p\"1 2 300.5 4 5 -600\"\n"                                                         \
    "k i2 t1 p\"0 0 100 0 100 100 0 100\"\n"

static void count_warning(void *user, fwr_log_level level, const char *line) {
    *(int *)user += level == FWR_LOG_WARNING && strstr(line, "cannot hold the name");
}

static void assert_same_numbers(const double *a, const double *b, int count) {
    for (int i = 0; i < count; i++)
        assert_true(fabs(a[i] - b[i]) < 1e-9);
}

#define NUMBERS(l)                            \
    ((double[]){(l)->width,                   \
                (l)->height,                  \
                (l)->type,                    \
                (l)->fov,                     \
                (l)->yaw,                     \
                (l)->pitch,                   \
                (l)->roll,                    \
                (l)->a,                       \
                (l)->b,                       \
                (l)->c,                       \
                (l)->shift_x,                 \
                (l)->shift_y,                 \
                (l)->shear_x,                 \
                (l)->shear_y,                 \
                (l)->crop.set,                \
                (l)->crop.left,               \
                (l)->crop.right,              \
                (l)->crop.top,                \
                (l)->crop.bottom,             \
                (l)->photometry.exposure,     \
                (l)->photometry.red,          \
                (l)->photometry.blue,         \
                (l)->photometry.vignetting_x, \
                (l)->photometry.vignetting_y})

static void saved_rig_reads_back_the_same(void **state) {
    fwr_rig *rig, *back;

    (void)state;
    assert_ok(fwr_rig_parse(RIG, NULL, &rig));
    assert_ok(fwr_rig_save(rig, fwr_rig_save_params(.path = test_scratch("same.pto"))));
    assert_ok(fwr_rig_load(test_scratch("same.pto"), NULL, &back));

    assert_int_equal(back->lens_count, 3);
    for (int i = 0; i < 3; i++) {
        const fwr_lens *a = &rig->lenses[i], *b = &back->lenses[i];

        assert_same_numbers(NUMBERS(a), NUMBERS(b), sizeof NUMBERS(a) / sizeof(double));
        assert_same_numbers(a->photometry.vignetting, b->photometry.vignetting, 4);
        assert_same_numbers(a->photometry.response, b->photometry.response, 5);
    }
    assert_int_equal(back->mask_count, 2);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(back->masks[i].lens, 2 * i);
        assert_int_equal(back->masks[i].include, i);
        assert_int_equal(back->masks[i].point_count, 3 + i);
        for (int k = 0; k < 3 + i; k++)
            assert_same_numbers(rig->masks[i].points[k], back->masks[i].points[k], 2);
    }
    assert_true(back->panorama.exposure == 1.5 && back->panorama.crop.bottom == 900);
    assert_contains(test_must_run("cat '%s'", test_scratch("same.pto")), " v=0 a=0 b=0 c=0 ");
    fwr_rig_destroy(rig);
    fwr_rig_destroy(back);
}

static void failure_to_save_is_named_with_its_cause(void **state) {
    const char *kept = test_scratch("kept.pto");
    fwr_rig *rig;

    (void)state;
    assert_ok(fwr_rig_parse(RIG, NULL, &rig));
    test_must_run("echo old >'%s'", kept);
    assert_status(fwr_rig_save(rig, fwr_rig_save_params(.path = kept)), FWR_ERR_OUTPUT);
    assert_contains(fwr_last_error(), "exists");
    assert_string_equal(test_must_run("cat '%s'", kept), "old\n");

    assert_status(fwr_rig_save(rig, fwr_rig_save_params(.path = "/dev/full")), FWR_ERR_OUTPUT);
    assert_contains(fwr_last_error(), "No space left");
    assert_status(fwr_rig_save(rig, NULL), FWR_ERR_USAGE);
    fwr_rig_destroy(rig);
}

static void file_names_stay_text(void **state) {
    const char *plain = "K\xC3\xB6ln %s v90 y45 #1 'a'.mp4", *path = test_scratch("names.pto");
    const char *const files[] = {test_scratch(plain), test_scratch("a\" y90 n\"b.mp4"),
                                 test_scratch("a\ni w9 h9 f0 v9\n.mp4")};
    fwr_rig *rig, *back;
    int warnings = 0;

    (void)state;
    assert_ok(fwr_rig_parse(RIG, NULL, &rig));
    assert_ok(fwr_rig_save(
        rig, fwr_rig_save_params(.path = path, .files = files, .log = {count_warning, &warnings})));
    assert_ok(fwr_rig_load(path, NULL, &back));

    assert_int_equal(warnings, 2);
    assert_int_equal(back->lens_count, 3);
    assert_string_equal(back->lenses[0].file, plain);
    assert_true(back->lenses[0].yaw == 1 && back->lenses[1].yaw == -179.5);
    assert_null(back->lenses[1].file);
    assert_null(back->lenses[2].file);
    fwr_rig_destroy(rig);
    fwr_rig_destroy(back);
}

static void urls_are_left_out_of_the_rig(void **state) {
    const char *files[] = {"rtsp://ann:secret@camera/main", "rtsp:/ann:secret@camera/back"};
    const char *path = test_scratch("live.pto");
    fwr_rig *rig;

    (void)state;
    assert_ok(fwr_rig_dual_fisheye(fwr_dual_fisheye_params(.fov = 190, .width = 128, .height = 64),
                                   &rig));
    assert_ok(fwr_rig_save(rig, fwr_rig_save_params(.path = path, .files = files)));
    fwr_rig_destroy(rig);
    assert_int_equal(test_run("grep -e secret -e rtsp '%s'", path).status, 1);
    assert_ok(fwr_rig_load(path, NULL, &rig));
    assert_int_equal(fwr_rig_lens_count(rig), 2);
    fwr_rig_destroy(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_rig_reads_back_the_same),
        cmocka_unit_test(failure_to_save_is_named_with_its_cause),
        cmocka_unit_test(file_names_stay_text),
        cmocka_unit_test(urls_are_left_out_of_the_rig),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
