/* The benchmarks' harness: what it reports, and what it does with a benchmark that goes wrong. */
#include "support/test.h"

#include <jansson.h>

#include <string.h>

static json_t *results;

/* The results file holds `before` at first, or does not exist if that is NULL. */
static test_result run_program(const char *program, const char *before, const char *arguments) {
    const char *path = test_scratch("results.json");
    const char *prepare = before ? test_text("echo '%s' >", before) : "rm -f";
    const test_result result = test_run("%s '%s' && CUDA_VISIBLE_DEVICES= '%s' --json '%s' %s",
                                        prepare, path, test_built(program), path, arguments);

    json_decref(results);
    results = json_load_file(path, 0, NULL);
    return result;
}

static const char *run(const char *arguments, int status) {
    const test_result result = run_program("tests/mock_bench", NULL, arguments);

    if (result.status != status)
        fail_msg("exit status %d, not %d:\n%s", result.status, status, result.output);
    return result.output;
}

static void assert_list(const char *key, const char *expected) {
    json_t *wanted = json_loads(expected, 0, NULL);
    const json_t *got = json_object_get(results, key);

    if (!json_equal(wanted, got))
        fail_msg("%s is %s", key, json_dumps(got, 0));
    json_decref(wanted);
}

#define RATE_ROW                                                                         \
    "[{\"name\": \"rate\", \"ours\": 40.0, \"baseline\": 10.0, \"unit\": \"frames/s\", " \
    "\"ratio\": 4.0}]"

static void results_name_the_commit_and_the_hardware(void **state) {
    const char *commit, *hardware;

    (void)state;
    run("rate", 0);
    assert_int_equal(json_unpack(results, "{ss ss s[] s[] !}", "commit", &commit, "hardware",
                                 &hardware, "rows", "measurements"),
                     0);
    assert_true(strspn(commit, "0123456789abcdef") == 40 || strcmp(commit, "unknown") == 0);
    assert_contains(hardware, " cores");
}

static void row_has_the_medians_of_five_alternating_runs(void **state) {
    (void)state;
    run("rate", 0);
    assert_list("rows", RATE_ROW);
}

static void longer_time_gives_a_ratio_below_one(void **state) {
    (void)state;
    run("latency", 0);
    assert_list("rows", "[{\"name\": \"latency\", \"ours\": 40.0, \"baseline\": 10.0, "
                        "\"unit\": \"ms\", \"ratio\": 0.25}]");
}

static void even_number_of_repeats_takes_the_middle_two(void **state) {
    (void)state;
    run("--repeats 4 rate", 0);
    assert_list("rows", "[{\"name\": \"rate\", \"ours\": 35.0, \"baseline\": 15.0, "
                        "\"unit\": \"frames/s\", \"ratio\": 2.3333}]");
}

static void slow_baseline_runs_once_against_three_of_ours(void **state) {
    (void)state;
    run("few-runs", 0);
    assert_list("rows", "[{\"name\": \"few-runs\", \"ours\": 20.0, \"baseline\": 10.0, "
                        "\"unit\": \"frames/s\", \"ratio\": 2.0}]");
}

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void update_replaces_only_what_was_measured(void **state) {
    static const char before[] =
        "{\"commit\": \"old\", \"hardware\": \"abacus\", \"rows\": [{\"name\": \"rate\", "
        "\"ratio\": 9.0}, {\"name\": \"wrong\", \"commit\": \"older\", \"hardware\": "
        "\"pebbles\"}], "
        "\"measurements\": [{\"name\": \"p99\", \"value\": 1.5}]}";

    (void)state;
    assert_int_equal(run_program("tests/mock_bench", before, "--update wrong rate latency").status,
                     1);
    assert_string_not_equal(text_of(results, "commit"), "old");

    const char *origin = test_text("\"commit\": \"%s\", \"hardware\": \"%s\"",
                                   text_of(results, "commit"), text_of(results, "hardware"));
    assert_list(
        "rows",
        test_text("[{\"name\": \"rate\", \"ours\": 40.0, \"baseline\": 10.0, "
                  "\"unit\": \"frames/s\", \"ratio\": 4.0, %s}, "
                  "{\"name\": \"wrong\", \"commit\": \"older\", \"hardware\": \"pebbles\"}, "
                  "{\"name\": \"latency\", \"ours\": 40.0, \"baseline\": 10.0, "
                  "\"unit\": \"ms\", \"ratio\": 0.25, %s}]",
                  origin, origin));
    assert_list("measurements", "[{\"name\": \"p99\", \"value\": 1.5, \"commit\": \"old\", "
                                "\"hardware\": \"abacus\"}]");
}

static void update_starts_a_file_that_does_not_exist(void **state) {
    (void)state;
    run("--update rate", 0);
    assert_int_equal(json_array_size(json_object_get(results, "rows")), 1);
}

static void update_leaves_a_file_of_another_kind_alone(void **state) {
    (void)state;
    const test_result result = run_program("tests/mock_bench", "{\"rows\": [7]}", "--update rate");

    assert_int_equal(result.status, 1);
    assert_contains(result.output, "cannot update");
    assert_list("rows", "[7]");
}

static void measurements_have_a_list_of_their_own(void **state) {
    (void)state;
    run("percentile", 0);
    assert_list("rows", "[]");
    assert_list("measurements", "[{\"name\": \"p99\", \"value\": 198.0, \"unit\": \"ms\"}]");
}

static void benchmark_that_cannot_run_says_why_and_is_skipped(void **state) {
    (void)state;
    assert_contains(run("absent rate", 0), "skipped: it needs a unicorn");
    assert_list("rows", RATE_ROW);
}

static void fault_fails_the_run_but_not_the_other_rows(void **state) {
    static const char *const faults[][2] = {
        {"wrong", "check failed: the output is wrong"},
        {"empty", "measured nothing"},
        {"crash", "failed: Killed"},
        {"bad-rig", "frameweir produced a wrong picture"},
        {"bad-pixel", "frameweir produced a wrong picture"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        assert_contains(run(test_text("%s rate", faults[i][0]), 1), faults[i][1]);
        assert_list("rows", RATE_ROW);
    }
}

static void hang_ends_at_its_time_limit(void **state) {
    (void)state;
    assert_contains(run("--repeats 1 hang rate", 1), "past its limit");
    assert_int_equal(json_array_size(json_object_get(results, "rows")), 1);
}

static void correct_pictures_pass_their_checks(void **state) {
    (void)state;
    run("pictures", 0);
}

static void wrong_usage_runs_nothing(void **state) {
    (void)state;
    assert_contains(run("rate nonsense", 2), "there is no benchmark nonsense");
    assert_contains(run("--repeats 0 rate", 2), "--repeats is 1 to 99");
    assert_null(results);
}

static void unwritable_results_are_refused_before_any_benchmark(void **state) {
    (void)state;
    const char *output = run("--json /nonexistent/results.json rate", 1);

    assert_contains(output, "cannot write /nonexistent/results.json");
    assert_null(strstr(output, "run 1"));
}

static void gpu_rows_are_skipped_without_a_gpu(void **state) {
    (void)state;
    const test_result result = run_program("frameweir-bench", NULL, "gpu");

    assert_int_equal(result.status, 0);
    assert_contains(result.output, "skipped: it needs a CUDA GPU");
    assert_list("rows", "[]");
    assert_list("measurements", "[]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_name_the_commit_and_the_hardware),
        cmocka_unit_test(row_has_the_medians_of_five_alternating_runs),
        cmocka_unit_test(longer_time_gives_a_ratio_below_one),
        cmocka_unit_test(even_number_of_repeats_takes_the_middle_two),
        cmocka_unit_test(slow_baseline_runs_once_against_three_of_ours),
        cmocka_unit_test(update_replaces_only_what_was_measured),
        cmocka_unit_test(update_starts_a_file_that_does_not_exist),
        cmocka_unit_test(update_leaves_a_file_of_another_kind_alone),
        cmocka_unit_test(measurements_have_a_list_of_their_own),
        cmocka_unit_test(benchmark_that_cannot_run_says_why_and_is_skipped),
        cmocka_unit_test(fault_fails_the_run_but_not_the_other_rows),
        cmocka_unit_test(hang_ends_at_its_time_limit),
        cmocka_unit_test(correct_pictures_pass_their_checks),
        cmocka_unit_test(wrong_usage_runs_nothing),
        cmocka_unit_test(unwritable_results_are_refused_before_any_benchmark),
        cmocka_unit_test(gpu_rows_are_skipped_without_a_gpu),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
