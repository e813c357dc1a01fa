/* Runs a target on repeatable mutations of its samples. FWR_TEST_SEEDS sets how many. */
#include "target.h"

#include "support/test.h"

#include <stdlib.h>
#include <string.h>

enum {
    CAPACITY = 4096
};

static void every_sample_is_accepted(void **state) {
    (void)state;
    for (const char *const *sample = fuzz_samples; *sample; sample++)
        if (!fuzz_run((const uint8_t *)*sample, strlen(*sample)))
            fail_msg("refused:\n%s", *sample);
}

static void properties_hold_for_mutated_samples(void **state) {
    const char *wanted = getenv("FWR_TEST_SEEDS");
    const long seeds = wanted ? strtol(wanted, NULL, 10) : FUZZ_SEEDS;
    long accepted = 0;

    (void)state;
    for (long seed = 0; seed < seeds; seed++) {
        uint64_t random = (uint64_t)seed;
        const char *sample = fuzz_pick(fuzz_samples, &random);
        size_t size = strlen(sample);
        uint8_t data[CAPACITY];

        memcpy(data, sample, size + 1);
        for (uint32_t changes = 1 + test_random(&random) % 4; changes > 0; changes--)
            size = fuzz_mutate(data, size, CAPACITY, &random);
        accepted += fuzz_run(data, size);
    }

    /* Or the mutations would test only one side. */
    assert_in_range(accepted, seeds / 20, seeds - seeds / 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_sample_is_accepted),
        cmocka_unit_test(properties_hold_for_mutated_samples),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
