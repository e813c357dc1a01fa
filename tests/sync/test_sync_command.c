/* frameweir stitch on inputs that began apart, and on each layout of a dual fisheye. */
#include "numbered_clips.h"

#include "cli/clips.h"
#include "cli/command.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STITCH "frameweir stitch $DEVICE "
#define IDEAL STITCH "--dual-fisheye 200 --align off "
/* The panorama's middle is the first lens's own grey, and its edge the second's. */
#define PLAIN "--blend none --exposure off --size 32x16 "
#define CLOSE 50 /* decibels */

enum {
    WIDTH = 32,
    HEIGHT = 16
};

static int make_inputs(void **state) {
    const microphone early = {SCENE_STREET, .seconds = 5, .noise = 0.01};
    const microphone late = {SCENE_STREET, .from = 1.51, .seconds = 3, .gain = 0.2, .noise = 0.02};

    (void)state;
    numbered_clip_make(&(numbered_clip){
        "early.mov",
        100,
        {20, 1},
        .arguments = test_text("%s" CLIP_H264 "-c:a pcm_s16le", microphone_record(early))});
    numbered_clip_make(&(numbered_clip){
        "late.mp4",
        60,
        {20, 1},
        .arguments = test_text("%s" CLIP_H264 "-ar 22050", microphone_record(late))});
    numbered_clip_make(&(numbered_clip){"mute.mp4", 10, {20, 1}, .gap = 0});

    clip_write("front.y4m", CLIP_FRONT_LENS, 128, 128, 2);
    clip_write("back.y4m", CLIP_BACK_LENS, 128, 128, 2);
    must("printf 'p f2 w256 h128 v360\\ni w64 h64 f2 v200 S0,64,0,64 n\"early.mov\"\\n"
         "i w64 h64 f2 v=0 y180 S0,64,0,64 n\"late.mp4\"\\n' >pair.pto");
    return 0;
}

static void assert_frames(const char *name, int front, int back, int count) {
    FILE *file = fopen(test_scratch(name), "rb");
    uint8_t frame[WIDTH * HEIGHT * 3 / 2];
    const uint8_t *equator = &frame[WIDTH * HEIGHT / 2];
    char line[256];
    int i = 0;

    assert_non_null(file);
    assert_non_null(fgets(line, sizeof line, file));
    for (; fgets(line, sizeof line, file) && fread(frame, sizeof frame, 1, file) == 1; i++) {
        assert_int_equal(frame_number_of(equator[WIDTH / 2]), front + i);
        assert_int_equal(frame_number_of(equator[0]), back + i);
    }
    fclose(file);
    assert_int_equal(i, count);
}

static void audio_lines_inputs_up_whichever_began_first(void **state) {
    const char *output = must(IDEAL PLAIN "early.mov late.mp4 --sync audio -o a.y4m");

    (void)state;
    assert_contains(output, "s after early.mov (--offset 2=1.5");
    assert_contains(output, "ends with late.mp4, the shortest input, after 3.00 s");
    assert_frames("a.y4m", 30, 0, 60);

    assert_contains(must(IDEAL PLAIN "late.mp4 early.mov --sync audio -o b.y4m"),
                    "s before late.mp4 (--offset 2=-1.5");
    assert_frames("b.y4m", 0, 30, 60);
}

static void start_counts_from_where_all_have_begun(void **state) {
    const char *output =
        must(STITCH PLAIN "--rig pair.pto --offset 2=1.51 --start 1 --duration 0.5 -o c.y4m");

    (void)state;
    assert_null(strstr(output, "shortest"));
    assert_frames("c.y4m", 50, 20, 10);
}

static void audio_is_cut_with_the_video(void **state) {
    double offset;

    (void)state;
    must(IDEAL "early.mov late.mp4 --offset 2=+0:01.5 --codec libx264 -o cut.mov");
    assert_ok(fwr_file_find_offset(test_scratch("early.mov"), test_scratch("cut.mov"), &offset));
    assert_true(fabs(offset - 1.5) < 0.005);
}

static void impossible_offsets_are_refused(void **state) {
    (void)state;
    assert_refused(1, IDEAL "early.mov mute.mp4 --sync audio -o no.mp4", "mute.mp4 has no audio",
                   "--offset 2=SECONDS");
    assert_refused(2, IDEAL "early.mov late.mp4 --sync clap -o no.mp4", "timestamps or audio");
    assert_refused(2, IDEAL "early.mov late.mp4 --offset 1.5 -o no.mp4", "N=SECONDS");
    assert_refused(2, IDEAL "early.mov late.mp4 --offset 1=1.5 -o no.mp4", "--offset 2=SECONDS");
    assert_refused(2, IDEAL "early.mov late.mp4 --offset 2=1,5 -o no.mp4", "decimal point");
    assert_refused(2, IDEAL "early.mov late.mp4 --offset 3=1 -o no.mp4", "there are only 2");
    assert_refused(2, IDEAL "early.mov late.mp4 --offset 2=1 --offset 2=2 -o no.mp4", "twice");
    assert_refused(2, IDEAL "early.mov ./early.mov --offset 2=1 -o no.mp4", "are one file");
    assert_refused(1, IDEAL "early.mov late.mp4 --offset 2=9 -o no.mp4", "check the offsets");
}

static void lenses_may_be_one_above_the_other(void **state) {
    FILE *file = fopen(test_scratch("tall.y4m"), "wb");

    (void)state;
    assert_non_null(file);
    fputs("YUV4MPEG2 W128 H256 F25:1 Ip A1:1 C420mpeg2\nFRAME\n", file);
    fwrite(clip_read("front.y4m").luma, 128, 128, file);
    fwrite(clip_read("back.y4m").luma, 128, 128, file);
    for (int i = 0; i < 128 * 128; i++)
        fputc(128, file);
    assert_int_equal(fclose(file), 0);

    assert_contains(must(IDEAL "tall.y4m -o stacked.y4m"), "one above the other");
    assert_true(clip_psnr_to_scene("stacked.y4m", 0, 0, 0) > CLOSE);
}

static void lenses_may_be_tracks_among_previews_and_cover_art(void **state) {
    (void)state;
    must("ffmpeg -v error -i back.y4m -frames:v 1 cover.png && "
         "ffmpeg -v error -i front.y4m -i back.y4m -i cover.png -map 1 -map 0 -map 1 -map 2 "
         "-c:v libx264 -qp 1 -s:v:0 32x32 -c:v:3 copy -disposition:v:3 attached_pic tracks.mp4");
    assert_contains(must("frameweir info tracks.mp4"), "video tracks: 2\n");

    assert_contains(must(IDEAL "tracks.mp4 -o tracks.y4m"), "taking a lens from each");
    assert_true(clip_psnr_to_scene("tracks.y4m", 0, 0, 0) > CLOSE);
    must(STITCH "--rig pair.pto tracks.mp4 -o rigged.y4m");
    assert_true(clip_psnr_to_scene("rigged.y4m", 0, 0, 0) > CLOSE);

    assert_refused(1,
                   "ffmpeg -v quiet -i tracks.mp4 -map 0:1 -map 0:2 -c copy -f matroska - | " IDEAL
                   "/dev/stdin -o no.mp4",
                   "only one decoder can read");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(audio_lines_inputs_up_whichever_began_first),
        cmocka_unit_test(start_counts_from_where_all_have_begun),
        cmocka_unit_test(audio_is_cut_with_the_video),
        cmocka_unit_test(impossible_offsets_are_refused),
        cmocka_unit_test(lenses_may_be_one_above_the_other),
        cmocka_unit_test(lenses_may_be_tracks_among_previews_and_cover_art),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_inputs, NULL);
}
