/* The H.264 encoder's rate control. */
#include "stream.h"

#include "base/arith.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDTH = 128,
    HEIGHT = 80,
    RATE = 30
};

/* Calm motion, then one second of what `burst` is, then calm motion again. */
static clip clip_with_burst(scene_kind burst, int frames) {
    const clip c = clip_of(&(scene){SCENE_MOTION, 1, 0.6}, WIDTH, HEIGHT, frames);

    for (int i = RATE; i < 2 * RATE; i++)
        scene_draw(&(scene){burst, 2, 9}, i, WIDTH, HEIGHT,
                   c.pixels + (size_t)i * clip_frame_bytes(&c));
    return c;
}

static void average_bitrate_is_met_within_five_percent(void **state) {
    static const struct {
        scene_kind burst;
        fwr_h264_params params;
    } cases[] = {{SCENE_MOTION, {.bitrate = 60000, .b_frames = 3}},
                 {SCENE_CUTS, {.bitrate = 400000, .b_frames = 3}},
                 {SCENE_FADE, {.bitrate = 150000, .b_frames = 1, .gop_size = 25}},
                 {SCENE_FLAT, {.bitrate = 100000, .low_delay = true}}};
    (void)state;

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        const clip source = clip_with_burst(cases[i].burst, 5 * RATE);
        stream s = stream_encode(test_device(), &source, cases[i].params, 4);
        const double ratio = 8.0 * (double)s.bytes.size / 5 / (double)cases[i].params.bitrate;

        if (fabs(ratio - 1) > 0.05)
            fail_msg("case %d has %.3f times the bitrate", i, ratio);
        assert_int_equal(stream_first_mismatch(&s), -1);
        stream_free(&s);
        free(source.pixels);
    }
}

/* The first QP is a guess, and a still scene costs far less than it assumes. */
static void one_second_meets_its_bitrate_too(void **state) {
    static const double speeds[] = {0.02, 0.3, 3};
    const fwr_h264_params params = {.bitrate = 200000, .b_frames = 3};
    (void)state;

    for (int i = 0; i < FWR_COUNT(speeds); i++) {
        const clip source = clip_of(&(scene){SCENE_MOTION, 1, speeds[i]}, WIDTH, HEIGHT, RATE);
        stream s = stream_encode(test_device(), &source, params, 4);
        const double ratio = 8.0 * (double)s.bytes.size / (double)params.bitrate;

        if (fabs(ratio - 1) > 0.05)
            fail_msg("speed %g has %.3f times the bitrate", speeds[i], ratio);
        stream_free(&s);
        free(source.pixels);
    }
}

/* The leaky bucket of C.1, which starts nine tenths full. */
static bool underflows(const stream *s, const fwr_h264_params *p) {
    double fullness = 0.9 * (double)p->buffer_size;

    for (int i = 0; i < s->reconstruction.frames; i++) {
        fullness -= (double)s->pictures[i].bits;
        if (fullness < 0)
            return true;
        fullness = fmin(fullness + (double)p->max_bitrate / RATE, (double)p->buffer_size);
    }
    return false;
}

static void cap_holds_through_a_burst_whatever_the_memory(void **state) {
    const clip source = clip_with_burst(SCENE_NOISE, 3 * RATE);
    const fwr_h264_params cases[] = {
        {.qp = 12, .max_bitrate = 500000, .buffer_size = 250000, .b_frames = 3},
        {.bitrate = 400000, .max_bitrate = 400000, .buffer_size = 100000, .b_frames = 2},
        {.qp = 12, .max_bitrate = 500000, .buffer_size = 60000, .low_delay = true}};
    stream uncapped = stream_encode(test_device(), &source, (fwr_h264_params){.qp = 12}, 1);
    (void)state;

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        stream one = stream_encode(test_device(), &source, cases[i], 1);
        stream five = stream_encode(test_device(), &source, cases[i], 5);

        assert_true(underflows(&uncapped, &cases[i]));
        assert_false(underflows(&one, &cases[i]));
        assert_true(8.0 * (double)one.bytes.size > 0.7 * 3 * (double)cases[i].max_bitrate);
        assert_true(fwr_bytes_equal(&one.bytes, &five.bytes));
        assert_int_equal(stream_first_mismatch(&five), -1);
        stream_free(&one);
        stream_free(&five);
    }
    stream_free(&uncapped);
    free(source.pixels);
}

static void low_delay_holds_no_frame_back(void **state) {
    const clip source = clip_of(&(scene){SCENE_CUTS, 3, 2}, WIDTH, HEIGHT, 20);
    stream s =
        stream_encode(test_device(), &source, (fwr_h264_params){.qp = 20, .low_delay = true}, 1);
    (void)state;

    for (int i = 0; i < source.frames; i++) {
        assert_int_equal(s.pictures[i].pts, i);
        assert_int_equal(s.pictures[i].dts, i);
        assert_int_equal(s.pictures[i].sent, i + 1);
    }
    stream_free(&s);
    free(source.pixels);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(average_bitrate_is_met_within_five_percent),
        cmocka_unit_test(one_second_meets_its_bitrate_too),
        cmocka_unit_test(cap_holds_through_a_burst_whatever_the_memory),
        cmocka_unit_test(low_delay_holds_no_frame_back),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
