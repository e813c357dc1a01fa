/* The probe, the watcher and the analysis together, over a mock of the driver. */
#include "runs.h"

static const char *host_waits(void) {
    return test_built("tests/check_host_waits");
}

/* The runs mostly sleep, so many run at once. */
static void every_wait_is_seen_and_no_correct_program_is_killed(void **state) {
    batch b = {0};

    (void)state;
    host_cases_add_correct(&b, host_waits());
    host_cases_add_hangs(&b, host_waits(), true);
    host_cases_add_hangs(&b, host_waits(), false);
    batch_run(&b, 32);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_wait_is_seen_and_no_correct_program_is_killed),
    };

    use_mock_cuda();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
