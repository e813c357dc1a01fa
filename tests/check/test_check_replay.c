/* Replays the hangs of 30 small model-written applications through the analysis.
 *
 * Each state in states/applications is what `frameweir check --json` recorded on an H100 with
 * driver 580, with thread IDs and addresses renumbered, times rounded, and directories and callers
 * removed. The expectations come from each application's true cause. */
#include "explain/explain.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct recorded_hang {
    const char *name;
    const char *kinds;  /* of the true cycle, in the report's order */
    const char *remedy; /* part of one that cures the hang */
    bool proven;
    size_t parties; /* in the cycle; 0 to accept any number */

    /* The party that would end the wait, where the state does not show it and the analysis guesses
     * another. The report must list it. A right guess passes too, and belongs in `says`. */
    const char *signaller;

    const char *says[5]; /* parts of the report */
} recorded_hang;

static const recorded_hang hangs[] = {
    /* A host function is at a barrier. Its peer, a thread, is at a launch queue that has filled
       behind a second host function. */
    {"barrier_and_full_queue", "host-function-wait full-queue host-function-queue",
     "never wait in a host function", .proven = true,
     .says = {"is in cudaLaunchKernel of climate::advect at climate.cu:69", "ocean_day_done",
              "barrier", "count_sunrise, from cudaLaunchHostFunc at climate.cu:53",
              "expects thread 2 to signal it"}},

    /* The write-value follows a kernel whose first load waits for the stream at the wait-value. */
    {"first_load_behind_wait_value", "first-load wait-value", "CUDA_MODULE_LOADING=EAGER",
     .parties = 2,
     .says = {"cuStreamWaitValue32 at gate.cuh:22", "grader::grade_pears", " at grader.cu:33",
              "write-value that is queued on stream 13"}},

    /* A first load inside call_once waits for a host function at the same once flag. */
    {"first_load_inside_call_once", "host-function-wait first-load",
     "take no lock in a host function",
     .says = {"page_scanned", " at scanner.cu:24", "scanner::fill_curve", " at scanner.cu:35"}},

    /* The kernel that sets the flag is a template instance that the warm-up did not load. */
    {"first_load_of_template_instance", "first-load spinning-kernel", "CUDA_MODULE_LOADING=EAGER",
     .says = {"mix_tracks, from cudaLaunchKernel at mixer.cu:44", "publish_track<short>",
              "cudaLaunchKernel at mixer.cu:40", "stream 13 would set"}},

    /* The upload that sets a kernel's flag is behind a host function, whose lock is held by the
       thread that waits for the kernel. */
    {"flag_upload_behind_host_function", "host-function-wait default-stream spinning-kernel",
     "take no lock in a host function", .signaller = "the default stream",
     .says = {"ledger_lock` at auction.cu:26", "settle_lot, from cudaLaunchKernel at auction.cu:40",
              "cudaMemcpyAsync at auction.cu:42"}},

    /* A mutex is held across the join of a thread at a once flag. The once routine frees memory,
       which waits for a stream callback that needs the mutex. */
    {"free_inside_call_once", "host-function-wait free", "take no lock in a host function",
     .proven = true, .parties = 4,
     .says = {"document_lock` at speller.cu:17", " at speller.cu:31",
              "is in cudaFree at owned.cuh:15"}},

    /* A thread fills a launch queue under a mutex; two events away, a host function needs it. */
    {"full_queue_behind_two_events", "host-function-wait full-queue",
     "take no lock in a host function", .proven = true,
     .says = {"is in cudaLaunchKernel of solver::relax at solver.cu:57", "locked at solver.cu:25",
              "checkpoint_saved", " at solver.cu:42"}},

    /* A reader joins a thread that fills the default stream's launch queue; a host function ahead
       of that stream needs the write lock. */
    {"full_queue_on_default_stream", "host-function-wait full-queue default-stream",
     "take no lock in a host function", .proven = true, .parties = 4,
     .says = {"rates_lock` at actuary.cu:22", " at actuary.cu:71",
              "is in cudaLaunchKernel of actuary::accrue at actuary.cu:51"}},

    /* A host function joins a thread that loads a module. */
    {"host_function_joins_module_load", "host-function-wait module-load",
     "never wait in a host function", .proven = true,
     .says = {"is in cuModuleLoadData at query.cpp:83", "await_code"}},

    /* A host function polls for a buffer that a thread releases after a later event. */
    {"host_function_polls_behind_event", "host-function-wait", "never wait in a host function",
     .parties = 3,
     .says = {"claim_slot", " at tiler.cu:20", "is in cudaEventSynchronize at tiler.cu:47",
              "expects thread 2 to set a flag"}},

    /* A host node waits for a future that a host function of another stream would fulfil. */
    {"host_node_awaits_host_function", "host-function-wait host-function-queue",
     "order them with events", .proven = true,
     .says = {"host node stereo::write_pair", " at stereo.cu:25", "deliver_right",
              "is in cudaStreamSynchronize at stereo.cu:77", "expects stream 15 to signal it"}},

    /* A mutex is held across the join of a thread that uses the default stream, which waits for a
       host function that needs the mutex. */
    {"join_behind_default_stream", "host-function-wait default-stream",
     "take no lock in a host function", .proven = true,
     .says = {"catalogue_lock` at indexer.cu:20", " at indexer.cu:72",
              "count_words, from cudaLaunchKernel at indexer.cu:48"}},

    /* A launch under a read lock is behind a cudaFree, which waits for a stream callback that needs
       the write lock. */
    {"launch_under_read_lock", "host-function-wait launch-behind-call free",
     "take no lock in a host function", .proven = true,
     .says = {"is in cudaLaunchKernel of renderer::shade at renderer.cu:46",
              "scene_lock`, locked at renderer.cu:33", "is in cudaFree at owned.cuh:15",
              "scene_lock` at renderer.cu:21"}},

    /* Three threads wait for each other. A host function is blocked too, outside the cycle. */
    {"lock_order_beside_host_function", "threads", "take locks in one order", .proven = true,
     .says = {" at trainer.cu:50", "pool_lock` at trainer.cu:24", "weights_lock` at trainer.cu:38",
              "return_buffer"}},

    /* A pageable copy under a mutex waits for a host function, whose spin lock is held by a thread
       that needs the mutex. */
    {"pageable_copy_behind_spin_lock", "host-function-wait pageable-copy",
     "take no lock in a host function", .proven = true,
     .says = {"is in cudaMemcpyAsync at tracker.cu:64", "frame_tracked",
              "totals_lock` at tracker.cu:22", "journal_lock` at tracker.cu:49"}},

    /* Each of three streams has its write-value behind the wait for its neighbour's. */
    {"ring_of_wait_values", "wait-value", "queue each write-value before the wait", .parties = 3,
     .says = {"is at a wait-value, from cuStreamWaitValue32 at gate.cuh:22",
              "waits for a write-value", "is in cudaStreamSynchronize at lattice.cu:33"}},

    /* The setter waits for a condition, which a thread signals after raising the stack limit. */
    {"setter_awaits_stack_limit", "stack-growth spinning-kernel", "reserve the stack at the start",
     .signaller = "thread 1",
     .says = {"is in cudaDeviceSetLimit at parser.cu:28",
              "is running the kernel parser::parse_document",
              "parse_document, from cudaLaunchKernel at parser.cu:44",
              "grammar_changed` at parser.cu:70"}},

    /* The setter is a host function, queued behind one whose mutex is held by the thread that waits
       for the kernel. */
    {"setter_behind_host_function", "host-function-wait host-function-queue spinning-kernel",
     "take no lock in a host function",
     .says = {"book_lock` at trader.cu:37", "is in cudaStreamSynchronize at trader.cu:65",
              "price_basket", "quotes_uploaded, from cudaLaunchHostFunc at trader.cu:61",
              "stream 14 would set"}},

    /* The setter is in a pageable copy that follows the spinning kernel by an event. */
    {"setter_in_pageable_copy", "pageable-copy spinning-kernel", "pinned memory", .parties = 3,
     .says = {"is in cudaMemcpyAsync at scope.cu:40",
              "capture_trace, from cudaLaunchKernel at scope.cu:47",
              "is running the kernel scope::capture_trace", "thread 2 would set"}},

    /* The setter of a graph kernel's flag joins a thread that unpins thread-local memory. */
    {"setter_joins_unpinning_thread", "unpin spinning-kernel",
     "unpin them only when no stream is held", .signaller = "thread 1",
     .says = {"narrator::speak_line", "is in cudaFreeHost at owned.cuh:43",
              "which waits for all streams", " at narrator.cu:70"}},

    /* A host node needs a semaphore whose holder launches a kernel with a larger stack. */
    {"stack_growth_behind_host_node", "host-function-wait stack-growth",
     "reserve the stack at the start", .proven = true, .signaller = "thread 2",
     .says = {"host node planner::claim_map", "map_free`", "trace_route<1024>",
              " at planner.cu:70"}},

    /* A host function waits with a timeout for a mutex, whose holder's pageable copy follows a
       second host function. */
    {"timed_lock_ahead_of_host_function", "host-function-wait pageable-copy host-function-queue",
     "take no lock in a host function", .parties = 3,
     .says = {"chart_lock` at surveyor.cu:22", "is in cudaMemcpyAsync at surveyor.cu:40",
              "count_ping, from cudaLaunchHostFunc at surveyor.cu:35"}},

    /* A child process unloads a module before it stops its resident kernel. */
    {"unload_in_forked_worker", "module-load spinning-kernel",
     "set the flag before calling cuModuleUnload",
     .says = {"is in cuModuleUnload at service.cpp:51",
              "serve_requests, from cuLaunchKernel at service.cpp:55", "thread 1 would set"}},

    /* A host function waits for space in a queue whose consumer unpins memory. */
    {"unpin_in_queue_consumer", "host-function-wait unpin", "never wait in a host function",
     .proven = true,
     .says = {"is in cudaHostUnregister at recorder.cu:49", "frame_downloaded",
              "condition variable", " at recorder.cu:25", "expects thread 2 to signal it"}},

    /* The write-value follows, by an event, the default stream, which waits for the blocking stream
       at the wait-value. */
    {"write_behind_default_stream", "default-stream wait-value", "cudaStreamNonBlocking",
     .parties = 3,
     .says = {"cuStreamWaitValue32 at gate.cuh:22", " at titler.cu:33",
              "draw_caption, from cudaLaunchKernel at titler.cu:31",
              "write-value that is queued on stream 14"}},

    /* The write-value is behind a host function, whose mutex is held by the thread that waits for
       the stream at the wait-value. */
    {"write_behind_host_function", "host-function-wait wait-value",
     "take no lock in a host function", .parties = 3,
     .says = {"manifest_lock` at shipper.cu:23", "is in cudaStreamSynchronize at shipper.cu:45",
              "cuStreamWaitValue32 at gate.cuh:22", "write-value that is queued on stream 13"}},

    /* The writer of the value needs a mutex that another thread holds across cudaFreeArray. */
    {"writer_behind_lock", "free wait-value", "release the lock before calling cudaFreeArray",
     .signaller = "thread 1",
     .says = {"is in cudaFreeArray at player.cu:28", "cuStreamWaitValue32 at player.cu:70",
              "locked at player.cu:44", " at player.cu:38"}},

    /* The writer of the value joins a thread that fills the waiting stream's launch queue. */
    {"writer_joins_full_queue", "full-queue wait-value", "release the stream before queueing more",
     .signaller = "thread 1",
     .says = {" at plotter.cu:62",
              "is in cudaLaunchKernel of plotter::draw_stroke at plotter.cu:31",
              "cuStreamWaitValue32 at gate.cuh:22"}},

    /* The thread that would write the value is in a launch, behind another thread's cudaFree. */
    {"writer_launch_behind_free", "launch-behind-call free wait-value",
     "free only when no stream is held", .parties = 3,
     .says = {"is in cudaLaunchKernel of kiosk::turn_hourglass at kiosk.cu:39",
              "is in cudaFree at owned.cuh:15", "cuStreamWaitValue32 at gate.cuh:22",
              "thread 1 would write"}},

    /* Wait-values occupy every hardware queue before the stream that writes the value starts. */
    {"writer_shares_hardware_queue", "hardware-queue wait-value",
     "queue a wait-value only after the work",
     .says = {"cuStreamWaitValue32 at radar.cu:37",
              "digitise, from cudaLaunchKernel at radar.cu:51",
              "is in cudaStreamSynchronize at radar.cu:65",
              "write-value that is queued on stream 29"}},
};

static const char *string(const json_t *object, const char *key) {
    const char *value = json_string_value(json_object_get(object, key));

    return value ? value : "";
}

static const char *kinds_of(const json_t *explanation) {
    const json_t *kinds = json_object_get(explanation, "kinds");
    const char *all = "";

    for (size_t i = 0; i < json_array_size(kinds); i++)
        all = test_text("%s%s%s", all, i ? " " : "", json_string_value(json_array_get(kinds, i)));
    return all;
}

/* The entry for `party` in that list of the finding, or NULL. */
static const json_t *find_party(const json_t *finding, const char *list, const char *party) {
    const json_t *entries = json_object_get(finding, list);

    for (size_t i = 0; i < json_array_size(entries); i++)
        if (strcmp(string(json_array_get(entries, i), "party"), party) == 0)
            return json_array_get(entries, i);
    return NULL;
}

/* The alternative that names the true signaller if there is one, and otherwise the finding. */
static const json_t *explanation_with(const json_t *finding, const char *signaller) {
    const json_t *alternative = find_party(finding, "alternatives", signaller);

    if (alternative)
        return alternative;
    assert_true(find_party(finding, "cycle", signaller) ||
                find_party(finding, "behind", signaller) ||
                find_party(finding, "others", signaller));
    return finding;
}

static void the_report_has_the_true_cause(void **state) {
    const recorded_hang *expected = *state;
    json_t *recorded = json_load_file(
        test_text("tests/check/states/applications/%s.json", expected->name), 0, NULL);
    hang_state hang;

    assert_true(hang_state_read(recorded, &hang));

    const verdict v = explain_deadlock(&hang);
    assert_true(v.deadlock && v.due && v.final);
    assert_int_equal(json_is_true(json_object_get(v.deadlock, "proven")), expected->proven);
    if (expected->parties)
        assert_int_equal(json_array_size(json_object_get(v.deadlock, "cycle")), expected->parties);

    const json_t *explanation =
        expected->signaller ? explanation_with(v.deadlock, expected->signaller) : v.deadlock;
    assert_string_equal(kinds_of(explanation), expected->kinds);
    assert_contains(string(explanation, "remedy"), expected->remedy);

    char *report = json_dumps(v.deadlock, 0);
    for (size_t i = 0; i < COUNT(expected->says) && expected->says[i]; i++)
        assert_contains(report, expected->says[i]);

    /* The same waits are no deadlock while they are under a second old. */
    for (int i = 0; i < hang.thread_count; i++)
        hang.threads[i].seconds = hang.threads[i].host_seconds = 0.9;
    for (int i = 0; i < hang.stream_count; i++)
        hang.streams[i].seconds = 0.9;
    assert_null(explain_deadlock(&hang).deadlock);

    free(report);
    json_decref(v.deadlock);
    hang_state_free(&hang);
    json_decref(recorded);
}

int main(void) {
    struct CMUnitTest tests[COUNT(hangs)];

    for (size_t i = 0; i < COUNT(hangs); i++)
        tests[i] = (struct CMUnitTest){.name = hangs[i].name,
                                       .test_func = the_report_has_the_true_cause,
                                       .initial_state = (void *)&hangs[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
