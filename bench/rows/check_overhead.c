/* The job of host-pinned under `frameweir check`, against the same without.
 *
 * Each side is a process that sets the job up once and then runs it whenever it is asked, so that
 * the two take turns as in every other benchmark. */
#include "benchmarks.h"
#include "gpu.h"
#include "process.h"
#include "stream.h"

#include <jansson.h>

#include <stdlib.h>
#include <unistd.h>

#define SECONDS 0.3

typedef struct servers {
    process checked, plain;
} servers;

/* Each byte on standard input is answered with a rate. */
void bench_serve_host_job(void) {
    const workload work = workload_two_lenses(FWR_I420, LENS_8K);
    stream *s = stream_open(gpu_device(), &(stream_plan){.work = &work, .memory = STREAM_POOL});

    for (char request; read(STDIN_FILENO, &request, 1) == 1;) {
        const double rate = stream_rate(s, SECONDS);

        if (write(STDOUT_FILENO, &rate, sizeof rate) != sizeof rate)
            bench_fail("cannot answer the benchmark");
    }
    stream_close(s);
}

static double request_rate(const process *p) {
    double rate;

    if (fputc(0, p->input) == EOF || fflush(p->input) != 0 ||
        fread(&rate, sizeof rate, 1, p->output) != 1)
        bench_fail("the job has exited early");
    return rate;
}

/* Returns once the job has run for the first time. */
static process start(const char *const *argv) {
    const process p = process_start(argv);

    request_rate(&p);
    return p;
}

static double run_checked(void *state) {
    return request_rate(&((servers *)state)->checked);
}

static double run_plain(void *state) {
    return request_rate(&((servers *)state)->plain);
}

/* A check that saw nothing would cost nothing. */
static void expect_instrumented(const char *path) {
    json_t *report = json_load_file(path, 0, NULL);

    bench_expect(json_is_true(json_object_get(report, "used_cuda")) &&
                     json_array_size(json_object_get(report, "problems")) == 0,
                 "check did not watch the job");
    bench_expect(json_array_size(json_object_get(report, "hazards")) == 0, "the job has hazards");
    json_decref(report);
}

void bench_check_overhead(void) {
    gpu_skip_if_absent();

    char *report = bench_text("%s/check.json", settings.scratch);
    servers s = {.plain = start(PROCESS_ARGS(process_self(), BENCH_SERVE))};

    s.checked = start(PROCESS_ARGS(process_command(), "check", "--json", report, "--",
                                   process_self(), BENCH_SERVE));
    bench_compare(BENCH_FRAMES_PER_SECOND, run_checked, run_plain, &s);
    bench_expect(process_finish(s.plain) == 0, "the job has failed");
    bench_expect(process_finish(s.checked) == 0, "the job has failed under check");
    expect_instrumented(report);
    free(report);
}
