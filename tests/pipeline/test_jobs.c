/* Cancelling, deadlines and priorities, through the public API and real threads. */
#include "linear.h"

#include <string.h>

/* Job 0 is held inside the probe on return, so that later ones queue up behind it. */
static fwr_job_id start_held(linear *l, bool any_order) {
    *l = (linear){.probe = {.held = true, .pure = any_order}};
    start_linear(l, fwr_pipeline_params(.depth = 10));

    const fwr_job_id first = must_push(l->in, 0, NULL);
    probe_await(&l->probe, 1);
    return first;
}

static void a_cancelled_job_runs_no_further_step(void **state) {
    fwr_job_id jobs[6];
    linear l;
    (void)state;

    jobs[0] = start_held(&l, false);
    for (uint64_t i = 1; i < 6; i++)
        jobs[i] = must_push(l.in, i, NULL);
    assert_ok(fwr_job_cancel(l.p, jobs[0]));
    assert_ok(fwr_job_cancel(l.p, jobs[3]));
    assert_status(fwr_job_cancel(l.p, jobs[3]), FWR_END);

    /* The step that runs finishes unseen, and its job ends only then. */
    assert_status(fwr_job_wait(l.p, jobs[3], TIMEOUT), FWR_CANCELLED);
    assert_status(fwr_job_wait(l.p, jobs[0], SHORT_WAIT), FWR_TIMEOUT);
    probe_open(&l.probe);
    assert_status(fwr_job_wait(l.p, jobs[0], TIMEOUT), FWR_CANCELLED);

    for (uint64_t i = 1; i < 6; i += i == 2 ? 2 : 1) {
        assert_int_equal(must_pull(l.out), i);
        assert_ok(fwr_job_wait(l.p, jobs[i], FWR_NO_WAIT));
        assert_status(fwr_job_cancel(l.p, jobs[i]), FWR_END);
    }
    assert_int_equal(probe_entered(&l.probe), 5);
    assert_status(fwr_job_cancel(l.p, 12345), FWR_ERR_USAGE);
    assert_counts(l.p, NULL, 4, 2, 0, 0);
    fwr_pipeline_destroy(l.p);
}

static void a_job_past_its_deadline_is_dropped_without_any_call(void **state) {
    linear l;
    (void)state;

    start_held(&l, false);
    const fwr_job_id late = must_push(l.in, 1, fwr_job_params(.deadline = SHORT_WAIT));
    must_push(l.in, 2, fwr_job_params(.deadline = TIMEOUT));

    assert_status(fwr_job_wait(l.p, late, FWR_FOREVER), FWR_DROPPED);
    probe_open(&l.probe);
    assert_int_equal(must_pull(l.out), 0);
    assert_int_equal(must_pull(l.out), 2);
    assert_counts(l.p, NULL, 2, 0, 1, 0);
    fwr_pipeline_destroy(l.p);
}

static void a_job_whose_priority_is_raised_overtakes_the_queue(void **state) {
    fwr_job_id jobs[8];
    fwr_frame *frame;
    linear l;
    (void)state;

    start_held(&l, true);
    for (uint64_t i = 1; i < 8; i++)
        jobs[i] = must_push(l.in, i, i == 1 ? fwr_job_params(.priority = -1) : NULL);
    assert_ok(fwr_job_set_priority(l.p, jobs[6], 1));
    assert_ok(fwr_job_set_priority(l.p, jobs[4], 2));
    await_idle(l.p, 1);
    probe_open(&l.probe);
    probe_await(&l.probe, 8);

    assert_memory_equal(l.probe.seen, ((uint64_t[]){0, 4, 6, 2, 3, 5, 7, 1}), 8 * sizeof(uint64_t));
    assert_ok(fwr_pull(l.out, TIMEOUT, &frame));
    assert_int_equal(fwr_frame_job(frame), jobs[4]);
    fwr_pipeline_destroy(l.p);
}

static void a_sink_that_needs_order_gets_it_whatever_the_priorities(void **state) {
    linear l;
    (void)state;

    start_held(&l, false);
    for (uint64_t i = 1; i < 8; i++)
        must_push(l.in, i, fwr_job_params(.priority = (int)i));
    probe_open(&l.probe);
    for (uint64_t i = 0; i < 8; i++)
        assert_int_equal(must_pull(l.out), i);
    fwr_pipeline_destroy(l.p);
}

static void an_urgent_job_gets_through_pools_that_others_fill(void **state) {
    fwr_frame *frame;
    linear l;
    (void)state;

    start_held(&l, true);
    probe_open(&l.probe);
    fill(l.p, l.in, 1, 0);

    const int entered = probe_entered(&l.probe);
    assert_ok(push_numbered(l.in, 999, fwr_job_params(.priority = 1), FWR_NO_WAIT, NULL));
    probe_await(&l.probe, entered + 1);
    assert_int_equal(l.probe.seen[entered], 999);

    await_idle(l.p, 0);
    assert_ok(fwr_pull(l.out, TIMEOUT, &frame));
    assert_true(is_numbered(fwr_frame_image(frame), 999));
    fwr_pipeline_destroy(l.p);
}

static void a_frame_that_is_borrowed_for_an_urgent_job_stays_urgent(void **state) {
    uint8_t pixels[WIDTH * HEIGHT];
    fwr_image image = {.data = {pixels}, .stride = {WIDTH}};
    fwr_frame *frame;
    fwr_job_id job;
    linear l;
    (void)state;

    start_held(&l, true);
    probe_open(&l.probe);
    fill(l.p, l.in, 1, 0);
    assert_status(fwr_borrow(l.in, FWR_NO_WAIT, &frame), FWR_TIMEOUT);

    draw_numbered(&image, 999);
    assert_ok(fwr_borrow_for(l.in, 1, FWR_NO_WAIT, &frame));
    assert_ok(fwr_frame_fill(frame, &image));
    assert_ok(fwr_submit_job(frame, NULL, &job));
    await_idle(l.p, 0);
    assert_int_equal(must_pull(l.out), 999);
    assert_ok(fwr_job_wait(l.p, job, FWR_NO_WAIT));
    fwr_pipeline_destroy(l.p);
}

static bool kernel_takes_the_urgent_channel(int of_pipeline, int of_job) {
    fwr_pipeline *p = fwr_pipeline_create(
        test_device(), fwr_pipeline_params(.priority = of_pipeline, .trace = true));
    fwr_port *in = add_grey_input(p, );
    fwr_port *out = fwr_add_output(p, in, fwr_output_params(.format = FWR_RGB24));
    const char *trace = test_scratch("trace.json");
    fwr_frame *frame;

    assert_ok(fwr_pipeline_start(p));
    must_push(in, 0, fwr_job_params(.priority = of_job));
    assert_ok(fwr_pull(out, TIMEOUT, &frame));
    assert_ok(fwr_pipeline_write_trace(p, trace));
    fwr_pipeline_destroy(p);
    return strstr(test_must_run("cat %s", trace), "compute, urgent") != NULL;
}

static void a_kernel_is_urgent_if_the_priorities_of_job_and_pipeline_sum_above_zero(void **state) {
    (void)state;
    assert_false(kernel_takes_the_urgent_channel(0, 0));
    assert_true(kernel_takes_the_urgent_channel(0, 1));
    assert_true(kernel_takes_the_urgent_channel(1, 0));
    assert_false(kernel_takes_the_urgent_channel(-2, 2));
}

static void long_copies_arrive_whole_when_they_are_split(void **state) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), fwr_pipeline_params(.urgent_jobs = 1));
    fwr_port *in =
        fwr_add_input(p, fwr_input_params(.width = 3002, .height = 2002, .format = FWR_I420));
    fwr_port *out = fwr_add_output(p, through_device(p, in), NULL);
    const size_t size = fwr_image_size(FWR_I420, 3002, 2002);
    uint8_t *sent = test_malloc(size), *got = test_calloc(size, 1);
    uint64_t random = 3;
    (void)state;

    for (size_t i = 0; i < size; i++)
        sent[i] = (uint8_t)test_random(&random);
    assert_ok(fwr_pipeline_start(p));

    const int64_t copies = test_driver_calls("copy_htod");
    assert_ok(fwr_push(in, &(fwr_image){.data = {sent}}, TIMEOUT));
    assert_ok(fwr_pull_into(out, &(fwr_image){.data = {got}}, TIMEOUT));
    assert_memory_equal(got, sent, size);
    assert_true(!test_on_cuda() || test_driver_calls("copy_htod") - copies >= 4);

    fwr_pipeline_destroy(p);
    test_free(sent);
    test_free(got);
}

static void random_cancels_keep_the_counts_and_the_pictures(void **state) {
    enum {
        JOBS = 5000,
        WINDOW = 8
    };
    fwr_job_id jobs[JOBS];
    bool cancelled[JOBS] = {false};
    int cancels = 0;
    uint64_t random = 11;
    linear l;
    (void)state;

    jobs[0] = start_held(&l, false);
    probe_open(&l.probe);
    for (int i = 1; i < JOBS + WINDOW; i++) {
        if (i < JOBS) {
            const int victim = i - (int)(test_random(&random) % (3 * WINDOW));

            jobs[i] = must_push(l.in, (uint64_t)i, NULL);
            if (victim >= 0 && fwr_job_cancel(l.p, jobs[victim]) == FWR_OK) {
                cancelled[victim] = true;
                cancels++;
            }
        }
        if (i >= WINDOW && !cancelled[i - WINDOW])
            assert_int_equal(must_pull(l.out), i - WINDOW);
    }

    assert_ok(fwr_pipeline_finish(l.p, TIMEOUT));
    assert_in_range(cancels, JOBS / 10, JOBS / 2);
    assert_counts(l.p, NULL, JOBS - cancels, cancels, 0, 0);
    fwr_pipeline_destroy(l.p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cancelled_job_runs_no_further_step),
        cmocka_unit_test(a_job_past_its_deadline_is_dropped_without_any_call),
        cmocka_unit_test(a_job_whose_priority_is_raised_overtakes_the_queue),
        cmocka_unit_test(a_sink_that_needs_order_gets_it_whatever_the_priorities),
        cmocka_unit_test(an_urgent_job_gets_through_pools_that_others_fill),
        cmocka_unit_test(a_frame_that_is_borrowed_for_an_urgent_job_stays_urgent),
        cmocka_unit_test(a_kernel_is_urgent_if_the_priorities_of_job_and_pipeline_sum_above_zero),
        cmocka_unit_test(long_copies_arrive_whole_when_they_are_split),
        cmocka_unit_test(random_cancels_keep_the_counts_and_the_pictures),
    };

    test_driver_watch();
    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
