/* The analysis, on states that were recorded on a GPU, and on those with one fact changed.
 *
 * A state is an entry under "states" in what `frameweir check --json` writes. */
#include "explain/explain.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static json_t *recorded;
static hang_state hang;

static const json_t *load(const char *name) {
    json_decref(recorded);
    recorded = json_load_file(test_text("tests/check/states/%s.json", name), 0, NULL);
    assert_non_null(recorded);
    return recorded;
}

static void load_hang(const char *name) {
    hang_state_free(&hang);
    assert_true(hang_state_read(load(name), &hang));
    hang.hang_timeout = 20;
}

/* As if everybody had waited this long. */
static void age(double seconds) {
    for (int i = 0; i < hang.thread_count; i++)
        hang.threads[i].seconds = hang.threads[i].host_seconds = seconds;
    for (int i = 0; i < hang.stream_count; i++)
        hang.streams[i].seconds = seconds;
}

/* hang_state_read() allocates one spare thread. */
static thread_state *add_thread(thread_state thread) {
    thread.number = hang.thread_count + 1;
    hang.threads[hang.thread_count] = thread;
    return &hang.threads[hang.thread_count++];
}

/* Releases `value`. */
static const char *dumped(json_t *value) {
    char *chars = json_dumps(value, JSON_ENCODE_ANY);
    const char *kept = test_text("%s", chars ? chars : "");

    free(chars);
    json_decref(value);
    return kept;
}

/* "none", "not due", "likely", "timed out" or "proven". */
static const char *classification(void) {
    const verdict v = explain_deadlock(&hang);
    const bool found = v.deadlock, proven = json_is_true(json_object_get(v.deadlock, "proven"));

    json_decref(v.deadlock);
    assert_true(!proven || v.final);
    return !found    ? "none"
           : !v.due  ? "not due"
           : proven  ? "proven"
           : v.final ? "timed out"
                     : "likely";
}

static void each_recorded_deadlock_is_of_its_kind(void **state) {
    static const char *const cases[][4] = {
        {"lazy_load", "likely", "\"first-load\", \"spinning-kernel\"", "CUDA_MODULE_LOADING=EAGER"},
        {"callback_queue", "proven", "\"host-function-wait\", \"free\"",
         "expects thread 2 to signal"},
        {"host_node_behind_event", "proven", "\"host-function-wait\"", "for an event on stream 13"},
        {"host_function_queue", "proven", "\"host-function-wait\", \"host-function-queue\"",
         "one at a time"},
        {"first_load_by_attributes", "likely", "\"first-load\", \"spinning-kernel\"",
         "by cudaFuncGetAttributes"},
        {"first_load_while_polling", "likely", "\"first-load\", \"spinning-kernel\"",
         "keeps calling cudaStreamQuery"},
        {"first_load_beside_heartbeat", "not due", "\"first-load\", \"spinning-kernel\"",
         "set_flag_late"},
        {"free_memory", "likely", "\"free\", \"spinning-kernel\"",
         "set the flag before calling cudaFree; or free only"},
        {"free_behind_graph", "likely", "\"free\", \"spinning-kernel\"", "a graph with the kernel"},
        {"unpin", "likely", "\"unpin\", \"spinning-kernel\"", "is in cudaHostUnregister"},
        {"module_load", "likely", "\"module-load\", \"spinning-kernel\"", "is in cuModuleLoadData"},
        {"stack_growth", "likely", "\"stack-growth\", \"spinning-kernel\"", "cudaLimitStackSize"},
        {"launch_behind_call", "likely", "\"launch-behind-call\", \"free\", \"spinning-kernel\"",
         "the call of thread 2"},
        {"hardware_queue", "likely", "\"hardware-queue\", \"wait-value\"",
         "CUDA_DEVICE_MAX_CONNECTIONS"},
        {"full_queue", "likely", "\"full-queue\", \"spinning-kernel\"", "full with 1022 entries"},
        {"pageable_copy", "likely", "\"pageable-copy\", \"spinning-kernel\"", "pinned memory"},
        {"default_stream", "likely", "\"default-stream\", \"spinning-kernel\"",
         "cudaStreamNonBlocking"},
        {"wait_value", "likely", "\"wait-value\"", "likely thread 1 would write"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        print_message("%s\n", cases[i][0]);
        load_hang(cases[i][0]);
        assert_string_equal(classification(), cases[i][1]);

        const char *finding = dumped(explain_deadlock(&hang).deadlock);
        assert_contains(finding, test_text("\"kinds\": [%s]", cases[i][2]));
        assert_contains(finding, cases[i][3]);

        age(0.9);
        assert_string_equal(classification(), "none");
    }
}

static void the_cycle_has_names_files_and_lines(void **state) {
    (void)state;
    load_hang("host_node_lock");

    const char *finding = dumped(explain_deadlock(&hang).deadlock);
    assert_contains(
        finding,
        "\"thread 1 is in cudaFree at host_node_lock.cu:27, which waits for all streams\"");
    assert_contains(finding, "\"it holds the mutex `surface`, locked at host_node_lock.cu:23\"");
    assert_contains(finding, "\"stream 13 is running the host node touch_surface, which waits for "
                             "`surface` at host_node_lock.cu:9\"");
    assert_contains(finding,
                    "\"take no lock in a host function, or release it before calling cudaFree\"");
}

/* The kinds of the deadlock, and then the text and the kinds of each alternative. */
static const char *guesses(void) {
    json_t *finding = explain_deadlock(&hang).deadlock;
    const json_t *alternatives = json_object_get(finding, "alternatives");
    const char *all = dumped(json_incref(json_object_get(finding, "kinds")));

    for (size_t i = 0; i < json_array_size(alternatives); i++) {
        const json_t *other = json_array_get(alternatives, i);

        all = test_text("%s %s %s", all, json_string_value(json_object_get(other, "text")),
                        dumped(json_incref(json_object_get(other, "kinds"))));
    }
    json_decref(finding);
    return all;
}

#define BY_THREAD "[\"host-function-wait\", \"full-queue\", \"host-function-queue\"]"
#define BY_STREAM "[\"host-function-wait\", \"host-function-queue\"]"

static void a_guess_comes_with_the_others_who_could_signal(void **state) {
    static const char *const by_stream =
        BY_STREAM " if stream 13 waits for thread 2 instead " BY_THREAD;

    (void)state;
    load_hang("applications/barrier_and_full_queue");
    assert_string_equal(guesses(),
                        BY_THREAD " if stream 13 waits for stream 14 instead " BY_STREAM);

    thread_state *launcher = &hang.threads[1], *waiter = &hang.threads[2];
    call_state *held = &hang.streams[2].head;

    waiter->wait.kind = WAIT_SEMAPHORE;
    assert_string_equal(guesses(), by_stream);
    held->object = waiter->host_address;
    assert_string_equal(guesses(), BY_THREAD);
    waiter->wait.kind = WAIT_BARRIER;
    assert_string_equal(guesses(), by_stream);

    /* One who has signalled before is no guess. */
    launcher->signals[launcher->signal_count++] = waiter->wait.address;
    assert_string_equal(guesses(), BY_THREAD);

    load_hang("lazy_load");
    assert_string_equal(guesses(), "[\"first-load\", \"spinning-kernel\"]");
}

static void a_guess_comes_with_the_location_of_every_other_thread(void **state) {
    const thread_state waiter = {.wait = {.address = 8, .name = "loaded", .kind = WAIT_SEMAPHORE}};

    (void)state;
    load_hang("free_memory");
    add_thread(waiter);
    age(5);
    assert_contains(dumped(explain_deadlock(&hang).deadlock),
                    "\"others\": [{\"party\": \"thread 2\", "
                    "\"text\": \"thread 2 waits for the semaphore `loaded`\"");

    load_hang("host_node_lock");
    add_thread(waiter);
    age(5);
    assert_contains(dumped(explain_deadlock(&hang).deadlock), "\"others\": []");
}

static void a_queued_write_names_the_writer_though_a_thread_sleeps(void **state) {
    (void)state;
    load_hang("applications/write_behind_host_function");
    hang.streams[2].head.awaited_stream = 0;
    assert_string_equal(classification(), "none");

    hang.streams[2].head.awaited_stream = 13;
    assert_string_equal(classification(), "likely");
    assert_string_equal(guesses(), "[\"host-function-wait\", \"wait-value\"]");
    assert_contains(dumped(explain_deadlock(&hang).deadlock),
                    "which waits for a write-value that is queued on stream 13");

    add_thread((thread_state){.running = true});
    assert_string_equal(classification(), "none");
}

static void a_download_on_the_default_stream_sets_no_flag(void **state) {
    (void)state;
    load_hang("default_stream");
    assert_true(hang.streams[hang.stream_count - 1].traits & TRAIT_DEFAULT_STREAM);
    hang.streams[hang.stream_count - 1].head.work = WORK_UPLOAD;
    assert_string_equal(classification(), "likely");
    hang.streams[hang.stream_count - 1].head.work = WORK_DOWNLOAD;
    assert_string_equal(classification(), "none");
}

static void slow_programs_get_only_a_stall(void **state) {
    static const char *const cases[][2] = {
        {"long_kernel", "is running the kernel work_for"},
        {"spinner_gives_up", "which may be spinning on a flag"},
        {"sleeping_setter", "thread 2 sleeps at correct.cu:"},
        {"long_host_function", "the host function compute, which is busy"},
        {"slow_holder", "it holds the mutex `surface`"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        load_hang(cases[i][0]);
        assert_false(explain_is_stalled(&hang));
        age(1000);
        assert_string_equal(classification(), "none");
        assert_true(explain_is_stalled(&hang));
        assert_contains(dumped(explain_stall(&hang)), cases[i][1]);
    }
}

static void a_likely_cycle_is_reported_early_and_final_after_the_timeout(void **state) {
    (void)state;
    load_hang("free_memory");
    age(1.5);
    assert_string_equal(classification(), "not due");
    age(19.9);
    assert_string_equal(classification(), "likely");
    age(20);
    assert_string_equal(classification(), "timed out");

    hang.streams[0].head.traits = 0;
    assert_string_equal(classification(), "none");
}

static void a_thread_that_could_set_the_flag_gets_time(void **state) {
    (void)state;
    load_hang("free_memory");

    thread_state *setter = add_thread((thread_state){.wait.kind = WAIT_SLEEP, .timeout = 1});
    age(9);
    assert_string_equal(classification(), "not due");
    setter->timeout = 100;
    age(2);
    assert_string_equal(classification(), "likely");

    *setter = (thread_state){.number = 2, .running = true};
    age(5);
    assert_string_equal(classification(), "not due");
    age(6);
    assert_string_equal(classification(), "likely");
}

static void a_signal_is_proven_lost_only_if_nobody_is_left(void **state) {
    (void)state;
    load_hang("callback_queue");
    age(10);
    hang.has_handlers = true;
    assert_string_equal(classification(), "likely");
    hang.has_handlers = false;
    add_thread((thread_state){.running = true});
    assert_string_equal(classification(), "likely");

    /* The thread that has signalled before is running again. */
    for (int i = 0; i < hang.thread_count; i++)
        if (hang.threads[i].call.kind == CALL_FREE)
            hang.threads[i].wait.kind = WAIT_NONE;
    assert_string_equal(classification(), "none");
}

static void an_owned_cycle_is_proven_whoever_else_runs(void **state) {
    (void)state;
    load_hang("host_node_lock");

    thread_state *other = add_thread((thread_state){.running = true});
    assert_string_equal(classification(), "proven");

    other->holds[other->hold_count++] = hang.threads[0].holds[0];
    assert_string_equal(classification(), "none");
}

static void a_call_waits_only_for_older_work_of_its_context(void **state) {
    (void)state;
    load_hang("host_node_lock");
    hang.streams[0].head.context++;
    assert_string_equal(classification(), "none");

    load_hang("host_node_lock");
    hang.streams[0].head.order = hang.threads[0].call.order + 1;
    assert_string_equal(classification(), "none");
}

static void a_long_kernel_beside_a_few_wait_values_is_not_blamed_on_them(void **state) {
    int at_wait_value = 0;

    (void)state;
    load_hang("hardware_queue");
    for (int i = 0; i < hang.stream_count; i++)
        if (hang.streams[i].head.work == WORK_WAIT_VALUE && ++at_wait_value > 4)
            hang.streams[i].pending = 0;
    assert_string_equal(classification(), "none");
    hang.hardware_queues = 4;
    assert_string_equal(classification(), "likely");
}

static void each_recorded_run_has_its_finding_first(void **state) {
    static const char *const cases[][3] = {
        {"pin_per_frame", "pin-per-frame", "cudaHostRegister at correct.cu:"},
        {"pageable_frames", "pageable-copy", "cudaMemcpyAsync at correct.cu:"},
        {"free_per_frame", "free-per-frame", "cudaFree at correct.cu:"},
        {"device_wait_per_frame", "device-wait", "\"calls\": 24"},
        {"default_stream_frames", "default-stream", "cudaLaunchKernel at correct.cu:"},
        {"issue_order", "issue-order", "\"on_this_card\": false"},
        {"hazard_lock", "lock-in-host-function", "held across cuMemFree"},
        {"hazard_call", "call-in-host-function", "allocate_more calls cudaMalloc"},
        {"hazard_first_load", "first-load", "set_flag_late"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        json_t *list = json_array();
        run_state run;

        assert_true(run_state_read(load(cases[i][0]), &run));
        explain_hazards(&run, list);
        explain_overlap(&run, list);
        explain_rank(list);

        const char *first = dumped(json_incref(json_array_get(list, 0)));
        assert_contains(first, test_text("\"kind\": \"%s\"", cases[i][1]));
        assert_contains(first, cases[i][2]);
        json_decref(list);
        run_state_free(&run);
    }
}

static void losses_are_ranked_and_what_is_done_once_is_none(void **state) {
    site_stat_state site_stats[] = {
        {STAT_ISSUE_ORDER, {.name = "order"}, .count = 9, .rounds = 9, .seconds = 9},
        {STAT_PAGEABLE, {.name = "small"}, .count = 1, .seconds = 0.5},
        {STAT_PINNING, {.name = "at the start"}, .count = 100, .rounds = 1, .seconds = 5},
        {STAT_DEVICE_WAIT, {.name = "capped"}, .count = 9, .rounds = 9, .busy = 7},
        {STAT_PAGEABLE, {.name = "twice"}, .count = 1, .seconds = 1},
        {STAT_PAGEABLE, {.name = "twice"}, .count = 1, .seconds = 2},
    };
    const run_state run = {.copy_engines = 3,
                           .copies_alone = 2,
                           .kernels_alone = 5,
                           .site_stat_count = COUNT(site_stats),
                           .site_stats = site_stats};
    json_t *list = json_array();
    const char *summary = "";

    (void)state;
    explain_overlap(&run, list);
    explain_rank(list);
    for (size_t i = 0; i < json_array_size(list); i++)
        summary =
            test_text("%s%s %g, ", summary,
                      json_string_value(json_object_get(json_array_get(list, i), "call")),
                      json_real_value(json_object_get(json_array_get(list, i), "seconds_lost")));
    assert_string_equal(summary, "twice 3, capped 2, small 0.5, order 9, ");
    json_decref(list);
}

static void a_state_is_written_as_it_was_read(void **state) {
    (void)state;
    load_hang("callback_queue");
    hang.hang_timeout = json_number_value(json_object_get(recorded, "patience"));

    json_t *written = hang_state_write(&hang);
    assert_true(json_equal(written, recorded));
    json_decref(written);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_recorded_deadlock_is_of_its_kind),
        cmocka_unit_test(the_cycle_has_names_files_and_lines),
        cmocka_unit_test(a_guess_comes_with_the_others_who_could_signal),
        cmocka_unit_test(a_guess_comes_with_the_location_of_every_other_thread),
        cmocka_unit_test(a_queued_write_names_the_writer_though_a_thread_sleeps),
        cmocka_unit_test(a_download_on_the_default_stream_sets_no_flag),
        cmocka_unit_test(slow_programs_get_only_a_stall),
        cmocka_unit_test(a_likely_cycle_is_reported_early_and_final_after_the_timeout),
        cmocka_unit_test(a_thread_that_could_set_the_flag_gets_time),
        cmocka_unit_test(a_signal_is_proven_lost_only_if_nobody_is_left),
        cmocka_unit_test(an_owned_cycle_is_proven_whoever_else_runs),
        cmocka_unit_test(a_call_waits_only_for_older_work_of_its_context),
        cmocka_unit_test(a_long_kernel_beside_a_few_wait_values_is_not_blamed_on_them),
        cmocka_unit_test(each_recorded_run_has_its_finding_first),
        cmocka_unit_test(losses_are_ranked_and_what_is_done_once_is_none),
        cmocka_unit_test(a_state_is_written_as_it_was_read),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);

    hang_state_free(&hang);
    json_decref(recorded);
    return failed;
}
