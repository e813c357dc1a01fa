/* One live input: its frames, their timestamps, and a pipeline that cannot keep up with it. */
#include "viewer.h"

#include "base/os/clock.h"
#include "sync/numbered_clips.h"

#include <math.h>
#include <sys/stat.h>

static const char *recording(const char *name) {
    return numbered_clip_make(
        &(numbered_clip){.name = name, .frames = 40, .rate = {SENDER_RATE, 1}});
}

static void rtsp_tcp_and_pipes_give_every_frame_in_order(void **state) {
    static const sender_kind kinds[] = {SENDER_RTSP, SENDER_TCP, SENDER_PIPE};

    for (int i = 0; i < 3; i++) {
        viewer *v = viewer_start(
            LIVE(.url = sender_start(kinds[i])->url, .duration = 0.7, .timeout = TIMEOUT));

        while (viewer_pull(v)) {
            assert_int_equal(v->step[0], 1);
            assert_true(fabs(v->time * SENDER_RATE - (v->frames - 1)) < 0.01);
        }
        assert_int_equal(v->frames, 35);
        viewer_clear(state);
    }
}

/* Were nothing dropped, the viewer would end 150 frames behind. */
static void slow_sink_does_not_fall_behind(void **state) {
    sender *s = sender_start(SENDER_TCP);
    viewer *v = viewer_start(fwr_decoder_params(.url = s->url, .live = true, .timeout = TIMEOUT));

    (void)state;
    while (v->frames < 50) {
        assert_true(viewer_pull(v));
        sender_wait(s, 4);
    }
    assert_true(v->time * SENDER_RATE > 150);

    /* Each frame of that time is a job, even those that were never decoded. */
    sender_wait(s, 60);
    viewer_await_motion(v, 0);
    const fwr_counts counts = viewer_end(v);
    assert_true(counts.dropped > 100);
    assert_in_range(counts.admitted, llround(v->time * SENDER_RATE) + 1, s->captured);
}

static void file_and_pipe_that_could_run_ahead_play_in_real_time(void **state) {
    const char *pipe = test_scratch("quick");

    assert_int_equal(mkfifo(pipe, 0600), 0);
    test_must_run("timeout 60 cp '%s' '%s' >/dev/null 2>&1 &", recording("quick.mkv"), pipe);
    for (int i = 0; i < 2; i++) {
        viewer *v = viewer_make();

        viewer_add(v, LIVE(.url = i ? recording("quick.mp4") : pipe, .start = 0.2));
        const int64_t began = fwr_now();
        assert_ok(fwr_pipeline_start(v->pipeline));
        while (viewer_pull(v)) {
            assert_int_equal(v->number[0], 10 + v->frames - 1);
            assert_true((double)(fwr_now() - began) / FWR_SECONDS(1) >= v->time);
        }
        assert_int_equal(v->frames, 30);
        viewer_clear(state);
    }
}

static void late_frames_of_a_file_are_dropped_and_counted(void **state) {
    for (int i = 0; i < 2; i++) {
        viewer *v =
            viewer_start(fwr_decoder_params(.url = recording(i ? "quick.mp4" : "quick.h264"),
                                            .live = true, .max_delay = FWR_MS(50)));

        fwr_sleep(FWR_MS(500));
        while (viewer_pull(v))
            assert_int_equal(v->number[0], llround(v->time * SENDER_RATE));

        const fwr_counts counts = viewer_end(v);
        assert_true(counts.dropped >= 10);
        assert_int_equal(counts.delivered + counts.dropped, 40);
        viewer_clear(state);
    }
}

/* As those of a screen's capture do. */
static void timestamps_may_count_from_1970(void **state) {
    const char *file = numbered_clip_make(&(numbered_clip){
        "epoch.mkv", 10, {SENDER_RATE, 1}, .arguments = CLIP_H264 "-output_ts_offset 1800000000"});
    viewer *v = viewer_start(LIVE(.url = file, .format = "matroska"));

    (void)state;
    while (viewer_pull(v))
        assert_true(fabs(v->time * SENDER_RATE - v->number[0]) < 0.01);
    assert_int_equal(v->frames, 10);
}

static void first_frame_can_be_seen_before_the_start(void **state) {
    viewer *v = viewer_make();
    uint8_t pixels[64 * 64 * 3 / 2];
    fwr_image image = {.data = {pixels}, .format = FWR_I420};
    fwr_file_info *info = fwr_file_info(.width = 0);

    (void)state;
    viewer_add(v, LIVE(.url = sender_start(SENDER_RTSP)->url));
    assert_ok(fwr_decoder_peek(v->pipeline, v->decoders[0], &image));
    assert_ok(fwr_decoder_describe(v->decoders[0], info));
    assert_string_equal(test_text("%s %s %s", info->container, info->codec, info->stored_format),
                        "rtsp h264 yuv420p");

    assert_ok(fwr_pipeline_start(v->pipeline));
    assert_true(viewer_pull(v));
    assert_int_equal(frame_number_of(pixels[64 * 64 - 1]), v->number[0]);
    assert_int_equal(pixels[sizeof pixels - 1], 128);
    assert_status(fwr_decoder_peek(v->pipeline, v->decoders[0], &image), FWR_ERR_USAGE);
}

static void params_that_contradict_are_refused(void **state) {
    const char *url = recording("quick.mp4");
    const fwr_decoder_params *const wrong[] = {
        fwr_decoder_params(.url = url, .timeout = 1),
        LIVE(.url = url, .on_demand = true),
        LIVE(.url = url, .timeout = -2),
        LIVE(.url = url, .options = (const char *[]){"probesize", NULL}),
        LIVE(.url = url, .options = (const char *[]){"probe_size=1", NULL}),
    };

    (void)state;
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        viewer *v = viewer_make();

        assert_null(fwr_add_decoder(v->pipeline, wrong[i]));
        assert_status(fwr_pipeline_start(v->pipeline), FWR_ERR_USAGE);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        live_test(rtsp_tcp_and_pipes_give_every_frame_in_order),
        live_test(slow_sink_does_not_fall_behind),
        live_test(file_and_pipe_that_could_run_ahead_play_in_real_time),
        live_test(late_frames_of_a_file_are_dropped_and_counted),
        live_test(timestamps_may_count_from_1970),
        live_test(first_frame_can_be_seen_before_the_start),
        live_test(params_that_contradict_are_refused),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
