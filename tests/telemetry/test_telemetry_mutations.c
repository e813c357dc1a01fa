/* Repeatable damage to every format. FWR_TEST_SEEDS sets how many inputs each parser gets. */
#include "mp4.h"
#include "properties.h"

#include "base/arith.h"
#include "media/telemetry/read.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

static long seed_count(long usual) {
    const char *wanted = getenv("FWR_TEST_SEEDS");

    return wanted ? strtol(wanted, NULL, 10) : usual;
}

/* Overwrites a byte, a size or a float from `from` on, or removes some bytes. */
static void mutate(fwr_bytes *bytes, size_t from, uint64_t *random) {
    const size_t at = from + test_random(random) % (bytes->size - from);
    const size_t wanted = 1 + test_random(random) % 8, count = FWR_MIN(wanted, bytes->size - at);
    const uint32_t kind = test_random(random) % 8;

    if (kind < 3) {
        bytes->data[at] = (char)test_random(random);
    } else if (kind < 5) {
        bytes->data[at] = (char)(bytes->data[at] ^ 1 << test_random(random) % 8);
    } else if (kind < 7) {
        memset(bytes->data + at, kind == 5 ? 0xff : 0, count);
    } else {
        memmove(bytes->data + at, bytes->data + at + count, bytes->size - at - count);
        bytes->size -= count;
    }
}

static void properties_hold_for_mutated_input(void **state) {
    const long seeds = seed_count(1000);

    (void)state;
    for (parser_id parser = 0; parser < PARSERS; parser++) {
        long whole = 0;

        for (long seed = 0; seed < seeds; seed++) {
            uint64_t random = (uint64_t)seed;
            fwr_bytes bytes = good_input(parser, &random);

            for (uint32_t changes = 1 + test_random(&random) % 4; changes > 0; changes--)
                mutate(&bytes, 0, &random);
            whole += check_parser(parser, (const uint8_t *)bytes.data, bytes.size);
            fwr_bytes_free(&bytes);
        }

        /* Or the mutations would test only one side. */
        assert_in_range(whole, seeds / 50, seeds - seeds / 50);
    }
}

static void properties_hold_for_input_cut_at_either_end(void **state) {
    (void)state;
    for (parser_id parser = 0; parser < PARSERS; parser++) {
        uint64_t random = parser;
        fwr_bytes bytes = good_input(parser, &random);
        const uint8_t *data = (const uint8_t *)bytes.data;

        assert_true(check_parser(parser, data, bytes.size));
        for (size_t size = 0; size < bytes.size; size++) {
            check_parser(parser, data, size);
            check_parser(parser, data + bytes.size - size, size);
        }
        fwr_bytes_free(&bytes);
    }
}

static void mp4_with_mutated_boxes_is_still_read(void **state) {
    mp4_parts parts = {.video = grey_video(64, 32, 2), .type = "gpmd", .packet_ms = 1000};
    fwr_bytes box = {0};
    long damaged = 0;

    (void)state;
    write_gpmf(&parts.track, (gpmf_options){.packets = 3, .rate = 4});
    write_ricoh(&box, 'G', 2, false);
    put_box(&parts.user_data, "RDTG", &box);
    put_text_box(&parts.user_data, "@mod", "RICOH THETA X");

    const char *good = write_mp4("good.mp4", &parts);
    for (long seed = 0; seed < seed_count(200); seed++) {
        uint64_t random = (uint64_t)seed;
        fwr_bytes file = read_bytes(good);
        const char *movie = memmem(file.data, file.size, "moov", 4);
        fwr_telemetry *t;

        for (int i = 0; i < 4; i++)
            mutate(&file, (size_t)(movie - file.data), &random);
        assert_ok(fwr_telemetry_create(1 << 20, &t));
        assert_ok(fwr_read_telemetry(test_write("bad.mp4", file.data, file.size), t));
        check_promises(t);
        damaged += t->damage[0] != '\0';
        fwr_telemetry_destroy(t);
        fwr_bytes_free(&file);
    }
    assert_true(damaged > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(properties_hold_for_mutated_input),
        cmocka_unit_test(properties_hold_for_input_cut_at_either_end),
        cmocka_unit_test(mp4_with_mutated_boxes_is_still_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
