/* Seeded properties of the command's readers of values: what is written is what is read, and a
 * decimal comma is never taken for anything. */
#include "../../cli/values.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    SEEDS = 5000
};

static char message[512], typed[64];

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
void __wrap_report(const char *format, ...) __attribute__((format(printf, 1, 2)));
void __wrap_report_where_help_is(void);

void __wrap_report(const char *format, ...) {
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
}

void __wrap_report_where_help_is(void) {
}
/* NOLINTEND(bugprone-reserved-identifier) */

#define TYPE(...) (snprintf(typed, sizeof typed, __VA_ARGS__), typed)

static void must_read(value_reader *read, const char *text, void *target) {
    if (read("--it", text, target) != EXIT_DONE)
        fail_msg("%s", message);
}

static void must_refuse(value_reader *read, const char *text, const char *part) {
    double target[4];

    if (read("--it", text, target) != EXIT_USAGE)
        fail_msg("'%s' is accepted", text);
    assert_contains(message, "--it");
    assert_contains(message, text);
    assert_contains(message, part);
}

static void every_spelling_of_a_time_is_that_time(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t random = seed;
        const unsigned whole = test_random(&random) % 400000, part = test_random(&random) % 1000;
        double read[4];

        must_read(read_time, TYPE("%u.%03u", whole, part), &read[0]);
        must_read(read_time, TYPE("%u:%u.%03u", whole / 60, whole % 60, part), &read[1]);
        must_read(read_time,
                  TYPE("%u:%02u:%02u.%03u", whole / 3600, whole / 60 % 60, whole % 60, part),
                  &read[2]);
        must_read(read_signed_time, TYPE("-%u:%u.%03u", whole / 60, whole % 60, part), &read[3]);
        read[3] = -read[3];
        for (int i = 0; i < 4; i++)
            assert_true(fabs(read[i] - (whole + part / 1000.0)) < 1e-9);
        must_refuse(read_time, TYPE("%u:%u", whole, 60 + part), "[H:]M:S");
    }
}

static void size_is_read_within_the_limit_and_refused_past_it(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t random = seed;
        const int width = FWR_MAX_SIDE - 20 + (int)(test_random(&random) % 40);
        const int height = 1 + (int)(test_random(&random) % FWR_MAX_SIDE);
        picture_size size;

        /* What would be a good size, were it cut to 32 bits. */
        must_refuse(read_size, TYPE("%lldx%d", (1LL << 32) + height, height), "WIDTHxHEIGHT");
        if (width > FWR_MAX_SIDE) {
            must_refuse(read_size, TYPE("%dx%d", width, height), "limit is 32768");
            must_refuse(read_size, TYPE("%dx%d", height, width), "limit is 32768");
            continue;
        }
        must_read(read_size, TYPE("%dx%d", width, height), &size);
        assert_true(size.width == width && size.height == height);
    }
}

static void units_count_in_1024s(void **state) {
    static const char *const endings[] = {"", "B", "iB", "b"};

    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t random = seed;
        const size_t count = test_random(&random) % 5000, unit = test_random(&random) % 8;
        size_t bytes;

        must_read(read_budget, TYPE("%zu.5%c%s", count, "KMGTkmgt"[unit], endings[seed % 4]),
                  &bytes);
        assert_int_equal(bytes, (2 * count + 1) << (10 * (unit % 4) + 9));
    }
}

static void frame_rate_is_near_what_was_typed_and_has_one_limit(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t random = seed;
        const int thousandths = 1 + (int)(test_random(&random) % 1000000);
        fwr_rational rate;

        must_read(read_frame_rate, TYPE("%.3f", thousandths / 1000.0), &rate);
        assert_true(fabs((double)rate.num / rate.den - thousandths / 1000.0) < 0.005);
        must_read(read_frame_rate, TYPE("%d/1000", thousandths), &rate);
        assert_true(rate.num == thousandths && rate.den == 1000);
        must_refuse(read_frame_rate, TYPE("%d/1000", 1000000 + thousandths), "up to 1000");
        must_refuse(read_frame_rate, TYPE("1/%d", 1000 + thousandths), "from 0.001");
    }
}

static void decimal_comma_is_refused_by_name(void **state) {
    value_reader *const readers[] = {read_angle, read_fov,      read_view_fov,
                                     read_time,  read_duration, read_signed_time,
                                     read_bytes, read_budget,   read_frame_rate};

    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t random = seed;
        const unsigned whole = 90 + test_random(&random) % 270, part = test_random(&random) % 1000;

        must_refuse(readers[seed % (sizeof readers / sizeof *readers)], TYPE("%u,%u", whole, part),
                    "decimal point");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_time_is_that_time),
        cmocka_unit_test(size_is_read_within_the_limit_and_refused_past_it),
        cmocka_unit_test(units_count_in_1024s),
        cmocka_unit_test(frame_rate_is_near_what_was_typed_and_has_one_limit),
        cmocka_unit_test(decimal_comma_is_refused_by_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
