/* What the watcher derives from a process's events: each stream's queue, and the statistics per
 * call site. */
#include "support/test.h"
#include "watch/site_stats.h"

static work pending;
static site_stats sums;
static uint64_t orders;

static void post(trace_event event) {
    site_stats_apply(&sums, &pending, &event, (double)orders);
}

/* Each has a site of its own, with the number of its order. */
static uint64_t queue(uint32_t stream, work_kind kind, uint16_t traits, uint64_t object) {
    orders++;
    post((trace_event){.type = EVENT_QUEUED,
                       .call = {.order = orders,
                                .site = (uint32_t)orders,
                                .stream = stream,
                                .kind = CALL_QUEUE,
                                .work = kind,
                                .traits = traits,
                                .object = object}});
    return orders;
}

static void finish(uint32_t stream, uint64_t order) {
    post((trace_event){.type = EVENT_DONE, .call = {.stream = stream, .order = order}});
}

static void poll_round(float seconds) {
    post((trace_event){.type = EVENT_POLLED, .seconds = seconds});
}

static int forget(void **state) {
    (void)state;
    work_free(&pending);
    site_stats_free(&sums);
    pending = (work){0};
    sums = (site_stats){0};
    orders = 0;
    return 0;
}

static void a_queue_keeps_its_order_as_it_grows_and_outlives_its_stream(void **state) {
    (void)state;
    for (uint64_t i = 1; i <= 300; i++) {
        queue(13, WORK_KERNEL, 0, 0);
        if (i % 3 == 0)
            finish(13, i / 3);
    }
    post((trace_event){.type = EVENT_STREAM_ENDED, .call.stream = 13});
    finish(13, 999);

    assert_int_equal(pending.streams[0].count, 200);
    for (size_t i = 0; i < 200; i++)
        assert_int_equal(work_at(&pending.streams[0], i)->call.order, 101 + i);

    finish(13, 300);
    post((trace_event){.type = EVENT_STREAM_ENDED, .call.stream = 14});
    assert_int_equal(pending.stream_count, 0);
}

static void a_wait_is_for_the_event_as_it_was_last_recorded(void **state) {
    (void)state;
    queue(13, WORK_RECORD_EVENT, 0, 77);

    const uint64_t awaited = queue(14, WORK_RECORD_EVENT, 0, 77);
    queue(15, WORK_WAIT_EVENT, 0, 77);
    queue(13, WORK_RECORD_EVENT, 0, 77);
    assert_int_equal(work_at(&pending.streams[2], 0)->awaited_stream, 14);
    assert_int_equal(work_at(&pending.streams[2], 0)->awaited_order, awaited);
}

static void queue_value(uint32_t stream, work_kind kind, uint64_t address, uint32_t value) {
    post((trace_event){
        .type = EVENT_QUEUED,
        .call = {
            .order = ++orders, .stream = stream, .work = kind, .object = address, .value = value}});
}

static void a_wait_value_is_for_the_first_pending_write_of_its_value(void **state) {
    (void)state;
    queue_value(13, WORK_WAIT_VALUE, 64, 1);
    queue_value(13, WORK_WRITE_VALUE, 64, 0);
    queue_value(14, WORK_WRITE_VALUE, 72, 1);

    work_item wait = *work_at(&pending.streams[0], 0);
    work_find_writer(&pending, &wait);
    assert_int_equal(wait.awaited_stream, 0);

    queue(15, WORK_KERNEL, 0, 0);
    queue_value(15, WORK_WRITE_VALUE, 64, 1);
    queue_value(14, WORK_WRITE_VALUE, 64, 1);
    work_find_writer(&pending, &wait);
    assert_int_equal(wait.awaited_stream, 15);
}

static void work_that_awaits_the_default_stream_does_not_count_as_running(void **state) {
    const uint64_t kernel = queue(7, WORK_KERNEL, TRAIT_DEFAULT_STREAM, 0);

    (void)state;
    queue(13, WORK_UPLOAD, TRAIT_BLOCKING_STREAM, 0);
    poll_round(1);
    finish(7, kernel);
    poll_round(2);
    queue(14, WORK_KERNEL, 0, 0);
    poll_round(4);
    assert_true(sums.kernels_alone == 1 && sums.copies_alone == 2);
    assert_true(sums.count == 1 && sums.items[0].busy == 1);
}

static void an_upload_is_held_only_by_a_download_that_was_issued_before_it(void **state) {
    (void)state;
    queue(13, WORK_KERNEL, 0, 0);

    const uint64_t early = queue(14, WORK_UPLOAD, 0, 0), download = queue(13, WORK_DOWNLOAD, 0, 0);
    const uint64_t late = queue(14, WORK_UPLOAD, 0, 0);
    poll_round(1);
    finish(14, early);
    poll_round(2);
    assert_true(sums.count == 1 && sums.items[0].kind == STAT_ISSUE_ORDER &&
                sums.items[0].seconds == 2);
    assert_true(sums.items[0].call.site == late && sums.items[0].other.site == download);
}

static void load_during(uint32_t stream, float seconds) {
    const uint64_t kernel = queue(13, WORK_KERNEL, 0, 0);

    post((trace_event){.type = EVENT_LOADING, .call = {.order = ++orders, .stream = stream}});
    poll_round(seconds);
    finish(13, kernel);
}

static void a_load_is_a_hazard_only_beside_a_long_kernel_of_another_stream(void **state) {
    (void)state;
    load_during(14, 0.01F);
    load_during(13, 1);
    assert_int_equal(sums.count, 0);
    load_during(14, 1);
    assert_true(sums.count == 1 && sums.items[0].kind == STAT_LOAD_BEHIND);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_queue_keeps_its_order_as_it_grows_and_outlives_its_stream,
                                  forget),
        cmocka_unit_test_teardown(a_wait_is_for_the_event_as_it_was_last_recorded, forget),
        cmocka_unit_test_teardown(a_wait_value_is_for_the_first_pending_write_of_its_value, forget),
        cmocka_unit_test_teardown(work_that_awaits_the_default_stream_does_not_count_as_running,
                                  forget),
        cmocka_unit_test_teardown(an_upload_is_held_only_by_a_download_that_was_issued_before_it,
                                  forget),
        cmocka_unit_test_teardown(a_load_is_a_hazard_only_beside_a_long_kernel_of_another_stream,
                                  forget),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
