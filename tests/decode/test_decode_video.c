/* Videos as cameras and recorders really leave them, from start to end. */
#include "playback.h"

#include "base/arith.h"

#include <math.h>
#include <string.h>

static playback *assert_like_ffmpeg(const char *path, const char *format, int count) {
    playback *p = play(fwr_decoder_params(.url = path));
    const checksums expected = reference_checksums(path, format);

    print_message("%s: %s, %d instances\n%s", strrchr(path, '/') + 1, p->detail, p->instances,
                  p->notices);
    assert_int_equal(expected.count, count);
    assert_same_checksums(&p->checksums, &expected, 0, count);
    assert_string_equal(p->warnings, "");
    return p;
}

static const char *joined(const char *name, const char *first, const char *second) {
    test_must_run("cat '%s' '%s' >'%s'", first, second, test_scratch(name));
    return test_scratch(name);
}

static void every_container_gives_the_frames_and_the_rate(void **state) {
    static const char *const names[] = {"a.mp4", "a.mkv", "a.ts", "a.flv", "a.nut", "a.h264"};
    (void)state;

    for (int i = 0; i < FWR_COUNT(names); i++) {
        const playback *p =
            assert_like_ffmpeg(clip(names[i], PICTURE X264), "yuv420p", CLIP_FRAMES);

        assert_steady(p, 0, 30);
        assert_int_equal(p->info.frame_rate.num, 30 * p->info.frame_rate.den);
        assert_string_equal(p->detail, has_nvdec() ? "h264 (nvdec)" : "h264 (software)");
        assert_int_equal(p->info.format, has_nvdec() ? FWR_NV12 : FWR_I420);
        assert_int_equal(p->copies, CLIP_FRAMES);
        if (test_on_cuda() && !has_nvdec())
            assert_contains(p->notices, "in software");
        else
            assert_string_equal(p->notices, "");
    }
}

static void lossless_and_fragmented_files_play(void **state) {
    (void)state;
    assert_like_ffmpeg(clip("a.y4m", PICTURE "-pix_fmt yuv420p"), "yuv420p", CLIP_FRAMES);
    assert_like_ffmpeg(clip("ffv1.mkv", PICTURE "-c:v ffv1"), "yuv420p", CLIP_FRAMES);
    assert_like_ffmpeg(clip("mjpeg.mov", PICTURE "-c:v mjpeg"), "yuvj420p", CLIP_FRAMES);
    assert_like_ffmpeg(
        clip("fragmented.mp4", PICTURE AUDIO X264 "-movflags frag_keyframe+empty_moov"), "yuv420p",
        CLIP_FRAMES);
}

static void avi_with_b_frames_keeps_its_order(void **state) {
    (void)state;
    assert_steady(assert_like_ffmpeg(clip("a.avi", PICTURE X264), "yuv420p", CLIP_FRAMES), 0, 30);
}

static void raw_stream_wrapped_without_timestamps_keeps_its_order(void **state) {
    const char *raw = clip("a.h264", PICTURE X264);
    const char *wrapped = clip("wrapped.mp4", test_text("-r 30 -i '%s' -c copy", raw));
    const playback *p = play(fwr_decoder_params(.url = wrapped));
    const checksums expected = reference_checksums(wrapped, "yuv420p");
    (void)state;

    assert_same_checksums(&p->checksums, &expected, 0, expected.count);
    for (int i = 1; i < p->checksums.count; i++)
        assert_true(p->seconds[i] > p->seconds[i - 1]);
}

static void edit_list_hides_the_frames_before_it(void **state) {
    const char *whole = clip("a.mp4", PICTURE X264);
    (void)state;

    assert_steady(assert_like_ffmpeg(clip("cut.mp4", test_text("-ss 0.7 -i '%s' -c copy", whole)),
                                     "yuv420p", CLIP_FRAMES - 21),
                  0, 30);
}

static void timestamp_gap_stays(void **state) {
    const char *path = clip("gap.mkv", PICTURE "-vf 'setpts=PTS+gte(N\\,20)*15' "
                                               "-fps_mode passthrough " X264);
    const playback *p = assert_like_ffmpeg(path, "yuv420p", CLIP_FRAMES);
    (void)state;

    for (int i = 0; i < CLIP_FRAMES; i++)
        assert_true(fabs(p->seconds[i] - (i < 20 ? i : i + 15) / 30.0) < 0.001);
}

static void late_video_stays_late(void **state) {
    const char *path =
        clip("late.mp4", "-itsoffset 0.5 " PICTURE AUDIO "-fps_mode passthrough " X264);
    (void)state;

    assert_steady(assert_like_ffmpeg(path, "yuv420p", CLIP_FRAMES), 0.5, 30);
}

static void timestamp_reset_is_corrected(void **state) {
    const char *file = clip("a.ts", PICTURE X264);
    (void)state;

    assert_steady(assert_like_ffmpeg(joined("reset.ts", file, file), "yuv420p", 120), 0, 30);
}

static void change_of_size_is_scaled_to_the_first(void **state) {
    const char *small = clip("a.ts", PICTURE X264);
    const char *large = clip("large.ts", "-f lavfi -i color=0x808080:s=480x288:r=30:d=2 " X264
                                         "-output_ts_offset 2");
    const playback *p = play(fwr_decoder_params(.url = joined("sizes.ts", small, large)));
    const checksums expected = reference_checksums(small, "yuv420p");
    (void)state;

    assert_int_equal(p->info.width, 320);
    assert_int_equal(p->checksums.count, 120);
    assert_memory_equal(p->checksums.of, expected.of, CLIP_FRAMES * sizeof *expected.of);
    for (int i = CLIP_FRAMES; i < 120; i++)
        assert_in_range(p->centre[i], 125, 127);
    assert_steady(p, 0, 30);
    assert_contains(p->notices, "changes size to 480x288");
}

static void change_to_pixels_that_nvdec_refuses_goes_on(void **state) {
    const char *other = clip("422.ts", "-f lavfi -i color=0x808080:s=320x192:r=30:d=2 " X264
                                       "-pix_fmt yuv422p -output_ts_offset 2");
    const playback *p =
        play(fwr_decoder_params(.url = joined("pixels.ts", clip("a.ts", PICTURE X264), other)));
    (void)state;

    assert_int_equal(p->checksums.count, 120);
    assert_in_range(p->centre[119], 125, 127);
}

static void stream_that_comes_to_need_more_references_plays(void **state) {
    const char *few = clip("few.h264", PICTURE X264_WITH(":ref=1:bframes=0"));
    const char *many = clip("many.h264", PICTURE X264_WITH(":ref=16:keyint=60"));
    (void)state;

    assert_steady(assert_like_ffmpeg(joined("more.h264", few, many), "yuv420p", 120), 0, 30);
}

static void other_pixel_formats_lose_nothing(void **state) {
    static const char *const formats[][2] = {
        {"yuv422p", "yuv422p"}, {"yuv444p", "yuv444p"}, {"yuv420p10le", "p010le"}};
    (void)state;

    for (int i = 0; i < FWR_COUNT(formats); i++) {
        const char *path = clip(test_text("%s.mp4", formats[i][0]),
                                test_text(PICTURE X264 "-t 0.5 -pix_fmt %s", formats[i][0]));
        const playback *p = assert_like_ffmpeg(path, formats[i][1], 15);

        assert_int_equal(p->info.format, fwr_format_from_name(formats[i][1]));
        if (test_on_cuda() && strstr(p->detail, "software"))
            assert_ptr_equal(strchr(p->notices, '\n'), p->notices + strlen(p->notices) - 1);
    }
}

static void cropped_picture_has_no_band(void **state) {
    const char *path = clip("1080.mp4", "-f lavfi -i testsrc2=s=1920x1080:r=30:d=0.1 " X264);
    const playback *p = assert_like_ffmpeg(path, "yuv420p", 3);
    (void)state;

    assert_int_equal(p->info.height, 1080);
    assert_int_equal(p->info.color.matrix, FWR_BT709);
}

static void odd_size_is_kept(void **state) {
    const char *path = clip("odd.webm", PICTURE "-t 0.5 -vf scale=321:193 -c:v libvpx-vp9 "
                                                "-deadline realtime -pix_fmt yuv420p");
    (void)state;

    assert_int_equal(assert_like_ffmpeg(path, "yuv420p", 15)->info.width, 321);
}

static void colour_metadata_is_honoured(void **state) {
    const char *path = clip("tagged.mp4", PICTURE X264
                            "-t 0.1 -colorspace bt2020nc -color_range pc "
                            "-x264-params colorprim=bt2020:transfer=smpte2084:chromaloc=2");
    const fwr_color tagged = play(fwr_decoder_params(.url = path))->info.color;
    const fwr_color plain =
        play(fwr_decoder_params(.url = clip("a.mp4", PICTURE X264)))->info.color;
    (void)state;

    assert_memory_equal(&tagged,
                        (&(fwr_color){FWR_BT2020, FWR_RANGE_FULL, FWR_SITING_TOP_LEFT, 9, 16}),
                        sizeof tagged);
    assert_memory_equal(&plain, (&(fwr_color){FWR_BT601, FWR_RANGE_LIMITED, FWR_SITING_LEFT, 0, 0}),
                        sizeof plain);
}

static void truncated_file_gives_the_frames_before_the_cut(void **state) {
    static const char *const names[] = {"a.ts", "a.mkv", "fast.mp4", "a.y4m"};
    (void)state;

    clip("fast.mp4", PICTURE X264 "-movflags faststart");
    clip("a.y4m", PICTURE "-pix_fmt yuv420p");
    for (int i = 0; i < FWR_COUNT(names); i++) {
        const char *whole = clip(names[i], PICTURE X264);
        const char *cut = test_scratch(test_text("short-%s", names[i]));

        test_must_run("head -c $(($(wc -c <'%s') * 6 / 10 | 1)) '%s' >'%s'", whole, whole, cut);
        const playback *p = play(fwr_decoder_params(.url = cut));
        const checksums expected = reference_checksums(whole, "yuv420p");

        print_message("%s: %d frames\n%s", names[i], p->checksums.count, p->warnings);
        assert_in_range(p->checksums.count, 31, 42);
        assert_memory_equal(p->checksums.of, expected.of, 30 * sizeof *expected.of);
        assert_contains(p->warnings, "is cut short");
    }
}

/* Fills `count` bytes at a tenth of the file's length times `tenths` with ones. */
static const char *damaged(const char *name, const char *from, int tenths, int count) {
    const char *path = test_scratch(name);

    test_must_run("cp '%s' '%s' && head -c %d /dev/zero | tr '\\0' '\\377' | dd of='%s' bs=1 "
                  "conv=notrunc seek=$(($(wc -c <'%s') * %d / 10))",
                  from, path, count, path, from, tenths);
    return path;
}

static void damage_costs_only_its_own_gop(void **state) {
    const char *whole = clip("a.mp4", PICTURE X264);
    const playback *p = play(fwr_decoder_params(.url = damaged("hole.mp4", whole, 4, 3000)));
    const checksums expected = reference_checksums(whole, "yuv420p");
    (void)state;

    assert_int_equal(p->checksums.count, CLIP_FRAMES);
    assert_steady(p, 0, 30);
    assert_memory_equal(p->checksums.of, expected.of, 15 * sizeof *expected.of);
    assert_memory_not_equal(p->checksums.of + 15, expected.of + 15, 15 * sizeof *expected.of);
    assert_memory_equal(p->checksums.of + 30, expected.of + 30, 30 * sizeof *expected.of);
    assert_string_equal(p->warnings,
                        test_text("%s is damaged, so some frames are wrong or missing\n",
                                  test_scratch("hole.mp4")));
}

static void frames_lost_from_matroska_are_not_lost_silently(void **state) {
    const char *path = damaged("hole.mkv", clip("a.mkv", PICTURE X264), 4, 3000);
    const playback *p = play(fwr_decoder_params(.url = path));
    (void)state;

    assert_in_range(p->checksums.count, 45, CLIP_FRAMES - 1);
    assert_contains(p->warnings, "is damaged");
}

static void stream_joined_in_mid_gop_starts_at_its_first_keyframe(void **state) {
    const char *whole = clip("a.ts", PICTURE X264);
    const checksums expected = reference_checksums(whole, "yuv420p");
    (void)state;

    test_must_run("tail -c +%d '%s' >'%s'", 188 * 50 + 1, whole, test_scratch("joined.ts"));
    const playback *p = play(fwr_decoder_params(.url = test_scratch("joined.ts")));
    assert_same_checksums(&p->checksums, &expected, 15, 45);
    assert_steady(p, 0, 30);
}

static void stream_with_no_keyframe_is_refused(void **state) {
    const char *path = clip("no-key.ts", test_text("-i '%s' -c copy -bsf:v noise=amount=0:drop=key "
                                                   "-copyinkf",
                                                   clip("a.ts", PICTURE X264)));
    (void)state;

    assert_contains(refusal(fwr_decoder_params(.url = path), FWR_ERR_INPUT), "could be decoded");
}

static void probe_agrees_with_what_decodes(void **state) {
    fwr_decoder_support support = *fwr_decoder_support();
    int count = 0;
    (void)state;

    for (; fwr_decoder_probe(test_device(), count, &support) == FWR_OK; count++) {
        print_message("%s: software %d, nvdec %d %s\n", support.name, support.software,
                      support.nvdec, support.reason);
        if (!strcmp(support.name, "h264") || !strncmp(support.name, "hevc", 4)) {
            assert_true(support.software);
            assert_int_equal(support.nvdec, has_nvdec());
        }
        assert_int_equal(support.reason[0] != '\0', test_on_cuda() && !support.nvdec);
    }
    assert_int_equal(count, 6);
    assert_status(fwr_decoder_probe(test_device(), count, &support), FWR_END);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_container_gives_the_frames_and_the_rate),
        cmocka_unit_test(lossless_and_fragmented_files_play),
        cmocka_unit_test(avi_with_b_frames_keeps_its_order),
        cmocka_unit_test(raw_stream_wrapped_without_timestamps_keeps_its_order),
        cmocka_unit_test(edit_list_hides_the_frames_before_it),
        cmocka_unit_test(timestamp_gap_stays),
        cmocka_unit_test(late_video_stays_late),
        cmocka_unit_test(timestamp_reset_is_corrected),
        cmocka_unit_test(change_of_size_is_scaled_to_the_first),
        cmocka_unit_test(change_to_pixels_that_nvdec_refuses_goes_on),
        cmocka_unit_test(stream_that_comes_to_need_more_references_plays),
        cmocka_unit_test(other_pixel_formats_lose_nothing),
        cmocka_unit_test(cropped_picture_has_no_band),
        cmocka_unit_test(odd_size_is_kept),
        cmocka_unit_test(colour_metadata_is_honoured),
        cmocka_unit_test(truncated_file_gives_the_frames_before_the_cut),
        cmocka_unit_test(damage_costs_only_its_own_gop),
        cmocka_unit_test(frames_lost_from_matroska_are_not_lost_silently),
        cmocka_unit_test(stream_joined_in_mid_gop_starts_at_its_first_keyframe),
        cmocka_unit_test(stream_with_no_keyframe_is_refused),
        cmocka_unit_test(probe_agrees_with_what_decodes),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
