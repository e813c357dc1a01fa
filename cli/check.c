/* frameweir check: reads the options, and becomes the watcher that is built from check/. */
#include "options.h"
#include "verbs.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WATCHER "frameweir-watcher"

/* The build says what it lacked. */
#ifndef FWR_CHECK_LACKS
#define FWR_CHECK_LACKS ""
#endif

enum {
    DEFAULT_TIMEOUT = 20
};

typedef struct check_settings {
    const char *json;
    double timeout;
} check_settings;

const option check_options[] = {
    {.name = "json",
     .value = "FILE",
     .help = "also write the findings as JSON",
     .read = read_text,
     .offset = offsetof(check_settings, json)},
    {.name = "hang-after",
     .value = "SECONDS",
     .help = "how long a likely deadlock may last before the program is\nended (default 20)",
     .read = read_duration,
     .offset = offsetof(check_settings, timeout)},
    {0},
};

static void print_help(const option_group *groups) {
    fputs("Usage: frameweir check [OPTION]... -- PROGRAM [ARG]...\n"
          "Runs any CUDA program. If it deadlocks, says who waits for whom, and ends it with\n"
          "status 3. Otherwise passes on its status, and lists hazards and what keeps its\n"
          "copies and kernels from overlapping. Build it with -g to get files and lines.\n",
          stdout);
    options_print(groups);
    fputs("\n"
          "Examples:\n"
          "  frameweir check -- ./app input.mp4\n"
          "  frameweir check --json report.json --hang-after 60 -- python3 train.py\n",
          stdout);
}

/* In a build it lies beside the command; installed, with the private libraries. */
static exit_status find_watcher(char path[PATH_MAX]) {
    char folder[PATH_MAX];

    if (FWR_CHECK_LACKS[0])
        return report_failure("check is not in this build, which lacked %s; install that and "
                              "build again",
                              FWR_CHECK_LACKS);
    if (!realpath("/proc/self/exe", folder))
        return report_failure("check needs /proc, to watch other processes: %s", strerror(errno));
    *strrchr(folder, '/') = '\0';

    const char *const places[] = {".", FWR_PRIVATE_LIBDIR};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (snprintf(path, PATH_MAX, "%s/%s/" WATCHER, folder, places[i]) < PATH_MAX &&
            access(path, X_OK) == 0)
            return EXIT_DONE;
    return report_failure("check needs %s, which is missing; install frameweir again", path);
}

static exit_status become_watcher(const check_settings *settings, const word_list *program) {
    char path[PATH_MAX], timeout[32];

    TRY(find_watcher(path));
    snprintf(timeout, sizeof timeout, "%.17g", settings->timeout);

    const char *const first[] = {path, timeout, settings->json ? settings->json : ""};
    const size_t ahead = sizeof first / sizeof *first;
    char **words = calloc(ahead + (size_t)program->count + 1, sizeof *words);
    if (!words)
        return report_out_of_memory();
    memcpy(words, first, sizeof first);
    memcpy(words + ahead, program->items, (size_t)program->count * sizeof *words);

    /* The program would inherit that main() ignores these. */
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    execv(path, words);
    free(words);
    return report_failure("cannot start %s: %s", path, strerror(errno));
}

/* The program's own words are not read at all: they may be empty, or look like options. */
static exit_status read_and_run(option_group *groups, char **words, word_list *stray) {
    char **dashes = words;
    word_list program = {0};

    while (*dashes && strcmp(*dashes, "--") != 0)
        dashes++;
    program.items = (const char **)dashes + (*dashes != NULL);
    *dashes = NULL;
    while (program.items[program.count])
        program.count++;

    const exit_status read = options_read(groups, words, stray);
    if (stray->count > 0)
        return report_usage("put -- before the program: frameweir check -- %s", stray->items[0]);
    TRY(read);
    if (program.count == 0)
        return report_usage("check needs a program to run: frameweir check -- ./app");
    return become_watcher(groups->settings, &program);
}

exit_status verb_check(char **words) {
    check_settings settings = {.timeout = DEFAULT_TIMEOUT};
    option_group groups[] = {{.title = "Options", .options = check_options, .settings = &settings},
                             {0}};
    word_list stray = {0};

    if (options_ask_for_help(words)) {
        print_help(groups);
        return EXIT_DONE;
    }

    const exit_status status = read_and_run(groups, words, &stray);
    free(stray.items);
    return status;
}
