/* Reads --then and the options of live inputs, and hands them to decoders. */
#include "input.h"

#include "invocation.h"

#include <stdlib.h>

#define RECORDING_MAX_DELAY FWR_SECONDS(2)

#define FIELD(name) .offset = offsetof(input_settings, name)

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
     "a live input with no data for this long is lost,\nand reconnected; "
     "default 5, or never",
     read_timeout, FIELD(timeout)},
    {"give-up-after", "TIME",
     "stop reconnecting a lost input after this long; 0\nfor at once, default never",
     read_time_limit, FIELD(reconnect_for)},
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

const option sampling_options[] = {
    {"every", "2s|5m", "take a frame every so many seconds, or metres\nof the GPS track",
     read_interval, FIELD(every)},
    {"sharpest", NULL, "with --every, the sharpest frame near each", FIELD(sharpest)},
    {"gpx", "TRACK.gpx", "a GPS track from an outside logger", read_text, FIELD(gpx)},
    {"gpx-offset", "TIME",
     "add this to the camera's clock to get the\ntrack's UTC: -2:00:00 for a clock in UTC+2",
     read_signed_time, FIELD(gpx_offset)},
    {0},
};

exit_status input_check_options(invocation *inv) {
    const input_settings *s = &inv->input_settings;
    const char *needs_inputs = s->format          ? "--input-format"
                               : s->options.count ? "--input-option"
                                                  : NULL;
    const char *needs_live = s->timeout         ? "--timeout"
                             : s->reconnect_for ? "--give-up-after"
                             : s->max_delay     ? "--max-delay"
                                                : needs_inputs;

    if (needs_live && !inv->live)
        return report_usage("%s is for live inputs; add --live", needs_live);
    if (needs_inputs && !s->inputs.names.count)
        return report_usage("%s is not for the files that a rig names; name the inputs",
                            needs_inputs);
    if (s->sharpest && s->every.seconds + s->every.metres == 0)
        return report_usage("--sharpest chooses among frames near a mark; add --every, such as 2s");
    if (s->gpx_offset != 0 && !s->gpx)
        return report_usage("--gpx-offset is for an outside track; add --gpx TRACK.gpx");
    return s->gpx ? invocation_will_read(inv, s->gpx) : EXIT_DONE;
}

static bool may_be_no_file(const invocation *inv, const char *name) {
    return inv->live && inv->input_settings.inputs.names.count &&
           (fwr_is_address(name) || inv->input_settings.format);
}

exit_status input_will_read(invocation *inv, const char *name, const char *const *then) {
    if (may_be_no_file(inv, name))
        TRY(read_word("an input's name", name, &inv->files_read));
    else
        TRY(invocation_will_read(inv, name));
    for (; then && *then; then++)
        TRY(invocation_will_read(inv, *then));
    return EXIT_DONE;
}

/* If all outputs are files, latency does no harm, and a late frame beats a dropped one. */
static fwr_timeout default_max_delay(const output_settings *e) {
    bool streams = false;

    for (int i = 0; i < e->count; i++)
        streams |= e->outputs[i].stream;
    return e->never_drops ? FWR_FOREVER : streams ? 0 : RECORDING_MAX_DELAY;
}

fwr_decoder_params input_decoder_params(const invocation *inv) {
    const input_settings *s = &inv->input_settings;
    const fwr_timeout max_delay =
        s->max_delay || !inv->live ? s->max_delay : default_max_delay(&inv->encoding);

    return *fwr_decoder_params(.start = inv->start, .duration = inv->duration,
                               .frame_rate = inv->frame_rate,
                               .in_parts = inv->encoding.part.count > 0, .live = inv->live,
                               .format = s->format, .options = s->options.items,
                               .timeout = s->timeout, .reconnect_for = s->reconnect_for,
                               .max_delay = max_delay, .gpx = s->gpx, .gpx_offset = s->gpx_offset,
                               .every_seconds = s->every.seconds, .every_metres = s->every.metres,
                               .output_rate = s->output_rate, .sharpest = s->sharpest);
}

fwr_decoder_params input_first_decoder_params(const invocation *inv) {
    fwr_decoder_params params = input_decoder_params(inv);

    params.url = inv->input_settings.inputs.names.items[0];
    params.then = inv->input_settings.inputs.then[0].items;
    return params;
}

exit_status input_add_decoder(const invocation *inv, bool steady, fwr_port **port) {
    fwr_decoder_params params = input_first_decoder_params(inv);

    params.steady = steady;
    *port = fwr_add_decoder(inv->pipeline, &params);
    TRY(invocation_check_port(inv, *port));
    return input_check_frame_rate(inv, params.url, *port);
}

exit_status input_check_frame_rate(const invocation *inv, const char *name, const fwr_port *port) {
    const input_settings *s = &inv->input_settings;
    fwr_port_info *video = fwr_port_info(.width = 0);

    if (s->every.seconds + s->every.metres > 0 || s->output_rate.num)
        return EXIT_DONE;
    TRY(report_call(fwr_port_describe(port, video)));

    const fwr_rational own = video->frame_rate, asked = inv->frame_rate;
    if ((int64_t)own.num * asked.den != (int64_t)asked.num * own.den)
        report("warning: %s keeps its own %.5g frames/s; --frame-rate is for numbered images", name,
               (double)own.num / own.den);
    return EXIT_DONE;
}

void input_free(input_settings *s) {
    for (int i = 0; i < FWR_MAX_INPUTS; i++)
        free(s->inputs.then[i].items);
    free(s->inputs.names.items);
    free(s->options.items);
}
