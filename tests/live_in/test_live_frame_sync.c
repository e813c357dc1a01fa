/* Frame sync of live inputs: each goes on while the other is silent. */
#include "viewer.h"

#include "sync/numbered_clips.h"

#include <math.h>

/* How many frames the second output's is ahead of the first's, by the senders' own counts. */
static int skew(const viewer *v, int head_start) {
    const int apart = (v->number[1] - v->number[0] + head_start) % SENDER_CYCLE;

    return (apart + SENDER_CYCLE * 3 / 2) % SENDER_CYCLE - SENDER_CYCLE / 2;
}

static viewer *watch_both(fwr_decoder_params *first, fwr_decoder_params *second) {
    viewer *v = viewer_make();

    viewer_add(v, first);
    viewer_add(v, second);
    assert_ok(fwr_pipeline_start(v->pipeline));
    return v;
}

/* The second is connected to half a second later, and its timestamps begin then. */
static void cameras_are_paired_by_arrival_and_offset(void **state) {
    for (int frames = 0; frames <= 15; frames += 15) {
        sender *a = sender_start(SENDER_RTSP), *b = sender_start(SENDER_UDP);
        viewer *v = watch_both(LIVE(.url = a->url),
                               LIVE(.url = b->url, .offset = (double)-frames / SENDER_RATE));
        int near = 0;

        while (near < 10) {
            assert_true(viewer_pull(v));
            assert_true(fabs(v->time * SENDER_RATE - (v->frames - 1)) < 0.01);
            assert_true(v->frames < 30 * SENDER_RATE);
            near = abs(skew(v, a->captured - b->captured) - frames) <= 3 ? near + 1 : 0;
        }
        viewer_end(v);
        viewer_clear(state);
    }
}

static void either_camera_may_fall_silent_and_return(void **state) {
    sender *senders[2] = {sender_start(SENDER_RTSP), sender_start(SENDER_TCP)};
    viewer *v = watch_both(LIVE(.url = senders[0]->url), LIVE(.url = senders[1]->url));

    (void)state;
    for (int lost = 0; lost < 2; lost++) {
        viewer_await_motion(v, lost);
        senders[lost]->disconnected = true;
        for (int same = 0; same < 25; same = v->step[lost] ? 0 : same + 1)
            assert_true(viewer_pull(v));

        const int last = v->number[lost];
        viewer_await_motion(v, !lost);
        assert_int_equal(v->number[lost], last);

        senders[lost]->disconnected = false;
        viewer_await_motion(v, lost);
    }
    assert_true(fabs(v->time * SENDER_RATE - (v->frames - 1)) < 0.01);
    viewer_end(v);
}

static void steady_pipe_repeats_its_last_frame(void **state) {
    sender *s = sender_start(SENDER_PIPE);
    viewer *v = viewer_start(LIVE(.url = s->url, .steady = true, .timeout = FWR_MS(500)));

    (void)state;
    viewer_await_motion(v, 0);
    s->silent = true;
    for (int same = 0; same < 10 || !viewer_log_contains(v, "has been silent"); same += !v->step[0])
        assert_true(viewer_pull(v));
    s->silent = false;
    viewer_await_motion(v, 0);

    sender_end(s);
    while (viewer_pull(v))
        continue;
    viewer_end(v);
}

static void slow_sink_drops_whole_sets(void **state) {
    sender *a = sender_start(SENDER_TCP), *b = sender_start(SENDER_TCP);
    viewer *v = watch_both(fwr_decoder_params(.url = a->url, .live = true),
                           fwr_decoder_params(.url = b->url, .live = true));

    (void)state;
    while (v->time * SENDER_RATE < 2 * v->frames + 20) {
        assert_true(v->frames < 200);
        assert_true(viewer_pull(v));
        sender_wait(a, 4);
    }
    assert_true(viewer_end(v).dropped >= 20);
}

static void file_pairs_with_a_camera_and_ends_the_work(void **state) {
    const char *file = numbered_clip_make(
        &(numbered_clip){.name = "short.mp4", .frames = 25, .rate = {SENDER_RATE, 1}});

    for (int file_input = 0; file_input < 2; file_input++) {
        const char *camera = sender_start(SENDER_TCP)->url;
        viewer *v = watch_both(LIVE(.url = file_input ? camera : file),
                               LIVE(.url = file_input ? file : camera));

        while (viewer_pull(v))
            assert_int_equal(v->number[file_input], v->frames - 1);
        assert_int_equal(v->frames, 25);
        viewer_end(v);
        assert_true(viewer_log_contains(v, "short.mp4, the shortest input, after 0.50 s"));
        viewer_clear(state);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        live_test(cameras_are_paired_by_arrival_and_offset),
        live_test(either_camera_may_fall_silent_and_return),
        live_test(steady_pipe_repeats_its_last_frame),
        live_test(slow_sink_drops_whole_sets),
        live_test(file_pairs_with_a_camera_and_ends_the_work),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
