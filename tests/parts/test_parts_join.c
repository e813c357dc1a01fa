/* A job that is done in parts and joined, against the same job in a single run. */
#include "cli/clips.h"
#include "cli/command.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FFMPEG "ffmpeg -v error "
#define VIDEO "-f lavfi -i testsrc2=s=96x48:r=25:d=3 "
#define TONE "-f lavfi -i sine=f=440:r=48000:d=3 "

/* B-frames, an uneven rate, a keyframe about every ten, audio, a time and a location. */
static int make_inputs(void **state) {
    (void)state;
    must(FFMPEG VIDEO TONE "-vf \"setpts='PTS+floor(N/7)+2*floor(N/11)'\" -fps_mode vfr -c:v "
                           "libx264 -g 10 -bf 3 -c:a aac "
                           "-metadata creation_time=2024-05-17T14:03:09Z -metadata "
                           "location=+48.8577+002.2950/ in.mp4");
    must(FFMPEG VIDEO TONE "-c:v libx264 -g 12 -c:a pcm_s16le pcm.mov");
    return 0;
}

/* Writes single.TYPE and, from `count` parts of the type `parts`, joined.TYPE. */
static const char *run_both_ways(const char *job, int count, const char *parts, const char *type) {
    return must("rm -f part* single.* joined.*; frameweir %s $DEVICE -o single.%s & "
                "for k in $(seq %d); do frameweir %s $DEVICE --part $k/%d -o part$k.%s || exit; "
                "done; wait $! && frameweir join $(ls -r part*) -o joined.%s",
                job, type, count, job, count, parts, type);
}

/* The command has $f for the file. Returns what it printed for both. */
static const char *assert_same(const char *type, const char *command) {
    const char *single = must("f=single.%s; %s", type, command);

    assert_true(strlen(single) > 10);
    assert_string_equal(must("f=joined.%s; %s", type, command), single);
    return single;
}

#define PROBE "ffprobe -v error -of csv $f -show_entries "
#define FRAME_HASHES FFMPEG "-i $f -an -fps_mode passthrough -enc_time_base 1/1000 -f framemd5 -"
#define AUDIO PROBE "packet=pts,duration,data_hash -select_streams a -show_data_hash md5"

static void frames_timestamps_audio_and_metadata_are_those_of_a_single_run(void **state) {
    (void)state;
    run_both_ways("stitch --dual-fisheye 200 --align off in.mp4 --codec-option bf=3", 3, "mp4",
                  "mp4");

    /* Each encoder chooses its own B-frames, so the packets' order may differ. */
    assert_same("mp4", PROBE "frame=pts -select_streams v | grep -o '^frame,[0-9]*'");
    assert_same("mp4", PROBE "packet=dts -select_streams v");
    assert_same("mp4", AUDIO);
    const char *metadata = assert_same("mp4", PROBE "format=duration,start_time:format_tags:"
                                                    "stream=width,pix_fmt,color_space,time_base,"
                                                    "has_b_frames,duration:stream_side_data");
    assert_contains(metadata, "equirectangular");
    assert_contains(metadata, "2024-05-17T14:03:09");
    assert_contains(metadata, "+48.8577");
    assert_contains(must(PROBE "frame=pict_type -i joined.mp4"), "B");
    assert_string_equal(must("grep -ac GSpherical:Stitched joined.mp4"), "1\n");

    /* A part plays by itself, from zero. */
    assert_int_equal(count_frames("part1.mp4") + count_frames("part2.mp4") +
                         count_frames("part3.mp4"),
                     count_frames("in.mp4"));
    assert_contains(probe("part2.mp4", "format=start_time"), "start_time=0.0000");
}

static void parts_are_cut_at_the_keyframes_of_the_input(void **state) {
    (void)state;
    run_both_ways("run pcm.mov --codec ffv1", 4, "mkv", "mkv");
    assert_same("mkv", FRAME_HASHES);
    assert_same("mkv", AUDIO);

    const char *counts = "";
    for (int k = 1; k <= 4; k++)
        counts = test_text("%s%d ", counts, count_frames(test_text("part%d.mkv", k)));
    assert_string_equal(counts, "12 24 24 15 ");
    assert_null(strstr(must("ffprobe -v warning part2.mkv"), "matroska"));
}

static void ranges_concatenations_and_inputs_of_any_kind_give_the_same_frames(void **state) {
    static const struct {
        const char *job, *notice;
        int count;
    } cases[] = {
        {"run in.mp4 --start 0.5 --duration 1.7", "", 2},
        {"run in.mp4 --then in2.mp4 --start 3", "", 3},
        {"run in.mp4 --duration 0.2", "1 keyframe for 5 parts", 5},
        {"run in.ts", "", 2},
        {"run stills --frame-rate 12", "", 2},
    };

    (void)state;
    must("cp in.mp4 in2.mp4; mkdir stills; " FFMPEG "-i in.mp4 -c copy in.ts -frames:v 5 "
         "stills/%%d.png;");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_contains(
            run_both_ways(test_text("%s --codec ffv1", cases[i].job), cases[i].count, "mkv", "mkv"),
            cases[i].notice);
        assert_same("mkv", FRAME_HASHES);
        if (!strstr(cases[i].job, "stills"))
            assert_same("mkv", AUDIO);
    }
}

static void input_without_random_access_is_decoded_from_its_start(void **state) {
    (void)state;
    test_need_ffmpeg("encoder", "mpeg4");
    must(FFMPEG "-i in.mp4 -c:v mpeg4 -bf 2 -c:a copy old.mp4");
    assert_contains(run_both_ways("run old.mp4 --codec ffv1", 3, "mkv", "mkv"), "from its start");
    assert_same("mkv", FRAME_HASHES);
    assert_same("mkv", AUDIO);

    /* This file's length is that of its audio, so the last part finds no frame. */
    must("rm part*; " FFMPEG "-t 1.5 " VIDEO TONE "-c:v mpeg4 -c:a aac short.mkv; "
         "for k in 1 2; do frameweir run short.mkv --part $k/3 -o part$k.mkv || exit; done");
    assert_refused(1, "frameweir run short.mkv --part 3/3 -o part3.mkv", "join the parts before");
    must("frameweir join part* -o short-joined.mkv");
    assert_int_equal(count_frames("short-joined.mkv"), count_frames("short.mkv"));
}

/* The largest step from one sample to the next, after the first and before the last 0.1 s. */
static int sharpest_step(const char *file) {
    return (int)strtol(must(FFMPEG
                            "-i %s -vn -f s16le - | od -An -v -td2 -w2 | awk 'NR > 4800 && "
                            "NR < 139200 { d = $1 - p; if (d < 0) d = -d; if (d > m) m = d } "
                            "{ p = $1 } END { print m }'",
                            file),
                       NULL, 10);
}

static void transcoded_audio_has_no_gap_or_click(void **state) {
    static const char *const types[][2] = {{"mp4", "mp4"}, {"mov", "mp4"}, {"webm", "webm"}};

    (void)state;
    test_need_ffmpeg("encoder", "libopus");

    const int smooth = sharpest_step("pcm.mov");
    assert_in_range(smooth, 200, 300);
    for (int i = 0; i < 3; i++) {
        const char *type = types[i][1];

        run_both_ways("run pcm.mov", 3, types[i][0], type);
        assert_same(type, PROBE "packet=pts,duration -select_streams a");
        assert_same(type, FFMPEG "-i $f -vn -f s16le - | wc -c | xargs echo bytes");

        const int step = sharpest_step(test_text("joined.%s", type));
        print_message("%s parts: a step of %d, against %d in a single run\n", types[i][0], step,
                      sharpest_step(test_text("single.%s", type)));
        assert_in_range(step, smooth * 0.8, smooth * 1.25);
    }
}

static void result_may_be_of_another_format_than_the_parts(void **state) {
    (void)state;
    test_need_ffmpeg("encoder", "libx265");
    run_both_ways("run in.mp4 --codec hevc", 2, "mkv", "mp4");
    assert_same("mp4", PROBE "frame=pts -select_streams v | grep -o '^frame,[0-9]*'");
    must("frameweir join part* -o joined.ts && frameweir join part* --format mkv -o - >piped.mkv");
    assert_int_equal(count_frames("joined.ts"), count_frames("in.mp4"));
    assert_int_equal(count_frames("piped.mkv"), count_frames("in.mp4"));
}

/* The back lens begins 0.4 s early, and its exposure swings against that of the front. */
static void exposure_does_not_jump_at_the_cuts(void **state) {
    (void)state;
    clip_write("front.y4m", CLIP_FRONT_LENS, 96, 96, 100);
    clip_write("back.y4m", CLIP_BACK_LENS, 96, 96, 105);
    clip_vary_exposure("back.y4m");
    run_both_ways("stitch --dual-fisheye 200 --align off front.y4m back.y4m --offset 2=-0.4 "
                  "--codec ffv1",
                  2, "mkv", "mkv");
    assert_int_equal(count_frames("joined.mkv"), 95);
    must(FFMPEG "-i single.mkv single.y4m; " FFMPEG "-i joined.mkv joined.y4m");
    assert_in_range(clip_largest_difference("single.y4m", "joined.y4m"), 0, 1);
}

/* The machines differ in their cores, and in the functions that the C library picks. */
static void calibration_is_the_same_in_every_part(void **state) {
    const char *job =
        test_text("frameweir stitch $DEVICE --dual-fisheye 190 '%s' "
                  "--duration 0.2 --size 512x256 --codec ffv1",
                  test_must_run("realpath -z %s", test_shared("samples/forest/dual.mp4")));

    (void)state;
    assert_contains(must("rm -f part* single.* joined.*; %s -o single.mkv && "
                         "%s --part 1/2 -o part1.mkv && GLIBC_TUNABLES=glibc.cpu.hwcaps=-FMA,-AVX2 "
                         "taskset -c $(taskset -cp $$ | grep -o '[0-9]*$') %s --part 2/2 -o "
                         "part2.mkv && frameweir join part* -o joined.mkv",
                         job, job, job),
                    "aligned the lenses");
    must(FFMPEG "-i single.mkv single.y4m; " FFMPEG "-i joined.mkv joined.y4m");
    assert_in_range(clip_largest_difference("single.y4m", "joined.y4m"), 0, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_timestamps_audio_and_metadata_are_those_of_a_single_run),
        cmocka_unit_test(parts_are_cut_at_the_keyframes_of_the_input),
        cmocka_unit_test(ranges_concatenations_and_inputs_of_any_kind_give_the_same_frames),
        cmocka_unit_test(input_without_random_access_is_decoded_from_its_start),
        cmocka_unit_test(transcoded_audio_has_no_gap_or_click),
        cmocka_unit_test(result_may_be_of_another_format_than_the_parts),
        cmocka_unit_test(exposure_does_not_jump_at_the_cuts),
        cmocka_unit_test(calibration_is_the_same_in_every_part),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_inputs, NULL);
}
