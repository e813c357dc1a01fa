/* Derives each output's role and drop policy from the options, and adds its encoder. */
#include "base/os/process.h"
#include "files.h"
#include "invocation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_FILE_QUEUE_FRAMES = 60
};

/* Puts the shared options before the output's own, so that its own take precedence. */
static exit_status prepend_shared(const word_list *shared, word_list *own) {
    word_list all = {0};
    exit_status status = EXIT_DONE;

    for (int i = 0; status == EXIT_DONE && i < shared->count + own->count; i++)
        status =
            read_word("an option",
                      i < shared->count ? shared->items[i] : own->items[i - shared->count], &all);
    free(own->items);
    *own = all;
    return status;
}

static bool has_extension(const char *url, const char *wanted) {
    const char *extension = strrchr(url, '.');

    return extension && strcasecmp(extension, wanted) == 0;
}

static bool is_playlist(const char *url) {
    return has_extension(url, ".m3u8") || has_extension(url, ".mpd");
}

/* One that the shell passes as /dev/stdout or /dev/fd/N gets no second reader. */
static bool is_named_pipe(const char *url) {
    return fwr_file_kind_of(url) == FWR_FILE_PIPE && !fwr_path_is_standard(url) &&
           strncmp(url, "/dev/", strlen("/dev/")) != 0 &&
           strncmp(url, "/proc/", strlen("/proc/")) != 0;
}

static exit_status apply_defaults(output_spec *o, const output_spec *shared) {
    const bool standard = fwr_path_is_standard(o->url);

    if (standard && fwr_is_terminal(stdout))
        return report_usage("-o - would write video to the terminal; pipe it into a program");

    snprintf(o->name, sizeof o->name, "%s", standard ? "standard output" : o->url);
    fwr_redact(o->name, sizeof o->name, true);
    o->stream = fwr_is_address(o->url) || fwr_path_is_pipe(o->url) || is_playlist(o->url);
    o->reconnects = fwr_is_address(o->url) || is_named_pipe(o->url);
    o->codec = o->codec ? o->codec : shared->codec;
    o->format = o->format || has_extension(o->url, ".gpx") ? o->format : shared->format;
    o->is_gpx = o->format ? strcasecmp(o->format, "gpx") == 0 : has_extension(o->url, ".gpx");
    o->size = o->size.width ? o->size : shared->size;
    o->timeout = o->timeout ? o->timeout : shared->timeout;
    TRY(prepend_shared(&shared->codec_options, &o->codec_options));
    return prepend_shared(&shared->format_options, &o->format_options);
}

/* A recording among several outputs loses frames only if an option names it. */
static void choose_drop(const invocation *inv, output_spec *o) {
    const output_settings *e = &inv->encoding;

    if (o->drop_given)
        return;
    if (e->shared.drop_given && (o != e->main || o->stream || e->count == 1))
        o->drop = e->shared.drop;
    else if (inv->live && (o->stream || o != e->main))
        o->drop = FWR_DROP_OLDEST;
}

static exit_status check_distinct(const output_spec *outputs, int count, const char *label,
                                  const char *path) {
    for (const output_spec *o = outputs; o < outputs + count; o++)
        TRY(files_check_distinct("-o", o->url, label, path));
    return EXIT_DONE;
}

exit_status output_check_distinct(const invocation *inv, const char *label, const char *path) {
    return check_distinct(inv->encoding.outputs, inv->encoding.count, label, path);
}

static bool is_open_ended(const invocation *inv) {
    const word_list *inputs = &inv->input_settings.inputs.names;
    bool piped = false;

    for (int i = 0; i < inputs->count; i++)
        piped |= fwr_path_is_pipe(inputs->items[i]);
    return inv->live || piped;
}

exit_status output_check_options(invocation *inv) {
    output_settings *e = &inv->encoding;

    if (e->count == 0)
        return report_usage("there is no output; name one with -o, such as -o out.mp4");
    if (e->highest > e->count)
        return report_usage("an option names output %d, but there %s only %d; they count from 1",
                            e->highest, e->count == 1 ? "is" : "are", e->count);

    if (e->omit_location && e->send_location)
        return report_usage("--no-gps leaves --send-location nothing to send; keep one");

    e->open_ended = is_open_ended(inv);
    e->main = e->outputs;
    for (int i = 0; i < e->count; i++) {
        TRY(apply_defaults(&e->outputs[i], &e->shared));
        TRY(check_distinct(e->outputs, i, "another -o", e->outputs[i].url));
        if (!e->outputs[i].is_gpx &&
            (e->main->is_gpx || (e->main->stream && !e->outputs[i].stream)))
            e->main = &e->outputs[i];
    }
    for (output_spec *o = e->outputs; o < e->outputs + e->count; o++) {
        choose_drop(inv, o);
        o->live = inv->live;
        o->optional =
            o == e->main ? inv->live && o->reconnects && e->count > 1 : o->stream || inv->live;
    }
    e->never_drops =
        (e->main->drop_given || e->shared.drop_given) && e->main->drop == FWR_DROP_NEVER;
    return e->part.count ? part_check_options(inv) : EXIT_DONE;
}

exit_status output_check_targets(const invocation *inv) {
    const output_settings *e = &inv->encoding;

    /* The encoder checks an image sequence, whose file names it alone knows, and a part that
     * exists. So do those of views. */
    if (e->views.struct_size)
        return EXIT_DONE;
    for (const output_spec *o = e->outputs; o < e->outputs + e->count; o++) {
        if (!fwr_is_address(o->url) && (!strchr(o->url, '%') || fwr_path_exists(o->url)))
            TRY(files_check_writable(
                o->url, fwr_writable_params(.inputs = inv->files_read.items,
                                            .overwrite = inv->overwrite || e->part.count)));
    }
    return EXIT_DONE;
}

const fwr_encoder_params *const *output_list_encoders(const output_settings *e,
                                                      encoder_list *list) {
    for (int i = 0; i < e->count; i++) {
        const output_spec *o = &e->outputs[i];

        list->params[i] = *fwr_encoder_params(.url = o->url, .format = o->format, .codec = o->codec,
                                              .options = o->codec_options.items);
        list->items[i] = &list->params[i];
    }
    list->items[e->count] = NULL;
    return list->items;
}

picture_size output_largest_size(const output_settings *e, picture_size source) {
    picture_size largest = {0};

    for (const output_spec *o = e->outputs; o < e->outputs + e->count; o++) {
        const picture_size size = o->size.width ? o->size : source;

        if (!size.width || !size.height)
            return size;
        if ((int64_t)size.width * size.height > (int64_t)largest.width * largest.height)
            largest = size;
    }
    return largest;
}

/* A file queues up to a second of frames: latency does it no harm, and the frames that arrived
 * while a live input was probed come in a burst. */
static exit_status set_drop(invocation *inv, const output_spec *o) {
    fwr_drop_params *params = fwr_drop_params(.policy = o->drop);
    fwr_port_info *video = fwr_port_info(.width = 0);

    TRY(report_call(fwr_port_describe(o->sink, video)));
    if (!o->stream && video->frame_rate.den > 0) {
        const int second = (video->frame_rate.num - 1) / video->frame_rate.den + 1;

        params->frames = second < 2                       ? 2
                         : second < MAX_FILE_QUEUE_FRAMES ? second
                                                          : MAX_FILE_QUEUE_FRAMES;
    }
    return report_call(fwr_set_drop(inv->pipeline, o->sink, params));
}

static fwr_port *add_views(invocation *inv, fwr_port *sphere, const fwr_encoder_params *encoder) {
    fwr_views_params views = inv->encoding.views;

    views.encoder = encoder;
    return fwr_add_views(inv->pipeline, sphere, &views);
}

static exit_status add_one(invocation *inv, output_spec *o, fwr_port *source) {
    const fwr_encoder_params *params =
        fwr_encoder_params(.url = o->url, .codec = o->codec, .options = o->codec_options.items,
                           .overwrite = inv->overwrite, .live = inv->live && o->stream,
                           .optional = o->optional, .reconnect = inv->live && o->reconnects,
                           .keep_if_stopped = !inv->encoding.open_ended, .format = o->format,
                           .format_options = o->format_options.items, .timeout = o->timeout,
                           .send_location = inv->encoding.send_location,
                           .omit_location = inv->encoding.omit_location,
                           .copy_ambisonics = inv->encoding.copy_ambisonics);

    if (o->size.width)
        source = fwr_add_scale(inv->pipeline, source,
                               fwr_scale_params(.width = o->size.width, .height = o->size.height));
    if (inv->encoding.part.count)
        TRY(part_add(inv, source, params, &o->sink));
    else if (inv->encoding.views.struct_size)
        o->sink = add_views(inv, source, params);
    else
        o->sink = fwr_add_encoder(inv->pipeline, source, params);
    TRY(invocation_check_port(inv, o->sink));
    return set_drop(inv, o);
}

/* The main one goes first, since the statistics' totals are the first sink's. */
exit_status output_add(invocation *inv, fwr_port *source) {
    output_settings *e = &inv->encoding;

    TRY(add_one(inv, &e->outputs[e->main - e->outputs], source));
    for (output_spec *o = e->outputs; o < e->outputs + e->count; o++) {
        if (o != e->main)
            TRY(add_one(inv, o, source));
    }
    return EXIT_DONE;
}

static void free_one(output_spec *o) {
    free(o->codec_options.items);
    free(o->format_options.items);
}

void output_free(output_settings *e) {
    free(e->part.recorded.items);
    free_one(&e->shared);
    for (int i = 0; i < MAX_OUTPUTS; i++)
        free_one(&e->outputs[i]);
}
