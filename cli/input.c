/* Reads --then and the options of live inputs, and hands them to decoders. */
#include "input.h"

#include "files.h"
#include "invocation.h"

#include <stdlib.h>
#include <string.h>

#define RECORDING_DELAY FWR_SECONDS(2)

#define FIELD(name) .offset = offsetof(sourcing, name)

static exit_status read_then(const char *label, const char *text, void *target) {
    input_list *inputs = target;
    const int count = inputs->names.count;

    if (count < 1)
        return report_usage("%s %s continues the input before it, but there is none; write "
                            "FIRST %s SECOND",
                            label, text, label);
    if (count > FWR_MAX_INPUTS)
        return report_usage("there are more than %d inputs", FWR_MAX_INPUTS);
    return read_word(label, text, &inputs->then[count - 1]);
}

const option input_options[] = {
    {"then", "FILE",
     "continues the input before it, for a recording\nthat the camera split; may be repeated",
     read_then, FIELD(inputs), .repeats = true},
    {"timeout", "TIME",
     "a live input that is silent this long is lost, and\nconnected to again; "
     "default 5, or never",
     read_timeout, FIELD(timeout)},
    {"give-up-after", "TIME",
     "stop trying a lost input after this long; 0 for\nat once, default never", read_time_limit,
     FIELD(reconnect_for)},
    {"max-delay", "TIME",
     "drop a live frame that has waited this long for\nthe pipeline; default 0.2, or 2 if all "
     "outputs\nare files; or never",
     read_time_limit, FIELD(max_delay)},
    {"input-format", "NAME",
     "FFmpeg's format or device for live inputs, such\nas v4l2, x11grab or rawvideo", read_text,
     FIELD(format)},
    {"input-option", "K=V",
     "one of FFmpeg's options for live inputs, such as\nrtsp_transport=udp; may be repeated",
     read_key_value, FIELD(options), .repeats = true},
    {0},
};

static bool are_same_files(const word_list *a, const word_list *b) {
    bool same = a->count == b->count;

    for (int i = 0; same && i < a->count; i++)
        same = fwr_paths_are_same(a->items[i], b->items[i]);
    return same;
}

/* A file is decoded once, however often it is typed. */
static exit_status check_continuations(const input_list *inputs) {
    for (int i = 0; i < inputs->names.count && i < FWR_MAX_INPUTS; i++) {
        for (int earlier = 0; inputs->then[i].count && earlier < i; earlier++) {
            if (inputs->then[earlier].count &&
                fwr_paths_are_same(inputs->names.items[earlier], inputs->names.items[i]) &&
                !are_same_files(&inputs->then[earlier], &inputs->then[i]))
                return report_usage("inputs %d and %d are one file, which cannot go on in two "
                                    "ways; give both the same --then",
                                    earlier + 1, i + 1);
        }
    }
    return EXIT_DONE;
}

exit_status input_check_options(const invocation *inv) {
    const sourcing *s = &inv->sourcing;
    const char *of_typed = s->format          ? "--input-format"
                           : s->options.count ? "--input-option"
                                              : NULL;
    const char *of_live = s->timeout         ? "--timeout"
                          : s->reconnect_for ? "--give-up-after"
                          : s->max_delay     ? "--max-delay"
                                             : of_typed;

    if (of_live && !inv->live)
        return report_usage("%s is for live inputs; add --live", of_live);
    if (of_typed && !s->inputs.names.count)
        return report_usage("%s is not for the files that a rig names; name the inputs", of_typed);
    return check_continuations(&s->inputs);
}

/* An input may be typed once for each of its lenses, and continued at any of those places. */
static const char *const *continuations_of(const input_list *inputs, const char *name) {
    for (int i = 0; i < inputs->names.count && i < FWR_MAX_INPUTS; i++) {
        if (inputs->then[i].count && fwr_paths_are_same(inputs->names.items[i], name))
            return inputs->then[i].items;
    }
    return NULL;
}

static bool may_be_no_file(const invocation *inv, const char *name) {
    return inv->live && inv->sourcing.inputs.names.count &&
           (fwr_is_address(name) || inv->sourcing.format);
}

exit_status input_will_read(invocation *inv, const char *name) {
    const char *const *then = continuations_of(&inv->sourcing.inputs, name);

    if (may_be_no_file(inv, name))
        TRY(read_word("an input's name", name, &inv->files_read));
    else
        TRY(invocation_will_read(inv, name));
    for (; then && *then; then++)
        TRY(invocation_will_read(inv, *then));
    return EXIT_DONE;
}

bool input_is_stream(const invocation *inv, const char *name) {
    return may_be_no_file(inv, name) || inv->sourcing.options.count || fwr_path_is_pipe(name);
}

/* Where nobody is watching, a frame that is late is better than one that is lost. */
static fwr_timeout usual_delay(const encoding *e) {
    bool watched = false;

    for (int i = 0; i < e->count; i++)
        watched |= e->outputs[i].stream;
    return e->keeps_all ? FWR_FOREVER : watched ? 0 : RECORDING_DELAY;
}

void input_complete(const invocation *inv, fwr_decoder_params *params) {
    const sourcing *s = &inv->sourcing;

    params->then = continuations_of(&s->inputs, params->url);
    params->live = inv->live;
    params->format = s->format;
    params->options = s->options.items;
    params->timeout = s->timeout;
    params->reconnect_for = s->reconnect_for;
    params->max_delay = s->max_delay || !inv->live ? s->max_delay : usual_delay(&inv->encoding);
}

void input_free(sourcing *s) {
    for (int i = 0; i < FWR_MAX_INPUTS; i++)
        free(s->inputs.then[i].items);
    free(s->inputs.names.items);
    free(s->options.items);
}
