/* The frames that a decoder on demand keeps, and the numbers of pulled frames. */
#include "playback.h"

#include "api/graph.h"
#include "base/arith.h"
#include "media/decode/context.h"
#include "media/decode/stage.h"
#include "support/driver.h"

typedef struct viewer {
    playback *playback;
    checksums expected;
} viewer;

static const char *closed_gops(void) {
    return clip("closed.mp4", PICTURE X264);
}

static viewer open_viewer(const char *path, int cache_frames) {
    const viewer v = {open_playback(fwr_decoder_params(.url = path, .on_demand = true,
                                                       .cache_frames = cache_frames)),
                      reference_checksums(path, "yuv420p")};

    start_playback(v.playback);
    test_driver_seal();
    return v;
}

static void close_viewer(const viewer *v) {
    test_driver_unseal();
    close_playback(v->playback);
}

/* Checks the frame, and returns how many packets were decoded for it. */
static int64_t show(const viewer *v, int index) {
    const playback *p = v->playback;
    const fwr_decode_counts *counts = fwr_decoder_counts(fwr_graph_stage(p->pipeline, 0));
    const int64_t before = counts->packets;
    const fwr_rational base = p->info.time_base;
    fwr_frame *frame;

    assert_ok(fwr_request(p->pipeline, index, NULL, TIMEOUT, NULL));
    assert_ok(fwr_pull(p->output, TIMEOUT, &frame));
    assert_int_equal(fwr_frame_index(frame), index);
    assert_int_equal(checksum_of(fwr_frame_image(frame)), v->expected.of[index]);
    assert_int_equal(fwr_frame_image(frame)->pts * 30 * base.num, (int64_t)index * base.den);
    fwr_release(frame);
    return counts->packets - before;
}

static void step_back_inside_a_gop_decodes_nothing(void **state) {
    const viewer v = open_viewer(closed_gops(), 16);
    (void)state;

    assert_true(show(&v, 43) > 0);
    for (int i = 42; i >= 30; i--)
        assert_int_equal(show(&v, i), 0);
    assert_int_equal(show(&v, 43), 0);
    close_viewer(&v);
}

static void playing_backwards_decodes_each_gop_once(void **state) {
    const viewer v = open_viewer(closed_gops(), 15);
    int decodes = 0;
    (void)state;

    for (int i = CLIP_FRAMES - 1; i >= 0; i--)
        decodes += show(&v, i) > 0;
    assert_int_equal(decodes, CLIP_FRAMES / 15);
    close_viewer(&v);
}

static void random_access_decodes_no_more_than_without_a_cache(void **state) {
    const viewer cached = open_viewer(closed_gops(), 8);
    (void)state;

    show(&cached, 58);
    show(&cached, 13);
    const int64_t packets = show(&cached, 38);
    assert_true(show(&cached, 37) > 0);
    assert_int_equal(show(&cached, 36), 0);
    close_viewer(&cached);

    const viewer plain = open_viewer(closed_gops(), 0);
    show(&plain, 13);
    assert_int_equal(show(&plain, 38), packets);
    close_viewer(&plain);
}

static void any_walk_is_exact_with_a_small_cache(void **state) {
    const char *const paths[] = {clip("open.mp4", PICTURE X264_WITH(":open-gop=1")),
                                 clip("range.h264", PICTURE X264)};
    uint64_t seed = 3;
    (void)state;

    /* Without an index, each long step back reopens FFmpeg's NVDEC. */
    for (int i = 0; i < (has_nvdec() ? 1 : FWR_COUNT(paths)); i++) {
        const viewer v = open_viewer(paths[i], 5);

        for (int step = 0, index = 20; step < 40; step++) {
            const int reach = step % 8 ? 4 : 25;

            index += (int)(test_random(&seed) % (uint32_t)(2 * reach + 1)) - reach + CLIP_FRAMES;
            index %= CLIP_FRAMES;
            show(&v, index);
        }
        close_viewer(&v);
    }
}

static void cache_needs_a_decoder_on_demand(void **state) {
    (void)state;
    assert_contains(
        refusal(fwr_decoder_params(.url = closed_gops(), .cache_frames = 4), FWR_ERR_USAGE),
        "on demand");
}

static void frames_of_a_range_count_from_its_start(void **state) {
    playback *p = open_playback(fwr_decoder_params(.url = closed_gops(), .start = 1.5));
    fwr_frame *frame;
    int64_t count = 0;
    (void)state;

    start_playback(p);
    while (fwr_pull(p->output, TIMEOUT, &frame) == FWR_OK) {
        assert_int_equal(fwr_frame_index(frame), count++);
        fwr_release(frame);
    }
    assert_int_equal(count, 15);
    close_playback(p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(step_back_inside_a_gop_decodes_nothing),
        cmocka_unit_test(playing_backwards_decodes_each_gop_once),
        cmocka_unit_test(random_access_decodes_no_more_than_without_a_cache),
        cmocka_unit_test(any_walk_is_exact_with_a_small_cache),
        cmocka_unit_test(cache_needs_a_decoder_on_demand),
        cmocka_unit_test(frames_of_a_range_count_from_its_start),
    };

    test_driver_watch();
    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
