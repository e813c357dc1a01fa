/* frameweir check: reads the options, and execs the watcher that is built from check/. */
#include "base/os/path.h"
#include "base/os/process.h"
#include "files.h"
#include "options.h"
#include "verbs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* In a build tree it is beside the command; once installed, with the private libraries. The caller
 * frees `*path`, even on failure. */
static exit_status find_watcher(const char *folder, char **path) {
    const char *const subfolders[] = {".", FWR_PRIVATE_LIBDIR};
    const size_t size = strlen(folder) + sizeof "/./" FWR_PRIVATE_LIBDIR WATCHER;

    *path = malloc(size);
    if (!*path)
        return report_out_of_memory();

    for (size_t i = 0; i < sizeof subfolders / sizeof *subfolders; i++) {
        snprintf(*path, size, "%s/%s/" WATCHER, folder, subfolders[i]);
        if (fwr_path_access(*path, FWR_MAY_EXECUTE) == FWR_OS_OK)
            return EXIT_DONE;
    }
    return report_failure("check needs %s, which is missing; install frameweir again", *path);
}

static exit_status exec_watcher(const char *path, const check_settings *settings,
                                const word_list *program) {
    char timeout[32];

    snprintf(timeout, sizeof timeout, "%.17g", settings->timeout);

    const char *const first[] = {path, timeout, settings->json ? settings->json : ""};
    const size_t ahead = sizeof first / sizeof *first;
    const char **argv = calloc(ahead + (size_t)program->count + 1, sizeof *argv);
    if (!argv)
        return report_out_of_memory();
    memcpy(argv, first, sizeof first);
    memcpy(argv + ahead, program->items, (size_t)program->count * sizeof *argv);

    const fwr_os_error error = fwr_process_exec(argv);
    free(argv);
    return report_failure("cannot start %s: %s", path, fwr_os_error_text(error));
}

static exit_status run_watcher(const check_settings *settings, const word_list *program) {
    if (FWR_CHECK_LACKS[0])
        return report_failure("check is not in this build, which lacked %s; install that and "
                              "build again",
                              FWR_CHECK_LACKS);

    char *self = fwr_process_executable();
    if (!self)
        return report_failure("check needs /proc, to watch other processes: %s",
                              fwr_os_error_text(fwr_os_last_error()));

    char *folder = fwr_path_folder(self), *path = NULL;
    exit_status status = folder ? find_watcher(folder, &path) : report_out_of_memory();
    if (status == EXIT_DONE)
        status = exec_watcher(path, settings, program);
    free(path);
    free(folder);
    free(self);
    return status;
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

    const check_settings *settings = groups->settings;
    TRY(files_check_writable(settings->json,
                             fwr_writable_params(.inputs = program.items, .overwrite = true)));
    return run_watcher(settings, &program);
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
