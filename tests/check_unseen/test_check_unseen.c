/* `frameweir check` on six sets of five applications that were written without sight of the
 * analysis. FWR_CHECK_RUNS repeats them, and an argument picks sets by a pattern. */
#include "runs.h"

#include <stdlib.h>

/* The card takes turns between processes. More than this and short kernels look long. */
enum {
    WIDTH = 20
};

/* "`words` at FILE:LINE", for the one line of the file that has `code`. */
static const char *at(const char *words, const char *file, const char *code) {
    const char *found = test_must_run("grep -nF '%s' tests/check_unseen/%s", code, file);

    return test_text("%s at %s:%ld", words, file, strtol(found, NULL, 10));
}

static void judge_with_twins(const expectation *hangs, size_t count) {
    const char *program = test_built("tests/check_applications");
    const char *runs = getenv("FWR_CHECK_RUNS");
    batch b = {0};

    for (long left = runs ? strtol(runs, NULL, 10) : 1; left > 0; left--) {
        batch_add(&b, program, hangs, count);
        batch_add_fixed(&b, program, hangs, count);
    }
    batch_run(&b, WIDTH);
}

static void each_application_is_told_from_its_twin(void **state) {
    const expectation hangs[] = {
        {"mixer", "first-load spinning-kernel", .any_hazard = true,
         .says = {at("mix_tracks, from cudaLaunchKernel", "mixer.cu", "mix_tracks<<<"),
                  "publish_track<short>", at("cudaLaunchKernel", "mixer.cu", "publish_track<<<"),
                  "CUDA_MODULE_LOADING=EAGER"}},
        {"renderer", "host-function-wait launch-behind-call free", true, .any_hazard = true,
         .says = {at("is in cudaLaunchKernel of renderer::shade", "renderer.cu", "shade<<<"),
                  at("scene_lock`, locked", "renderer.cu", "reading(scene_lock)"),
                  at("is in cudaFree", "owned.cuh", "cudaFree("),
                  at("scene_lock`", "renderer.cu", "writing(scene_lock)")}},
        {"service", "module-load spinning-kernel", .any_hazard = true,
         .says = {at("is in cuModuleUnload", "service.cpp", "cuModuleUnload("),
                  at("serve_requests, from cuLaunchKernel", "service.cpp", "cuLaunchKernel(")}},
        {"solver", "host-function-wait full-queue", true, .any_hazard = true,
         .says = {at("is in cudaLaunchKernel of solver::relax", "solver.cu", "relax<<<"),
                  at("locked", "solver.cu", "hold(progress)"), "checkpoint_saved",
                  at("", "solver.cu", "hold(solver.progress)")}},
        {"stereo", "host-function-wait host-function-queue", true, .any_hazard = true,
         .says = {"host node stereo::write_pair", at("", "stereo.cu", "pair.right.get()"),
                  "deliver_right",
                  at("is in cudaStreamSynchronize", "stereo.cu", "(left.stream.get())")}},
    };

    (void)state;
    judge_with_twins(hangs, COUNT(hangs));
}

/* Where a host function ends in its wait, the compiler leaves no frame, so no line is asked for. */
static void each_application_of_the_second_set_is_told_from_its_twin(void **state) {
    const expectation hangs[] = {
        {"climate", "host-function-wait full-queue host-function-queue", true, .any_hazard = true,
         .says = {at("is in cudaLaunchKernel of climate::advect", "climate.cu", "advect<<<"),
                  "ocean_day_done", "barrier",
                  at("count_sunrise, from cudaLaunchHostFunc", "climate.cu",
                     "cudaLaunchHostFunc(")}},
        {"planner", "host-function-wait stack-growth", true, .any_hazard = true,
         .says = {"host node planner::claim_map", "map_free`", "trace_route<1024>",
                  at("", "planner.cu", "trace_route<DEPTH><<<")}},
        {"query", "host-function-wait module-load", true, .any_hazard = true,
         .says = {at("is in cuModuleLoadData", "query.cpp", "cuModuleLoadData("), "await_code"}},
        {"radar", "hardware-queue wait-value", .any_hazard = true,
         .says = {at("cuStreamWaitValue32", "radar.cu", "cuStreamWaitValue32("),
                  at("digitise, from cudaLaunchKernel", "radar.cu", "(echoes.get(), amplitude)"),
                  at("is in cudaStreamSynchronize", "radar.cu", "Synchronize(receiver.get())")}},
        {"recorder", "host-function-wait unpin", true, .any_hazard = true,
         .says = {at("is in cudaHostUnregister", "recorder.cu", "cudaHostUnregister("),
                  "frame_downloaded", "condition variable",
                  at("", "recorder.cu", "emptied.wait(")}},
    };

    (void)state;
    judge_with_twins(hangs, COUNT(hangs));
}

static void each_application_of_the_third_set_is_told_from_its_twin(void **state) {
    const expectation hangs[] = {
        {"player", "free wait-value", .any_hazard = true,
         .says = {at("is in cudaFreeArray", "player.cu", "cudaFreeArray("),
                  at("cuStreamWaitValue32", "player.cu", "cuStreamWaitValue32("),
                  at("locked", "player.cu", "trimming(lock)"),
                  "for thread 1 instead: release the lock before calling cudaFreeArray"}},
        {"scanner", "host-function-wait first-load", .any_hazard = true,
         .says = {"page_scanned", at("", "scanner.cu", "std::call_once("), "scanner::fill_curve",
                  at("", "scanner.cu", "fill_curve<<<")}},
        {"tracker", "host-function-wait pageable-copy", true, .any_hazard = true,
         .says = {at("is in cudaMemcpyAsync", "tracker.cu", "cudaMemcpyAsync("), "frame_tracked",
                  at("totals_lock`", "tracker.cu", "pthread_spin_lock("),
                  at("journal_lock`", "tracker.cu", "reading(journal_lock)")}},
        {"trader", "host-function-wait host-function-queue spinning-kernel", .any_hazard = true,
         .says = {at("book_lock`", "trader.cu", "auditing(book_lock)"),
                  at("is in cudaStreamSynchronize", "trader.cu", "Synchronize(pricing.get())"),
                  "price_basket",
                  at("quotes_uploaded, from cudaLaunchHostFunc", "trader.cu",
                     "cudaLaunchHostFunc(feed.get()")}},
        {"trainer", "threads", true, .any_hazard = true,
         .says = {at("", "trainer.cu", "prefetcher.join()"),
                  at("pool_lock`", "trainer.cu", "taking(pool_lock)"),
                  at("weights_lock`", "trainer.cu", "scoring(weights_lock)"), "return_buffer"}},
    };

    (void)state;
    judge_with_twins(hangs, COUNT(hangs));
}

static void each_application_of_the_fourth_set_is_told_from_its_twin(void **state) {
    const expectation hangs[] = {
        {"indexer", "host-function-wait default-stream", true, .any_hazard = true,
         .says = {"3 parties", at("catalogue_lock`", "indexer.cu", "listing(catalogue_lock)"),
                  at("", "indexer.cu", "counting.join()"),
                  at("count_words, from cudaLaunchKernel", "indexer.cu", "count_words<<<")}},
        {"plotter", "full-queue wait-value", .any_hazard = true,
         .says = {"release the stream before queueing more", at("", "plotter.cu", "spooler.join()"),
                  at("is in cudaLaunchKernel of plotter::draw_stroke", "plotter.cu",
                     "draw_stroke<<<"),
                  at("cuStreamWaitValue32", "gate.cuh", "cuStreamWaitValue32(")}},
        {"scope", "pageable-copy spinning-kernel", .any_hazard = true,
         .says = {"3 parties", at("is in cudaMemcpyAsync", "scope.cu", "cudaMemcpyAsync("),
                  at("capture_trace, from cudaLaunchKernel", "scope.cu", "capture_trace<<<"),
                  "is running the kernel scope::capture_trace"}},
        {"shipper", "host-function-wait wait-value", .any_hazard = true,
         .says = {"3 parties", at("manifest_lock`", "shipper.cu", "noting(manifest_lock)"),
                  at("is in cudaStreamSynchronize", "shipper.cu", "Synchronize(labelling.get())"),
                  at("cuStreamWaitValue32", "gate.cuh", "cuStreamWaitValue32(")}},
        {"tiler", "host-function-wait", .any_hazard = true,
         .says = {"3 parties", "claim_slot", at("", "tiler.cu", "sleep_for("),
                  at("is in cudaEventSynchronize", "tiler.cu", "cudaEventSynchronize(")}},
    };

    (void)state;
    judge_with_twins(hangs, COUNT(hangs));
}

static void each_application_of_the_fifth_set_is_told_from_its_twin(void **state) {
    const expectation hangs[] = {
        {"actuary", "host-function-wait full-queue default-stream", true, .any_hazard = true,
         .says = {"4 parties", at("rates_lock`", "actuary.cu", "revising(rates_lock)"),
                  at("", "actuary.cu", "projection.join()"),
                  at("is in cudaLaunchKernel of actuary::accrue", "actuary.cu", "accrue<<<")}},
        {"lattice", "wait-value", .any_hazard = true,
         .says = {"3 parties",
                  at("is at a wait-value, from cuStreamWaitValue32", "gate.cuh",
                     "cuStreamWaitValue32("),
                  "waits for a write-value",
                  at("is in cudaStreamSynchronize", "lattice.cu", "cudaStreamSynchronize(")}},
        {"parser", "stack-growth spinning-kernel", .any_hazard = true,
         .says = {at("is in cudaDeviceSetLimit", "parser.cu", "cudaDeviceSetLimit("),
                  "is running the kernel parser::parse_document",
                  at("parse_document, from cudaLaunchKernel", "parser.cu", "parse_document<<<"),
                  at("grammar_changed`", "parser.cu", "grammar_changed.wait(")}},
        {"surveyor", "host-function-wait pageable-copy host-function-queue", .any_hazard = true,
         .says = {"3 parties", at("chart_lock`", "surveyor.cu", "marking(chart_lock"),
                  at("is in cudaMemcpyAsync", "surveyor.cu", "cudaMemcpyAsync("),
                  at("count_ping, from cudaLaunchHostFunc", "surveyor.cu", "count_ping, nullptr")}},
        {"titler", "default-stream wait-value", .any_hazard = true,
         .says = {"3 parties", at("cuStreamWaitValue32", "gate.cuh", "cuStreamWaitValue32("),
                  at("", "titler.cu", "cudaStreamWaitEvent("),
                  at("draw_caption, from cudaLaunchKernel", "titler.cu", "draw_caption<<<")}},
    };

    (void)state;
    judge_with_twins(hangs, COUNT(hangs));
}

static void each_application_of_the_sixth_set_is_told_from_its_twin(void **state) {
    const expectation hangs[] = {
        /* The true setter, the upload, cannot be told from the host function: it is the
           alternative. */
        {"auction", "host-function-wait spinning-kernel", .any_hazard = true,
         .says = {"waits for the default stream instead",
                  at("ledger_lock`", "auction.cu", "enrolling(ledger_lock)"),
                  at("settle_lot, from cudaLaunchKernel", "auction.cu", "settle_lot<<<1, 1, 0"),
                  at("cudaMemcpyAsync", "auction.cu", "cudaMemcpyAsync(")}},
        {"grader", "first-load wait-value", .any_hazard = true,
         .says = {"2 parties", at("cuStreamWaitValue32", "gate.cuh", "cuStreamWaitValue32("),
                  "grader::grade_pears", at("", "grader.cu", "grade_pears<<<")}},
        {"kiosk", "launch-behind-call free wait-value", .any_hazard = true,
         .says = {"3 parties",
                  at("is in cudaLaunchKernel of kiosk::turn_hourglass", "kiosk.cu",
                     "turn_hourglass<<<"),
                  at("is in cudaFree", "owned.cuh", "cudaFree("),
                  at("cuStreamWaitValue32", "gate.cuh", "cuStreamWaitValue32(")}},
        {"narrator", "unpin spinning-kernel", .any_hazard = true,
         .says = {"narrator::speak_line", at("is in cudaFreeHost", "owned.cuh", "cudaFreeHost("),
                  "which waits for all streams", at("", "narrator.cu", "translator.join()")}},
        {"speller", "host-function-wait free", true, .any_hazard = true,
         .says = {"4 parties", at("document_lock`", "speller.cu", "stamping(document_lock)"),
                  at("", "speller.cu", "&Lexicon::complete"),
                  at("is in cudaFree", "owned.cuh", "cudaFree(")}},
    };

    (void)state;
    judge_with_twins(hangs, COUNT(hangs));
}

int main(int count, char **words) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_application_is_told_from_its_twin),
        cmocka_unit_test(each_application_of_the_second_set_is_told_from_its_twin),
        cmocka_unit_test(each_application_of_the_third_set_is_told_from_its_twin),
        cmocka_unit_test(each_application_of_the_fourth_set_is_told_from_its_twin),
        cmocka_unit_test(each_application_of_the_fifth_set_is_told_from_its_twin),
        cmocka_unit_test(each_application_of_the_sixth_set_is_told_from_its_twin),
    };

    test_device();
    if (count > 1)
        cmocka_set_test_filter(words[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
