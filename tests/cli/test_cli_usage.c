/* The command line itself: help, and the message for a wrong argument, which says what is right. */
#include "cli/clips.h"
#include "cli/command.h"

#include <string.h>

#define STITCH "frameweir stitch --dual-fisheye 200 in.y4m -o out.mp4 "
#define RUN "frameweir run in.y4m -o out.mp4 "

static int make_input(void **state) {
    (void)state;
    clip_write("in.y4m", CLIP_BOTH_LENSES, 32, 16, 1);
    return 0;
}

static void help_has_examples_and_goes_to_standard_output(void **state) {
    static const char *const verbs[] = {"", "stitch", "calibrate", "run", "join", "check", "info"};

    (void)state;
    for (int i = 0; i < 7; i++) {
        const char *help = must("frameweir %s --help 2>/dev/null", verbs[i]);

        assert_contains(help, test_text("Examples:\n  frameweir %s", verbs[i]));
        assert_string_equal(must("frameweir help %s", verbs[i]), help);
        assert_string_equal(must("frameweir %s -h | awk 'length > 88'", verbs[i]), "");
    }
    assert_string_equal(must("frameweir --version"), test_text("frameweir %s\n", fwr_version()));
    assert_refused(1, "frameweir --help >/dev/full", "No space left");
}

static void malformed_command_is_a_usage_error(void **state) {
    static const char *const cases[][2] = {
        {"frameweir", "Usage: frameweir VERB"},
        {"frameweir stich",
         "'stich' is not a verb; begin with stitch, calibrate, run, join, check or info"},
        {"frameweir stitch in.y4m in.y4m in.y4m -o out.mp4", "give --rig RIG.pto"},
        {"frameweir stitch --camera max in.y4m -o out.mp4", "name insta360, gopro-max, "},
        {STITCH "--camera cubemap", "is stitched already"},
        {STITCH "--rig r.pto", "both describe the camera"},
        {"frameweir stitch --dual-fisheye 200 in.y4m", "name one with -o"},
        {"frameweir stitch --dual-fisheye 200 -o out.mp4", "got 0 inputs"},
        {STITCH "in.y4m in.y4m", "got 3 inputs"},
        {"frameweir stitch --dual-fisheye in.y4m -o out.mp4", "such as 193, not 'in.y4m'"},
        {"frameweir run -o out.mp4", "there is no input"},
        {RUN "more.y4m", "run takes one input"},
        {"frameweir info a b", "one file"},
        {"frameweir info --all", "no option --all"},
        {STITCH "--overwirte", "did you mean --overwrite?"},
        {STITCH "--dur 1", "did you mean --duration?"},
        {STITCH "-size 8x4", "did you mean --size?"},
        {RUN "--yaw 3", "no option --yaw"},
        {STITCH "--yaw", "--yaw needs a value"},
        {STITCH "--codec --overwrite", "--codec needs a value"},
        {STITCH "--overwrite=no", "takes no value"},
        {STITCH "--start 1 --start 2", "--start is given twice"},
        {STITCH "--stats ./out.mp4", "-o and --stats both write to"},
        {STITCH "--stats a.json --trace a.json", "--stats and --trace both write to a.json"},
        {"frameweir run in.y4m -o - --stats -", "both write to standard output"},
        {"frameweir run '' -o out.mp4", "is empty"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(2, cases[i][0], cases[i][1], "--help");
}

static void wrong_value_is_answered_with_the_right_form(void **state) {
    static const char *const cases[][2] = {
        {"--size 3840", "WIDTHxHEIGHT"},
        {"--size 0x10", "WIDTHxHEIGHT"},
        {"--size 8x4x2", "WIDTHxHEIGHT"},
        {"--size 4294967304x4", "WIDTHxHEIGHT"},
        {"--size 40000x20000", "the limit is 32768"},
        {"--blend soft", "none, feather, multiband or flow, not 'soft'"},
        {"--exposure on", "auto or off, not 'on'"},
        {"--yaw 1,5", "a decimal point, not a comma"},
        {"--pitch nan", "degrees from -360 to 360"},
        {"--roll 0x10", "degrees from -360 to 360"},
        {"--roll=", "degrees from -360 to 360"},
        {"--start -1", "seconds or [H:]M:S"},
        {"--start 1:75", "seconds or [H:]M:S"},
        {"--start 1.5:10", "seconds or [H:]M:S"},
        {"--start 5s", "seconds or [H:]M:S"},
        {"--duration 0", "above 0"},
        {"--frame-rate 30/0", "frames per second"},
        {"--memory 512", "with a unit"},
        {"--memory 2X", "with a unit"},
        {"--memory -1G", "with a unit"},
        {"--copy-engines 0", "from 1 to 16"},
        {"--device gpu", "auto, cpu, cuda or cuda:N"},
        {"--device cuda:-1", "auto, cpu, cuda or cuda:N"},
        {"--codec-option crf", "KEY=VALUE"},
        {"--trace -", "the name of a file"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(2, test_text(STITCH "%s", cases[i][0]), cases[i][1]);
}

static void wrong_filter_is_answered_with_the_right_form(void **state) {
    static const char *const cases[][2] = {
        {"blur", "there is no filter 'blur'; use scale"},
        {"scale", "--filter scale=WxH"},
        {"scale=16:8", "WIDTHxHEIGHT"},
        {"scale=-1x-1", "WIDTHxHEIGHT"},
        {"scale=16x8,flip", "give each its own --filter"},
        {"pad=8:8:1", "WIDTH:HEIGHT[:X:Y]"},
        {"pad=8x8:color=pink", "RRGGBB"},
        {"crop=8:8", "WIDTH:HEIGHT:X:Y"},
        {"crop=8:8:-1:0", "WIDTH:HEIGHT:X:Y"},
        {"format=cmyk", "nv12"},
        {"flip=up", "horizontal (h), vertical (v) or both"},
        {"rotate=45", "90, 180, 270"},
        {"stitch=19", "from 90 to 360"},
        {"stitch=200:yaw=x", "the yaw of the filter stitch takes degrees"},
        {"stitch=200:zoom=2", "no setting 'zoom'; it has size, blend"},
        {"kernel=:entry=a", "is empty"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(2, test_text(RUN "--filter %s", cases[i][0]), cases[i][1]);
}

/* The input is missing, so that a line which parses ends there, before any work. */
static void random_options_end_in_a_message(void **state) {
    static const char *const names[] = {"size",   "yaw",    "start",      "duration",    "memory",
                                        "device", "filter", "frame-rate", "copy-engines"};
    static const char *const parts[] = {"",  "1", "90",    "-",     ".",       ":",          "x",
                                        "/", "=", "G",     "e9",    "cuda",    "crop=",      "%s",
                                        ",", " ", "scale", ":yaw=", "stitch=", "99999999999"};
    uint64_t random = 1;
    int accepted = 0;

    (void)state;
    for (int i = 0; i < 60; i++) {
        const char *name = names[test_random(&random) % 9], *value = "";

        for (uint32_t count = 1 + test_random(&random) % 4; count > 0; count--)
            value = test_text("%s%s", value, parts[test_random(&random) % (i % 2 ? 20 : 5)]);

        const test_result result =
            shell("frameweir %s absent.mp4 -o out.mp4 '--%s=%s'",
                  strcmp(name, "filter") == 0 ? "run" : "stitch --dual-fisheye 200", name, value);
        if (result.status != (strstr(result.output, "cannot open") ? 1 : 2))
            fail_msg("--%s=%s gave %d: %s", name, value, result.status, result.output);
        accepted += result.status == 1;
    }
    assert_in_range(accepted, 1, 59);
}

static void info_describes_a_rig(void **state) {
    (void)state;
    must("printf 'p f2 w400 h200 v360\\ni w32 h16 f21 v400.5 y-3 p1.25 n\"in.y4m\"\\n"
         "i w8 h8 f0 v90 n\"gone.jpg\"\\nk i1 p\"0 0 1 1 2 0\"' >RIG.PTO");
    assert_string_equal(must("frameweir info RIG.PTO"),
                        "panorama: 400x200 equirectangular, 360 degrees wide\n"
                        "lenses: 2\n"
                        "image 1: 32x16 equisolid fisheye, 400.5 degrees wide\n"
                        "  yaw -3, pitch 1.25, roll 0\n"
                        "  file: in.y4m\n"
                        "image 2: 8x8 rectilinear, 90 degrees wide\n"
                        "  yaw 0, pitch 0, roll 0\n"
                        "  masks: 1\n"
                        "  file: gone.jpg (not found)\n");
    assert_refused(2, RUN "--filter stitch=RIG.PTO", "are in 2 files", "frameweir stitch");
}

static void foreign_formats_are_refused_by_name(void **state) {
    static const char files[][3][40] = {
        {"a.bin", "\0\0\0\30ftypheic\0\0\0\0mif1heic", "HEIC"},
        {"b.bin", "\0\0\0\30ftypmif1\0\0\0\0mif1avif", "AVIF"},
        {"c.bin", "\0\0\0\30ftypcrx \0\0\0\1crx isom", "camera raw"},
        {"d.bin", "FUJIFILMCCD-RAW 0201", "camera raw"},
        {"e.pts", "# ptGui project file\n", "PTGui"},
        {"f.pto", "{\"contenttype\": \"application/ptgui\"}", "PTGui"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        test_write(files[i][0], files[i][1], sizeof files[i][1]);
        assert_refused(1, test_text("frameweir info %s", files[i][0]), files[i][2]);
    }

    /* Such a file begins with a preview that FFmpeg can decode. */
    must("ffmpeg -v error -f lavfi -i color=s=16x16 -frames:v 1 -pix_fmt rgb24 g.tiff && "
         "cp g.tiff g.NEF && frameweir info g.tiff");
    assert_refused(1, "frameweir info g.NEF", "camera raw");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(help_has_examples_and_goes_to_standard_output),
        cmocka_unit_test(malformed_command_is_a_usage_error),
        cmocka_unit_test(wrong_value_is_answered_with_the_right_form),
        cmocka_unit_test(wrong_filter_is_answered_with_the_right_form),
        cmocka_unit_test(random_options_end_in_a_message),
        cmocka_unit_test(info_describes_a_rig),
        cmocka_unit_test(foreign_formats_are_refused_by_name),
    };

    return cmocka_run_group_tests(tests, make_input, NULL);
}
