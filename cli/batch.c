/* Hands a command line to fwr_batch_open(), and reports on the batch. */
#include "batch.h"

#include "base/os/path.h"
#include "base/os/process.h"
#include "base/os/signals.h"
#include "progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LISTED = 20 /* recordings that the summary names */
};

typedef struct batch {
    const batch_verb *verb;
    const invocation *inv;
    word_list options; /* the command line without its inputs */
    double began;
    fwr_batch *handle;
} batch;

struct batch_item {
    fwr_recording *recording;
    const fwr_recording_info *info;
    const char *const *then; /* NULL if the verb finds those files itself */
};

/* The options that leave an output as it is. Any other must be the same for it to count as done. */
static const char *const uncompared_options[] = {
    "output", "overwrite", "device", "memory", "copy-engines", "stats",
    "trace",  "verbose",   "part",   "jobs",   "stall-after",  NULL};

static bool has_name_field(const char *text) {
    return strstr(text, "{name}") != NULL;
}

bool batch_is_asked_for(const invocation *inv) {
    bool asked = false;

    for (int i = 0; i < inv->encoding.count; i++)
        asked |= has_name_field(inv->encoding.outputs[i].url);
    return asked && !inv->encoding.recording;
}

exit_status batch_prepare(const batch_item *item, invocation *inv) {
    input_list *inputs = &inv->input_settings.inputs;

    if (!item && inv->jobs && !batch_is_asked_for(inv))
        return report_usage("--jobs is for a batch; put {name} in the output");
    if (!item)
        return EXIT_DONE;

    inv->device = item->info->device;
    inv->overwrite = item->info->overwrite;
    inv->encoding.recording = item->recording;
    inv->encoding.part.number = inv->encoding.part.count = 0;
    for (int i = 0; i < inv->encoding.count; i++)
        inv->encoding.outputs[i].url = item->info->outputs[i];
    for (const char *const *then = item->then; then && *then; then++)
        TRY(read_word("an input's name", *then, &inputs->then[0]));
    return read_word("an input's name", item->info->inputs[0], &inputs->names);
}

/* batch_prepare() sets the outputs, which here could come out looking like an option. */
static char *expand_word(const batch *b, const fwr_recording *recording, const char *word) {
    bool is_output = false;

    for (int i = 0; i < b->inv->encoding.count; i++)
        is_output |= word == b->inv->encoding.outputs[i].url;
    return fwr_recording_expand(recording, is_output ? "-" : word);
}

static exit_status run_verb(const batch *b, const batch_item *item) {
    char **words = calloc((size_t)b->options.count + 1, sizeof *words);
    int count = 0;

    if (!words)
        return report_out_of_memory();
    while (count < b->options.count &&
           (words[count] = expand_word(b, item->recording, b->options.items[count])))
        count++;

    const exit_status status =
        count == b->options.count ? b->verb->run(words, item) : report_out_of_memory();
    while (count)
        fwr_free(words[--count]);
    free(words);
    return status;
}

static fwr_status process(void *user, fwr_recording *recording, const fwr_recording_info *info) {
    const batch *b = user;
    const batch_item item = {recording, info, b->verb->each_lens ? info->then : NULL};
    report_context context = {.file = info->inputs[0],
                              .output = info->outputs[0],
                              .one_line = strpbrk(info->inputs[0], "\n\t") != NULL};

    report_set_context(&context);
    const exit_status status = run_verb(b, &item);
    report_set_context(NULL);

    if (status == EXIT_DONE || status == EXIT_DAMAGED_INPUT)
        return FWR_OK;
    fwr_recording_set_error(recording, context.message);
    return status == EXIT_USAGE ? FWR_ERR_USAGE : context.status ? context.status : FWR_ERR_INPUT;
}

static exit_status check_report(const char *label, const char *path) {
    if (path && !fwr_path_is_standard(path) && !has_name_field(path))
        return report_usage("each recording has its own %s; put {name} in %s", label, path);
    return EXIT_DONE;
}

/* Each recording checks the others, whose files it alone can name. */
static exit_status check_options(const invocation *inv) {
    if (!inv->input_settings.inputs.names.count)
        return report_usage("there is no input; name the folders or the files of the recordings");
    if (inv->live)
        return report_usage("{name} is for recordings, and --live has none; keep one");
    for (int i = 0; i < FWR_MAX_INPUTS; i++) {
        if (inv->input_settings.inputs.then[i].count)
            return report_usage("a batch finds each recording's later files itself; leave out "
                                "--then, or {name}");
    }
    TRY(check_report("--stats", inv->stats));
    return check_report("--trace", inv->trace);
}

/* The inputs are among the words, in their order. */
static exit_status keep_options(batch *b, char **words) {
    const char **input = b->inv->input_settings.inputs.names.items;

    for (; *words; words++) {
        if (*words == *input)
            input++;
        else
            TRY(read_word("an option", *words, &b->options));
    }
    return EXIT_DONE;
}

static void print_option(FILE *text, const option *o, const word_list *recorded) {
    for (const char *const *name = uncompared_options; *name; name++) {
        if (strcmp(*name, o->name) == 0)
            return;
    }
    for (int i = 0; i < recorded->count; i += 2) {
        if (recorded->items[i] == o->name)
            fprintf(text, "--%s %s\n", o->name, recorded->items[i + 1]);
    }
}

/* In the order of the tables. The caller frees `*settings`, even after a failure. */
static exit_status print_settings(const part_spec *part, char **settings) {
    size_t size;
    FILE *text = open_memstream(settings, &size);

    for (const option_group *group = part->options; text && group->options; group++) {
        for (const option *o = group->options; o->name; o++)
            print_option(text, o, &part->recorded);
    }
    return text && fclose(text) == 0 ? EXIT_DONE : report_out_of_memory();
}

static exit_status open_batch(batch *b, const char *settings) {
    const invocation *inv = b->inv;
    const part_spec *part = &inv->encoding.part;
    const char *outputs[MAX_OUTPUTS + 1] = {0};

    for (int i = 0; i < inv->encoding.count; i++)
        outputs[i] = inv->encoding.outputs[i].url;

    const fwr_status status = fwr_batch_open(
        fwr_batch_params(.inputs = inv->input_settings.inputs.names.items, .outputs = outputs,
                         .process = process, .user = b, .settings = settings,
                         .device =
                             fwr_device_params(.kind = inv->choice.kind, .index = inv->choice.index,
                                               .copy_engines = inv->copy_engines),
                         .log = report_log(inv->verbose), .jobs = inv->jobs, .part = part->number,
                         .parts = part->count, .overwrite = inv->overwrite,
                         .each_lens = b->verb->each_lens, .one_device = inv->choice.numbered),
        &b->handle);
    return report_call(status);
}

static fwr_batch_info describe(const batch *b) {
    fwr_batch_info *info = fwr_batch_info(.recordings = 0);

    fwr_batch_describe(b->handle, info);
    return *info;
}

static exit_status stopped_status(fwr_signal signal) {
    return signal == FWR_SIGNAL_INTERRUPT ? EXIT_INTERRUPTED : EXIT_FAILED;
}

static void abort_batch(const batch *b, fwr_signal signal) {
    fwr_batch_abort(b->handle);
    report_progress_end();
    report("stopped at once; run the same command again to go on");

    /* Closing the batch would wait for whatever blocks it. */
    if (fwr_batch_wait(b->handle, PROGRESS_ABORT_TIMEOUT) == FWR_TIMEOUT)
        fwr_process_exit_now((int)stopped_status(signal));
}

/* Returns the signal that stopped it, if any. */
static fwr_signal await_end(const batch *b) {
    const double began = progress_now();
    fwr_signal stopped_by = FWR_SIGNAL_NONE;

    while (fwr_batch_wait(b->handle, PROGRESS_TICK) == FWR_TIMEOUT) {
        const fwr_signal received = fwr_signal_take();

        if (received && stopped_by) {
            abort_batch(b, received);
        } else if (received) {
            stopped_by = received;
            fwr_batch_stop(b->handle);
            report("closing the files that are open; press Ctrl-C %sto stop at once",
                   received == FWR_SIGNAL_INTERRUPT ? "again " : "");
        }
        if (fwr_status_request_take())
            fwr_batch_explain(b->handle);

        const fwr_batch_info info = describe(b);
        report_batch_progress(&info, progress_now() - began);
    }
    report_progress_end();
    return stopped_by;
}

/* Their first messages may have scrolled away hours ago. */
static void list_problems(const batch *b, const fwr_batch_info *all) {
    fwr_recording_info *one = fwr_recording_info(.name = NULL);
    int listed = 0;

    for (int i = 0; i < all->recordings && listed < MAX_LISTED; i++) {
        fwr_batch_describe_recording(b->handle, i, one);
        if (one->error && strstr(one->error, one->inputs[0]))
            report("failed: %s", one->error);
        else if (one->error)
            report("failed: %s: %s", one->inputs[0], one->error);
        else if (one->damaged)
            report("cut short or damaged: %s", one->inputs[0]);
        listed += one->error || one->damaged;
    }
    if (all->failed + all->damaged > listed)
        report("and %d more", all->failed + all->damaged - listed);
}

static void summarize(const batch *b, const fwr_batch_info *all, double seconds) {
    const int left = all->recordings - all->written - all->skipped - all->failed;
    char damaged[64] = "", undone[64] = "";

    list_problems(b, all);
    if (all->damaged)
        snprintf(damaged, sizeof damaged, ", %d from a damaged input", all->damaged);
    if (left)
        snprintf(undone, sizeof undone, ", %d left to do", left);
    report("%d recording%s in %.2f s: %d written, %d skipped as done, %d failed%s%s",
           all->recordings, all->recordings == 1 ? "" : "s", seconds, all->written, all->skipped,
           all->failed, damaged, undone);
}

static exit_status run_batch(const batch *b) {
    TRY(report_call(fwr_batch_start(b->handle)));

    const fwr_signal stopped_by = await_end(b);
    const fwr_batch_info all = describe(b);
    const fwr_status status = fwr_batch_wait(b->handle, FWR_NO_WAIT);

    if (status != FWR_OK && all.written + all.skipped + all.failed < all.recordings)
        report("%s", fwr_last_error());
    summarize(b, &all, progress_now() - b->began);
    if (status == FWR_CANCELLED)
        return stopped_status(stopped_by);
    if (status == FWR_OK)
        return all.damaged ? EXIT_DAMAGED_INPUT : EXIT_DONE;
    return report_exit_status(status);
}

static exit_status open_and_run(batch *b, char **words) {
    char *settings = NULL;

    fwr_status_request_catch();
    TRY(keep_options(b, words));
    /* Each message would be searched for each of many thousand inputs. */
    report_set_words((char *const *)b->options.items);
    TRY(check_options(b->inv));

    exit_status opened = print_settings(&b->inv->encoding.part, &settings);
    if (opened == EXIT_DONE)
        opened = open_batch(b, settings);
    free(settings);
    TRY(opened);

    fwr_signals_catch();
    const exit_status status = run_batch(b);
    fwr_signals_restore();
    return status;
}

exit_status batch_run(const batch_verb *verb, char **words, const invocation *inv) {
    static report_context context = {.one_line = true}; /* the devices' log outlasts this call */
    batch b = {.verb = verb, .inv = inv, .began = progress_now()};

    report_set_context(&context);
    const exit_status status = open_and_run(&b, words);

    /* All files are complete, and the system frees a GPU sooner than the driver does. */
    if (fwr_process_is_inspected())
        fwr_batch_close(b.handle);
    report_set_context(NULL);
    report_set_words(words);
    free(b.options.items);
    return status;
}
