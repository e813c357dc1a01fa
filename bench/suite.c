/* Runs benchmarks, each in a process of its own, and gathers what they report.
 *
 * A crash, a hang or a failed CUDA context thus ends one benchmark alone. This process never starts
 * the driver, which does not survive a fork. */
#include "suite.h"

#include "commit.h"
#include "harness.h"
#include "results.h"

#include <jansson.h>

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_USAGE = 2,
    CONTINUE = -1,
    WHOLE_CLIP_FACTOR = 10,
};

typedef struct suite {
    const benchmark *list;
    int count;
    char **names;
    int name_count;
    const char *json;
    bool update;
} suite;

static volatile sig_atomic_t interrupted;

static void print_help(const suite *s) {
    puts("Usage: frameweir-bench [--json FILE] [OPTION]... [NAME]...\n"
         "Runs each benchmark and its baseline in turn, and checks their output.\n"
         "A NAME is a benchmark or a group; without one, all run.\n\n"
         "  --json FILE   write the results; a ratio above 1 means that frameweir is better\n"
         "  --update      keep that file's other results, and replace those that are measured\n"
         "  --repeats N   take the median of N runs (default 5; fewer in slow rows)\n"
         "  --whole       give slow sides the whole clip, and every trial\n"
         "  --trace FILE  write a trace of host-pinned\n\n"
         "Sample videos are read from $FWR_TEST_SHARED (default ../shared).\n");
    for (const benchmark *b = s->list; b < s->list + s->count; b++)
        printf("  %-17s %-4s %s\n", b->name, b->group, b->summary);
}

static bool matches(const benchmark *b, const char *name) {
    return strcmp(name, b->name) == 0 || strcmp(name, b->group) == 0;
}

static bool is_known(const suite *s, const char *name) {
    for (int i = 0; i < s->count; i++) {
        if (matches(&s->list[i], name))
            return true;
    }
    fprintf(stderr, "frameweir-bench: there is no benchmark %s; --help lists them\n", name);
    return false;
}

static bool is_chosen(const suite *s, const benchmark *b) {
    for (int i = 0; i < s->name_count; i++) {
        if (matches(b, s->names[i]))
            return true;
    }
    return s->name_count == 0;
}

static bool read_repeats(const char *text) {
    char *end;
    const long repeats = strtol(text, &end, 10);

    if (*end || repeats < 1 || repeats > BENCH_MAX_REPEATS) {
        fprintf(stderr, "frameweir-bench: --repeats is 1 to %d, not %s\n", BENCH_MAX_REPEATS, text);
        return false;
    }
    settings.repeats = (int)repeats;
    return true;
}

/* Returns an exit status, or CONTINUE. */
static int read_arguments(suite *s, int argc, char **argv) {
    static const struct option options[] = {
        {"json", required_argument, NULL, 'j'},
        {"repeats", required_argument, NULL, 'r'},
        {"trace", required_argument, NULL, 't'},
        {"whole", no_argument, NULL, 'w'},
        {"update", no_argument, NULL, 'u'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };

    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'h') {
            print_help(s);
            return EXIT_SUCCESS;
        }
        if (option == 'j')
            s->json = optarg;
        else if (option == 't')
            settings.trace = optarg;
        else if (option == 'u')
            s->update = true;
        else if (option == 'w')
            settings.whole = true;
        else if (option != 'r' || !read_repeats(optarg))
            return EXIT_USAGE;
    }

    if (s->update && !s->json) {
        fputs("frameweir-bench: --update needs --json FILE\n", stderr);
        return EXIT_USAGE;
    }

    s->names = argv + optind;
    s->name_count = argc - optind;
    for (int i = 0; i < s->name_count; i++) {
        if (!is_known(s, s->names[i]))
            return EXIT_USAGE;
    }
    return CONTINUE;
}

/* Returns 0 in the new process, which dies with this one, or after `seconds`. */
static pid_t fork_for(int seconds) {
    fflush(NULL);

    const pid_t child = fork();
    if (child < 0)
        bench_fail("cannot start a process: %s", strerror(errno));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGINT, SIG_DFL);
        alarm((unsigned)seconds);
    }
    return child;
}

static int exit_status_of(pid_t child, int seconds) {
    int status;

    if (waitpid(child, &status, 0) != child)
        return EXIT_FAILURE;
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    if (WTERMSIG(status) == SIGALRM)
        bench_note("failed: it ran past its limit of %d s", seconds);
    else
        bench_note("failed: %s", strsignal(WTERMSIG(status)));
    return EXIT_FAILURE;
}

static char *processor_name(void) {
    FILE *file = fopen("/proc/cpuinfo", "re");
    char line[256], name[256] = "unnamed processor";

    while (file && fgets(line, sizeof line, file) &&
           sscanf(line, "model name : %255[^\n]", name) < 1)
        continue;
    if (file)
        fclose(file);
    return bench_text("%s", name);
}

static _Noreturn void write_hardware(const char *path) {
    fwr_device_info *info = fwr_device_info();
    const char *gpu = "";

    BENCH_OK(fwr_device_describe(bench_open(NULL), info));
    if (info->kind == FWR_DEVICE_CUDA)
        gpu = bench_text("%s, %d copy engines; ", info->name, info->copy_engines);

    const json_t *text = json_sprintf("%s%s, %d cores", gpu, processor_name(), info->threads);
    _exit(json_dump_file(text, path, JSON_ENCODE_ANY) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

static json_t *hardware_json(const char *path) {
    const int seconds = 30;
    const pid_t child = fork_for(seconds);

    if (child == 0)
        write_hardware(path);
    if (exit_status_of(child, seconds) != EXIT_SUCCESS)
        return json_string("unknown");
    return json_load_file(path, JSON_DECODE_ANY, NULL);
}

static void print_results(const json_t *report) {
    const char *name, *unit;
    double ours, baseline, ratio;
    json_t *item;
    size_t index;

    json_array_foreach(json_object_get(report, "rows"), index, item) {
        if (json_unpack(item, "{ss sf sf ss sf}", "name", &name, "ours", &ours, "baseline",
                        &baseline, "unit", &unit, "ratio", &ratio) == 0)
            printf("%-24s %10.5g %-9s baseline %10.5g  ratio %.3f\n", name, ours, unit, baseline,
                   ratio);
    }
    json_array_foreach(json_object_get(report, "measurements"), index, item) {
        if (json_unpack(item, "{ss sf ss}", "name", &name, "value", &ours, "unit", &unit) == 0)
            printf("%-24s %10.5g %s\n", name, ours, unit);
    }
    fflush(stdout);
}

/* Adds what the benchmark reports to `results`. False if it failed. */
static bool run_one(const suite *s, const benchmark *b, const char *path, json_t *results) {
    const int seconds =
        b->seconds * (1 + settings.repeats) * (settings.whole ? WHOLE_CLIP_FACTOR : 1);
    const double began = bench_now();

    fprintf(stderr, "%s: %s\n", b->name, b->summary);
    const pid_t child = fork_for(seconds);
    if (child == 0)
        bench_run(b->name, b->run, path);

    const int status = exit_status_of(child, seconds);
    if (status == BENCH_SKIPPED)
        return true;
    bench_note("took %.1f s", bench_now() - began);

    json_t *report = status == EXIT_SUCCESS ? json_load_file(path, 0, NULL) : NULL;
    if (!report) {
        printf("%-24s FAILED\n", b->name);
        return false;
    }
    print_results(report);
    results_add(results, report);
    if (s->update)
        results_label(results);
    json_decref(report);
    return true;
}

static bool save(const suite *s, const json_t *results) {
    if (!s->json || json_dump_file(results, s->json, JSON_INDENT(2) | JSON_REAL_PRECISION(5)) == 0)
        return true;
    fprintf(stderr, "frameweir-bench: cannot write %s: %s\n", s->json, strerror(errno));
    return false;
}

/* Saves after each benchmark, so that a run that is cut short keeps what it has. */
static bool run_chosen(const suite *s) {
    char *path = bench_text("%s/report.json", settings.scratch);
    json_t *hardware = hardware_json(path);
    json_t *results = results_create(BENCH_COMMIT, hardware);
    bool saved = results && (!s->update || results_load(results, s->json)) && save(s, results);
    bool passed = true;

    if (saved)
        fprintf(stderr, "%s on %s\n", BENCH_COMMIT, json_string_value(hardware));
    for (int i = 0; saved && !interrupted && i < s->count; i++) {
        if (is_chosen(s, &s->list[i])) {
            passed &= run_one(s, &s->list[i], path, results);
            saved = save(s, results);
        }
    }
    json_decref(results);
    free(path);
    return saved && passed && !interrupted;
}

static void note_interrupt(int number) {
    interrupted = number;
}

int suite_main(int argc, char **argv, const benchmark *list, int count) {
    suite s = {.list = list, .count = count};
    const int status = read_arguments(&s, argc, argv);

    if (status != CONTINUE)
        return status;

    const char *temporary = getenv("TMPDIR");
    char *scratch = bench_text("%s/frameweir-bench-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(scratch))
        bench_fail("cannot create %s: %s; set TMPDIR", scratch, strerror(errno));
    settings.scratch = scratch;
    signal(SIGINT, note_interrupt);

    const bool passed = run_chosen(&s);
    bench_remove_folder(scratch);
    free(scratch);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
