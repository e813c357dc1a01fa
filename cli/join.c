/* frameweir join: the parts of a job in, the whole of it out. */
#include "base/os/signals.h"
#include "files.h"
#include "options.h"
#include "progress.h"
#include "verbs.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct joining {
    const char *output, *format;
    bool overwrite, verbose;
    word_list parts;
    double began, drawn;
    int64_t frames;
} joining;

#define FIELD(name) .offset = offsetof(joining, name)

static const option join_options[] = {
    {"output", "FILE", "the extension picks the format: .mp4, .mov, .mkv...", read_text,
     FIELD(output), .letter = 'o'},
    {"format", "NAME", "in place of the one that the name picks", read_text, FIELD(format)},
    {"overwrite", NULL, "replace an existing file, though never a part", FIELD(overwrite)},
    {"verbose", NULL, "say more, for a bug report", FIELD(verbose)},
    {0},
};

static void print_help(const option_group *groups) {
    fputs("Usage: frameweir join PART... -o OUTPUT\n"
          "Puts together what 'stitch' or 'run' wrote with --part, without encoding it again.\n"
          "\n"
          "Name the parts in any order. One that is missing, unfinished or of another job is\n"
          "named, and nothing is written.\n",
          stdout);
    options_print(groups);
    fputs("\n"
          "Examples:\n"
          "  frameweir join part*.mp4 -o sphere.mp4\n"
          "  frameweir join parts/*.mkv -o - --format mkv | ffplay -\n",
          stdout);
}

static bool show_progress(void *user, int64_t frames, int64_t total) {
    joining *j = user;
    const double time = progress_now();

    j->frames = frames;
    if (time - j->drawn >= 0.1) {
        j->drawn = time;
        report_progress(frames, total, time - j->began);
    }
    return !fwr_signal_take();
}

static exit_status join(joining *j) {
    if (j->parts.count == 0)
        return report_usage("there is no part; name the files that --part wrote");
    if (!j->output)
        return report_usage("there is no output; name one with -o, such as -o out.mp4");

    j->began = j->drawn = progress_now();
    if (!fwr_path_is_pipe(j->output))
        fwr_signals_catch();

    const fwr_status status =
        fwr_join(fwr_join_params(.parts = j->parts.items, .url = j->output, .format = j->format,
                                 .progress = show_progress, .user = j,
                                 .log = report_log(j->verbose), .overwrite = j->overwrite));
    report_progress_end();
    TRY(report_call(status));
    report("wrote %s; joined %d part%s of %lld frame%s in all",
           fwr_path_is_standard(j->output) ? "standard output" : j->output, j->parts.count,
           j->parts.count == 1 ? "" : "s", (long long)j->frames, j->frames == 1 ? "" : "s");
    return EXIT_DONE;
}

exit_status verb_join(char **words) {
    joining j = {0};
    option_group groups[] = {{"Options", join_options, .settings = &j}, {0}};

    if (options_ask_for_help(words)) {
        print_help(groups);
        return EXIT_DONE;
    }

    exit_status status = options_read(groups, words, &j.parts);
    if (status == EXIT_DONE)
        status = join(&j);
    free(j.parts.items);
    return status;
}
