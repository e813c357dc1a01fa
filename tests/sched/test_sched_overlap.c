/* Copies and kernels overlap on a device whose engines each run their queue strictly in the order
 * of issue, as older Jetson boards do. Time is simulated, in microseconds. */
#include "harness.h"

#include "base/arith.h"

enum {
    FRAMES = 100,
    COPY = 1000,
    NOTICE = 30, /* until the host sees that a step has finished, and has issued the next */
};

typedef enum stage {
    INPUT,
    UPLOAD,
    KERNEL,
    DOWNLOAD,
    OUTPUT,
    STAGES
} stage;

typedef struct device {
    int copy_engines, kernel_time;
    int64_t free_at[STAGES]; /* of the engine that is named after a stage */
} device;

/* Returns when the step ends. One that is not `ready` yet holds up all behind it in its queue. */
static int64_t issue(device *d, stage step, int64_t ready) {
    int64_t *free_at = &d->free_at[step == DOWNLOAD && d->copy_engines == 1 ? UPLOAD : step];

    return *free_at = FWR_MAX(*free_at, ready) + (step == KERNEL ? d->kernel_time : COPY);
}

/* Issues each frame's upload, kernel and download before the next frame's, on several streams. */
static int64_t time_frame_by_frame(device d, int streams) {
    int64_t stream_done[2] = {0};

    for (int i = 0; i < FRAMES; i++) {
        for (stage step = UPLOAD; step <= DOWNLOAD; step++)
            stream_done[i % streams] = issue(&d, step, stream_done[i % streams]);
    }
    return stream_done[(FRAMES - 1) % streams];
}

static void push_what_fits(harness *b) {
    fwr_node *input = &b->flow->nodes[INPUT];
    fwr_job *job;

    while (input->submitted < FRAMES && fwr_node_can_lease(input, 0)) {
        assert_ok(fwr_node_submit(input, fwr_node_lease(input, 0), NULL, &job));
        fwr_step_finished(job, input, 0, FWR_RESULT_DONE);
        harness_dispatch(b);
    }
}

static int64_t time_scheduled(harness *b, device d) {
    fwr_lane *download = d.copy_engines == 1 ? &b->reading : &b->writing;
    fwr_node_plan nodes[STAGES] = {
        {.role = FWR_ROLE_PUSHED, .slots = 3, .keeps = 1},
        {.role = FWR_ROLE_FILTER, .lane = &b->reading, .slots = 3},
        {.role = FWR_ROLE_FILTER, .lane = &b->computing, .slots = 3, .channels = 2},
        {.role = FWR_ROLE_FILTER, .lane = download, .slots = 4},
        {.role = FWR_ROLE_PULLED, .keeps = 1, .ordered = true},
    };
    int64_t now = 0, ends[FRAMES][STAGES] = {0};

    /* The lanes that a CUDA device has. */
    fwr_lane_init(&b->reading, 1, 2, false);
    fwr_lane_init(&b->writing, 1, 2, false);
    fwr_lane_init(&b->computing, 4, 2, true);
    assert_ok(harness_chain(b, nodes, STAGES, false));

    while (b->ended[FWR_OUTCOME_DELIVERED] < FRAMES) {
        int64_t soonest = INT64_MAX;
        int first = 0;

        push_what_fits(b);
        for (int i = 0; i < b->running_count; i++) {
            const stage step = (stage)b->running[i].node->index;
            int64_t *end = &ends[b->running[i].job->number][step];

            if (!*end)
                *end = issue(&d, step, now);
            if (*end < soonest) {
                soonest = *end;
                first = i;
            }
        }

        now = soonest + NOTICE;
        harness_finish(b, first);
        while (fwr_node_can_take(b->output))
            harness_pull(b);
    }
    return now;
}

static double gain_over_taking_turns(device d, int64_t time) {
    const double gain = (double)time_frame_by_frame(d, 1) / (double)time;

    print_message("%.2f times as fast as upload, kernel and download in turn\n", gain);
    return gain;
}

static void two_streams_alone_gain_nothing_on_one_engine(void **state) {
    const device d = {.copy_engines = 1, .kernel_time = 2 * COPY};
    (void)state;

    assert_int_equal(time_frame_by_frame(d, 2), time_frame_by_frame(d, 1));
}

static void copies_overlap_kernels_on_one_engine(void **state) {
    const device d = {.copy_engines = 1, .kernel_time = 2 * COPY};

    assert_true(gain_over_taking_turns(d, time_scheduled(*state, d)) >= 1.8);
}

static void both_copies_overlap_on_two_engines(void **state) {
    const device d = {.copy_engines = 2, .kernel_time = COPY};

    /* If the copies took turns, the most would be 1.5. */
    assert_true(gain_over_taking_turns(d, time_scheduled(*state, d)) >= 2.8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_streams_alone_gain_nothing_on_one_engine),
        harness_test(copies_overlap_kernels_on_one_engine),
        harness_test(both_copies_overlap_on_two_engines),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
