/* One file of a known camera is enough to stitch, and a file that shows no fisheyes is refused. */
#include "cli/command.h"
#include "support/clip_cache.h"
#include "telemetry/mp4.h"

#include <stdlib.h>
#include <string.h>

#define STITCH "frameweir stitch $DEVICE --align off --size 64x32 --overwrite "
#define TAKE "VID_20270101_120000"

static void insta360(const char *name, const char *video) {
    mp4_parts parts = {.video = video};

    if (!strstr(name, "_10_"))
        write_insta360(&parts.trailer, (insta360_options){.seconds = 0.1, .model = "Insta360 X3"});
    write_mp4(name, &parts);
}

static void gopro(const char *name, const char *video, const char *model, const char *projection) {
    mp4_parts parts = {.video = video};
    fwr_bytes box = {0};

    write_gopro_header(&box, model, projection, false);
    put_box(&parts.user_data, "GPMF", &box);
    write_mp4(name, &parts);
}

/* Returns what the first command printed. */
static const char *assert_same(const char *arguments, const char *in_full) {
    const char *said = must(STITCH "%s -o short.y4m", arguments);

    must(STITCH "%s -o full.y4m && cmp short.y4m full.y4m", in_full);
    return said;
}

/* As on the ONE X2, the second lens's last file is a frame short. A later take follows. */
static int make_split_pair(void **state) {
    (void)state;
    insta360(TAKE "_00_009.insv", coloured_video(0, "64x64", 3, 1));
    insta360(TAKE "_10_009.insv", coloured_video(1, "64x64", 3, 1));
    insta360(TAKE "_00_010.insv", coloured_video(2, "64x64", 4, 1));
    insta360(TAKE "_10_010.insv", coloured_video(3, "64x64", 3, 1));
    insta360("VID_20270101_130000_00_011.insv", coloured_video(0, "64x64", 3, 1));
    return 0;
}

static void either_lens_file_stands_for_the_whole_insta360_recording(void **state) {
    const char *in_full = "--dual-fisheye 200 " TAKE "_00_009.insv --then " TAKE
                          "_00_010.insv " TAKE "_10_009.insv --then " TAKE "_10_010.insv";
    const char *said = assert_same(TAKE "_00_009.insv", in_full);

    (void)state;
    assert_contains(said, "_00_009.insv: Insta360 X3, with two fisheyes of about 200 degrees");
    assert_contains(said, "is in " TAKE "_10_009.insv");
    assert_contains(said, "the recording goes on in " TAKE "_00_010.insv");
    assert_in_range(count_frames("short.y4m"), 6, 7);
    must(STITCH TAKE "_10_009.insv -o short.y4m && cmp short.y4m full.y4m");
    must(STITCH "--dual-fisheye 200 " TAKE "_00_009.insv -o short.y4m && cmp short.y4m full.y4m");
}

static void then_replaces_the_files_that_were_found_for_both_lenses(void **state) {
    const char *said = assert_same(TAKE "_10_009.insv --then " TAKE "_10_009.insv",
                                   TAKE "_00_009.insv --then " TAKE "_00_009.insv " TAKE
                                        "_10_009.insv --then " TAKE "_10_009.insv");

    (void)state;
    assert_null(strstr(said, "goes on"));
}

static void program_sees_and_clears_the_files_that_were_found(void **state) {
    const char *inputs[] = {test_scratch(TAKE "_10_009.insv"), NULL};
    fwr_camera_input_info *input = fwr_camera_input_info(.url = NULL);
    fwr_camera *camera;

    (void)state;
    assert_ok(fwr_camera_open(fwr_camera_params(.inputs = inputs), &camera));
    assert_ok(fwr_camera_describe_input(camera, 1, input));
    assert_string_equal(input->url, inputs[0]);
    assert_string_equal(input->then[0], test_scratch(TAKE "_10_010.insv"));
    assert_null(input->then[1]);

    assert_ok(fwr_camera_set_then(camera, 0, NULL));
    assert_ok(fwr_camera_describe_input(camera, 1, input));
    assert_null(input->then);
    fwr_camera_close(camera);
}

static void files_that_were_found_are_never_overwritten(void **state) {
    (void)state;
    assert_refused(2, STITCH TAKE "_00_009.insv --format mp4 -o " TAKE "_10_010.insv",
                   "is an input");
}

static void missing_or_unrelated_lens_is_refused(void **state) {
    (void)state;
    assert_refused(1, STITCH "VID_20270101_130000_00_011.insv -o a.y4m",
                   "has one of two lenses, and VID_20270101_130000_10_011.insv is missing");
    assert_refused(1, STITCH TAKE "_00_009.insv " TAKE "_10_010.insv -o a.y4m",
                   "not the two lenses of one recording");
    assert_refused(1, STITCH TAKE "_00_001.insv -o a.y4m", "cannot open " TAKE "_00_001.insv");
}

static void file_with_both_lenses_needs_no_other_even_without_its_trailer(void **state) {
    (void)state;
    must("mkdir x4 && cp '%s' 1.mp4 && cp '%s' 2.mp4", coloured_video(0, "64x64", 3, 2),
         coloured_video(1, "64x64", 3, 2));
    insta360("x4/" TAKE "_00_001.insv", test_scratch("1.mp4"));
    insta360("x4/" TAKE "_00_002.insv", test_scratch("2.mp4"));
    must("truncate -s -100 x4/" TAKE "_00_001.insv");
    assert_contains(assert_same("--stabilize off x4/" TAKE "_00_001.insv",
                                "--dual-fisheye 200 1.mp4 --then 2.mp4"),
                    "it has no Insta360 trailer");
    assert_refused(1, STITCH "x4/*.insv -o a.y4m", "stitch each by itself");
}

static void fusion_pair_is_found_in_the_folder_of_the_other_card(void **state) {
    (void)state;
    must("mkdir 100GFRNT 100GBACK && cp '%s' front.mp4 && cp '%s' back.mp4",
         coloured_video(0, "68x64", 2, 1), coloured_video(1, "68x64", 2, 1));
    gopro("100GFRNT/GPFR0007.MP4", test_scratch("front.mp4"), "FUSION", "GPRO");
    gopro("100GBACK/GPBK0007.MP4", test_scratch("back.mp4"), "FUSION", "GPRO");
    assert_same("100GBACK/GPBK0007.MP4", "--dual-fisheye 190 front.mp4 back.mp4");
    must("cd 100GFRNT && " STITCH "GPFR0007.MP4 -o ../short.y4m && cmp ../short.y4m ../full.y4m");

    must("ffmpeg -v error -i front.mp4 -frames:v 1 gf010001.jpg && "
         "ffmpeg -v error -i back.mp4 -frames:v 1 gb010001.jpg");
    assert_same("gf010001.jpg", "--dual-fisheye 190 gf010001.jpg gb010001.jpg");
}

static void dji_looks_forward_through_its_second_track(void **state) {
    mp4_parts parts = {.video = coloured_video(0, "64x64", 3, 2), .type = "djmd", .packet_ms = 40};

    (void)state;
    write_dji(&parts.track, "Osmo 360", 3, true);
    write_mp4("CAM_0001.OSV", &parts);
    assert_contains(must(STITCH "--blend none --exposure off CAM_0001.OSV -o a.y4m"),
                    "DJI Osmo 360");
    must(STITCH "--blend none --exposure off --dual-fisheye 195 --yaw 180 CAM_0001.OSV -o b.y4m");
    assert_true(psnr_between("a.y4m", "b.y4m") > 40);
}

static void other_wide_frame_is_a_thetas_only_if_its_tags_say_so_and_it_is_dark(void **state) {
    const char *black = test_ffmpeg_output("black.mp4", "-f lavfi -i color=s=128x72:d=0.08");
    mp4_parts dark = {.video = black}, flat = {.video = coloured_video(0, "128x72", 2, 1)};

    (void)state;
    assert_refused(1, STITCH "--dual-fisheye 200 black.mp4 -o a.y4m", "not two squares");
    put_text_box(&dark.user_data, "@mod", "RICOH THETA S");
    put_text_box(&flat.user_data, "@mod", "RICOH THETA S");
    write_mp4("dark.mp4", &dark);
    write_mp4("reframed.mp4", &flat);
    assert_contains(must(STITCH "dark.mp4 -o a.y4m"), "dark.mp4: RICOH THETA S, with two fisheyes");
    assert_refused(1, STITCH "reframed.mp4 -o a.y4m", "not two squares");
}

static void write_rig(const char *name, const char *lenses) {
    test_write_text(name, test_text("p f2 w64 h32 v360\n%s", lenses));
}

static void cube_faces_are_refused_if_lenses_are_described(void **state) {
    static const char *const commands[] = {
        STITCH "--dual-fisheye 195 %s -o a.y4m",
        STITCH "--rig faces.pto %s -o a.y4m",
        "frameweir calibrate --dual-fisheye 195 %s -o a.pto",
        "frameweir run $DEVICE %s --filter crop=64:32:0:0 --filter stitch=195 -o run.y4m",
    };

    (void)state;
    write_rig("faces.pto", "i w96 h32 f2 v195 n\"a\"\ni w96 h32 f2 v195 y180 n\"b\"\n");
    must("cp '%s' GS010001.360", coloured_video(0, "96x32", 2, 2));
    gopro("renamed.mp4", test_scratch("GS010001.360"), "GoPro Max", "EACO");
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        assert_refused(1, test_text(commands[i], "GS010001.360"),
                       "GS010001.360 holds the cube faces");
    assert_refused(1, STITCH "--dual-fisheye 195 renamed.mp4 -o a.y4m",
                   "cube faces of a GoPro Max");
}

static void flat_video_of_a_max_suits_only_a_rig_of_flat_lenses(void **state) {
    (void)state;
    gopro("GH010001.MP4", coloured_video(0, "128x72", 2, 1), "GoPro Max", "GPRO");
    write_rig("flat.pto", "i w128 h72 f3 v120\n");
    assert_refused(1, STITCH "GH010001.MP4 -o a.y4m", "is a flat video from one lens");
    assert_refused(1, STITCH "--dual-fisheye 195 GH010001.MP4 GH010001.MP4 -o a.y4m", "flat video");
    must(STITCH "--rig flat.pto GH010001.MP4 -o a.y4m");
}

static void finished_sphere_suits_only_a_rig_with_such_a_lens(void **state) {
    (void)state;
    must(STITCH TAKE "_00_010.insv -o sphere.mp4");
    must("frameweir stitch $DEVICE --align off --projection cubemap --size 96x64 " TAKE
         "_00_010.insv -o cube.mp4");
    write_rig("sphere.pto", "i w64 h32 f4 v360\n");
    write_rig("circle.pto", "i w96 h64 f2 v200\n");
    assert_refused(1, STITCH "--dual-fisheye 195 sphere.mp4 -o a.y4m",
                   "sphere.mp4 is tagged as a finished equirectangular sphere");
    assert_refused(1, "frameweir calibrate --dual-fisheye 195 sphere.mp4 -o a.pto", "finished");
    assert_refused(1, STITCH "--rig circle.pto cube.mp4 -o a.y4m", "finished cubemap");
    must(STITCH "--rig sphere.pto --pitch 10 sphere.mp4 -o a.y4m");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(either_lens_file_stands_for_the_whole_insta360_recording),
        cmocka_unit_test(then_replaces_the_files_that_were_found_for_both_lenses),
        cmocka_unit_test(program_sees_and_clears_the_files_that_were_found),
        cmocka_unit_test(files_that_were_found_are_never_overwritten),
        cmocka_unit_test(missing_or_unrelated_lens_is_refused),
        cmocka_unit_test(file_with_both_lenses_needs_no_other_even_without_its_trailer),
        cmocka_unit_test(fusion_pair_is_found_in_the_folder_of_the_other_card),
        cmocka_unit_test(dji_looks_forward_through_its_second_track),
        cmocka_unit_test(other_wide_frame_is_a_thetas_only_if_its_tags_say_so_and_it_is_dark),
        cmocka_unit_test(cube_faces_are_refused_if_lenses_are_described),
        cmocka_unit_test(flat_video_of_a_max_suits_only_a_rig_of_flat_lenses),
        cmocka_unit_test(finished_sphere_suits_only_a_rig_with_such_a_lens),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_split_pair, NULL);
}
