/* frameweir stitch, on clips of a known scene. */
#include "cli/clips.h"
#include "cli/command.h"

#define STITCH "frameweir stitch $DEVICE "
#define CLOSE 50 /* decibels; a view that is one degree off has less */

static int make_inputs(void **state) {
    (void)state;
    clip_write("front.y4m", CLIP_FRONT_LENS, 128, 128, 3);
    clip_write("back.y4m", CLIP_BACK_LENS, 128, 128, 3);
    clip_write("dual.y4m", CLIP_BOTH_LENSES, 256, 128, 3);
    must("printf 'p f2 w240 h120 v360\\ni w512 h512 f2 v200 S0,512,0,512 n\"front.y4m\"\\n"
         "i w512 h512 f2 v=0 y180 S0,512,0,512 n\"back.y4m\"\\n' >pair.pto");
    must("printf 'p f2 w240 h120 v360\\ni w64 h32 f2 v400 d-16 S0,32,0,32 n\"dummy.jpg\"\\n"
         "i w64 h32 f2 v=0 d16 y180 S32,64,0,32 n\"dummy.jpg\"\\n' >shared.pto");
    return 0;
}

static void dual_fisheye_gives_the_scene_at_twice_the_lens_width(void **state) {
    (void)state;
    must(STITCH "--dual-fisheye 200 dual.y4m -o one.y4m");
    must(STITCH "--dual-fisheye=200 front.y4m back.y4m --output=two.y4m");
    assert_true(clip_psnr_to_scene("one.y4m", 0, 0, 0) > CLOSE);
    assert_true(clip_psnr_to_scene("one.y4m", 1, 0, 0) < CLOSE);
    assert_true(clip_psnr_to_scene("two.y4m", 0, 0, 0) > CLOSE);
    assert_string_equal(probe("one.y4m", "stream=width,height"), "width=256\nheight=128\n");
    assert_string_equal(probe("two.y4m", "stream=width,height"), "width=256\nheight=128\n");
    assert_int_equal(count_frames("two.y4m"), 3);

    must(STITCH "--dual-fisheye 200 dual.y4m dual.y4m -o - | cmp - one.y4m");
    must(STITCH "--dual-fisheye 200 front.y4m front.y4m -o twins.y4m");
}

static void view_rotates_and_takes_any_size(void **state) {
    (void)state;
    must(STITCH "--dual-fisheye 200 dual.y4m --yaw 70 --pitch -25.5 --roll 10 --size 200x100 "
                "-o rotated.y4m");
    assert_true(clip_psnr_to_scene("rotated.y4m", 70, -25.5, 10) > CLOSE);
    assert_int_equal(clip_read("rotated.y4m").width, 200);
}

static void rig_takes_its_own_files_or_the_given_ones(void **state) {
    (void)state;
    must("mkdir away && cd away && " STITCH "--rig ../pair.pto -o ../own.y4m");
    must(STITCH "--rig pair.pto back.y4m front.y4m -o swapped.y4m");
    assert_int_equal(clip_read("own.y4m").width, 240);
    assert_true(clip_psnr_to_scene("own.y4m", 0, 0, 0) > CLOSE);
    assert_true(clip_psnr_to_scene("swapped.y4m", 180, 0, 0) > CLOSE);

    must("{ printf '\\357\\273\\277'; sed 's/n\"/n\"D:\\\\My Clips\\\\/; s/$/\\r/' pair.pto; } "
         ">windows.pto && LC_ALL=de_DE.UTF-8 " STITCH "--rig windows.pto -o - | cmp - own.y4m");
}

/* A pipe can be read only once. */
static void file_that_lenses_share_is_given_and_decoded_once(void **state) {
    (void)state;
    must(STITCH "--rig shared.pto dual.y4m -o shared.y4m");
    assert_true(clip_psnr_to_scene("shared.y4m", 0, 0, 0) > CLOSE);

    must("mkfifo pipe && { timeout 60 dd if=dual.y4m of=pipe status=none & } && timeout 60 " STITCH
         "--rig shared.pto pipe ./pipe -o - | cmp - shared.y4m");
    assert_refused(2, STITCH "--rig shared.pto a b c -o out.mp4", "1 for the file that they share");
}

/* Of the samples along the equator, those that are neither lens's own value. */
static int count_mixed(const char *blend) {
    int mixed = 0;

    must(STITCH "--dual-fisheye 200 black.y4m white.y4m --blend %s -o %s.y4m", blend, blend);

    const clip_picture picture = clip_read(test_text("%s.y4m", blend));
    const uint8_t *equator = picture.luma + picture.height / 2 * picture.width;
    for (int x = 0; x < picture.width; x++)
        mixed += equator[x] > 17 && equator[x] < 234;
    return mixed;
}

static void feather_mixes_the_lenses_and_none_does_not(void **state) {
    (void)state;
    must("for c in black white; do ffmpeg -v error -f lavfi -i color=$c:s=256x256 -frames:v 1 "
         "-pix_fmt yuv420p $c.y4m; done");
    assert_int_equal(count_mixed("none"), 0);
    assert_in_range(count_mixed("feather"), 4, 64);
}

static void stitch_filter_gives_what_the_verb_does(void **state) {
    (void)state;
    must(STITCH "--rig shared.pto dual.y4m --yaw -30 --blend none --size 128x64 -o verb.y4m");
    must("cp shared.pto a:b.pto && frameweir run $DEVICE dual.y4m "
         "--filter stitch=a:b.pto:yaw=-30:blend=none:size=128x64 -o - | cmp - verb.y4m");

    must("frameweir run $DEVICE dual.y4m --filter stitch=200:roll=90 -o filter.y4m");
    assert_true(clip_psnr_to_scene("filter.y4m", 0, 0, 90) > CLOSE);
}

static void video_has_spherical_metadata_and_the_first_inputs_audio(void **state) {
    (void)state;
    must("ffmpeg -v error -i front.y4m -f lavfi -i sine=d=0.12 -crf 10 front.mp4 && " STITCH
         "--rig pair.pto front.mp4 back.y4m -o sphere.mp4");
    assert_contains(probe("sphere.mp4", "stream=codec_name"), "codec_name=h264\ncodec_name=aac\n");
    assert_contains(probe("sphere.mp4", "stream_side_data=projection"), "equirectangular");

    const char *info = must("frameweir info sphere.mp4");
    assert_contains(info, "codec: h264\nsize: 240x120\n");
    assert_contains(info, "frames: 3\nframe rate: 25 (25/1)\n");
    assert_contains(info, "projection: equirectangular\nsound: aac, 1 channel at 44100 Hz\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dual_fisheye_gives_the_scene_at_twice_the_lens_width),
        cmocka_unit_test(view_rotates_and_takes_any_size),
        cmocka_unit_test(rig_takes_its_own_files_or_the_given_ones),
        cmocka_unit_test(file_that_lenses_share_is_given_and_decoded_once),
        cmocka_unit_test(feather_mixes_the_lenses_and_none_does_not),
        cmocka_unit_test(stitch_filter_gives_what_the_verb_does),
        cmocka_unit_test(video_has_spherical_metadata_and_the_first_inputs_audio),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_inputs, NULL);
}
