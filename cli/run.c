/* frameweir run: one input through a chain of filters. */
#include "batch.h"
#include "filter.h"
#include "verbs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct run_state {
    invocation invocation;
    word_list descriptions;
    filter *filters; /* one for each description */
} run_state;

static const option filter_options[] = {
    {"filter", "NAME=ARGS", "one of the filters below; may be repeated, and\nthey apply in order",
     read_word, .offset = offsetof(run_state, descriptions), .repeats = true},
    {0},
};

static void print_help(const option_group *groups) {
    fputs("Usage: frameweir run INPUT [--filter NAME=ARGS]... -o OUTPUT\n"
          "Sends a video or images through filters, on the GPU if there is one.\n"
          "\n"
          "The input is a video, a still, a folder of numbered images, a pattern such as\n"
          "shot%04d.png, or - for Y4M on standard input. With --live it may also be a\n"
          "URL such as rtsp://..., or a camera such as /dev/video0.\n"
          "\n"
          "With {name} in the output, the inputs are any number of files and folders, and each\n"
          "recording among them gets an output of its own. What is done already is skipped.\n",
          stdout);
    options_print(groups);
    filter_print_help();
    fputs("\n"
          "Examples:\n"
          "  frameweir run clip.mp4 --filter scale=1280x720 -o small.mp4\n"
          "  frameweir run frames/ --frame-rate 25 --filter kernel=blur.cu -o film.mp4\n"
          "  frameweir run theta.mp4 --filter crop=1920:960:0:0 --filter stitch=200 -o out.mp4\n"
          "  frameweir run part1.mp4 --then part2.mp4 -o whole.mp4\n"
          "  frameweir run --live rtsp://camera/main --duration 10:00 -o recording.mp4\n"
          "  frameweir run clip.mp4 --start 10 --duration 2 -o frame%04d.png\n",
          stdout);
}

static bool has_stitch_filter(const run_state *r) {
    bool found = false;

    for (int i = 0; i < r->descriptions.count; i++)
        found |= r->filters[i].camera.handle != NULL;
    return found;
}

/* Filters get the picture as it is shown, but a rig describes the pixels as stored. With no filter,
 * a video's rotation is left to the encoder, which may keep it as metadata. */
static exit_status add_filters(run_state *r, fwr_port **port) {
    const int count = r->descriptions.count;
    fwr_file_info *input = fwr_file_info(.width = 0);
    const bool as_stored = has_stitch_filter(r);

    TRY(report_call(fwr_decoder_describe(*port, input)));
    for (int i = 0; i < count; i++) {
        r->filters[i].as_stored = as_stored;
        TRY(filter_add(&r->filters[i], &r->invocation, port));
    }
    if (!as_stored && (count || strcmp(input->container, "image") == 0))
        *port = fwr_add_upright(r->invocation.pipeline, *port);
    return invocation_check_port(&r->invocation, *port);
}

static exit_status open_device(run_state *r) {
    const fwr_decoder_params decoder = input_first_decoder_params(&r->invocation);
    fwr_workload *workload = fwr_workload(.decoder = &decoder);

    for (int i = 0; i < r->descriptions.count; i++)
        filter_add_to_workload(&r->filters[i], workload);
    return invocation_open(&r->invocation, *workload);
}

static exit_status run(run_state *r) {
    const word_list *inputs = &r->invocation.input_settings.inputs.names;
    const int count = r->descriptions.count;
    fwr_port *port;

    if (inputs->count == 0)
        return report_usage("there is no input; name a video, a still or a folder of images");
    if (inputs->count > 1)
        return report_usage("run takes one input, but got %s and %s; for numbered images name "
                            "their folder, for a split recording use --then, for an output each "
                            "put {name} in -o, and for several "
                            "lenses 'frameweir stitch'",
                            inputs->items[0], inputs->items[1]);
    TRY(invocation_check_options(&r->invocation));

    r->filters = calloc((size_t)count + 1, sizeof *r->filters);
    if (!r->filters)
        return report_out_of_memory();
    for (int i = 0; i < count; i++)
        TRY(filter_read(&r->filters[i], r->descriptions.items[i], &r->invocation));
    TRY(input_will_read(&r->invocation, inputs->items[0],
                        r->invocation.input_settings.inputs.then[0].items));
    TRY(invocation_check_targets(&r->invocation));

    TRY(open_device(r));
    TRY(input_add_decoder(&r->invocation, r->invocation.live && has_stitch_filter(r), &port));
    TRY(add_filters(r, &port));
    return invocation_run(&r->invocation, port);
}

static exit_status read_and_run(char **words, const batch_item *item) {
    static const batch_verb verb = {read_and_run, .each_lens = true};
    run_state r = {0};
    option_group groups[] = {
        {"The chain", filter_options, .settings = &r},
        {"The job", invocation_options, .settings = &r.invocation},
        {"Its input", input_options, .settings = &r.invocation.input_settings},
        {"Its frames and GPS track", sampling_options, .settings = &r.invocation.input_settings},
        {"Its output", output_options, .settings = &r.invocation.encoding},
        {0},
    };

    if (options_ask_for_help(words)) {
        print_help(groups);
        return EXIT_DONE;
    }

    part_record_options(&r.invocation.encoding.part, groups);

    exit_status status = options_read(groups, words, &r.invocation.input_settings.inputs.names);
    if (status == EXIT_DONE)
        status = batch_prepare(item, &r.invocation);
    if (status == EXIT_DONE)
        status =
            batch_is_asked_for(&r.invocation) ? batch_run(&verb, words, &r.invocation) : run(&r);
    invocation_close(&r.invocation);
    for (int i = 0; r.filters && i < r.descriptions.count; i++)
        filter_free(&r.filters[i]);
    free(r.filters);
    free(r.descriptions.items);
    return status;
}

exit_status verb_run(char **words) {
    return read_and_run(words, NULL);
}
