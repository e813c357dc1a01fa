/* What a benchmark uses to measure, check and report.
 *
 * Each benchmark runs in a process of its own, so it may end that process at any point. */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <frameweir/frameweir.h>

#include <pthread.h>

#define BENCH_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
#define BENCH_COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define BENCH_MAX_REPEATS 99
#define BENCH_SKIPPED 77 /* the exit status of a benchmark that cannot run here */

/* No call to a working pipeline waits this long. */
#define BENCH_TIMEOUT FWR_SECONDS(10)

typedef struct bench_settings {
    int repeats;
    bool whole;          /* slow sides take the whole clip, and every trial */
    const char *trace;   /* where host-pinned writes its trace, or NULL */
    const char *scratch; /* a folder that all benchmarks of the run share */
} bench_settings;

extern bench_settings settings;

typedef enum bench_unit {
    BENCH_FRAMES_PER_SECOND,
    BENCH_MILLISECONDS,
} bench_unit;

/* Runs one side once, checks its output, and returns its figure. */
typedef double bench_side(void *state);

typedef struct bench_results {
    double ours, baseline;
} bench_results;

/* Alternates the two sides, and returns each one's median. */
bench_results bench_alternate(bench_side *ours, bench_side *baseline, void *state);

/* Does the same, and reports the result as this benchmark's row. */
void bench_compare(bench_unit unit, bench_side *ours, bench_side *baseline, void *state);

/* The most runs of each side, where `settings.repeats` of them would take too long. */
typedef struct bench_runs {
    int ours, baseline; /* the baseline never runs more often than ours */
} bench_runs;

#define BENCH_ALL_RUNS ((bench_runs){BENCH_MAX_REPEATS, BENCH_MAX_REPEATS})
#define BENCH_SLOW_BASELINE ((bench_runs){3, 1})

void bench_compare_at_most(bench_runs runs, bench_unit unit, bench_side *ours, bench_side *baseline,
                           void *state);

/* Reports a figure that has no baseline. */
void bench_measured(const char *name, double value, const char *unit);

/* A check that fails voids all that the benchmark reports, but lets it go on. Any thread. */
void bench_expect(bool holds, const char *format, ...) BENCH_PRINTF(2);

_Noreturn void bench_fail(const char *format, ...) BENCH_PRINTF(1);
_Noreturn void bench_skip(const char *format, ...) BENCH_PRINTF(1);

/* Prints a line that helps to explain the figures. */
void bench_note(const char *format, ...) BENCH_PRINTF(1);

#define BENCH_OK(call) bench_require(call, #call)
void bench_require(fwr_status status, const char *call);

/* The calls below end the benchmark if they fail. */
void bench_start(fwr_pipeline *pipeline);
fwr_device *bench_open(const fwr_device_params *params);
void *bench_alloc(size_t bytes); /* zeroed */
char *bench_text(const char *format, ...) BENCH_PRINTF(1);
pthread_t bench_thread(void *(*main)(void *), void *argument);

/* Removes a folder with all that it holds, if it exists. */
void bench_remove_folder(const char *path);

int bench_cores(void);

/* Calls `work` for each index below `count`, on all cores. */
void bench_parallel_for(int count, void (*work)(void *state, int index), void *state);

double bench_now(void); /* seconds */
void bench_sleep(double seconds);

/* A low-discrepancy sequence: it covers 0 to 1 evenly and never repeats. */
double bench_quasirandom(int index);

/* Both sort `values`. The percentile is the value of the nearest rank, for a `fraction` up to 1. */
double bench_median(double *values, int count);
double bench_percentile(double *values, int count, double fraction);

/* Runs a benchmark in this process, writes what it reported to `path` as JSON, and exits. */
_Noreturn void bench_run(const char *name, void (*run)(void), const char *path);

#endif
