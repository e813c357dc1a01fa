/* The oddities of real recordings, through `frameweir run` and into the file that it writes. */
#include "cli/command.h"
#include "decode/clips.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SMALL "-f lavfi -i testsrc2=s=256x144:r=30:d=1 "
#define TONE "-f lavfi -i sine=d=1 "
#define H264 "-c:v libx264 -preset veryfast -g 15 -pix_fmt yuv420p "

typedef struct result {
    const char *output;
    int frames;
    double times[MAX_FRAMES]; /* which increase */
} result;

/* Writes out.mp4. */
static const result *run_to_status(const char *input, int status) {
    static result r;

    r = (result){.output = must("frameweir run $DEVICE '%s' --overwrite -o out.mp4; test $? = %d",
                                input, status)};
    for (const char *line = probe("out.mp4", "frame=pts_time -select_streams v");
         (line = strstr(line, "pts_time=")); r.frames++) {
        line += strlen("pts_time=");
        assert_true(r.frames < MAX_FRAMES);
        r.times[r.frames] = strtod(line, NULL);
        assert_true(!r.frames || r.times[r.frames] > r.times[r.frames - 1]);
    }
    return &r;
}

static const result *run(const char *input) {
    return run_to_status(input, 0);
}

static void assert_at(const result *r, int frame, double seconds) {
    if (fabs(r->times[frame] - r->times[0] - seconds) > 0.002)
        fail_msg("frame %d is at %.4f s, not %.4f", frame, r->times[frame] - r->times[0], seconds);
}

static void assert_plays_for(const result *r, int frames) {
    assert_int_equal(r->frames, frames);
    for (int i = 0; i < frames; i++)
        assert_at(r, i, i / 30.0);
}

/* The worst frame's, in decibels. */
static double min_psnr(const char *input) {
    const char *text =
        must("ffmpeg -nostdin -i out.mp4 -i '%s' -lavfi "
             "'[0]setpts=N/30/TB[a];[1]setpts=N/30/TB,format=yuv420p[b];[a][b]psnr' -f null -",
             input);

    return test_number_after(text, " min:");
}

static const char *plain(void) {
    return clip("plain.ts", SMALL TONE H264 "-c:a aac");
}

static void late_timestamps_start_at_zero_with_the_audio(void **state) {
    const result *r = run(plain());

    (void)state;
    assert_plays_for(r, 30);
    assert_true(r->times[0] < 0.05);
    assert_contains(probe("out.mp4", "stream=codec_name,duration -select_streams a"),
                    "aac\nduration=1.0");
    assert_true(min_psnr(plain()) > 30);
    assert_null(strstr(r->output, "warning"));
}

static void gaps_and_variable_rates_stay(void **state) {
    const result *r =
        run(clip("gap.mkv", SMALL "-vf 'setpts=PTS+15*gte(N\\,20)' -fps_mode passthrough " H264));

    (void)state;
    assert_int_equal(r->frames, 30);
    for (int i = 0; i < 30; i++)
        assert_at(r, i, (i + 15 * (i >= 20)) / 30.0);

    r = run(clip("variable.mkv", SMALL "-vf 'setpts=max(N\\,3*N-30)' -fps_mode passthrough " H264));
    assert_int_equal(r->frames, 30);
    for (int i = 0; i < 30; i++)
        assert_at(r, i, (i < 15 ? i : 3 * i - 30) / 30.0);
}

static void late_video_still_starts_after_the_audio(void **state) {
    const result *r = run(
        clip("late.mp4", "-itsoffset 0.5 " SMALL TONE "-fps_mode passthrough " H264 "-c:a aac"));

    (void)state;
    assert_plays_for(r, 30);
    assert_true(fabs(r->times[0] - 0.5) < 0.002);
    assert_contains(probe("out.mp4", "stream=start_time -select_streams a"), "=0.000");
}

static void joined_streams_play_on_at_the_first_size(void **state) {
    (void)state;
    clip("small.ts", SMALL H264);
    clip("large.ts", "-f lavfi -i testsrc2=s=384x216:r=30:d=1 " H264 "-output_ts_offset 1");
    clip("few.h264", SMALL H264 "-refs 1 -bf 0");
    clip("many.h264", SMALL H264 "-refs 16 -g 60");
    must("cat small.ts large.ts >grows.ts; cat small.ts small.ts >again.ts; "
         "cat few.h264 many.h264 >more.h264");

    const result *r = run("grows.ts");
    assert_int_equal(r->frames, 60);
    assert_contains(r->output, "changes size to 384x216");
    assert_string_equal(probe("out.mp4", "stream=width,height"), "width=256\nheight=144\n");

    assert_plays_for(run("again.ts"), 60);
    assert_plays_for(run("more.h264"), 60);
    must("frameweir run $DEVICE more.h264 -o more.y4m");

    const checksums got = reference_checksums(test_scratch("more.y4m"), "yuv420p");
    const checksums second = reference_checksums(test_scratch("many.h264"), "yuv420p");
    assert_same_checksums(&second, &got, 30, 30);
}

static void pixels_that_nvdec_refuses_arrive(void **state) {
    static const char *const formats[] = {"yuv420p10le", "yuv422p", "yuv444p"};

    (void)state;
    for (int i = 0; i < 3; i++) {
        const char *input = clip(test_text("%s.mp4", formats[i]),
                                 test_text(SMALL H264 "-frames 10 -pix_fmt %s", formats[i]));

        assert_plays_for(run(input), 10);
        assert_true(min_psnr(input) > 30);
    }
}

static void assert_all_of_colour(const char *file, const char *crop, const int rgb[3]) {
    const char *text =
        must("ffmpeg -v error -nostdin -i %s -frames 1 -vf format=rgb24,crop=%s "
             "-sws_flags accurate_rnd+full_chroma_int -f rawvideo - | od -An -v -tu1",
             file, crop);
    int count = 0;

    for (char *end;; text = end, count++) {
        const long value = strtol(text, &end, 10);

        if (end == text)
            break;
        assert_in_range(value, rgb[count % 3] - 3, rgb[count % 3] + 3);
    }
    assert_true(count >= 3);
}

static void colour_survives_each_matrix_and_range(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        const char *matrix = i / 2 ? "bt709" : "smpte170m", *range = i % 2 ? "pc" : "tv";
        const char *input =
            clip(test_text("colour%d.mp4", i),
                 test_text("-f lavfi -i color=0xC83214:s=256x144:d=0.08,format=rgb24 -vf "
                           "scale=out_color_matrix=%s:out_range=%s " H264
                           "-qp 4 -colorspace %s -color_range %s",
                           matrix, range, matrix, range));

        run(input);
        must("frameweir run $DEVICE '%s' --overwrite -o out.png", input);
        assert_all_of_colour("out.mp4", "2:2", (int[]){200, 50, 20});
        assert_all_of_colour("out.png", "2:2", (int[]){200, 50, 20});
    }
}

static void padded_rows_leave_no_band(void **state) {
    (void)state;
    run(clip("grey.mp4", "-f lavfi -i color=gray:s=256x1080:d=0.08 " H264));
    assert_string_equal(probe("out.mp4", "stream=height"), "height=1080\n");
    assert_all_of_colour("out.mp4", "2:1080", (int[]){128, 128, 128});
}

static void odd_sides_are_made_even_with_a_notice(void **state) {
    const result *r = run(clip("odd.mkv", SMALL "-frames 15 -vf scale=257:145 -c:v ffv1"));

    (void)state;
    assert_plays_for(r, 15);
    assert_contains(r->output, "from 257x145 to 256x144");
}

static void rotated_video_keeps_its_orientation(void **state) {
    const char *key = "stream_side_data=rotation -select_streams v";

    (void)state;
    must("ffmpeg -v quiet -display_rotation 90 -i '%s' -c copy rotated.mp4 || "
         "ffmpeg -v error -i '%s' -c copy -metadata:s:v rotate=90 rotated.mp4",
         plain(), plain());
    run("rotated.mp4");
    assert_contains(probe("rotated.mp4", key), "90");
    assert_string_equal(probe("out.mp4", key), probe("rotated.mp4", key));

    must("frameweir run $DEVICE rotated.mp4 --duration 0.1 -o rotated.mkv");
    assert_string_equal(probe("rotated.mkv", "stream=width -select_streams v"), "width=144\n");
}

static void filters_see_a_rotated_video_as_it_is_shown(void **state) {
    static const char *const hash = "-frames:v 2 -an -pix_fmt yuv420p -f rawvideo - | md5sum";

    (void)state;
    for (int degrees = 90; degrees < 360; degrees += 90) {
        must("ffmpeg -y -v quiet -display_rotation %d -i '%s' -t 0.2 -c copy shown.mp4 || "
             "ffmpeg -y -v error -i '%s' -t 0.2 -c copy -metadata:s:v rotate=%d shown.mp4",
             degrees, plain(), plain(), degrees);
        must("frameweir run $DEVICE shown.mp4 --filter crop=64:32:8:16 --filter flip --codec "
             "libx264 "
             "--codec-option qp=0 --overwrite -o filtered.mp4");
        assert_string_equal(
            must("ffmpeg -v error -i filtered.mp4 %s", hash),
            must("ffmpeg -v error -i shown.mp4 -vf crop=64:32:8:16,hflip %s", hash));
    }
}

static void truncated_file_gives_the_frames_before_the_cut(void **state) {
    (void)state;
    must("head -c $(($(wc -c <'%s') * 6 / 10 | 1)) '%s' >cut.ts", plain(), plain());

    const int left = (int)strtol(
        must("ffmpeg -v quiet -i cut.ts -an -fps_mode passthrough -f framemd5 - | grep -c '^0'"),
        NULL, 10);
    assert_in_range(left, 10, 25);
    assert_in_range(run_to_status("cut.ts", 4)->frames, left - 1, left);
}

static void damaged_file_gives_what_can_be_decoded(void **state) {
    const char *noisy =
        clip("noisy.ts", test_text("-i '%s' -c copy -bsf:v noise=amount=1000", plain()));

    (void)state;
    if (test_on_cuda()) { /* NVDEC may conceal the damage */
        must("frameweir run $DEVICE '%s' --overwrite -o out.mp4 || test $? = 4", noisy);
        assert_in_range(count_frames("out.mp4"), 15, 30);
        return;
    }

    const result *r = run_to_status(noisy, 4);
    assert_in_range(r->frames, 15, 30);
    assert_contains(r->output, "is damaged");
}

static void cut_input_ends_in_status_4_in_every_container(void **state) {
    static const char *const kinds[][2] = {{"whole.avi", "-c:v mpeg4 -c:a pcm_s16le"},
                                           {"whole.mov", "-c:v mpeg4 -movflags faststart"},
                                           {"whole.m2ts", H264 "-c:a ac3"},
                                           {"whole.mkv", H264 "-c:a aac"}};

    (void)state;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        const char *whole = clip(kinds[i][0], test_text(SMALL TONE "%s", kinds[i][1]));

        must("frameweir run $DEVICE '%s' --overwrite -o out.y4m", whole);
        must("head -c $(($(wc -c <'%s') / 2 | 1)) '%s' >cut", whole, whole);
        assert_contains(must("frameweir run $DEVICE cut --overwrite -o out.y4m; test $? = 4"),
                        "cut is cut short");
    }
    must("frameweir run $DEVICE cut --part 1/1 -o part.mkv; test $? = 4");
    assert_int_equal(shell("frameweir join part.mkv -o joined.mkv").status, 4);
}

#define GAP SMALL "-vf 'select=not(between(n\\,10\\,19))' -fps_mode vfr "

static void formats_without_timestamps_repeat_the_frame_before_a_gap(void **state) {
    const char *const inputs[] = {clip("hole.mkv", GAP H264), clip("hole.avi", GAP "-c:v mpeg4")};

    (void)state;
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++) {
        must("frameweir run $DEVICE '%s' --overwrite -o hole.y4m", inputs[i]);

        const checksums got = reference_checksums(test_scratch("hole.y4m"), "yuv420p");
        assert_int_equal(got.count, 30);
        for (int frame = 1; frame < 30; frame++)
            assert_int_equal(got.of[frame] == got.of[frame - 1], frame >= 10 && frame < 20);
    }
    must("frameweir run $DEVICE '%s' -o hole.h264", inputs[0]);
    assert_int_equal(count_frames("hole.h264"), 30);

    clip("late.mkv", SMALL "-vf 'setpts=PTS+gte(N\\,20)*4000/TB' -fps_mode passthrough " H264);
    assert_contains(must("frameweir run $DEVICE late.mkv -o late.y4m; test $? = 1"),
                    "too long to fill");
}

static void info_marks_a_frame_count_that_is_an_estimate(void **state) {
    (void)state;
    assert_contains(must("frameweir info '%s'", clip("hole.mkv", GAP H264)), "frames: 20\n");
    assert_contains(must("frameweir info '%s'", clip("hole.avi", GAP "-c:v mpeg4")),
                    "frames: about ");
}

static void file_without_a_keyframe_is_an_error(void **state) {
    (void)state;
    clip("keyless.ts",
         test_text("-i '%s' -an -c copy -bsf:v noise=amount=0:drop=key -copyinkf", plain()));
    assert_refused(1, "frameweir run $DEVICE keyless.ts -o none.mp4",
                   "no frame of keyless.ts could be decoded");
}

static void any_name_is_a_file_also_when_live_or_continued(void **state) {
    static const char *const names[] = {"a b:c.ts", "rtsp:50%d.ts", "видео 動画 فيلم.ts", "pipe:0"};

    (void)state;
    for (int i = 0; i < 4; i++) {
        must("cp '%s' '%s' && frameweir run $DEVICE '%s' --then '%s' --start 0.9 --duration 0.2 %s "
             "--overwrite -o named.y4m",
             plain(), names[i], names[i], names[i], i % 2 ? "--live --max-delay never" : "");
        assert_int_equal(count_frames("named.y4m"), 6);
    }
}

/* Each segment has a muxer of its own, so its continuity counters start again. */
static void transport_streams_that_run_on_are_not_damaged(void **state) {
    (void)state;
    test_need_ffmpeg("muxer", "segment");
    must("ffmpeg -v error -i '%s' -c copy -f segment -segment_frames 15 -individual_header_trailer "
         "1 -segment_format_options mpegts_copyts=1 half%%d.ts && cat half0.ts half1.ts >halves.ts",
         plain());
    must("frameweir run $DEVICE halves.ts -o halves.y4m");
    assert_int_equal(count_frames("halves.y4m"), 30);
    must("frameweir run $DEVICE half0.ts --then half1.ts --overwrite -o halves.y4m");
    must("mkfifo halves; cat halves.ts >halves & frameweir run $DEVICE halves -o piped.y4m");

    /* The end of the frame before the join, or a TS packet in the keyframe after it, is lost. */
    must("at=$(ffprobe -v error -select_streams v -show_entries packet=pos -of default=nw=1:nk=1 "
         "half0.ts | tail -1); { head -c $((at + 188)) half0.ts; tail -c +$((188 * 4 + 1)) "
         "half1.ts; } >torn.ts; { cat half0.ts; head -c $((188 * 6)) half1.ts; "
         "tail -c +$((188 * 7 + 1)) half1.ts; } >holed.ts");
    run_to_status("torn.ts", 4);
    run_to_status("holed.ts", 4);
}

#define LONGER "-f lavfi -i testsrc2=s=256x144:r=25:d=3 "

/* Frame 50, the keyframe at 2 s, and those after it are cut off, or a piece of it is missing. */
static void only_damage_within_the_range_counts(void **state) {
    static const char *const kinds[][2] = {{"range.ts", "-c:v libx264 -preset veryfast"},
                                           {"range.mkv", "-c:v libx264 -preset veryfast"},
                                           {"range.mp4", "-c:v libx264 -movflags faststart"},
                                           {"range2.ts", "-c:v mpeg2video"},
                                           {"range.avi", "-c:v mpeg4"}};
    static const char job[] = "frameweir run $DEVICE %s %s --overwrite -o out.y4m; test $? = %d";

    (void)state;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        const char *whole = clip(kinds[i][0], test_text(LONGER "%s -g 10", kinds[i][1]));

        must("at=$(ffprobe -v error -show_entries packet=pos -of default=nw=1:nk=1 '%s' | sed -n "
             "51p); head -c $((at + 301)) '%s' >cut; { head -c $((at + 376)) '%s'; "
             "tail -c +$((at + 565)) '%s'; } >holed",
             whole, whole, whole, whole);
        must(job, "cut", "--duration 1.92", 0);
        assert_int_equal(count_frames("out.y4m"), 48);
        must(job, "cut", "--duration 2.04", 4);
        if (!strstr(kinds[i][0], ".ts"))
            continue;
        must(job, "holed", "--duration 1.8", 0);
        must(job, "holed", "--duration 2.04", 4);
        must(job, "holed", "--start 2.2", 4);
        if (i == 0)
            must(job, "holed", "--start 2.4", 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(late_timestamps_start_at_zero_with_the_audio),
        cmocka_unit_test(gaps_and_variable_rates_stay),
        cmocka_unit_test(late_video_still_starts_after_the_audio),
        cmocka_unit_test(joined_streams_play_on_at_the_first_size),
        cmocka_unit_test(pixels_that_nvdec_refuses_arrive),
        cmocka_unit_test(colour_survives_each_matrix_and_range),
        cmocka_unit_test(padded_rows_leave_no_band),
        cmocka_unit_test(odd_sides_are_made_even_with_a_notice),
        cmocka_unit_test(rotated_video_keeps_its_orientation),
        cmocka_unit_test(truncated_file_gives_the_frames_before_the_cut),
        cmocka_unit_test(cut_input_ends_in_status_4_in_every_container),
        cmocka_unit_test(damaged_file_gives_what_can_be_decoded),
        cmocka_unit_test(formats_without_timestamps_repeat_the_frame_before_a_gap),
        cmocka_unit_test(info_marks_a_frame_count_that_is_an_estimate),
        cmocka_unit_test(file_without_a_keyframe_is_an_error),
        cmocka_unit_test(any_name_is_a_file_also_when_live_or_continued),
        cmocka_unit_test(filters_see_a_rotated_video_as_it_is_shown),
        cmocka_unit_test(transport_streams_that_run_on_are_not_damaged),
        cmocka_unit_test(only_damage_within_the_range_counts),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
