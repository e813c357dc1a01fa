/* Clock recovery, against simulated senders. */
#include "media/live/clock_recovery.h"
#include "support/test.h"

#include <stdlib.h>

#define PERIOD FWR_MS(40)
#define BOOT FWR_SECONDS(1000) /* our clock, when the first packet is sent */

typedef struct link {
    fwr_clock_recovery clock;
    int64_t timestamp, now; /* of the next packet */
} link;

static link connect_as(fwr_pacing pacing, bool counts_pauses) {
    return (link){{pacing, PERIOD, counts_pauses, .anchored = false}, FWR_SECONDS(77), BOOT};
}

/* Sends packets that are `apart` on our clock, and returns the last one's corrected timestamp. */
static int64_t send_packets(link *l, int count, int64_t apart) {
    for (int i = 0; i < count; i++) {
        const int64_t before = l->clock.started ? l->clock.last : -1;

        fwr_clock_recovery_update(&l->clock, l->timestamp, l->now, false);
        assert_true(l->timestamp + l->clock.shift > before);
        assert_int_equal((l->timestamp + l->clock.shift) % PERIOD, 0);
        l->timestamp += PERIOD;
        l->now += apart;
    }
    return l->clock.last;
}

static void anchor_follows_drift_through_a_day_of_jitter(void **state) {
    (void)state;
    for (int64_t drift = -8000; drift <= 8000; drift += 16000) { /* 200 parts in a million */
        link l = connect_as(FWR_PACING_PUSH, true);
        uint64_t seed = 1;

        for (int64_t i = 0; i < 25 * 86400; i++) {
            const int64_t sent = BOOT + i * (PERIOD + drift);

            fwr_clock_recovery_update(&l.clock, i * PERIOD, sent + test_random(&seed) % FWR_MS(30),
                                      false);
            assert_true(i < 100 || llabs(l.clock.anchor + i * PERIOD - sent) < FWR_MS(15));
        }
        assert_int_equal(l.clock.shift, 0);
    }
}

static void sender_that_restarts_or_jumps_goes_on_in_real_time(void **state) {
    link l = connect_as(FWR_PACING_PUSH, false);

    (void)state;
    assert_int_equal(send_packets(&l, 50, PERIOD), 49 * PERIOD);
    l.timestamp = 0;
    l.now += 75 * PERIOD;
    assert_int_equal(send_packets(&l, 25, PERIOD), 149 * PERIOD);
    l.timestamp += FWR_SECONDS(3600);
    assert_int_equal(send_packets(&l, 1, PERIOD), 150 * PERIOD);
    assert_int_equal(l.clock.anchor, BOOT);
}

static void new_connection_begins_when_it_was_made(void **state) {
    link l = connect_as(FWR_PACING_PUSH, true);

    (void)state;
    send_packets(&l, 50, PERIOD);
    l.clock.reconnected_at = l.now + 100 * PERIOD;
    l.now += 110 * PERIOD; /* ten frames were buffered while it was probed */
    assert_int_equal(send_packets(&l, 10, 0), 159 * PERIOD);
    assert_int_equal(l.clock.anchor, BOOT);
}

static void pause_counts_only_for_a_steady_stream(void **state) {
    (void)state;
    for (int steady = 0; steady < 2; steady++) {
        link l = connect_as(FWR_PACING_PUSH, steady);

        send_packets(&l, 50, PERIOD);
        l.now += 100 * PERIOD;
        assert_int_equal(send_packets(&l, 1, PERIOD), (steady ? 150 : 50) * PERIOD);
    }
}

static void backpressure_is_not_a_pause_of_the_sender(void **state) {
    link l = connect_as(FWR_PACING_PUSH, true);

    (void)state;
    send_packets(&l, 50, PERIOD);
    l.now += 500 * PERIOD;
    fwr_clock_recovery_update(&l.clock, l.timestamp, l.now, true);
    l.timestamp += PERIOD;
    assert_int_equal(send_packets(&l, 600, PERIOD / 6), 650 * PERIOD);
}

static void pipe_has_push_pacing_only_once_it_keeps_to_real_time(void **state) {
    link l = connect_as(FWR_PACING_UNKNOWN, false);

    (void)state;
    send_packets(&l, 500, PERIOD / 2);
    assert_int_equal(l.clock.pacing, FWR_PACING_UNKNOWN);
    l.clock.anchor = BOOT;
    assert_int_equal(fwr_clock_recovery_due(&l.clock, l.clock.last, l.now), BOOT + 499 * PERIOD);

    send_packets(&l, 20, PERIOD);
    assert_int_equal(l.clock.pacing, FWR_PACING_PUSH);
    assert_int_equal(fwr_clock_recovery_due(&l.clock, l.clock.last, l.now), l.now);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(anchor_follows_drift_through_a_day_of_jitter),
        cmocka_unit_test(sender_that_restarts_or_jumps_goes_on_in_real_time),
        cmocka_unit_test(new_connection_begins_when_it_was_made),
        cmocka_unit_test(pause_counts_only_for_a_steady_stream),
        cmocka_unit_test(backpressure_is_not_a_pause_of_the_sender),
        cmocka_unit_test(pipe_has_push_pacing_only_once_it_keeps_to_real_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
