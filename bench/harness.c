/* Measures, checks and reports, inside one benchmark's process. */
#include "harness.h"

#include <jansson.h>

#include <ftw.h>
#include <math.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_THREADS = 64,
    FAILURES_SHOWN = 4,
};

bench_settings settings = {.repeats = 5};

static const char *running;
static json_t *rows, *measurements;
static atomic_int failures;

static void print_line(const char *prefix, const char *format, va_list arguments) {
    flockfile(stderr);
    fprintf(stderr, "  %s", prefix);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    funlockfile(stderr);
}

#define PRINT_LINE(prefix, format)             \
    do {                                       \
        va_list arguments;                     \
        va_start(arguments, format);           \
        print_line(prefix, format, arguments); \
        va_end(arguments);                     \
    } while (0)

void bench_note(const char *format, ...) {
    PRINT_LINE("", format);
}

void bench_expect(bool condition, const char *format, ...) {
    if (!condition && atomic_fetch_add(&failures, 1) < FAILURES_SHOWN)
        PRINT_LINE("check failed: ", format);
}

void bench_fail(const char *format, ...) {
    PRINT_LINE("failed: ", format);
    _exit(EXIT_FAILURE);
}

void bench_skip(const char *format, ...) {
    PRINT_LINE("skipped: ", format);
    _exit(failures ? EXIT_FAILURE : BENCH_SKIPPED);
}

void bench_require(fwr_status status, const char *call) {
    if (status != FWR_OK)
        bench_fail("%s: %s", call, fwr_last_error());
}

void bench_start(fwr_pipeline *pipeline) {
    if (fwr_pipeline_start(pipeline) != FWR_OK)
        bench_fail("the pipeline does not start: %s", fwr_pipeline_error(pipeline));
}

fwr_device *bench_open(const fwr_device_params *params) {
    fwr_device *device;

    BENCH_OK(fwr_device_open(params, &device));
    return device;
}

void *bench_alloc(size_t bytes) {
    void *memory = calloc(1, bytes);

    if (!memory)
        bench_fail("no memory for %zu bytes", bytes);
    return memory;
}

char *bench_text(const char *format, ...) {
    va_list arguments;
    char *text;

    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        bench_fail("no memory for text");
    return text;
}

pthread_t bench_thread(void *(*main)(void *), void *argument) {
    pthread_t thread;
    const int error = pthread_create(&thread, NULL, main, argument);

    if (error)
        bench_fail("cannot start a thread: %s", strerror(error));
    return thread;
}

static int remove_entry(const char *path, const struct stat *status, int kind,
                        struct FTW *position) {
    (void)status, (void)kind, (void)position;
    return remove(path);
}

void bench_remove_folder(const char *path) {
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

int bench_cores(void) {
    cpu_set_t cores;

    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

typedef struct parallel_loop {
    void (*work)(void *state, int index);
    void *state;
    int count;
    atomic_int next;
} parallel_loop;

static void *take_indices(void *argument) {
    parallel_loop *s = argument;

    for (int index; (index = atomic_fetch_add(&s->next, 1)) < s->count;)
        s->work(s->state, index);
    return NULL;
}

void bench_parallel_for(int count, void (*work)(void *state, int index), void *state) {
    const int workers = (int)fmin(bench_cores() - 1, MAX_THREADS);
    parallel_loop s = {.work = work, .state = state, .count = count};
    pthread_t threads[MAX_THREADS];

    for (int i = 0; i < workers; i++)
        threads[i] = bench_thread(take_indices, &s);
    take_indices(&s);
    for (int i = 0; i < workers; i++)
        pthread_join(threads[i], NULL);
}

double bench_now(void) {
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void bench_sleep(double seconds) {
    const struct timespec span = {(time_t)seconds, (long)(1e9 * fmod(seconds, 1))};

    nanosleep(&span, NULL);
}

double bench_quasirandom(int index) {
    const double golden_ratio = 1.6180339887;

    return fmod(index * golden_ratio, 1);
}

static int ascending(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;

    return (x > y) - (x < y);
}

double bench_median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double bench_percentile(double *values, int count, double fraction) {
    qsort(values, (size_t)count, sizeof *values, ascending);
    return values[(int)fmax(ceil(fraction * count), 1) - 1];
}

static bool is_valid_result(double value) {
    return isfinite(value) && value > 0;
}

static double run_side(bench_side *side, void *state) {
    const double figure = side(state);

    bench_expect(is_valid_result(figure), "that run measured nothing");
    return figure;
}

static bench_results alternate(bench_runs most, bench_side *ours, bench_side *baseline,
                               void *state) {
    const int our_runs = (int)fmin(most.ours, settings.repeats);
    const int their_runs = (int)fmin(most.baseline, our_runs);
    double our[BENCH_MAX_REPEATS], their[BENCH_MAX_REPEATS];

    for (int i = 0; i < our_runs; i++) {
        our[i] = run_side(ours, state);
        if (i < their_runs) {
            their[i] = run_side(baseline, state);
            bench_note("run %d: %.5g against %.5g", i + 1, our[i], their[i]);
        } else {
            bench_note("run %d: %.5g", i + 1, our[i]);
        }
    }
    return (bench_results){bench_median(our, our_runs), bench_median(their, their_runs)};
}

bench_results bench_alternate(bench_side *ours, bench_side *baseline, void *state) {
    return alternate(BENCH_ALL_RUNS, ours, baseline, state);
}

void bench_compare(bench_unit unit, bench_side *ours, bench_side *baseline, void *state) {
    bench_compare_at_most(BENCH_ALL_RUNS, unit, ours, baseline, state);
}

void bench_compare_at_most(bench_runs runs, bench_unit unit, bench_side *ours, bench_side *baseline,
                           void *state) {
    const bench_results median = alternate(runs, ours, baseline, state);
    const bool rate = unit == BENCH_FRAMES_PER_SECOND;
    const double ratio = rate ? median.ours / median.baseline : median.baseline / median.ours;

    json_array_append_new(rows, json_pack("{ss sf sf ss sf}", "name", running, "ours", median.ours,
                                          "baseline", median.baseline, "unit",
                                          rate ? "frames/s" : "ms", "ratio", ratio));
}

void bench_measured(const char *name, double value, const char *unit) {
    bench_expect(isfinite(value), "%s is no number", name);
    json_array_append_new(measurements,
                          json_pack("{ss sf ss}", "name", name, "value", value, "unit", unit));
}

void bench_run(const char *name, void (*run)(void), const char *path) {
    json_t *report = json_object();

    running = name;
    json_object_set_new(report, "rows", rows = json_array());
    json_object_set_new(report, "measurements", measurements = json_array());
    run();

    if (json_dump_file(report, path, 0) != 0)
        bench_fail("cannot write %s", path);
    _exit(failures ? EXIT_FAILURE : EXIT_SUCCESS);
}
