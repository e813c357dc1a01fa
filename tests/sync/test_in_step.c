/* Lenses stay in step across a missing still, a cut file and drifting clocks, or are refused. */
#include "numbered_clips.h"

#include "cli/command.h"

#include <stdio.h>

#define STITCH "frameweir stitch $DEVICE --dual-fisheye 200 --align off --size 32x16 "
#define PLAIN STITCH "--blend none --exposure off "
#define INTRA "-c:v libx264 -preset ultrafast -qp 0 -g 1 "

enum {
    WIDTH = 32,
    HEIGHT = 16
};

/* The panorama's middle is the first lens's own grey, and its edge the second's. */
static void assert_last_frame(const char *name, int front, int back) {
    FILE *file = fopen(test_scratch(name), "rb");
    uint8_t frame[WIDTH * HEIGHT * 3 / 2];
    const uint8_t *equator = &frame[WIDTH * HEIGHT / 2];

    assert_non_null(file);
    assert_int_equal(fseek(file, -(long)sizeof frame, SEEK_END), 0);
    assert_int_equal(fread(frame, sizeof frame, 1, file), 1);
    fclose(file);
    assert_int_equal(frame_number_of(equator[WIDTH / 2]), front);
    assert_int_equal(frame_number_of(equator[0]), back);
}

static void make_stills(const char *folder, const char *numbers) {
    must("mkdir %s && for n in %s; do cp '%s' %s/cam2_$n.png; done", folder, numbers,
         numbered_clip_make(&(numbered_clip){"still.png", 1, {30, 1}, .arguments = "-update 1"}),
         folder);
}

static void missing_still_is_refused_by_name(void **state) {
    (void)state;
    make_stills("whole", "1 2 3 4");
    make_stills("middle", "1 3 4");
    make_stills("first", "2 3 4");
    make_stills("longer", "1 2 4 5");
    make_stills("own", "0457 0459 0460");
    assert_refused(1, PLAIN "whole middle -o no.y4m", "whole/cam2_2.png", "middle/cam2_1.png");
    assert_refused(1, PLAIN "middle whole -o no.y4m", "whole/cam2_2.png");
    assert_refused(1, PLAIN "whole first -o no.y4m", "whole/cam2_1.png");
    assert_refused(1, PLAIN "whole longer -o no.y4m", "whole/cam2_3.png");
    assert_refused(1, PLAIN "whole own -o no.y4m", "whole/cam2_2.png");
    assert_refused(1, "frameweir calibrate --dual-fisheye 200 whole middle -o no.pto",
                   "whole/cam2_2.png");
}

static void stills_may_be_numbered_by_each_camera_or_by_the_clock(void **state) {
    (void)state;
    make_stills("a", "1 2 4");
    make_stills("b", "0457 0458 0460");
    make_stills("c", "140355 140400 140405");
    make_stills("d", "140354 140359 140405");
    must(PLAIN "a b -o counted.y4m && " PLAIN "c d -o timed.y4m");
    assert_int_equal(count_frames("counted.y4m"), 3);
    assert_int_equal(count_frames("timed.y4m"), 3);

    make_stills("e", "12-00-00 12-00-05 12-00-10");
    make_stills("f", "12-00-01 12-00-05 12-00-11");
    make_stills("g", "1 2 3");
    make_stills("h", "2 3 4 5");
    must(PLAIN "e f -o dashed.y4m && " PLAIN "g h -o one-more.y4m");
    assert_int_equal(count_frames("dashed.y4m"), 3);
    assert_int_equal(count_frames("one-more.y4m"), 3);
}

/* Makes cut.EXTENSION, which lacks the last part of whole.EXTENSION. */
static void make_cut(const char *extension, const char *arguments) {
    const char *whole = numbered_clip_make(
        &(numbered_clip){test_text("whole.%s", extension), 40, {30, 1}, .arguments = arguments});

    must("head -c $(($(wc -c <'%s') * 3 / 4)) '%s' >cut.%s", whole, whole, extension);
}

static void cut_file_keeps_its_length_in_a_split_recording(void **state) {
    static const char *const formats[][2] = {
        {"mp4", INTRA "-movflags faststart"}, {"mkv", INTRA}, {"avi", "-c:v rawvideo"}};

    (void)state;
    for (int i = 0; i < 3; i++) {
        const char *e = formats[i][0];

        make_cut(e, formats[i][1]);
        for (int order = 0; order < 2; order++) {
            assert_int_equal(shell(PLAIN "%s.%s --then whole.%s %s.%s --then whole.%s --overwrite "
                                         "-o split.y4m",
                                   order ? "cut" : "whole", e, e, order ? "whole" : "cut", e, e)
                                 .status,
                             4);
            assert_last_frame("split.y4m", 39, 39);
        }
    }
}

static void cut_file_of_unknown_length_is_refused(void **state) {
    (void)state;
    make_cut("y4m", "-f yuv4mpegpipe");
    assert_refused(1, PLAIN "whole.y4m --then whole.y4m cut.y4m --then whole.y4m -o no.y4m",
                   "cut.y4m is cut short and does not say how long");
}

/* Frames from 79 s on, at 100 a second, so that one is less than the drift. */
static void record(const char *name, double drift) {
    must(
        "ffmpeg -v error -f lavfi -i 'nullsrc=s=2x2:r=100:d=80,geq=lum=18+2*max(N-7900\\,0):"
        "cb=128:cr=128,scale=16:16:flags=neighbor' %s -preset ultrafast -qp 0 "
        "-c:a pcm_s16le %s",
        microphone_record((microphone){SCENE_STREET, .seconds = 80, .noise = 0.01, .drift = drift}),
        name);
}

static void drifting_clocks_are_in_step_at_the_end(void **state) {
    (void)state;
    record("right.mov", 0);
    record("slow.mov", 5e-4);

    /* At 79.5 s the slow clock shows 79.46 s. */
    assert_contains(
        must(PLAIN "right.mov slow.mov --sync audio --start 79.5 --duration 0.005 -o late.y4m"),
        "ppm slower");
    assert_last_frame("late.y4m", 50, 46);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(missing_still_is_refused_by_name),
        cmocka_unit_test(stills_may_be_numbered_by_each_camera_or_by_the_clock),
        cmocka_unit_test(cut_file_keeps_its_length_in_a_split_recording),
        cmocka_unit_test(cut_file_of_unknown_length_is_refused),
        cmocka_unit_test(drifting_clocks_are_in_step_at_the_end),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
