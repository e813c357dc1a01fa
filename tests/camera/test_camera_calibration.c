/* A C program aligns and calibrates a camera as the command does, to the byte. */
#include "calibrate/synthetic.h"
#include "cli/command.h"

#include <stdlib.h>
#include <string.h>

/* Two fisheyes side by side, which are a few degrees and pixels from ideal. */
#define LENSES                                             \
    "i w800 h400 f2 v404 y0 p0 r0 d-202 e1 S2,394,5,397\n" \
    "i w800 h400 f2 v=0 y181 p2 r-1 d201 e-2 S405,797,2,394\n"

static fwr_rig *truth;

static int make_input(void **state) {
    (void)state;
    truth = synthetic_rig(LENSES);

    const fwr_image image = synthetic_image(truth, 0, 2, (synthetic_options){.rim = 5});
    synthetic_write_clip("dual.y4m", &image, 2);
    free(image.data[0]);
    return 0;
}

static int destroy_rig(void **state) {
    (void)state;
    fwr_rig_destroy(truth);
    return 0;
}

/* The example takes a GPU if it sees one, so the CPU's run hides it. */
static void example_writes_the_same_file_as_the_command(void **state) {
    const char *environment = test_on_cuda() ? "" : "CUDA_VISIBLE_DEVICES=";
    char *example = realpath(test_built("examples/stitch_camera"), NULL);

    (void)state;
    must("ffmpeg -v error -i dual.y4m -f lavfi -i sine=d=0.08 -crf 10 -metadata "
         "creation_time=2024-05-17T14:03:09Z -metadata location=+48.8577+002.2950/ camera.mp4");
    must("%s '%s' 195 camera.mp4 example.mp4", environment, example);
    assert_contains(must("frameweir stitch $DEVICE --dual-fisheye 195 camera.mp4 -o command.mp4"),
                    "aligned the lenses");
    must("cmp example.mp4 command.mp4");

    assert_contains(probe("example.mp4", "stream=codec_name"), "aac");
    assert_contains(probe("example.mp4", "stream_side_data=projection"), "equirectangular");
    assert_contains(probe("example.mp4", "format_tags"), "2024-05-17T14:03:09");
    assert_contains(probe("example.mp4", "format_tags"), "+48.8577");

    assert_refused(1, test_text("%s '%s' 195 gone.mp4 none.mp4", environment, example), "gone.mp4");
    free(example);
}

/* Returns what was logged. */
static const char *stitch(fwr_camera *camera, const fwr_rig *rig, const char *output) {
    const char *logged = "";
    fwr_pipeline *p =
        fwr_pipeline_create(test_device(), fwr_pipeline_params(.log = {test_append_line, &logged}));
    const fwr_stitch_params *picture = fwr_stitch_params(.rig = rig, .width = 256);

    fwr_add_encoder(p, fwr_add_camera(p, camera, fwr_camera_stitch_params(.stitch = picture)),
                    fwr_encoder_params(.url = test_scratch(output)));
    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_pipeline_wait(p, FWR_SECONDS(60)));
    fwr_pipeline_destroy(p);
    return logged;
}

static fwr_camera *open_camera(void) {
    const char *const inputs[] = {test_scratch("dual.y4m"), NULL};
    fwr_camera *camera;

    assert_ok(fwr_camera_open(fwr_camera_params(.inputs = inputs, .fov = 195), &camera));
    return camera;
}

static void camera_has_the_aligned_rig_once_it_is_added(void **state) {
    fwr_camera *camera = open_camera();
    fwr_camera_info *info = fwr_camera_info(.inputs = 0);

    (void)state;
    assert_contains(stitch(camera, NULL, "aligned.y4m"), "aligned the lenses");
    assert_ok(fwr_camera_describe(camera, info));
    assert_true(synthetic_rig_error(truth, info->rig) < 0.5);

    /* A rig that is given is taken as it is. */
    assert_null(strstr(stitch(camera, info->rig, "given.y4m"), "aligned the lenses"));
    must("cmp aligned.y4m given.y4m");
    fwr_camera_close(camera);
}

static void alignment_that_was_started_early_gives_the_same_picture(void **state) {
    fwr_camera *camera = open_camera();

    (void)state;
    stitch(camera, NULL, "late.y4m");
    fwr_camera_start_align(camera);
    assert_contains(stitch(camera, NULL, "early.y4m"), "aligned the lenses");
    must("cmp late.y4m early.y4m");

    /* Closing ends one that nothing has waited for. */
    fwr_camera_start_align(camera);
    fwr_camera_close(camera);
}

static void continuation_that_is_set_later_discards_an_early_alignment(void **state) {
    const char *const inputs[] = {test_scratch("blank.y4m"), NULL};
    const char *const then[] = {test_scratch("dual.y4m"), NULL};
    fwr_camera *camera;

    (void)state;
    must("ffmpeg -v error -stream_loop 2 -i dual.y4m -vf lutyuv=y=16 blank.y4m");
    assert_ok(fwr_camera_open(fwr_camera_params(.inputs = inputs, .fov = 195), &camera));
    fwr_camera_start_align(camera);
    assert_ok(fwr_camera_set_then(camera, 0, then));
    assert_contains(stitch(camera, NULL, "continued.y4m"), "aligned the lenses");
    fwr_camera_close(camera);
}

static void dark_start_is_aligned_on_later_frames_whatever_the_range(void **state) {
    (void)state;
    must("ffmpeg -v error -stream_loop 11 -i dual.y4m -vf "
         "\"drawbox=c=black:t=fill:enable='lt(n,15)'\" "
         "-frames:v 24 dark.y4m");
    must("frameweir stitch $DEVICE --dual-fisheye 195 --size 128x64 dark.y4m --duration 0.01 "
         "-o opening.y4m 2>&1 | grep 'aligned the lenses' >opening.txt");
    must("frameweir stitch $DEVICE --dual-fisheye 195 --size 128x64 dark.y4m --start 0.7 "
         "-o closing.y4m 2>&1 | grep 'aligned the lenses' | cmp - opening.txt");
}

static void calibration_saves_the_same_rig_as_the_command(void **state) {
    fwr_camera *camera = open_camera();
    fwr_camera_info *info = fwr_camera_info(.inputs = 0);
    fwr_calibration *result = fwr_calibration(.points = 0);
    fwr_rig *rig;

    (void)state;
    assert_ok(fwr_camera_calibrate(camera, NULL, &rig, result));
    assert_int_equal(result->frames, 2);
    assert_true(synthetic_rig_error(truth, rig) < 0.5);

    assert_ok(fwr_camera_describe(camera, info));
    assert_ok(fwr_rig_save(
        rig, fwr_rig_save_params(.path = test_scratch("library.pto"), .files = info->lens_urls)));
    must("frameweir calibrate --dual-fisheye 195 dual.y4m -o command.pto && cmp library.pto "
         "command.pto");
    fwr_rig_destroy(rig);
    fwr_camera_close(camera);
}

static void theta_frame_is_its_top_part_turned_upright(void **state) {
    fwr_rig *lenses = synthetic_rig("i w640 h320 f2 v400 y0 p0 r0 d-160 S4,316,4,316\n"
                                    "i w640 h320 f2 v=0 y181 p1 r0 d160 S324,636,4,316\n");
    const fwr_image image = synthetic_image(lenses, 0, 2, (synthetic_options){0});
    const char *command = "frameweir stitch $DEVICE --dual-fisheye 200 --blend feather --overwrite";

    (void)state;
    synthetic_write_clip("top.y4m", &image, 1);
    free(image.data[0]);
    fwr_rig_destroy(lenses);
    must("ffmpeg -v error -i top.y4m -vf pad=640:360 theta.y4m");

    assert_contains(must("%s theta.y4m -o a.y4m", command), "aligned the lenses");
    assert_contains(must("%s --align off theta.y4m -o c.y4m", command), "lie on their side");
    must("%s --roll -90 top.y4m -o b.y4m", command);
    must("%s --align off --roll -90 top.y4m -o d.y4m", command);
    assert_true(psnr_between("c.y4m", "d.y4m") > 40);
    assert_true(psnr_between("a.y4m", "b.y4m") > psnr_between("c.y4m", "b.y4m") + 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(example_writes_the_same_file_as_the_command),
        cmocka_unit_test(camera_has_the_aligned_rig_once_it_is_added),
        cmocka_unit_test(alignment_that_was_started_early_gives_the_same_picture),
        cmocka_unit_test(continuation_that_is_set_later_discards_an_early_alignment),
        cmocka_unit_test(dark_start_is_aligned_on_later_frames_whatever_the_range),
        cmocka_unit_test(calibration_saves_the_same_rig_as_the_command),
        cmocka_unit_test(theta_frame_is_its_top_part_turned_upright),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_input, destroy_rig);
}
