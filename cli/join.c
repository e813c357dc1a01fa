/* frameweir join: remuxes the files that --part wrote into one. */
#include "base/os/signals.h"
#include "files.h"
#include "options.h"
#include "progress.h"
#include "verbs.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct join_state {
    const char *output, *format;
    bool overwrite, verbose;
    word_list parts;
    double began, last_drawn;
    int64_t frames;
    fwr_signal stopped_by;
} join_state;

#define FIELD(name) .offset = offsetof(join_state, name)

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
          "Puts together what 'stitch' or 'run' wrote with --part, without re-encoding it.\n"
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
    join_state *state = user;
    const double time = progress_now();

    state->frames = frames;
    if (time - state->last_drawn >= 0.1) {
        state->last_drawn = time;
        report_progress(frames, total, time - state->began);
    }
    state->stopped_by = fwr_signal_take();
    return !state->stopped_by;
}

static exit_status join(join_state *state) {
    if (state->parts.count == 0)
        return report_usage("there is no part; name the files that --part wrote");
    if (!state->output)
        return report_usage("there is no output; name one with -o, such as -o out.mp4");

    state->began = state->last_drawn = progress_now();
    if (!fwr_path_is_pipe(state->output))
        fwr_signals_catch();

    bool damaged = false;
    const fwr_status status = fwr_join(
        fwr_join_params(.parts = state->parts.items, .url = state->output, .format = state->format,
                        .progress = show_progress, .user = state, .log = report_log(state->verbose),
                        .overwrite = state->overwrite, .damaged = &damaged));
    report_progress_end();
    if (status == FWR_CANCELLED && state->stopped_by == FWR_SIGNAL_INTERRUPT) {
        report("%s", fwr_last_error());
        return EXIT_INTERRUPTED;
    }
    TRY(report_call(status));
    report("wrote %s; joined %d part%s of %lld frame%s in all",
           fwr_path_is_standard(state->output) ? "standard output" : state->output,
           state->parts.count, state->parts.count == 1 ? "" : "s", (long long)state->frames,
           state->frames == 1 ? "" : "s");
    return damaged ? EXIT_DAMAGED_INPUT : EXIT_DONE;
}

exit_status verb_join(char **words) {
    join_state state = {0};
    option_group groups[] = {{"Options", join_options, .settings = &state}, {0}};

    if (options_ask_for_help(words)) {
        print_help(groups);
        return EXIT_DONE;
    }

    exit_status status = options_read(groups, words, &state.parts);
    if (status == EXIT_DONE)
        status = join(&state);
    free(state.parts.items);
    return status;
}
