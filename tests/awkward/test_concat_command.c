/* --then: audio across file boundaries, and lenses that were split at different frames. */
#include "cli/command.h"
#include "sync/numbered_clips.h"

#include <stdlib.h>
#include <string.h>

#define RUN "frameweir run $DEVICE --overwrite "
#define STITCH "frameweir stitch $DEVICE --overwrite --dual-fisheye 200 --align off --exposure off "

/* GOPs of 12 frames at 30 a second. */
static void make_whole(const char *name, int frames) {
    numbered_clip_make(
        &(numbered_clip){name,
                         frames,
                         {30, 1},
                         .arguments = test_text("-f lavfi -i sine=d=%f:r=48000 -c:a aac " CLIP_H264,
                                                frames / 30.0)});
}

/* As a camera does: the audio goes on from one file's last packet to the next one's first. */
static void split_at(const char *name, const char *frames, const char *pattern) {
    test_need_ffmpeg("muxer", "segment");
    must("ffmpeg -v error -i %s -c copy -f segment -segment_frames %s -reset_timestamps 1 '%s'",
         name, frames, pattern);
}

static const char *audio_packets(const char *file) {
    return must("ffmpeg -v error -i %s -vn -c copy -f framemd5 - | grep '^0' | cut -d, -f6", file);
}

/* The steps from each audio packet to the next, in samples, each once. */
static const char *audio_steps(const char *file) {
    return must("ffprobe -v error -select_streams a -show_entries packet=pts -of default=nw=1:nk=1 "
                "%s | awk 'NR > 1 { print $1 - last } { last = $1 }' | sort -u",
                file);
}

static void audio_of_a_split_recording_is_that_of_the_whole(void **state) {
    (void)state;
    make_whole("whole.mp4", 72);
    split_at("whole.mp4", "24,48", "p%d.mp4");
    must(RUN "p0.mp4 --then p1.mp4 --then p2.mp4 -o joined.mp4");
    assert_int_equal(count_frames("joined.mp4"), 72);
    assert_string_equal(audio_packets("joined.mp4"), audio_packets("whole.mp4"));
    assert_string_equal(audio_steps("joined.mp4"), "1024\n");

    must(RUN "p0.mp4 --then p1.mp4 --then p2.mp4 --start 1.9 --duration 0.3 -o late.mp4");
    assert_int_equal(count_frames("late.mp4"), 9);
    assert_contains(audio_packets("whole.mp4"), audio_packets("late.mp4"));
    assert_in_range(strlen(audio_packets("late.mp4")) / 34, 14, 17);
}

static void audio_of_separate_clips_neither_gaps_nor_drifts(void **state) {
    (void)state;
    make_whole("clip.mp4", 10);
    must(RUN "clip.mp4 $(for i in $(seq 29); do echo --then clip.mp4; done) -o many.mp4");
    assert_int_equal(count_frames("many.mp4"), 300);
    assert_string_equal(audio_steps("many.mp4"), "1024\n");

    const double seconds =
        strtod(strchr(probe("many.mp4", "stream=duration -select_streams a"), '=') + 1, NULL);
    assert_in_range(seconds * 1000, 9950, 10070);
}

static void lenses_split_at_other_frames_pair_as_if_whole(void **state) {
    (void)state;
    numbered_clip_make(&(numbered_clip){.name = "front.mp4", .frames = 60, .rate = {30, 1}});
    numbered_clip_make(&(numbered_clip){.name = "back.mkv", .frames = 48, .rate = {30, 1}});
    must(
        "for n in 0 1; do "
        "ffmpeg -v error -i front.mp4 -ss $((n * 400))ms -frames $((12 + n * 36)) -qp 0 f$n.mp4 && "
        "ffmpeg -v error -i back.mkv -ss $((n * 1200))ms -frames 36 -c:v ffv1 b$n.mkv || exit; "
        "done");

    must(STITCH "front.mp4 back.mkv --offset 2=0.1 -o whole.y4m");
    assert_contains(
        must(STITCH "f0.mp4 --then f1.mp4 b0.mkv --then b1.mkv --offset 2=0.1 -o concat.y4m"),
        "the output ends with b0.mkv, the shortest input, after 1.60 s");
    assert_int_equal(count_frames("concat.y4m"), 48);
    must("cmp whole.y4m concat.y4m");
}

static void wrong_use_is_explained_and_no_file_is_overwritten(void **state) {
    (void)state;
    make_whole("clip.mp4", 10);
    must("cp clip.mp4 next.mp4");
    assert_refused(2, RUN "--then next.mp4 clip.mp4 -o x.mp4", "FIRST --then SECOND");
    assert_refused(2, RUN "clip.mp4 next.mp4 -o x.mp4", "use --then");
    assert_refused(1, RUN "clip.mp4 --then gone.mp4 -o x.mp4", "cannot open gone.mp4");
    assert_refused(2,
                   "frameweir stitch --dual-fisheye 190 clip.mp4 --then next.mp4 ./clip.mp4 --then "
                   "clip.mp4 -o x.mp4",
                   "cannot go on in two ways");
    assert_refused(2, RUN "clip.mp4 --then next.mp4 -o next.mp4", "never overwritten");
}

static const char *chapters_of(const char *file) {
    return must(
        "ffprobe -v error -show_entries chapter=start_time:chapter_tags=title -of csv=p=0 %s",
        file);
}

static void chapters_of_later_files_follow(void **state) {
    static const char *const extensions[] = {"mp4", "mkv"};

    (void)state;
    for (int i = 0; i < 2; i++) {
        const char *e = extensions[i];

        must("for n in a b; do { echo ';FFMETADATA1'; printf "
             "'[CHAPTER]\\nTIMEBASE=1/10\\nSTART=%%s\\nEND=%%s\\ntitle=%%s\\n' 0 4 ${n}1 4 10 "
             "${n}2; } "
             ">list; ffmpeg -v error -f lavfi -i testsrc2=s=160x144:r=10:d=1 -f ffmetadata -i list "
             "-c:v libx264 $n.%s || exit; done",
             e);
        must(RUN "a.%s --then b.%s --then a.%s -o all.mkv", e, e, e);
        assert_string_equal(chapters_of("all.mkv"), "0.000000,a1\n0.400000,a2\n1.000000,b1\n"
                                                    "1.400000,b2\n2.000000,a1\n2.400000,a2\n");
        must(RUN "a.%s --then b.%s --start 1.2 -o late.mkv", e, e);
        assert_string_equal(chapters_of("late.mkv"), "0.000000,b1\n0.200000,b2\n");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(audio_of_a_split_recording_is_that_of_the_whole),
        cmocka_unit_test(audio_of_separate_clips_neither_gaps_nor_drifts),
        cmocka_unit_test(lenses_split_at_other_frames_pair_as_if_whole),
        cmocka_unit_test(wrong_use_is_explained_and_no_file_is_overwritten),
        cmocka_unit_test(chapters_of_later_files_follow),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
