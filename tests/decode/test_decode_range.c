/* A range has the frames of a full decode, whatever the container, the codec and the shape of the
 * GOPs. FWR_TEST_SEED chooses other shapes and ranges. */
#include "playback.h"

#include "base/arith.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* 12 s, which is long enough for a seek. NVDEC takes nothing much smaller. */
#define SLOW_PICTURE "-f lavfi -i testsrc2=s=160x144:r=5:d=12 "
#define QUICK_PICTURE "-f lavfi -i testsrc2=s=160x144:r=25:d=2.4 "
#define TONE "-f lavfi -i sine=d=2.4:r=32000 -c:a mp2 "
#define BEFORE_WRAP "-output_ts_offset 95420 "
#define ACROSS_WRAP "-output_ts_offset 95441 "
#define NEGATIVE "-output_ts_offset -1 -avoid_negative_ts disabled "

typedef enum codec {
    H264,
    HEVC,
    MPEG2,
    MPEG4
} codec;

typedef enum cut {
    WHOLE,
    COPIED_FROM_MID_GOP, /* in MP4 that makes an edit list */
    HEAD_LOST,
} cut;

typedef struct kind {
    const char *extension;
    const char *arguments;
    codec codec;
    cut cut;
} kind;

static const kind kinds[] = {
    {"mp4", QUICK_PICTURE, H264, WHOLE},
    {"mp4", QUICK_PICTURE TONE, H264, COPIED_FROM_MID_GOP},
    {"mp4", QUICK_PICTURE, HEVC, COPIED_FROM_MID_GOP},
    {"mp4", SLOW_PICTURE, MPEG4, COPIED_FROM_MID_GOP},
    {"mov", SLOW_PICTURE, MPEG2, WHOLE},
    {"mkv", QUICK_PICTURE NEGATIVE, H264, WHOLE},
    {"mkv", QUICK_PICTURE, HEVC, COPIED_FROM_MID_GOP},
    {"mkv", SLOW_PICTURE, MPEG4, WHOLE},
    {"ts", QUICK_PICTURE BEFORE_WRAP, H264, WHOLE},
    {"ts", QUICK_PICTURE TONE ACROSS_WRAP, H264, WHOLE},
    {"ts", QUICK_PICTURE, H264, HEAD_LOST},
    {"ts", QUICK_PICTURE ACROSS_WRAP, MPEG2, WHOLE},
    {"ts", QUICK_PICTURE, MPEG2, HEAD_LOST},
    {"mpg", QUICK_PICTURE TONE, MPEG2, WHOLE},
    {"avi", SLOW_PICTURE, H264, WHOLE},
    {"avi", SLOW_PICTURE, MPEG4, WHOLE},
    {"avi", QUICK_PICTURE TONE, MPEG4, WHOLE},
    {"nut", QUICK_PICTURE, MPEG4, WHOLE},
    {"flv", QUICK_PICTURE, H264, WHOLE},
    {"m2v", QUICK_PICTURE, MPEG2, WHOLE},
    {"m2v", QUICK_PICTURE, MPEG2, HEAD_LOST},
    {"m4v", QUICK_PICTURE "-f m4v ", MPEG4, WHOLE},
};

static uint64_t seed = 1;

static int random_below(int limit) {
    return (int)(test_random(&seed) % (uint32_t)limit);
}

static const char *random_encoder(codec c) {
    const int gop = 3 + random_below(10), b_frames = random_below(4), open = random_below(2);

    if (c == H264)
        return test_text("-c:v libx264 -preset veryfast -pix_fmt yuv420p -x264-params "
                         "keyint=%d:scenecut=0:b-adapt=0:bframes=%d:open-gop=%d",
                         gop, b_frames, open);
    if (c == HEVC)
        return test_text("-c:v libx265 -preset ultrafast -pix_fmt yuv420p -x265-params "
                         "log-level=none:keyint=%d:scenecut=0:bframes=%d:open-gop=%d",
                         gop, b_frames, open);
    return test_text("-c:v %s -q:v 4 -g %d -bf %d -sc_threshold 1000000000 -flags %ccgop",
                     c == MPEG2 ? "mpeg2video" : "mpeg4", gop, b_frames, open ? '-' : '+');
}

static const char *make_clip(int number, const kind *k, const char *encoder) {
    const char *name = test_text("%d.%s", number, k->extension);
    const char *whole = clip(name, test_text("%s%s", k->arguments, encoder));
    const char *cut_name = test_text("cut-%s", name);

    if (k->cut == COPIED_FROM_MID_GOP)
        return clip(cut_name, test_text("-ss 0.7 -i '%s' -c copy", whole));
    if (k->cut == WHOLE)
        return whole;
    test_must_run("tail -c +%d '%s' >'%s'", 188 * 40 + 1, whole, test_scratch(cut_name));
    return test_scratch(cut_name);
}

/* The range starts and ends on a frame, or a little before it. */
static void assert_range(const char *path, const playback *all, int first, int count) {
    const int end = first + count;
    const double start = first ? all->seconds[first] - 0.01 * random_below(2) : 0;
    const double duration =
        end < all->checksums.count ? all->seconds[end] - 0.01 * random_below(2) - start : 0;
    const playback *p = play(fwr_decoder_params(.url = path, .start = start, .duration = duration));

    if (p->checksums.count != count ||
        memcmp(p->checksums.of, all->checksums.of + first, (size_t)count * sizeof(uint32_t)) != 0)
        print_message("from %.3f s for %.3f s\n", start, duration);
    assert_same_checksums(&p->checksums, &all->checksums, first, count);
    if (!all->warnings[0])
        assert_string_equal(p->warnings, "");
    for (int i = 1; i < count; i++)
        assert_true(fabs(p->seconds[i] - p->seconds[0] - all->seconds[first + i] +
                         all->seconds[first]) < 1e-6);
}

/* Frames in random order, of a range that starts at frame `first`. */
static void assert_requests(const char *path, const playback *all, int first) {
    playback *p =
        open_playback(fwr_decoder_params(.url = path, .start = first ? all->seconds[first] : 0,
                                         .on_demand = true));
    double shift = 0;

    start_playback(p);
    for (int i = 0; i < 8; i++) {
        const int frame = first + random_below(all->checksums.count - first);

        assert_ok(fwr_request(p->pipeline, frame - first, NULL, TIMEOUT, NULL));
        assert_true(pull_frame(p));
        if (p->checksums.of[i] != all->checksums.of[frame])
            fail_msg("request %d, for frame %d counted from %d, is wrong", i, frame, first);
        if (i == 0 && first)
            shift = all->seconds[frame] - p->seconds[i];
        assert_true(fabs(p->seconds[i] + shift - all->seconds[frame]) < 1e-6);
    }
    close_playback(p);
    if (!all->warnings[0])
        assert_string_equal(p->warnings, "");
}

static void range_has_the_frames_of_a_full_decode(void **state) {
    (void)state;

    for (int i = 0; i < FWR_COUNT(kinds); i++) {
        const char *encoder = random_encoder(kinds[i].codec);
        const char *path = make_clip(i, &kinds[i], encoder);

        print_message("%s: %s\n", strrchr(path, '/') + 1, encoder);
        const playback *all = play(fwr_decoder_params(.url = path));
        const int frames = all->checksums.count;

        assert_in_range(frames, kinds[i].cut == WHOLE ? CLIP_FRAMES : 30, CLIP_FRAMES);
        assert_true(all->seconds[0] >= 0 && all->seconds[0] < 0.05);
        assert_range(path, all, 0, 1 + random_below(frames - 1));

        const int tail = 1 + random_below(8);
        assert_range(path, all, frames - tail, tail);
        for (int round = 0; round < (has_nvdec() ? 1 : 4); round++) {
            const int first = 1 + random_below(frames - 1);

            assert_range(path, all, first, 1 + random_below(FWR_MIN(frames - first, 8)));
        }
        if (kinds[i].codec == MPEG2 || kinds[i].codec == MPEG4) {
            assert_requests(path, all, 0);
            assert_requests(path, all, 1 + random_below(frames / 2));
        }
    }
}

/* The decoder is drained before it has output the recovery point at which it started. */
static void short_open_gops_at_the_end_lose_no_frame(void **state) {
    const char *path = clip("short.mp4", QUICK_PICTURE
                            "-frames:v 13 " X264_WITH(":keyint=3:bframes=2:open-gop=1"));
    const playback *all = play(fwr_decoder_params(.url = path));
    (void)state;

    for (int first = 8; first < 13; first++)
        assert_range(path, all, first, 13 - first);
}

static void avi_with_b_frames_and_audio_starts_at_zero(void **state) {
    const char *path = clip("b.avi", QUICK_PICTURE TONE X264);
    (void)state;

    assert_int_equal(play(fwr_decoder_params(.url = path, .duration = 1))->checksums.count, 25);
    assert_true(play(fwr_decoder_params(.url = path))->seconds[0] == 0);
}

static void start_and_requests_decode_only_the_last_gops_of_mpeg2_and_mpeg4(void **state) {
    const char *const paths[] = {clip("seek.avi", SLOW_PICTURE "-c:v mpeg4 -g 6 -bf 2"),
                                 clip("seek.mp4", SLOW_PICTURE "-c:v mpeg4 -g 6"),
                                 clip("seek.ts", SLOW_PICTURE "-c:v mpeg2video -g 6 -bf 2"),
                                 clip("seek.m2v", SLOW_PICTURE "-c:v mpeg2video -g 6 -bf 2"),
                                 clip("seek.m4v", SLOW_PICTURE "-c:v mpeg4 -g 6 -bf 2 -f m4v")};
    (void)state;

    for (int i = 0; i < FWR_COUNT(paths); i++) {
        const playback *p = play(fwr_decoder_params(.url = paths[i], .start = 11.6));

        assert_int_equal(p->checksums.count, 2);
        /* Two GOPs, and a packet for each of up to 16 threads before the first frame. */
        assert_in_range(p->packets, 2, 36);

        playback *asked = open_playback(fwr_decoder_params(.url = paths[i], .on_demand = true));
        start_playback(asked);
        assert_ok(fwr_request(asked->pipeline, 58, NULL, TIMEOUT, NULL));
        assert_true(pull_frame(asked));
        close_playback(asked);
        assert_int_equal(asked->checksums.of[0], p->checksums.of[0]);
        assert_in_range(asked->packets, 2, 36);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(range_has_the_frames_of_a_full_decode),
        cmocka_unit_test(short_open_gops_at_the_end_lose_no_frame),
        cmocka_unit_test(avi_with_b_frames_and_audio_starts_at_zero),
        cmocka_unit_test(start_and_requests_decode_only_the_last_gops_of_mpeg2_and_mpeg4),
    };
    const char *given = getenv("FWR_TEST_SEED");

    if (given)
        seed = strtoull(given, NULL, 10);
    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
