/* A live input that is lost: it comes back, is given up, or its wait is ended. */
#include "viewer.h"

#include "base/os/clock.h"

/* Discards frames until a pull gives none, and returns its status. */
static fwr_status drain(const viewer *v, fwr_timeout timeout) {
    fwr_status status;
    fwr_frame *frame;

    for (int i = 0; (status = fwr_pull(v->outputs[0], timeout, &frame)) == FWR_OK; i++) {
        fwr_release(frame);
        assert_true(i < TIMEOUT_FRAMES);
    }
    return status;
}

/* The time that passed stays in the timestamps, though the sender's own begin again. */
static void silent_sender_is_reconnected(void **state) {
    static const sender_kind kinds[] = {SENDER_RTSP, SENDER_UDP};

    for (int i = 0; i < 2; i++) {
        sender *s = sender_start(kinds[i]);
        viewer *v = viewer_start(LIVE(.url = s->url, .timeout = FWR_MS(1500)));

        viewer_await_motion(v, 0);
        s->silent = true;
        while (!viewer_log_contains(v, "has been silent for 1.5 s; connecting again")) {
            assert_true(s->captured < TIMEOUT_FRAMES);
            sender_wait(s, 1);
        }
        s->disconnected = true;
        sender_wait(s, 2);
        s->disconnected = s->silent = false;

        for (double before = v->time; viewer_pull(v) && v->time < before + 1.4;)
            before = v->time;
        viewer_await_motion(v, 0);
        assert_true(viewer_log_contains(v, "is back after"));
        assert_int_equal(viewer_end(v).dropped, 0);
        viewer_clear(state);
    }
}

static void reconnection_backs_off(void **state) {
    sender *s = sender_start(SENDER_TCP);
    viewer *v = viewer_start(LIVE(.url = s->url, .reconnect_for = FWR_SECONDS(2)));

    (void)state;
    s->disconnected = true;
    while (viewer_pull(v))
        continue;
    assert_true(viewer_log_contains(v, "was closed by its sender; connecting again"));
    assert_in_range(s->connections, 2, 1 + 3); /* after 0.25, 0.75 and 1.75 s */
    viewer_end(v);
}

static void sender_that_stays_silent_is_given_up_as_a_failure(void **state) {
    sender *s = sender_start(SENDER_RTSP);
    viewer *v = viewer_start(LIVE(.url = s->url, .timeout = FWR_MS(1500), .reconnect_for = 1));

    (void)state;
    s->silent = true;
    assert_status(drain(v, TIMEOUT), FWR_ERR_INPUT);
    assert_contains(fwr_last_error(), "rtsp://127.0.0.1");
    assert_contains(fwr_last_error(), "has been silent for 1.5 s, and it did not come back");
    assert_null(strstr(fwr_last_error(), "tellnobody"));
}

static void duration_ends_a_stream_that_has_fallen_silent(void **state) {
    sender *s = sender_start(SENDER_TCP);
    viewer *v = viewer_start(LIVE(.url = s->url, .duration = 1, .timeout = FWR_FOREVER));

    (void)state;
    s->silent = true;
    while (viewer_pull(v))
        assert_true(v->time < 1);
    viewer_end(v);
}

static void stop_and_abort_end_a_wait_for_frames(void **state) {
    for (int i = 0; i < 4; i++) {
        sender *s = sender_start(i < 2 ? SENDER_RTSP : SENDER_PIPE);
        viewer *v = viewer_start(LIVE(.url = s->url, .timeout = FWR_FOREVER));

        s->silent = true;
        assert_status(drain(v, FWR_MS(100)), FWR_TIMEOUT);

        char *waits = fwr_pipeline_explain(v->pipeline);
        assert_null(strstr(waits, "opensesame"));
        assert_contains(waits, i < 2 ? test_text("rtsp://127.0.0.1:%d", s->port) : s->url);
        fwr_free(waits);

        if (i % 2) {
            fwr_pipeline_abort(v->pipeline);
            assert_status(fwr_pipeline_wait(v->pipeline, TIMEOUT), FWR_CANCELLED);
        } else {
            viewer_end(v);
        }
        viewer_clear(state);
    }
}

static void *abort_soon(void *pipeline) {
    fwr_sleep(FWR_MS(100));
    fwr_pipeline_abort(pipeline);
    return NULL;
}

static void abort_ends_a_wait_to_open(void **state) {
    for (sender_kind kind = SENDER_RTSP; kind <= SENDER_PIPE; kind++) {
        sender *s = sender_start(kind);
        viewer *v = viewer_make();
        fwr_thread thread = {0};

        s->silent = true;
        assert_ok(fwr_thread_start(&thread, "abort", abort_soon, v->pipeline));
        assert_null(fwr_add_decoder(v->pipeline, LIVE(.url = s->url, .timeout = FWR_FOREVER)));
        fwr_thread_join(&thread);
        assert_status(fwr_pipeline_start(v->pipeline), FWR_CANCELLED);
        viewer_clear(state);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        live_test(silent_sender_is_reconnected),
        live_test(reconnection_backs_off),
        live_test(sender_that_stays_silent_is_given_up_as_a_failure),
        live_test(duration_ends_a_stream_that_has_fallen_silent),
        live_test(stop_and_abort_end_a_wait_for_frames),
        live_test(abort_ends_a_wait_to_open),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
