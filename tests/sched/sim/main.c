/* Runs a range of seeds, or replays one with a line for each event. */
#include "sim.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

enum {
    HANG_SECONDS = 60
};

static const char *const coverage_names[SIM_COVERAGE_POINTS] = {
    [SIM_SAW_STEP] = "steps",
    [SIM_SAW_OVERTAKE] = "overtakes",
    [SIM_SAW_TURN] = "turns of background work",
    [SIM_SAW_URGENT_SLOT] = "urgent starts in a pool that was full for others",
    [SIM_SAW_INHERITANCE] = "steps at an inherited rank",
    [SIM_SAW_CANCEL_IN_FLIGHT] = "stops with a step in flight",
    [SIM_SAW_CUT_COPY] = "stops between pieces",
    [SIM_SAW_KEPT_FOR_SIGNAL_STEP] = "steps of a stopped job for another's sake",
    [SIM_SAW_DEADLINE] = "deadlines missed",
    [SIM_SAW_FAILURE] = "failures",
    [SIM_SAW_INCOMPLETE_SET] = "incomplete sets",
    [SIM_SAW_CYCLE] = "cycles refused",
    [SIM_SAW_GATE] = "gates closed",
    [SIM_SAW_DROP] = "jobs dropped by a branch",
    [SIM_SAW_SHARED_DROP] = "of them, before several sinks",
    [SIM_SAW_STALE_DROP] = "of them, grown stale at the sink",
    [SIM_SAW_STUCK_SINK] = "flows that ran to their end past a stuck sink",
};

/* Written beforehand, since a signal handler cannot format. */
static char replay_line[512];

static void tell_replay(void) {
    if (write(STDERR_FILENO, replay_line, strlen(replay_line)) < 0)
        _exit(1);
}

static void on_crash_or_hang(int number) {
    tell_replay();
    _exit(128 + number);
}

void sim_fail(const sim *s, const char *format, ...) {
    va_list args;

    fflush(stdout);
    fprintf(stderr, "seed %llu: ", (unsigned long long)s->seed);
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    tell_replay();
    _exit(1);
}

void sim_print(const sim *s, const char *format, ...) {
    va_list args;

    printf("%6lld  ", (long long)s->now);
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
    fflush(stdout);
}

static void run_seed(const char *program, uint64_t seed, bool tracing, int64_t *coverage) {
    static sim s;

    snprintf(replay_line, sizeof replay_line, "replay with: %s %llu\n", program,
             (unsigned long long)seed);
    alarm(HANG_SECONDS);

    memset(&s, 0, offsetof(sim, flows));
    s.seed = seed;
    s.tracing = tracing;
    s.coverage = coverage;
    sim_generate(&s);
    sim_run(&s);
}

static bool parse(const char *text, unsigned long long *number) {
    char *end;

    *number = strtoull(text, &end, 10);
    return text[0] >= '0' && text[0] <= '9' && !*end;
}

int main(int argc, char **argv) {
    unsigned long long first, count = 1;
    int64_t coverage[SIM_COVERAGE_POINTS] = {0};

    if (argc < 2 || argc > 3 || !parse(argv[1], &first) || (argc == 3 && !parse(argv[2], &count))) {
        fprintf(stderr, "usage: %s SEED         replay one schedule\n", argv[0]);
        fprintf(stderr, "       %s FIRST COUNT  check many\n", argv[0]);
        return 2;
    }

    signal(SIGALRM, on_crash_or_hang);
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_set_death_callback(tell_replay);
#else
    signal(SIGSEGV, on_crash_or_hang);
#endif

    for (uint64_t i = 0; i < count; i++)
        run_seed(argv[0], first + i, argc == 2, coverage);

    printf("%llu schedules passed, with\n", count);
    for (int i = 0; i < SIM_COVERAGE_POINTS; i++)
        printf("  %lld %s\n", (long long)coverage[i], coverage_names[i]);
    return 0;
}
