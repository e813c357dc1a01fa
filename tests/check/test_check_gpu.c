/* `frameweir check` on a real GPU. FWR_CHECK_RUNS repeats the cases of each kind and the
 * applications, and an argument selects tests by a pattern. */
#include "runs.h"

#include <stdlib.h>
#include <string.h>

/* The GPU is time-sliced between processes. With more than this, short kernels look long. */
enum {
    CONCURRENCY = 20
};

#define SPINS "is running the kernel wait_for_flag, from cudaLaunchKernel at hangs.cu:"

static const expectation kinds[] = {
    {"first_load", "first-load spinning-kernel",
     .says = {SPINS, "the kernel set_flag_late", "CUDA_MODULE_LOADING=EAGER"}},
    {"free_memory", "free spinning-kernel", .says = {SPINS, "thread 1 is in cudaFree at"}},
    {"unpin", "unpin spinning-kernel", .says = {SPINS, "is in cudaHostUnregister at"}},
    {"module_load", "module-load spinning-kernel", .says = {SPINS, "is in cuModuleLoadData at"}},
    {"stack_growth", "stack-growth spinning-kernel", .says = {SPINS, "of set_flag_from_stack at"}},
    {"launch_behind_call", "launch-behind-call free spinning-kernel",
     .says = {"3 parties", "cannot return before the call of thread 2",
              "waits for thread 2 instead: set the flag before calling cudaFree"}},
    {"hardware_queue", "hardware-queue wait-value",
     .says = {"cannot get past the kernel set_flag"}},
    {"full_queue", "full-queue spinning-kernel", .says = {SPINS, "space in the launch queue"}},
};

static const expectation variants[] = {
    {"first_load_by_attributes", "first-load spinning-kernel",
     .says = {"first load of set_flag_late by cudaFuncGetAttributes"}},
    {"first_load_beside_heartbeat", "first-load spinning-kernel", .says = {SPINS}},
    {"first_load_while_polling", "first-load spinning-kernel",
     .says = {"keeps calling cudaStreamQuery at hangs.cu:"}},
    {"free_behind_graph", "free spinning-kernel", .says = {"graph with the kernel wait_for_flag"}},
    {"pageable_copy", "pageable-copy spinning-kernel", .says = {SPINS}},
    {"wait_value", "wait-value", .says = {"is in cudaStreamSynchronize"}},
    {"default_stream", "default-stream spinning-kernel", .says = {"cudaStreamNonBlocking"}},
    {"host_node_behind_event", "host-function-wait", true,
     .says = {"3 parties", "the host node touch_surface"}},
    {"stream_callback", "host-function-wait", true,
     .says = {"the default stream is running the host function stream_callback::",
              "before calling cudaMemcpy"}},
    {"first_use_of_module", "first-load spinning-kernel", .says = {"set_flag_elsewhere"}},
    {"symbol_of_unloaded_module", "module-load spinning-kernel", .says = {"cudaGetSymbolAddress"}},
    {"write_value_behind_wait_values", "hardware-queue wait-value", .says = {"a write-value"}},
    {"crossed_wait_values", "wait-value",
     .says = {"2 parties", "waits for a write-value that is queued on stream"}},
    {"write_behind_own_wait", "wait-value", .says = {"queue each write-value before the wait"}},
    {"default_stream_upload", "default-stream spinning-kernel", .says = {"remedy: create streams"}},
    {"default_stream_fill", "default-stream spinning-kernel", .says = {"from cudaMemset at"}},
    {"full_queue_behind_host_function", "host-function-wait full-queue", true},
    {"first_load_behind_host_function", "host-function-wait first-load"},
    {"promise_behind_lock", "host-function-wait", true,
     .says = {"3 parties", "likely expects thread 2"}},
    {"free_at_exit", "host-function-wait free", true, .says = {"(buffer::~buffer)"}},
    {"hazard_call", .hazard = "call-in-host-function",
     .says = {"allocate_more calls cudaMalloc at hangs.cu:"}},
    {"hazard_first_load", .hazard = "first-load", .says = {"first load of set_flag_late"}},
};

static const char *cases(void) {
    return test_built("tests/check_cases");
}

static const char *host_waits(void) {
    return test_built("tests/check_host_waits");
}

static long repeats(void) {
    const char *runs = getenv("FWR_CHECK_RUNS");

    return runs ? strtol(runs, NULL, 10) : 1;
}

static void each_kind_is_reported_and_its_fix_is_clean(void **state) {
    batch b = {0};

    (void)state;
    for (long left = repeats(); left > 0; left--) {
        batch_add(&b, cases(), kinds, COUNT(kinds));
        host_cases_add_hangs(&b, host_waits(), false);
        batch_add_fixed(&b, cases(), kinds, COUNT(kinds));
    }
    batch_run(&b, CONCURRENCY);
}

static void each_variant_is_reported_and_its_fix_is_clean(void **state) {
    batch b = {0};

    (void)state;
    batch_add(&b, cases(), variants, COUNT(variants));
    batch_add_fixed(&b, cases(), variants, COUNT(variants));
    batch_run(&b, CONCURRENCY);
}

/* "`text` at FILE:LINE", for the first line of that file in applications/ that contains `code`. */
static const char *at(const char *text, const char *file, const char *code) {
    const char *found = test_must_run("grep -nF '%s' tests/check/applications/%s", code, file);

    return test_text("%s at %s:%ld", text, file, strtol(found, NULL, 10));
}

/* They reach CUDA and their locks through classes, templates and threads, as real programs do. */
static void each_application_is_reported_and_its_fix_is_clean(void **state) {
    const char *const once = "free_inside_call_once.cu";
    const char *const pageable = "pageable_copy_behind_spin_lock.cu";
    const char *const stack = "stack_growth_behind_host_node.cu";
    const char *const unload = "unload_in_forked_worker.cpp";
    const char *const value = "write_value_behind_host_function.cu";
    const expectation hangs[] = {
        {"free_inside_call_once", "host-function-wait free", true,
         .says = {"4 parties", at("document_lock`", once, "stamping(document_lock)"),
                  at("", once, "&Lexicon::complete"),
                  at("is in cudaFree", "handles.cuh", "cudaFree(")}},
        {"pageable_copy_behind_spin_lock", "host-function-wait pageable-copy", true,
         .says = {at("is in cudaMemcpyAsync", pageable, "cudaMemcpyAsync("), "frame_tracked",
                  at("totals_lock`", pageable, "pthread_spin_lock("),
                  at("journal_lock`", pageable, "reading(journal_lock)")}},
        {"stack_growth_behind_host_node", "host-function-wait stack-growth", true,
         .says = {"host node planner::claim_map", "map_free`", "trace_route<1024>",
                  at("", stack, "trace_route<DEPTH><<<")}},
        {"unload_in_forked_worker", "module-load spinning-kernel",
         .says = {at("is in cuModuleUnload", unload, "cuModuleUnload("),
                  at("serve_requests, from cuLaunchKernel", unload, "cuLaunchKernel(")}},
        {"write_value_behind_host_function", "host-function-wait wait-value",
         .says = {"3 parties", at("manifest_lock`", value, "noting(manifest_lock)"),
                  at("is in cudaStreamSynchronize", value, "Synchronize(labelling.get())"),
                  at("cuStreamWaitValue32", "gate.cuh", "cuStreamWaitValue32(")}},
    };
    const char *program = test_built("tests/check_applications");
    batch b = {0};

    (void)state;
    for (long left = repeats(); left > 0; left--) {
        batch_add(&b, program, hangs, COUNT(hangs));
        batch_add_fixed(&b, program, hangs, COUNT(hangs));
    }
    batch_run(&b, CONCURRENCY);
}

static void every_wait_of_a_host_function_is_seen(void **state) {
    batch b = {0};

    (void)state;
    host_cases_add_hangs(&b, host_waits(), true);
    batch_run(&b, CONCURRENCY);
}

static void correct_programs_run_to_completion(void **state) {
    static const expectation correct[] = {
        {"sleeping_setter", .hang_timeout = 20},
        {"sleeping_setter fixed", .may_stall = true},
        {"long_kernel", .hazard = "first-load", .may_stall = true},
        {.arguments = "idle"},
        {"spinner_gives_up", .withdrawn = "free spinning-kernel", .hang_timeout = 20},
        {"spinner_gives_up fixed", .may_stall = true,
         .says = {"stall: ", "thread 1 is in cudaStreamSynchronize at correct.cu:",
                  "is running the kernel wait_for_flag"}},
        {"release_beside_full_queue", .hang_timeout = 20},
        {"capture_beside_work", .hang_timeout = 20},
        {"reset_and_leave_work", .hang_timeout = 20},
        {"many_threads", .hang_timeout = 20},
    };
    batch b = {0};

    (void)state;
    batch_add(&b, cases(), correct, COUNT(correct));
    batch_add(&b, test_text("env CUDA_MODULE_LOADING=EAGER %s", cases()),
              &(expectation){"first_load", .hang_timeout = 20}, 1);
    host_cases_add_correct(&b, host_waits());
    batch_run(&b, CONCURRENCY);
}

static void lost_overlap_is_reported_for_frame_loops(void **state) {
    static const expectation loops[] = {
        {"pin_per_frame", .loss = "pin-per-frame", .says = {"cudaHostUnregister at correct.cu:"}},
        {"pageable_frames", .loss = "pageable-copy"},
        {"free_per_frame", .loss = "free-per-frame"},
        {"device_wait_per_frame", .loss = "device-wait"},
        {"default_stream_frames", .loss = "default-stream"},
        {"issue_order", .loss = "issue-order"},
    };
    batch b = {0};

    (void)state;
    batch_add(&b, cases(), loops, COUNT(loops));
    batch_add_fixed(&b, cases(), loops, COUNT(loops));
    batch_run(&b, 2);
}

/* Each is built plainly, optimised on the shared runtime, for debugging the device, and stripped.
 */
static void external_programs_are_explained(void **state) {
    static const expectation hangs[] = {
        {"", "host-function-wait free", true,
         .says = {"is in cudaFree at callback_queue.cu:33",
                  "frame_done, which waits for the "
                  "condition variable `changed` at callback_queue.cu:17"}},
        {"", "host-function-wait free", true,
         .says = {"is in cudaFree at host_node_lock.cu:27",
                  "`surface`, locked at host_node_lock.cu:23",
                  "host node touch_surface, which waits for `surface` at host_node_lock.cu:9"}},
        {"", "first-load spinning-kernel",
         .says = {"wait_for_flag, from cudaLaunchKernel at lazy_load.cu:23",
                  "set_flag, from cudaLaunchKernel at lazy_load.cu:24"}},
    };
    static const char *const names[] = {"callback_queue", "host_node_lock", "lazy_load"};
    static const char *const build_flags[] = {
        "-g", "-g -O3 -cudart shared", "-g -G -default-stream per-thread", "-O2 -Xlinker -s"};
    const char *builds = "";
    batch b = {0};

    (void)state;
    test_need_program("nvcc");
    test_shared("hangs");
    for (size_t i = 0; i < COUNT(names) * COUNT(build_flags); i++) {
        const char *name = names[i / COUNT(build_flags)],
                   *flags = build_flags[i % COUNT(build_flags)];
        const char *program = test_scratch(test_text("%s-%zu", name, i % COUNT(build_flags)));
        expectation e = hangs[i / COUNT(build_flags)];

        if (flags[1] != 'g')
            e = (expectation){"", e.deadlock, e.proven,
                              .says = {test_text(" at %s+0x", basename(program))}};
        builds = test_text("%s nvcc -arch=native %s '%s' -o '%s' &", builds, flags,
                           test_shared(test_text("hangs/%s.cu", name)), program);
        batch_add(&b, program, &e, 1);
        batch_add_fixed(&b, program, &e, 1);
    }
    test_must_run("%s wait", builds);
    batch_run(&b, CONCURRENCY);
}

static void pytorch_trains_with_no_false_deadlock(void **state) {
    batch b = {0};

    (void)state;
    if (test_run("python3 -c 'import importlib.util as u; exit(not u.find_spec(\"torch\"))'")
            .status)
        test_skip("python3 with PyTorch is not installed");
    batch_add(&b, "python3",
              &(expectation){"tests/check/programs/train.py", .any_hazard = true,
                             .hang_timeout = 20, .says = {"trained"}},
              1);
    batch_run(&b, 1);
}

static void the_examples_have_no_deadlock_and_no_hazard(void **state) {
    const char *clip = test_scratch("clip.mp4"), *camera = test_scratch("camera.yuv");
    const char *const examples[][2] = {
        {"examples/record", test_scratch("record.mp4")},
        {"examples/cancel", test_text("%s cuda", clip)},
        {"examples/signal", ""},
        {"examples/stitch_yuv", test_text("-n 300 640x360 /dev/null %s %s", camera, camera)},
        {"frameweir", test_text("stitch --dual-fisheye 193 %s %s --size 1024x512 -o %s", clip, clip,
                                test_scratch("sphere.mp4"))},
        {"examples/share_vulkan", "50 cuda"},
    };
    const bool has_vulkan =
        test_run("'%s' 1 cuda", test_built("examples/share_vulkan")).status != 2;
    batch b = {0};

    (void)state;
    test_must_run("'%s' '%s' && head -c %d /dev/urandom >'%s'", test_built("examples/record"), clip,
                  640 * 360 * 3 / 2, camera);
    if (!has_vulkan)
        print_message("skipped: share_vulkan, as Vulkan does not have this GPU\n");
    for (size_t i = 0; i < COUNT(examples) - !has_vulkan; i++)
        batch_add(&b, test_built(examples[i][0]),
                  &(expectation){examples[i][1], .hang_timeout = 20}, 1);
    batch_run(&b, CONCURRENCY);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_is_reported_and_its_fix_is_clean),
        cmocka_unit_test(each_variant_is_reported_and_its_fix_is_clean),
        cmocka_unit_test(each_application_is_reported_and_its_fix_is_clean),
        cmocka_unit_test(every_wait_of_a_host_function_is_seen),
        cmocka_unit_test(correct_programs_run_to_completion),
        cmocka_unit_test(lost_overlap_is_reported_for_frame_loops),
        cmocka_unit_test(external_programs_are_explained),
        cmocka_unit_test(pytorch_trains_with_no_false_deadlock),
        cmocka_unit_test(the_examples_have_no_deadlock_and_no_hazard),
    };

    test_device();
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
