/* Rigs as the command meets them: from Windows, at the limits, and past them. */
#include "cli/clips.h"
#include "cli/command.h"

#include <string.h>

#define LENS "i w64 h64 f2 v200"

static int write_inputs(void **state) {
    (void)state;
    must("mkdir 'my cam'");
    clip_write("my cam/front.y4m", CLIP_FRONT_LENS, 64, 64, 2);
    clip_write("my cam/back.y4m", CLIP_BACK_LENS, 64, 64, 2);
    clip_write("dual.y4m", CLIP_BOTH_LENSES, 128, 64, 1);
    must("printf '%%s\\n' 'p f2 w128 h64 v360' '" LENS " n\"my cam/front.y4m\"' '" LENS
         " y180.0 n\"my cam/back.y4m\"' >clean.pto");
    return 0;
}

static void rig_saved_on_windows_gives_the_same_video(void **state) {
    (void)state;
    must("sed '1s/^/\\xEF\\xBB\\xBF/; s/$/\\r/; s|my cam/|D:\\\\trip\\\\my cam\\\\|' clean.pto "
         ">WIN.PTO");
    assert_contains(must("cat WIN.PTO"), "n\"D:\\trip\\my cam\\back.y4m\"\r\n");
    must("frameweir stitch $DEVICE --rig clean.pto -o clean.y4m");
    must("frameweir stitch $DEVICE --rig WIN.PTO -o windows.y4m");
    must("cmp clean.y4m windows.y4m");
    assert_true(clip_psnr_to_scene("windows.y4m", 0, 0, 0) > 30);
}

static void decimal_comma_is_refused_with_its_line(void **state) {
    (void)state;
    must("sed 's/180[.]0/180,5/' clean.pto >comma.pto");
    assert_refused(1, "frameweir stitch $DEVICE --rig comma.pto -o out.y4m",
                   "comma.pto, line 3: 'y180,5' has a comma");
}

/* An equirectangular lens in a panorama of its own size reproduces the input. */
static void sides_of_32768_pixels_are_stitched(void **state) {
    (void)state;
    clip_write("strip.y4m", CLIP_NOISE, FWR_MAX_SIDE, 8, 1);
    must("printf 'p f2 w32768 h8 v360\\ni w32768 h8 f4 v360\\n' >strip.pto");
    must("frameweir stitch $DEVICE --rig strip.pto strip.y4m --blend none --exposure off -o "
         "same.y4m");

    const clip_picture given = clip_read("strip.y4m"), made = clip_read("same.y4m");
    assert_true(made.width == FWR_MAX_SIDE && made.height == 8);
    assert_true(test_psnr(given.luma, made.luma, (size_t)FWR_MAX_SIDE * 8) > 30);
}

/* The input does not exist, so these messages come before it is opened. */
static void rig_past_a_limit_is_refused_before_any_input_is_opened(void **state) {
    static const char *const cases[][2] = {
        {"echo 'p w128 h64 v360'; yes '" LENS " n\"absent\"' | head -n 65", "limit of 64"},
        {"echo 'p w32769 h64 v360'; echo '" LENS " n\"absent\"'", "from 1 to 32768"},
        {"cat clean.pto; yes '# padding' | head -c 16777216", "limit of 16 MB"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        must("(%s) >past.pto", cases[i][0]);
        assert_refused(1, "frameweir stitch $DEVICE --rig past.pto absent -o out.y4m", "past.pto",
                       cases[i][1]);
    }
}

static void stitch_filter_says_when_it_has_no_measured_rig(void **state) {
    (void)state;
    assert_contains(must("frameweir run --help"), "no calibration");
    assert_contains(
        must("frameweir run $DEVICE dual.y4m --filter stitch=200 -o ideal.y4m"),
        "does not calibrate; for better seams use 'frameweir stitch --dual-fisheye 200'");

    must("printf 'p w128 h64 v360\\ni w128 h64 f2 v400 d-32\\n' >one.pto");
    assert_null(strstr(must("frameweir run $DEVICE dual.y4m --filter stitch=one.pto -o own.y4m"),
                       "calibrate"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rig_saved_on_windows_gives_the_same_video),
        cmocka_unit_test(decimal_comma_is_refused_with_its_line),
        cmocka_unit_test(sides_of_32768_pixels_are_stitched),
        cmocka_unit_test(rig_past_a_limit_is_refused_before_any_input_is_opened),
        cmocka_unit_test(stitch_filter_says_when_it_has_no_measured_rig),
    };

    test_device();
    return cmocka_run_group_tests(tests, write_inputs, NULL);
}
