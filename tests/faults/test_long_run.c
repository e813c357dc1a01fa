/* A million small frames with random cancels, deadlines, drops and stalls: the counts stay exact,
 * and memory does not grow. */
#include "crash_kernel.h"
#include "driver_faults.h"
#include "heap.h"
#include "pipeline/probe.h"

#include "base/arith.h"
#include "base/os/clock.h"
#include "device/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What one sink has seen, as its own code counts. */
typedef struct sink_counter {
    uint64_t random;
    int sleep_every; /* frames, on average */
    int64_t frames, next_tag;
    bool wrong;
} sink_counter;

typedef struct soak {
    fwr_pipeline *p;
    fwr_port *in, *out, *recorder, *preview;
    sink_counter pulled, recorded, previewed;
    int64_t frames;
    uint8_t *seen; /* by tag: whether it was pulled */
    fwr_status last_pull;
    atomic_int reports;
} soak;

typedef struct memory_usage {
    size_t heap, resident, driver_allocated, gpu;
    size_t file_backed; /* of `resident` */
} memory_usage;

static void count(sink_counter *t, const fwr_image *image) {
    t->wrong |= (int64_t)image->tag < t->next_tag || !is_numbered(image, image->tag);
    t->next_tag = (int64_t)image->tag + 1;
    t->frames++;
    if (test_random(&t->random) % (uint32_t)t->sleep_every == 0)
        fwr_sleep(FWR_MS(1 + test_random(&t->random) % 8));
}

static int count_step(void *user, const fwr_host_step *step) {
    count(user, &step->inputs[0]);
    return 0;
}

static void *pull_all(void *arg) {
    soak *s = arg;
    fwr_frame *frame;

    while ((s->last_pull = fwr_pull(s->out, TIMEOUT, &frame)) == FWR_OK) {
        count(&s->pulled, fwr_frame_image(frame));
        s->seen[fwr_frame_image(frame)->tag] = 1;
        fwr_release(frame);
    }
    return NULL;
}

static void count_report(void *user, fwr_log_level level, const char *line) {
    (void)line;
    ((soak *)user)->reports += level == FWR_LOG_WARNING;
}

static void start(soak *s) {
    s->p = fwr_pipeline_create(
        test_device(), fwr_pipeline_params(.log = {count_report, s}, .stall_after = FWR_MS(3)));
    s->in = add_grey_input(s->p, );

    fwr_port *made = add_crash_kernel(s->p, s->in, NEVER_CRASH);
    s->out = fwr_add_output(s->p, made, NULL);
    s->recorder = fwr_add_host_stage(
        s->p, made, fwr_host_stage_params(.run = count_step, .user = &s->recorded, .sink = true));
    s->preview = fwr_add_host_stage(
        s->p, add_crash_kernel(s->p, made, NEVER_CRASH),
        fwr_host_stage_params(.run = count_step, .user = &s->previewed, .sink = true));
    fwr_set_drop(s->p, s->preview, fwr_drop_params(.policy = FWR_DROP_OLDEST));
    assert_ok(fwr_pipeline_start(s->p));
}

static memory_usage memory_usage_now(void) {
    memory_usage now = {.heap = SIZE_MAX, .driver_allocated = driver_allocated_bytes()};
    char line[256], *field;

    /* A stall's report is on the heap for a moment. */
    for (int i = 0; i < 20; i++, fwr_sleep(FWR_MS(5)))
        now.heap = FWR_MIN(now.heap, heap_tracked_bytes());

    FILE *file = fopen("/proc/self/statm", "r");
    assert_true(file && fgets(line, sizeof line, file));
    fclose(file);
    strtoul(line, &field, 10);
    now.resident = strtoul(field, &field, 10) * (size_t)sysconf(_SC_PAGESIZE);
    now.file_backed = strtoul(field, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);

    if (test_on_cuda()) {
        assert_ok(test_device()->ops->free_memory(test_device(), &now.gpu));
        now.gpu = test_device()->info.memory - now.gpu;
    }
    return now;
}

/* One frame in 16 is cancelled a little later, and a few have a deadline or a priority. Marks in
 * `may_be_missing` those that may go missing for that. */
static void push_some(soak *s, int64_t from, int64_t to, uint64_t *random,
                      uint8_t *may_be_missing) {
    fwr_job_id recent[4] = {0};

    for (int64_t i = from; i < to; i++) {
        const uint32_t bits = test_random(random);
        const int back = (int)(bits >> 16 & 3);
        fwr_job_params *params =
            fwr_job_params(.priority = bits % 64 == 1, .deadline = bits % 64 == 2 ? 50000 : 0);

        recent[i % 4] = must_push(s->in, (uint64_t)i, params);
        may_be_missing[i] = params->deadline != 0;
        if (bits % 16 == 0 && i - back >= from &&
            fwr_job_cancel(s->p, recent[(i - back) % 4]) == FWR_OK)
            may_be_missing[i - back] = 1;
    }
}

static fwr_counts counts_of(const soak *s, const fwr_port *sink, const sink_counter *t) {
    fwr_counts counts = {.struct_size = sizeof counts};

    assert_ok(fwr_pipeline_counts(s->p, sink, &counts));
    print_message("delivered %lld, cancelled %lld, dropped %lld\n", (long long)counts.delivered,
                  (long long)counts.cancelled, (long long)counts.dropped);
    assert_false(t->wrong);
    assert_int_equal(counts.admitted, s->frames);
    assert_int_equal(counts.delivered, t->frames);
    assert_int_equal(counts.delivered + counts.cancelled + counts.dropped, s->frames);
    assert_true(counts.cancelled > 0);
    return counts;
}

static void assert_within_two_percent(const char *what, size_t early, size_t late) {
    print_message("%s: %zu bytes, then %zu\n", what, early, late);
    assert_true(late <= early + early / 50);
}

static void counts_stay_exact_and_memory_does_not_grow(void **state) {
    static soak s = {.pulled = {.random = 1, .sleep_every = 4000},
                     .recorded = {.random = 2, .sleep_every = 4000},
                     .previewed = {.random = 3, .sleep_every = 200}};
    uint64_t random = 7;
    fwr_thread puller;
    (void)state;

    s.frames = test_fake() ? 5000 : FRAMES;
    uint8_t *may_be_missing = malloc((size_t)s.frames);
    s.seen = malloc((size_t)s.frames);
    assert_true(may_be_missing && s.seen);
    explicit_bzero(may_be_missing, (size_t)s.frames);
    explicit_bzero(s.seen, (size_t)s.frames);

    heap_begin(HEAP_OURS, 0);
    start(&s);
    assert_ok(fwr_thread_start(&puller, "puller", pull_all, &s));
    push_some(&s, 0, s.frames / 10, &random, may_be_missing);
    const memory_usage early = memory_usage_now();
    push_some(&s, s.frames / 10, s.frames, &random, may_be_missing);
    const memory_usage late = memory_usage_now();
    assert_ok(fwr_pipeline_finish(s.p, TIMEOUT));
    fwr_thread_join(&puller);
    heap_end();

    assert_status(s.last_pull, FWR_END);
    for (int64_t i = 0; i < s.frames; i++) {
        if (!s.seen[i] && !may_be_missing[i])
            fail_msg("frame %lld was lost for no reason", (long long)i);
    }
    counts_of(&s, s.out, &s.pulled);
    const fwr_counts recorded = counts_of(&s, s.recorder, &s.recorded);
    assert_true(counts_of(&s, s.preview, &s.previewed).dropped > recorded.dropped);
    assert_true(s.reports > 0);

    assert_within_two_percent("heap", early.heap, late.heap);
    assert_int_equal(late.driver_allocated, early.driver_allocated);
#ifndef SANITIZED
    /* The fake driver's queues are on the heap, and as long as they happen to be. Code is no
     * leak: Linux maps it 64 KB at a time, whenever a rare path first runs. */
    if (!test_fake())
        assert_within_two_percent("resident, without new pages of code", early.resident,
                                  late.resident - late.file_backed + early.file_backed);
#endif
    /* GPU memory in use includes other programs', so it is checked only on request. */
    if (getenv("FWR_TEST_GPU_ALONE"))
        assert_within_two_percent("GPU", early.gpu, late.gpu);
    fwr_pipeline_destroy(s.p);
    free(may_be_missing);
    free(s.seen);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_stay_exact_and_memory_does_not_grow),
    };

    driver_faults_install();
    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
