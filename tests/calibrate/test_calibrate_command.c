/* `frameweir calibrate`, and `stitch --align`, as a user runs them. */
#include "calibrate/synthetic.h"
#include "cli/clips.h"
#include "cli/command.h"

#include <stdlib.h>
#include <string.h>

#define CALIBRATE "frameweir calibrate --dual-fisheye 195 "
#define STITCH "frameweir stitch $DEVICE --size 512x256 "

#define CAMERA                                             \
    "i w800 h400 f2 v404 y0 p0 r0 d-202 e1 S2,394,5,397\n" \
    "i w800 h400 f2 v=0 y181 p2 r-1 d201 e-2 S405,797,2,394\n"

static fwr_rig *truth;

static int set_up(void **state) {
    (void)state;
    truth = synthetic_rig(CAMERA);
    for (int blank = 0; blank < 2; blank++) {
        const fwr_image image =
            synthetic_image(truth, 0, 2, (synthetic_options){.rim = 5, .blank = blank});

        synthetic_write_clip(blank ? "blank.y4m" : "dual.y4m", &image, blank ? 1 : 3);
        free(image.data[0]);
    }

    const char *const files[] = {test_scratch("dual.y4m"), test_scratch("dual.y4m")};
    return fwr_rig_save(truth,
                        fwr_rig_save_params(.files = files, .path = test_scratch("truth.pto")));
}

static int tear_down(void **state) {
    (void)state;
    fwr_rig_destroy(truth);
    return 0;
}

static void assert_is_the_camera(const char *name) {
    fwr_rig *rig;

    assert_ok(fwr_rig_load(test_scratch(name), NULL, &rig));
    assert_true(synthetic_rig_error(truth, rig) < 0.5);
    fwr_rig_destroy(rig);
}

static double psnr_of(const char *a, const char *b) {
    const clip_picture first = clip_read(a), second = clip_read(b);

    return test_psnr(first.luma, second.luma, (size_t)first.width * (size_t)first.height);
}

static void rig_is_written_and_names_its_inputs(void **state) {
    const char *output = must("mkdir rigs && " CALIBRATE "dual.y4m -o rigs/camera.pto");

    (void)state;
    assert_contains(output, "from 3 frames, with 2 lens circles");
    assert_true(test_number_after(output, "median error: ") > 5);
    assert_true(test_number_after(output, "px before, ") < 0.5);
    assert_is_the_camera("rigs/camera.pto");

    must(STITCH "--rig rigs/camera.pto -o named.y4m");
    must("frameweir calibrate --rig rigs/camera.pto - -o - <dual.y4m >again.pto");
    assert_is_the_camera("again.pto");
}

static void lenses_are_found_in_tracks_and_at_offsets(void **state) {
    (void)state;
    test_need_program("ffmpeg");
    must("ffmpeg -v error -i dual.y4m -map 0 -map 0 -filter:v:0 crop=400:400:0:0 "
         "-filter:v:1 crop=400:400:400:0 -c:v ffv1 tracks.mkv");
    assert_true(test_number_after(must(CALIBRATE "tracks.mkv -o tracks.pto"), "px before, ") < 0.5);
    assert_contains(must(STITCH "--rig tracks.pto -o tracks.y4m"), "taking a lens from each");

    /* The first camera ran for five frames before there was anything to see. */
    must("{ cat blank.y4m; for f in blank blank blank blank dual; do tail -n +2 $f.y4m; done; } | "
         "ffmpeg -v error -r 25 -i - -vf crop=400:400:0:0 early.y4m && "
         "ffmpeg -v error -r 25 -i dual.y4m -vf crop=400:400:400:0 late.y4m");
    assert_contains(must(STITCH "--dual-fisheye 195 early.y4m late.y4m -o apart.y4m"),
                    "keeping the ideal geometry");
    assert_contains(must(STITCH "--dual-fisheye 195 early.y4m late.y4m --offset 2=0.2 -o met.y4m"),
                    "aligned the lenses");
}

static void hugin_agrees_with_the_control_points(void **state) {
    (void)state;
    test_need_program("checkpto");
    test_need_program("pano_trafo");
    must(CALIBRATE "dual.y4m -o hugin.pto");

    const char *checked = must("checkpto hugin.pto");
    assert_contains(checked, "All images are connected");
    assert_true(test_number_after(checked, "Mean error        : ") < 0.3);

    const char *positions = must("for rig in hugin truth; do "
                                 "echo 600 200 | pano_trafo -r $rig.pto 1; done");
    double position[4];
    char *end = (char *)positions;
    for (int i = 0; i < 4; i++)
        position[i] = strtod(end, &end);
    assert_true(position[0] > 400 &&
                hypot(position[0] - position[2], position[1] - position[3]) < 0.5);
}

static void too_little_texture_writes_nothing(void **state) {
    (void)state;
    assert_refused(1, CALIBRATE "blank.y4m -o blank.pto", "blank.y4m", "too little texture");
    must("echo old >old.pto");
    assert_refused(1, CALIBRATE "blank.y4m -o old.pto --overwrite", "too little texture");
}

static void existing_files_and_inputs_are_kept(void **state) {
    (void)state;
    must("echo old >kept.pto");
    assert_refused(1, CALIBRATE "dual.y4m -o kept.pto", "kept.pto already exists", "--overwrite");
    assert_refused(2, CALIBRATE "dual.y4m -o ./dual.y4m --overwrite", "is an input");
    assert_refused(2, "frameweir calibrate --rig truth.pto dual.y4m -o truth.pto --overwrite",
                   "is an input");
    assert_refused(1, CALIBRATE "dual.y4m -o nowhere/rig.pto", "does not exist");
    assert_refused(2, CALIBRATE "dual.y4m", "-o rig.pto");
    assert_refused(1, CALIBRATE "dual.y4m --start 9 -o rig.pto", "start");

    must(CALIBRATE "dual.y4m --duration 0.01 -o kept.pto --overwrite");
    assert_is_the_camera("kept.pto");
}

static void stitch_aligns_itself_unless_told_not_to(void **state) {
    (void)state;
    must(STITCH "--rig truth.pto dual.y4m -o true.y4m");
    assert_contains(must(STITCH "--dual-fisheye 195 dual.y4m -o auto.y4m"), "aligned the lenses");
    assert_null(strstr(must(STITCH "--dual-fisheye 195 --align off dual.y4m -o off.y4m"), "align"));
    assert_true(psnr_of("auto.y4m", "true.y4m") > 35);
    assert_true(psnr_of("off.y4m", "true.y4m") < 25);

    assert_contains(must("cat dual.y4m | " STITCH "--dual-fisheye 195 - -o piped.y4m"),
                    "aligned the lenses");
    assert_true(psnr_of("piped.y4m", "true.y4m") > 35);
    assert_refused(2, STITCH "--dual-fisheye 195 --align on dual.y4m -o on.y4m", "auto or off");
}

static void stitch_with_too_little_texture_keeps_the_ideal_geometry(void **state) {
    (void)state;
    assert_contains(must(STITCH "--dual-fisheye 195 blank.y4m -o tried.y4m"),
                    "keeping the ideal geometry: there is too little texture");
    must(STITCH "--dual-fisheye 195 --align off blank.y4m -o - | cmp - tried.y4m");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rig_is_written_and_names_its_inputs),
        cmocka_unit_test(lenses_are_found_in_tracks_and_at_offsets),
        cmocka_unit_test(hugin_agrees_with_the_control_points),
        cmocka_unit_test(too_little_texture_writes_nothing),
        cmocka_unit_test(existing_files_and_inputs_are_kept),
        cmocka_unit_test(stitch_aligns_itself_unless_told_not_to),
        cmocka_unit_test(stitch_with_too_little_texture_keeps_the_ideal_geometry),
    };

    test_device();
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
