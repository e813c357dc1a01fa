/* Sinks that may drop: which frames they get, and that they block no other sink. */
#include "probe.h"

#include <jansson.h>
#include <string.h>

enum {
    MANY = 200
};

#define set_drop(p, sink, ...) assert_ok(fwr_set_drop(p, sink, fwr_drop_params(__VA_ARGS__)))

/* A live source: it would lose a frame rather than wait. */
static void push_live(fwr_pipeline *p, fwr_port *input, uint64_t number, int held) {
    assert_ok(push_numbered(input, number, NULL, FWR_NO_WAIT, NULL));
    await_idle(p, held);
}

static void assert_seen(const probe *pr, const uint64_t *expected, int count) {
    assert_int_equal(pr->entered, count);
    assert_memory_equal(pr->seen, expected, (size_t)count * sizeof *expected);
}

/* Pushes MANY frames at an output that nobody pulls, and checks those that it then has. */
static void assert_output_keeps(fwr_drop_policy policy, int frames, uint64_t first) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in = add_grey_input(p, ), *out = fwr_add_output(p, in, NULL);

    set_drop(p, out, .policy = policy, .frames = frames);
    assert_ok(fwr_pipeline_start(p));
    for (int i = 0; i < MANY; i++)
        push_live(p, in, i, 0);
    for (int i = 0; i < frames; i++)
        assert_int_equal(must_pull(out), first + i);

    assert_ok(fwr_pipeline_finish(p, TIMEOUT));
    assert_counts(p, out, frames, 0, MANY - frames, 0);
    fwr_pipeline_destroy(p);
}

static void dropping_the_oldest_leaves_the_last_frames(void **state) {
    (void)state;
    assert_output_keeps(FWR_DROP_OLDEST, 3, MANY - 3);
    assert_output_keeps(FWR_DROP_OLDEST, 1, MANY - 1);
}

static void dropping_the_newest_leaves_the_first_frames(void **state) {
    (void)state;
    assert_output_keeps(FWR_DROP_NEWEST, 3, 0);
}

static void a_later_policy_replaces_an_earlier_one(void **state) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in = add_grey_input(p, ), *out = fwr_add_output(p, in, NULL);
    (void)state;

    set_drop(p, out, .policy = FWR_DROP_OLDEST);
    set_drop(p, out, .policy = FWR_DROP_NEVER);
    assert_ok(fwr_pipeline_start(p));
    fill(p, in, 0, 0);
    assert_int_equal(must_pull(out), 0);
    fwr_pipeline_destroy(p);
}

static void a_stuck_preview_costs_a_recording_nothing(void **state) {
    probe recording = {.sink = true}, preview = {.sink = true, .held = true};
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in = add_grey_input(p, );
    fwr_port *shown = add_probe(p, &in, 1, &preview), *kept = add_probe(p, &in, 1, &recording);
    (void)state;

    set_drop(p, shown, .policy = FWR_DROP_OLDEST, .frames = 3);
    assert_ok(fwr_pipeline_start(p));
    test_driver_seal();
    must_push(in, 0, NULL);
    probe_await(&preview, 1);
    for (int i = 1; i < MANY; i++)
        push_live(p, in, i, 1);
    assert_counts(p, kept, MANY, 0, 0, 0);

    probe_pass(&preview, 2);
    probe_await(&preview, 3);
    assert_seen(&preview, (uint64_t[]){0, MANY - 2, MANY - 1}, 3);

    /* The recording is closed too, while the preview is still at its last frame. */
    assert_status(fwr_pipeline_finish(p, SHORT_WAIT), FWR_TIMEOUT);
    probe_await_finish(&recording);
    assert_false(preview.finished);

    probe_open(&preview);
    assert_ok(fwr_pipeline_finish(p, TIMEOUT));
    assert_true(recording.complete && preview.complete);
    assert_counts(p, shown, 3, 0, MANY - 3, 0);
    test_driver_unseal();
    fwr_pipeline_destroy(p);
}

static int64_t steps_in_lane(fwr_pipeline *p, const char *name) {
    char *text = fwr_pipeline_stats(p);
    json_t *stats = json_loads(text, 0, NULL), *lane;
    int64_t steps = -1;
    size_t i;

    json_array_foreach(json_object_get(stats, "lanes"), i, lane) {
        if (strcmp(json_string_value(json_object_get(lane, "name")), name) == 0)
            steps = json_integer_value(json_object_get(lane, "steps"));
    }
    json_decref(stats);
    fwr_free(text);
    return steps;
}

static void a_file_is_recorded_whole_past_an_output_that_nobody_pulls(void **state) {
    const char *clip = test_scratch("clip.y4m"), *copy = test_scratch("copy.y4m");
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    (void)state;

    test_must_run("ffmpeg -v error -f lavfi -i testsrc2=s=64x32 -frames:v %d '%s'", MANY, clip);
    fwr_port *source = fwr_add_decoder(p, fwr_decoder_params(.url = clip));
    fwr_port *file = fwr_add_encoder(p, source, fwr_encoder_params(.url = copy));
    fwr_port *out = fwr_add_output(p, source, fwr_output_params(.format = FWR_RGBA));
    set_drop(p, out, .policy = FWR_DROP_NEWEST);
    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_pipeline_wait(p, TIMEOUT));

    assert_counts(p, file, MANY, 0, 0, 0);
    assert_counts(p, out, 0, 0, MANY, 0);
    assert_int_equal(steps_in_lane(p, "compute"), 2);
    fwr_pipeline_destroy(p);
    test_must_run("[ \"$(tail -n +2 '%s' | cksum)\" = \"$(tail -n +2 '%s' | cksum)\" ]", clip,
                  copy);
}

/* Time is counted in source frames: the caller pulls after every `slowness`th push. Returns the
 * highest latency of a pulled frame. */
static int worst_latency(fwr_drop_policy policy, int rate, int slowness, bool wastes_work) {
    probe work = {0};
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in = add_grey_input(p, .frame_rate = {rate, 1});
    fwr_port *out = fwr_add_output(p, add_probe(p, &in, 1, &work), NULL);
    int pulled = 0, worst = 0;

    set_drop(p, out, .policy = policy);
    assert_ok(fwr_pipeline_start(p));
    for (int now = 0; now < MANY; now++) {
        push_live(p, in, now, 0);
        if (now % slowness == 0) {
            const int latency = now - (int)must_pull(out);

            worst = latency > worst ? latency : worst;
            pulled++;
            await_idle(p, 0);
        }
    }

    /* Beside those pulled, only the few that are ready now have cost any work. */
    assert_int_equal(work.entered > pulled + 4, wastes_work);
    if (test_on_cuda())
        assert_int_equal(steps_in_lane(p, "download"), work.entered);
    fwr_pipeline_destroy(p);
    return worst;
}

static void a_sink_at_half_speed_is_under_half_a_second_behind(void **state) {
    static const int rates[] = {10, 25, 30, 60};
    (void)state;

    for (int i = 0; i < 4; i++) {
        assert_in_range(worst_latency(FWR_DROP_OLDEST, rates[i], 2, false) * 1000 / rates[i], 1,
                        400);
        assert_in_range(worst_latency(FWR_DROP_NEWEST, rates[i], 2, false) * 1000 / rates[i], 1,
                        400);
    }
}

static void a_very_slow_sink_still_gets_fresh_frames(void **state) {
    (void)state;
    assert_in_range(worst_latency(FWR_DROP_OLDEST, 30, 50, true) * 1000 / 30, 1, 499);
}

static void fan_in_drops_whole_sets(void **state) {
    probe join = {.sink = true, .held = true};
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in[] = {add_grey_input(p, .queue = 4), add_grey_input(p, )};
    probe pair = {0};
    fwr_port *paired = add_probe(p, in, 2, &pair), *sink = add_probe(p, &paired, 1, &join);
    (void)state;

    set_drop(p, sink, .policy = FWR_DROP_OLDEST, .frames = 2);
    assert_ok(fwr_pipeline_start(p));

    /* One input is three frames ahead; the probe fails on a pair of different frames. */
    for (int i = 0; i < MANY + 3; i++) {
        if (i < MANY)
            must_push(in[0], i, NULL);
        if (i >= 3)
            must_push(in[1], i - 3, NULL);
    }
    probe_await(&join, 1);
    probe_open(&join);
    assert_ok(fwr_pipeline_finish(p, TIMEOUT));
    assert_seen(&join, (uint64_t[]){0, MANY - 1}, 2);
    assert_int_equal(pair.entered, 2);
    assert_counts(p, sink, 2, 0, MANY - 2, 0);
    fwr_pipeline_destroy(p);
}

static void a_slow_stage_before_two_dropping_sinks_blocks_no_source(void **state) {
    probe shared = {.held = true}, first = {.sink = true}, second = {.sink = true};
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in = add_grey_input(p, ), *made = add_probe(p, &in, 1, &shared);
    fwr_port *sinks[] = {add_probe(p, &made, 1, &first), add_probe(p, &made, 1, &second)};
    (void)state;

    set_drop(p, sinks[0], .policy = FWR_DROP_OLDEST, .frames = 2);
    set_drop(p, sinks[1], .policy = FWR_DROP_NEWEST, .frames = 2);
    assert_ok(fwr_pipeline_start(p));
    for (int i = 0; i < MANY; i++)
        must_push(in, i, NULL);
    probe_open(&shared);
    assert_ok(fwr_pipeline_finish(p, TIMEOUT));
    assert_seen(&first, (uint64_t[]){0, MANY - 1}, 2);
    assert_counts(p, sinks[1], 2, 0, MANY - 2, 0);
    fwr_pipeline_destroy(p);
}

static void a_job_that_no_sink_got_was_dropped_and_still_signals(void **state) {
    fwr_timeline *timeline = fwr_timeline_create(test_device(), NULL);
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    probe work = {0};
    fwr_port *in = add_grey_input(p, );
    fwr_port *out = fwr_add_output(p, add_probe(p, &in, 1, &work), NULL);
    (void)state;

    set_drop(p, out, .policy = FWR_DROP_NEWEST, .frames = 1);
    assert_ok(fwr_pipeline_start(p));
    const fwr_job_id kept = must_push(in, 0, NULL);
    const fwr_job_id lost =
        must_push(in, 1, fwr_job_params(.signals = &(fwr_point){timeline, 7}, .signal_count = 1));

    assert_status(fwr_job_wait(p, lost, TIMEOUT), FWR_DROPPED);
    assert_int_equal(fwr_timeline_value(timeline), 7);
    assert_int_equal(must_pull(out), 0);
    assert_ok(fwr_job_wait(p, kept, TIMEOUT));
    fwr_pipeline_destroy(p);
    assert_ok(fwr_timeline_destroy(timeline));
}

static void assert_refused(bool sink, bool any_order, const fwr_drop_params *params,
                           const char *why) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in = add_grey_input(p, );
    fwr_port *out = fwr_add_output(p, in, fwr_output_params(.any_order = any_order));

    assert_status(fwr_set_drop(p, sink ? out : in, params), FWR_ERR_USAGE);
    assert_status(fwr_pipeline_start(p), FWR_ERR_USAGE);
    assert_contains(fwr_last_error(), why);
    fwr_pipeline_destroy(p);
}

static void wrong_policies_are_refused(void **state) {
    (void)state;
    assert_refused(false, false, fwr_drop_params(.policy = FWR_DROP_OLDEST), "only a sink");
    assert_refused(true, true, fwr_drop_params(.policy = FWR_DROP_OLDEST), "in any order");
    assert_refused(true, false, fwr_drop_params(.policy = 3), "fwr_drop_policy");
    assert_refused(true, false, fwr_drop_params(.frames = 1025), "0 to 1024");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dropping_the_oldest_leaves_the_last_frames),
        cmocka_unit_test(dropping_the_newest_leaves_the_first_frames),
        cmocka_unit_test(a_later_policy_replaces_an_earlier_one),
        cmocka_unit_test(a_stuck_preview_costs_a_recording_nothing),
        cmocka_unit_test(a_file_is_recorded_whole_past_an_output_that_nobody_pulls),
        cmocka_unit_test(a_sink_at_half_speed_is_under_half_a_second_behind),
        cmocka_unit_test(a_very_slow_sink_still_gets_fresh_frames),
        cmocka_unit_test(fan_in_drops_whole_sets),
        cmocka_unit_test(a_slow_stage_before_two_dropping_sinks_blocks_no_source),
        cmocka_unit_test(a_job_that_no_sink_got_was_dropped_and_still_signals),
        cmocka_unit_test(wrong_policies_are_refused),
    };

    test_driver_watch();
    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
