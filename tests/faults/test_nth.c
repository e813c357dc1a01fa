/* Fails the Nth allocation, descriptor and driver call of short runs, for every N.
 *
 * Each run must end in an error that names the cause, or else with the right output, and must leave
 * nothing behind. `test_nth ffmpeg` fails FFmpeg's allocations instead, each in a process of its
 * own, and lists what it does not survive; that depends on its release, so it is no test. */
#include "driver_faults.h"
#include "heap.h"
#include "resources.h"
#include "scenarios.h"

#include "base/arith.h"

#include <libavformat/version.h>
#include <libavutil/spherical.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef enum fault {
    ALLOCATION,
    FFMPEG_ALLOCATION,
    DESCRIPTOR,
    DRIVER_CALL,
} fault;

static void skip_on_a_real_gpu(void) {
    if (test_on_cuda() && !test_fake())
        test_skip("the host's side is the same over the fake driver");
}

static void open_and_close(fwr_device *given, bool abort_early, run_result *result) {
    fwr_device *device = NULL;
    (void)given;
    (void)abort_early;

    *result = (run_result){0};
    result->status = fwr_device_open(
        fwr_device_params(.kind = test_on_cuda() ? FWR_DEVICE_CUDA : FWR_DEVICE_CPU), &device);
    snprintf(result->message, sizeof result->message, "%s", fwr_last_error());
    fwr_device_close(device);
}

/* Allows `count` more descriptors, and returns the previous limit. */
static struct rlimit limit_descriptors(long count) {
    struct rlimit before, tight;
    int number = 0;

    assert_int_equal(getrlimit(RLIMIT_NOFILE, &before), 0);
    for (; count > 0; number++)
        count -= fcntl(number, F_GETFD) < 0;
    tight = (struct rlimit){(rlim_t)number, before.rlim_max};
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &tight), 0);
    return before;
}

/* Returns what was failed, or NULL if the run did not get that far. */
static const char *run_with_fault(scenario *run, fault kind, long n, run_result *result) {
    const struct rlimit limit = kind == DESCRIPTOR ? limit_descriptors(n - 1) : (struct rlimit){0};

    heap_begin(kind == FFMPEG_ALLOCATION ? HEAP_FFMPEG : HEAP_OURS,
               kind <= FFMPEG_ALLOCATION ? n : 0);
    driver_faults_begin(kind == DRIVER_CALL ? n : 0);
    run(test_device(), false, result);

    const char *call = driver_faults_end();
    const bool allocation = heap_end();
    if (kind != DESCRIPTOR)
        return allocation ? heap_failed_at() : call;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    return result->status != FWR_OK ? "the limit" : NULL;
}

static bool names_the_cause(fault kind, const char *failed, const char *message) {
    switch (kind) {
    case DRIVER_CALL:
        /* A wait fails in the name of the work that it waits for, and messages have no versions. */
        return (strstr(failed, "Synchronize") || strstr(message, test_text("%.8s", failed))) &&
               strstr(message, "CUDA_ERROR_");
    case DESCRIPTOR:
        return strstr(message, "Too many open files");
    default:
        return strstr(message, "memory") || strstr(message, "cannot allocate") ||
               strstr(message, "cannot start the thread");
    }
}

/* What is wrong with the Nth run, or NULL. */
static const char *check_run(scenario *run, fault kind, long n, uint64_t digest, bool *reached) {
    const resources before = resources_now();
    run_result result;
    const char *failed = run_with_fault(run, kind, n, &result);

    *reached = failed != NULL;
    failed = test_text("%s", failed ? failed : "nothing");

    const char *block = heap_take_leak(), *leak = block ? block : resources_leak(&before);
    if (leak)
        return test_text("failing %s leaks %s", failed, leak);
    if (result.status == FWR_OK)
        return result.digest == digest ? NULL : test_text("failing %s corrupts the output", failed);
    if (!*reached || result.status < FWR_ERR_USAGE ||
        !names_the_cause(kind, failed, result.message))
        return test_text("failing %s gives %d: %s", failed, result.status, result.message);
    return NULL;
}

/* The first run also lets the C library and FFmpeg make their one-time allocations. */
static uint64_t reference_digest(scenario *run) {
    run_result result;

    run(test_device(), false, &result);
    if (result.status != FWR_OK)
        fail_msg("%s", result.message);
    return result.digest;
}

static void sweep(scenario *run, fault kind, long least) {
    const uint64_t digest = reference_digest(run);
    int faults = 0;
    long n = 0;

    for (bool reached = true; reached;) {
        const char *wrong = check_run(run, kind, ++n, digest, &reached);

        if (wrong)
            print_error("%ld: %s\n", n, wrong);
        faults += wrong != NULL;
    }
    print_message("%ld runs\n", n);
    assert_int_equal(faults, 0);
    assert_true(n > least);
}

static void any_allocation_or_thread_may_fail(void **state) {
    (void)state;
    skip_on_a_real_gpu();
    sweep(open_and_close, ALLOCATION, 5);
    sweep(run_memory_to_memory, ALLOCATION, 50);
    sweep(run_file_to_file, ALLOCATION, 50);
}

static void descriptors_may_run_out_at_any_point(void **state) {
    (void)state;
    skip_on_a_real_gpu();
    sweep(run_memory_to_memory, DESCRIPTOR, 3);
    sweep(run_file_to_file, DESCRIPTOR, 2);
}

static void any_driver_call_may_fail(void **state) {
    (void)state;
    if (!test_on_cuda())
        test_skip("the CPU device calls no driver");
    sweep(open_and_close, DRIVER_CALL, 50);
    sweep(run_memory_to_memory, DRIVER_CALL, 100);
    sweep(run_file_to_file, DRIVER_CALL, 100);
}

static void a_thousand_pipelines_that_are_aborted_leave_nothing_behind(void **state) {
    scenario *const runs[] = {run_memory_to_memory, run_file_to_file};
    run_result result;
    (void)state;

    for (int i = 0; i < FWR_COUNT(runs); i++)
        reference_digest(runs[i]);

    const resources before = resources_now();
    heap_begin(HEAP_OURS, 0);
    for (int i = 0; i < 1000; i++) {
        runs[i % 10 == 0](test_device(), true, &result);
        if (result.status != FWR_CANCELLED && result.status != FWR_OK)
            break;
    }
    heap_end();
    assert_string_equal(result.message, "the pipeline was aborted");

    const char *block = heap_take_leak(), *leak = block ? block : resources_leak(&before);
    if (leak)
        fail_msg("it leaks %s", leak);
}

/* Exits with 0 if all is well, 1 if not, and 2 past the last allocation; with more if the run
 * fails even without a fault. */
static void try_ffmpeg_allocation(long n) {
    bool reached;

    alarm(60);
    const char *wrong = check_run(run_file_to_file, FFMPEG_ALLOCATION, n,
                                  reference_digest(run_file_to_file), &reached);
    if (wrong)
        printf("%ld: %s\n", n, wrong);
    fflush(stdout);
    _exit(reached ? wrong != NULL : 2);
}

static int survey_ffmpeg(long step) {
    for (long n = 1;; n += step) {
        int status;

        fflush(stdout);
        const pid_t child = fork();
        if (child == 0)
            try_ffmpeg_allocation(n);
        if (child < 0 || waitpid(child, &status, 0) < 0) {
            perror("cannot try an allocation");
            return EXIT_FAILURE;
        }

        if (WIFSIGNALED(status))
            printf("%ld: %s\n", n, strsignal(WTERMSIG(status)));
        else if (WEXITSTATUS(status) == 2)
            return printf("about %ld allocations\n", n) < 0;
        else if (WEXITSTATUS(status) > 2)
            return EXIT_FAILURE;
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_or_thread_may_fail),
        cmocka_unit_test(descriptors_may_run_out_at_any_point),
        cmocka_unit_test(any_driver_call_may_fail),
        cmocka_unit_test(a_thousand_pipelines_that_are_aborted_leave_nothing_behind),
    };

    /* Newer FFmpegs write a sphere in two boxes, and lose one on reading both, as in ffprobe. */
    if (LIBAVFORMAT_VERSION_MAJOR >= 61)
        heap_ignore_leaks_of_size(sizeof(AVSphericalMapping));
    driver_faults_install();
    scenarios_prepare();
    if (argc > 1 && strcmp(argv[1], "ffmpeg") == 0)
        return survey_ffmpeg(argc > 2 ? strtol(argv[2], NULL, 10) : 1);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
