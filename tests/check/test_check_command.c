/* `frameweir check` as a command: exit statuses, signals, children, and what it says when it cannot
 * trace. CUDA is mocked. */
#include "runs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *check, *waits;

static void expect(test_result result, int status, const char *text) {
    assert_contains(result.output, text);
    assert_int_equal(result.status, status);
}

static void status_input_and_arguments_pass_through(void **state) {
    (void)state;
    expect(test_run("%s -- true", check), 0, "no deadlock; the program did not start CUDA");
    expect(test_run("%s -- sh -c 'exit 7'", check), 7, "no deadlock");
    expect(test_run("%s -- sh -c 'kill -SEGV $$'", check), 139, "");
    assert_string_equal(test_must_run("echo in | %s -- cat 2>/dev/null", check), "in\n");
    assert_string_equal(test_must_run("%s -- printf '[%%s]' '' --help -- 'a b' 2>/dev/null", check),
                        "[][--help][--][a b]");
}

static void the_program_keeps_its_signals_descriptors_and_preloads(void **state) {
    /* The highest signals are the C library's own. */
    const char *show = "sh -c 'grep \"^Sig[BI]\" /proc/self/status | cut -c18-; ls /proc/self/fd'";

    (void)state;
    assert_string_equal(test_must_run("%s --json /dev/null -- %s 2>/dev/null", check, show),
                        test_must_run("%s", show));
    expect(test_run("ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=libm.so.6 %s -- printenv "
                    "LD_PRELOAD",
                    check),
           0, "libframeweir-check.so:libm.so.6");
}

static void a_signal_to_check_reaches_the_program(void **state) {
    (void)state;
    expect(test_run("%s -- sh -c 'trap \"exit 9\" TERM; kill $PPID; "
                    "for i in $(seq 600); do sleep 0.1; done'",
                    check),
           9, "");
}

static void wrong_usage_and_a_missing_program_are_reported(void **state) {
    (void)state;
    expect(test_run("%s", check), 2, "check needs a program to run");
    expect(test_run("%s ./app -x", check), 2, "put -- before the program");
    expect(test_run("%s --hang-after 0 -- true", check), 2, "--hang-after takes a time above 0");
    expect(test_run("%s -- ./no-such-app", check), 127, "cannot run ./no-such-app: No such file");
    expect(test_run("%s -- /dev/null", check), 126, "cannot run /dev/null");
    expect(test_run("%s --json /no/such/folder -- true", check), 1, "cannot write /no/such/folder");
    expect(test_run("%s --json /dev/full -- true", check), 1, "cannot write /dev/full");
}

static void what_prevents_tracing_is_reported(void **state) {
    (void)state;
    expect(test_run("FWR_MOCK_FAULT=taken %s -- %s mutex fixed", check, waits), 0,
           "another profiler holds CUPTI");
    expect(test_run("FWR_MOCK_FAULT=old %s -- %s mutex fixed", check, waits), 0,
           "was not found; it comes with the CUDA toolkit");
    expect(test_run("CUDA_INJECTION64_PATH=/opt/tool.so %s -- true", check), 1,
           "CUDA_INJECTION64_PATH names /opt/tool.so");
    expect(test_run("ulimit -f 1000; %s -- true", check), 0,
           "check could not inject its probe into true");

    const char *directory = test_scratch("no-driver");
    test_must_run("mkdir '%s' && touch '%s/libcuda.so.1'", directory, directory);
    expect(test_run("LD_LIBRARY_PATH='%s':$LD_LIBRARY_PATH %s -- sh -c 'exit 4'", directory, check),
           4, "there is no CUDA driver here");
}

static void threads_that_wait_for_unseen_work_are_not_deadlocked(void **state) {
    (void)state;
    expect(test_run("FWR_MOCK_FAULT=taken %s -- %s late_host_function", check, waits), 0,
           "another profiler holds CUPTI");
}

static void a_deadlock_in_a_grandchild_ends_every_process(void **state) {
    const char *path = test_scratch("child.json"), *pid = test_scratch("pid");
    const test_result result = test_run("%s --json '%s' -- sh -c '(setsid sleep 60 & echo $! "
                                        ">\"$1\"); (env \"$0\" mutex; echo on); echo "
                                        "on' %s '%s' \"$(printf 'a\\377\\033\"')\"",
                                        check, path, waits, pid);

    (void)state;
    expect(result, 3, "deadlock in process ");
    assert_null(strstr(result.output, "on\n"));

    const long sleeper = strtol(test_must_run("cat '%s'", pid), NULL, 10);
    assert_true(sleeper > 1);
    assert_int_not_equal(test_run("kill -0 %ld", sleeper).status, 0);

    json_t *report = json_load_file(path, 0, NULL);
    assert_true(json_is_true(json_object_get(report, "deadlocked")));
    assert_int_equal(json_integer_value(json_object_get(report, "status")), 3);
    assert_string_equal(json_string_value(json_array_get(json_object_get(report, "program"), 5)),
                        "a??\"");
    json_decref(report);
}

static void a_stripped_program_still_gets_calls_and_cycle(void **state) {
    const char *bare = test_scratch("bare"), *named = test_scratch("named");

    (void)state;
    test_must_run("strip -o '%s' %s && strip -g -o '%s' %s", bare, waits, named, waits);

    const test_result result =
        test_run("%s -- '%s' mutex & %s -- '%s' mutex; wait $!", check, bare, check, named);
    expect(result, 3, "thread 1 is in cuMemFree at bare+0x");
    assert_contains(result.output, "is running the host function bare+0x");
    assert_contains(result.output, "host function on_mutex, which waits for `surface` at named+0x");
}

static void it_works_from_a_directory_with_a_space(void **state) {
    const char *directory = test_scratch("my tools");

    (void)state;
    test_must_run(
        "mkdir '%s' && cd '%s' && cp -a frameweir frameweir-watcher libframeweir*.so* '%s'",
        directory, test_built(""), directory);
    expect(test_run("'%s/frameweir' check -- %s hazard_call", directory, waits), 0,
           "query_stream calls cuStreamQuery at host_waits.cpp:");
}

static void interposer_stress_runs_as_without_check(void **state) {
    const test_result result =
        test_run("%s --hang-after 1 -- '%s'", check, test_built("tests/check_interposer_stress"));

    (void)state;
    expect(result, 0, "correct\nframeweir: no deadlock");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(status_input_and_arguments_pass_through),
        cmocka_unit_test(the_program_keeps_its_signals_descriptors_and_preloads),
        cmocka_unit_test(a_signal_to_check_reaches_the_program),
        cmocka_unit_test(wrong_usage_and_a_missing_program_are_reported),
        cmocka_unit_test(what_prevents_tracing_is_reported),
        cmocka_unit_test(threads_that_wait_for_unseen_work_are_not_deadlocked),
        cmocka_unit_test(a_deadlock_in_a_grandchild_ends_every_process),
        cmocka_unit_test(a_stripped_program_still_gets_calls_and_cycle),
        cmocka_unit_test(it_works_from_a_directory_with_a_space),
        cmocka_unit_test(interposer_stress_runs_as_without_check),
    };

    check = test_text("'%s' check", test_built("frameweir"));
    waits = test_text("'%s'", test_built("tests/check_host_waits"));
    use_mock_cuda();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
