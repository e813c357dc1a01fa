/* frameweir-watcher HANG_TIMEOUT JSON PROGRAM [ARG]...: the program that `frameweir check`
 * executes.
 *
 * It runs the user's program, reads the trace buffer of each of its processes, and reports. All
 * that can be slow or fail happens here, outside the program. */
#include "process.h"
#include "program.h"
#include "snapshot.h"

#include <dlfcn.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    TICK_MS = 20,
    FIRST_PROGRAM_ARG = 3,
};

#define ANALYSIS_PERIOD 0.25 /* seconds */

/* A longer gap means that the watcher was stopped or busy, and saw nothing. */
#define MAX_TICK 0.5

typedef struct watch {
    double hang_timeout;
    report report;
    program program;
    process *processes;
    bool probe_connected;
} watch;

static double now(void) {
    struct timespec timestamp;

    clock_gettime(CLOCK_MONOTONIC, &timestamp);
    return (double)timestamp.tv_sec + 1e-9 * (double)timestamp.tv_nsec;
}

static void report_unwatched(watch *w, process *p) {
    if (p->trace->cuda != CUDA_UNWATCHED || p->problem_reported)
        return;
    report_problem(&w->report, "check cannot see this program's CUDA calls: %.*s",
                   (int)sizeof p->trace->problem, p->trace->problem);
    p->problem_reported = true;
}

static void close_process(watch *w, process **link) {
    process *p = *link;

    *link = p->next;
    process_read(p, 0, true);
    report_unwatched(w, p);

    /* A process that was killed has not recovered from its deadlock. */
    if (p->deadlock && !w->program.signal && w->program.status != STATUS_DEADLOCK)
        report_withdrawal(&w->report, p->deadlock);
    if (p->lost_events)
        report_problem(&w->report,
                       "check fell behind process %d and missed some of its calls, so "
                       "its findings are incomplete",
                       p->pid);
    if (p->trace->cuda == CUDA_WATCHED) {
        run_state state = process_run_state(p);

        report_run(&w->report, &state);
        run_state_free(&state);
    }
    process_close(p);
}

/* A second trace buffer from one process means that it has called exec. */
static void accept_processes(watch *w) {
    for (int file, pid; (file = program_next_trace(&w->program, &pid)) >= 0; close(file)) {
        process *fresh = process_open(file, pid), **link = &w->processes;

        if (!fresh)
            continue;
        while (*link && (*link)->pid != fresh->pid)
            link = &(*link)->next;
        if (*link)
            close_process(w, link);
        fresh->next = w->processes;
        w->processes = fresh;
        w->probe_connected = true;
    }
}

static hang_state state_of(const watch *w, process *p, bool symbolized) {
    hang_state state = snapshot_take(p, symbolized);

    state.hang_timeout = w->hang_timeout;
    for (const process *other = w->processes; other; other = other->next)
        state.has_peers |= other != p && other->trace->cuda != CUDA_UNUSED;
    return state;
}

/* Repeats the analysis with symbols and reports. Returns whether to kill the program. */
static bool confirm_deadlock(watch *w, process *p) {
    hang_state state = state_of(w, p, true);
    const verdict v = explain_deadlock(&state);
    const bool confirmed = v.deadlock && v.due;

    if (confirmed) {
        report_deadlock(&w->report, v.deadlock, p->deadlock, &state);
        p->reported = p->deadlock ? p->reported : p->clock;
        json_decref(p->deadlock);
        p->deadlock = json_incref(v.deadlock);
    }
    if (confirmed && v.final && !json_is_true(json_object_get(v.deadlock, "proven")))
        fprintf(stderr,
                "frameweir: that has lasted %g s, so the program is ended; --hang-after "
                "gives it longer\n",
                w->hang_timeout);
    json_decref(v.deadlock);
    hang_state_free(&state);
    return confirmed && v.final;
}

/* Threads are not read atomically, so a verdict must be reached twice in a row. */
static bool analyze(watch *w, process *p) {
    hang_state state = state_of(w, p, false);
    const verdict v = explain_deadlock(&state);
    const bool stalled = !v.deadlock && !p->deadlock && explain_is_stalled(&state);
    const bool moved_on = p->deadlock && (!v.deadlock || v.longest < p->clock - p->reported);
    const bool is_new = v.deadlock && v.due && !moved_on && (v.final || !p->deadlock);
    const bool confirmed = is_new && p->confirming;

    if (moved_on && p->withdrawing) {
        report_withdrawal(&w->report, p->deadlock);
        json_decref(p->deadlock);
        p->deadlock = NULL;
    }
    json_decref(v.deadlock);
    hang_state_free(&state);

    if (stalled && !p->stall_reported) {
        state = state_of(w, p, true);
        report_stall(&w->report, &state);
        hang_state_free(&state);
    }
    p->stall_reported = stalled;
    p->confirming = is_new;
    p->withdrawing = moved_on;
    return confirmed && confirm_deadlock(w, p);
}

static bool analyze_all(watch *w) {
    for (process **link = &w->processes; *link;) {
        process *p = *link;

        if (!process_refresh(p)) {
            close_process(w, link);
            continue;
        }
        report_unwatched(w, p);
        if (!p->stopped && p->clock > ANALYSIS_PERIOD && analyze(w, p))
            return true;
        link = &p->next;
    }
    return false;
}

/* Returns whether it ended in a deadlock. */
static bool watch_program(watch *w) {
    double read = now(), analyzed = read;

    while (!w->program.ended) {
        program_wait(&w->program, TICK_MS);
        accept_processes(w);

        const double timestamp = now();
        if (w->program.ended || timestamp - read < 1e-3 * TICK_MS)
            continue;
        for (process *p = w->processes; p; p = p->next)
            process_read(p, fmin(timestamp - read, MAX_TICK), false);
        read = timestamp;

        if (timestamp - analyzed < ANALYSIS_PERIOD)
            continue;
        analyzed = timestamp;
        if (analyze_all(w)) {
            fflush(stderr);
            program_kill(&w->program);
            return true;
        }
    }
    return false;
}

/* A process that outlives the program may never exit, so the watcher does not wait for it. */
static void detach_all(watch *w) {
    for (process *p; (p = w->processes); close_process(w, &w->processes)) {
        if (!process_refresh(p))
            continue;
        if (p->trace->cuda != CUDA_UNUSED)
            fprintf(stderr,
                    "frameweir: process %d outlives the program, and is watched no longer\n",
                    p->pid);
        json_decref(p->deadlock);
        p->deadlock = NULL;
    }
}

static void look_for_driver(watch *w) {
    if (!dlopen("libcuda.so.1", RTLD_LAZY))
        report_problem(&w->report,
                       "there is no CUDA driver here (libcuda.so.1 does not open), so "
                       "check sees only the program's own locks; install NVIDIA's driver");
}

/* A shell stops its script only if the command itself died of the interrupt. */
static void pass_on_interrupt(void) {
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    signal(SIGINT, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    raise(SIGINT);
}

int main(int argc, char **argv) {
    static char buffer[1 << 16];
    watch w = {0};
    bool deadlocked = false;

    if (argc <= FIRST_PROGRAM_ARG) {
        fputs("frameweir-watcher is started by 'frameweir check'\n", stderr);
        return STATUS_FAILED;
    }

    /* Each report is one write, which the program's own output cannot break up. */
    setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
    w.hang_timeout = strtod(argv[1], NULL);
    report_open(&w.report, argv[2], argv + FIRST_PROGRAM_ARG);
    look_for_driver(&w);

    if (program_start(&w.program, argv + FIRST_PROGRAM_ARG, &w.report)) {
        signal(SIGPIPE, SIG_IGN);
        signal(SIGXFSZ, SIG_IGN);
        unsetenv("DEBUGINFOD_URLS"); /* libdw would ask the network for each library */
        w.report.program = w.program.pid;
        deadlocked = watch_program(&w);

        detach_all(&w);
        if (!w.probe_connected && !w.program.signal)
            report_problem(
                &w.report,
                "check could not inject its probe into %s, so it saw nothing; is that linked "
                "statically, or set-user-ID?",
                argv[FIRST_PROGRAM_ARG]);
    }

    const bool written = report_close(&w.report, deadlocked, w.program.status);
    if (w.program.signal == SIGINT)
        pass_on_interrupt();
    return written || w.program.status ? w.program.status : STATUS_FAILED;
}
