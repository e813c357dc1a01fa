/* What a valid .pto file means: its fields, links, masks and file names. */
#include "support/test.h"

#include "rig/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PANORAMA "p f2 w400 h200 v360\n"
#define IMAGE "i w100 h80 f2 v190 "
#define TRIANGLE " p\"1 2 30.5 4 5 -60\"\n"

static const char *logged;

static fwr_rig *parse(const char *text) {
    fwr_rig *rig;

    logged = "";
    assert_ok(fwr_rig_parse(text, &(fwr_log){test_append_line, (void *)&logged}, &rig));
    return rig;
}

/* The lens of each mask, with '+' for one that includes and '-' for one that excludes. */
static const char *masks_of(const char *lines) {
    fwr_rig *rig = parse(test_text(PANORAMA "%s", lines));
    const char *text = "";

    for (int i = 0; i < rig->mask_count; i++)
        text = test_text("%s%c%d", text, rig->masks[i].include ? '+' : '-', rig->masks[i].lens);
    fwr_rig_destroy(rig);
    return text;
}

static void every_field_is_read(void **state) {
    (void)state;
    fwr_rig *rig = parse(
        "# hugin project file\n"
        "p f1 w4000 h1000 v359.5 k0 E1.5 R0 S10,3990,20,900 n\"TIFF_m c:LZW w1\"\n"
        "m i0\n"
        "i w1920 h1080 f21 v200.5 Ra1 Rb2 Rc3 Rd4 Re5 Eev6 Er1.1 Eb0.9 r7 p-8 y9e1 TrX0 TrY-0 TrZ0 "
        "Tpy3 Tpp0 j0 a0.1 b-0.2 c3e-05 d10 e11 g12 t13 Va1 Vb14 Vc15 Vd16 Vx17 Vy18  "
        "S-1,1900,2,1090 Vm5 n\"my v3 lens.jpg\"\n"
        "k i0 t0" TRIANGLE "v y0\nc n0 N0 x1,5 y2 X3 Y4 t0\n");
    const fwr_panorama *p = &rig->panorama;
    const fwr_lens *l = &rig->lenses[0];
    const fwr_lens_photometry *photometry = &l->photometry;

    assert_string_equal(test_text("%d %d %d %g %g %g %g %g %g", p->type, p->width, p->height,
                                  p->fov, p->exposure, p->crop.left, p->crop.right, p->crop.top,
                                  p->crop.bottom),
                        "1 4000 1000 359.5 1.5 10 3990 20 900");
    assert_string_equal(test_text("%d %d %d %g %g %g %g %g %g %g %g %g %g %g", l->width, l->height,
                                  l->type, l->fov, l->yaw, l->pitch, l->roll, l->a, l->b, l->c,
                                  l->shift_x, l->shift_y, l->shear_x, l->shear_y),
                        "1920 1080 21 200.5 90 -8 7 0.1 -0.2 3e-05 10 11 12 13");
    assert_string_equal(test_text("%g %g %g %g %g %g %g %g %g", photometry->exposure,
                                  photometry->red, photometry->blue, photometry->vignetting[0],
                                  photometry->vignetting[1], photometry->vignetting[2],
                                  photometry->vignetting[3], photometry->vignetting_x,
                                  photometry->vignetting_y),
                        "6 1.1 0.9 1 14 15 16 17 18");
    assert_memory_equal(photometry->response, ((double[]){1, 2, 3, 4, 5}),
                        sizeof photometry->response);
    assert_string_equal(
        test_text("%g %g %g %g", l->crop.left, l->crop.right, l->crop.top, l->crop.bottom),
        "-1 1900 2 1090");
    assert_string_equal(l->file, "my v3 lens.jpg");
    assert_int_equal(l->line, 4);
    assert_int_equal(rig->masks[0].point_count, 3);
    assert_memory_equal(rig->masks[0].points, ((double[]){1, 2, 30.5, 4, 5, -60}),
                        6 * sizeof(double));
    assert_null(strstr(logged, "response curve"));
    fwr_rig_destroy(rig);
}

static void linear_response_is_read_and_saved(void **state) {
    const char *path = test_scratch("linear.pto");
    fwr_rig *rig, *back;
    (void)state;

    assert_ok(fwr_rig_parse("p f2 w200 h100 v360\ni w90 h90 f3 v180 Rt1\ni w90 h90 f3 v180\n", NULL,
                            &rig));
    assert_ok(fwr_rig_save(rig, fwr_rig_save_params(.path = path)));
    assert_ok(fwr_rig_load(path, NULL, &back));
    assert_true(back->lenses[0].photometry.linear);
    assert_false(back->lenses[1].photometry.linear);
    fwr_rig_destroy(rig);
    fwr_rig_destroy(back);
}

static void absent_fields_change_nothing(void **state) {
    (void)state;
    fwr_rig *rig = parse(PANORAMA IMAGE "\n" IMAGE "S0,0,0,0 Vb0.5\n" IMAGE "C1,2,3,4 # y5");
    const fwr_lens *l = rig->lenses;

    assert_true(l[0].photometry.red == 1 && l[0].photometry.blue == 1 &&
                l[0].photometry.vignetting[0] == 1);
    assert_false(l[0].crop.set || l[1].crop.set || rig->panorama.crop.set);
    assert_null(fwr_rig_lens_file(rig, 0));
    assert_true(l[1].photometry.vignetting[1] == 0);
    assert_contains(logged, "line 3: the vignetting terms are ignored without Vm5");
    assert_true(l[2].crop.set && l[2].crop.bottom == 4 && l[2].yaw == 0);
    fwr_rig_destroy(rig);
}

static void every_lens_type_is_read(void **state) {
    static const int types[] = {0, 2, 3, 4, 8, 10, 20, 21};

    (void)state;
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        fwr_rig *rig = parse(test_text(PANORAMA "i w10 h10 f%d v120", types[i]));

        assert_int_equal(rig->lenses[0].type, types[i]);
        fwr_rig_destroy(rig);
    }
}

static void links_take_the_earlier_value(void **state) {
    (void)state;
    fwr_rig *rig = parse(PANORAMA IMAGE "b0.25 y10 p20 r30 Eev3\n"
                                        "i w9 h9 f2 v170 b=0 y1 p2 r3 Eev=0\n"
                                        "i w9 h9 f2 v=1 b=1 y=0 p5 TrX=0 j=0\n");
    const fwr_lens *l = rig->lenses;

    assert_true(l[1].fov == 170 && l[1].b == 0.25 && l[1].photometry.exposure == 3 &&
                l[1].pitch == 2);
    assert_true(l[2].fov == 170 && l[2].b == 0.25);
    assert_true(l[2].yaw == 10 && l[2].pitch == 20 && l[2].roll == 30);
    fwr_rig_destroy(rig);
}

static void masks_reach_the_lenses_that_they_do_in_hugin(void **state) {
    (void)state;
    assert_string_equal(masks_of("k i1" TRIANGLE IMAGE "\n" IMAGE), "-1");
    assert_string_equal(masks_of(IMAGE "\n" IMAGE "\nk i0 t1" TRIANGLE "k i1 t3" TRIANGLE), "+0+1");
    assert_string_equal(masks_of(IMAGE "\n" IMAGE "y=0\n" IMAGE "j=0\nk i2 t2" TRIANGLE), "-0-2");
    assert_string_equal(logged, "");
    assert_string_equal(masks_of(IMAGE "\n" IMAGE "j=0 y3\nk i0 t2" TRIANGLE), "-0-1");
    assert_contains(logged, "line 4: the stack's mask");
    assert_string_equal(masks_of(IMAGE "\n" IMAGE "Eev=0\n" IMAGE "a=0\nk i0 t4" TRIANGLE), "-0-2");
    assert_string_equal(masks_of(IMAGE "\n" IMAGE "\n" IMAGE "a=0 Vx=1\nk i0 t4" TRIANGLE),
                        "-0-1-2");
}

static void image_that_hugin_has_switched_off_is_masked_whole(void **state) {
    (void)state;
    assert_string_equal(masks_of("#-hugin  cropFactor=1\n" IMAGE
                                 "\n#-hugin  cropFactor=1 disabled\n" IMAGE "\nk i1 t1" TRIANGLE),
                        "-1");
    assert_contains(logged, "image 2 is switched off");
}

/* The paths of two lenses' files, for a rig at `path`. */
static const char *files_of(const char *path, const char *first, const char *second) {
    FILE *file = fopen(path, "w");
    fwr_rig *rig;

    assert_non_null(file);
    fprintf(file, PANORAMA IMAGE "n\"%s\"\r\n" IMAGE "n\"%s\"\r\n", first, second);
    fclose(file);

    assert_ok(fwr_rig_load(path, NULL, &rig));
    const char *text = test_text("%s %s", fwr_rig_lens_file(rig, 0), fwr_rig_lens_file(rig, 1));
    fwr_rig_destroy(rig);
    return text;
}

static int enter_scratch(void **state) {
    *state = getcwd(NULL, 0);
    test_must_run("cd %s && mkdir -p d/one d/two && touch d/a.jpg d/one/x.mp4 d/two/x.mp4",
                  test_scratch(""));
    return chdir(test_scratch(""));
}

static int leave_scratch(void **state) {
    const int failed = chdir(*state);

    free(*state);
    return failed;
}

static void files_are_found_beside_the_rig(void **state) {
    (void)state;
    assert_string_equal(files_of("d/r.pto", "a.jpg", "./a.jpg"), "d/a.jpg d/a.jpg");
    assert_string_equal(files_of("d/r.pto", "C:\\My Videos\\a.jpg", "/home/gone/b.jpg"),
                        "d/a.jpg d/b.jpg");
    assert_string_equal(files_of("d/r.pto", "one\\x.mp4", "\\\\nas\\card\\two\\x.mp4"),
                        "d/one/x.mp4 d/two/x.mp4");
    assert_string_equal(files_of("d/one/r.pto", "..\\a.jpg", test_scratch("d/two/x.mp4")),
                        test_text("d/one/../a.jpg %s", test_scratch("d/two/x.mp4")));
}

static void different_names_never_become_one_file(void **state) {
    (void)state;
    assert_string_equal(files_of("d/r.pto", "front\\a.jpg", "back\\a.jpg"),
                        "d/front/a.jpg d/back/a.jpg");
}

static void file_name_is_never_a_url_or_standard_input(void **state) {
    (void)state;
    assert_string_equal(files_of("r.pto", "http://example.invalid/a.mp4", "-"), "a.mp4 ./-");
    assert_string_equal(files_of("r.pto", "pipe:0", "concat:a|b"), "./pipe:0 ./concat:a|b");
}

static void every_sample_rig_loads(void **state) {
    static const struct {
        const char *name;
        int width, masks;
        double second_fov;
    } samples[] = {
        {"forest/clips", 5120, 0, 193.18},      {"forest/dual", 3840, 0, 386.35},
        {"forest/rig", 3200, 0, 193.18},        {"square/rig", 3200, 0, 394.71},
        {"sunlit/rig", 3200, 0, 193.60},        {"rigs/gear360-2560", 2560, 2, 379.44},
        {"rigs/gear360-3840", 3840, 0, 372.78}, {"rigs/gear360-c200", 7776, 2, 410.40},
        {"rigs/kodak", 3184, 2, 224.73},        {"rigs/stereopi", 1944, 0, 237.58},
    };

    (void)state;
    for (size_t i = 0; i < sizeof samples / sizeof *samples; i++) {
        fwr_rig *rig;

        assert_ok(
            fwr_rig_load(test_shared(test_text("samples/%s.pto", samples[i].name)), NULL, &rig));
        assert_int_equal(fwr_rig_lens_count(rig), 2);
        assert_int_equal(rig->panorama.width, samples[i].width);
        assert_int_equal(rig->mask_count, samples[i].masks);
        assert_float_equal(rig->lenses[1].fov, samples[i].second_fov, 0.006);
        fwr_rig_destroy(rig);
    }
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_is_read),
        cmocka_unit_test(linear_response_is_read_and_saved),
        cmocka_unit_test(absent_fields_change_nothing),
        cmocka_unit_test(every_lens_type_is_read),
        cmocka_unit_test(links_take_the_earlier_value),
        cmocka_unit_test(masks_reach_the_lenses_that_they_do_in_hugin),
        cmocka_unit_test(image_that_hugin_has_switched_off_is_masked_whole),
        IN_SCRATCH(files_are_found_beside_the_rig),
        IN_SCRATCH(different_names_never_become_one_file),
        IN_SCRATCH(file_name_is_never_a_url_or_standard_input),
        cmocka_unit_test(every_sample_rig_loads),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
