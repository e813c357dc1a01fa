/* Reads the options of the outputs. A value that begins with "N=" is for the Nth alone. */
#include "output.h"

#include <stdlib.h>
#include <string.h>

static exit_status read_output(const char *label, const char *text, void *target) {
    output_settings *e = target;

    if (e->count == MAX_OUTPUTS)
        return report_usage("a job has at most %d outputs", MAX_OUTPUTS);
    TRY(read_text(label, text, &e->outputs[e->count].url));
    e->count++;
    return EXIT_DONE;
}

/* Takes any number off `*text`, and finds the output that it means. */
static exit_status select_output(const char *label, const char **text, output_settings *e,
                                 output_spec **chosen) {
    const size_t digits = strspn(*text, "0123456789");

    *chosen = &e->shared;
    if (!digits || (*text)[digits] != '=')
        return EXIT_DONE;

    const long number = strtol(*text, NULL, 10);
    if (number < 1 || number > MAX_OUTPUTS)
        return report_usage("%s %s: outputs count from 1, in the order of their -o", label, *text);
    *chosen = &e->outputs[number - 1];
    e->highest = number > e->highest ? (int)number : e->highest;
    *text += digits + 1;
    return EXIT_DONE;
}

static exit_status check_once(const char *label, bool given) {
    return given ? report_usage("%s is given twice; keep one", label) : EXIT_DONE;
}

static exit_status read_codec(const char *label, const char *text, void *target) {
    output_spec *o;

    TRY(select_output(label, &text, target, &o));
    TRY(check_once(label, o->codec));
    return read_text(label, text, &o->codec);
}

static exit_status read_codec_option(const char *label, const char *text, void *target) {
    output_spec *o;

    TRY(select_output(label, &text, target, &o));
    return read_key_value(label, text, &o->codec_options);
}

static exit_status read_container(const char *label, const char *text, void *target) {
    output_spec *o;

    TRY(select_output(label, &text, target, &o));
    TRY(check_once(label, o->format));
    return read_text(label, text, &o->format);
}

static exit_status read_format_option(const char *label, const char *text, void *target) {
    output_spec *o;

    TRY(select_output(label, &text, target, &o));
    return read_key_value(label, text, &o->format_options);
}

static exit_status read_output_size(const char *label, const char *text, void *target) {
    output_spec *o;

    TRY(select_output(label, &text, target, &o));
    TRY(check_once(label, o->size.width));
    return read_size(label, text, &o->size);
}

static exit_status read_output_timeout(const char *label, const char *text, void *target) {
    output_spec *o;

    TRY(select_output(label, &text, target, &o));
    TRY(check_once(label, o->timeout != 0));
    return read_timeout(label, text, &o->timeout);
}

static exit_status read_drop(const char *label, const char *text, void *target) {
    output_spec *o;

    TRY(select_output(label, &text, target, &o));
    TRY(check_once(label, o->drop_given));
    o->drop_given = true;
    if (strcmp(text, "oldest") == 0)
        o->drop = FWR_DROP_OLDEST;
    else if (strcmp(text, "newest") == 0)
        o->drop = FWR_DROP_NEWEST;
    else if (strcmp(text, "block") != 0)
        return refuse_value(label, text, "oldest, newest or block");
    return EXIT_DONE;
}

const option output_options[] = {
    {"output", "FILE",
     "the extension picks the format: .mp4, .mkv, .y4m,\n"
     ".jpg, .png...; frame%04d.png writes an image\n"
     "sequence, .gpx the GPS track, and - Y4M to standard\n"
     "output; with --live also a URL; may be repeated,\n"
     "and then a value below that begins with 2= is for\n"
     "the second alone",
     read_output, .repeats = true, .letter = 'o'},
    {"codec", "NAME", "h264 (the default), hevc, ffv1, h264_cuda, or\nany of FFmpeg's encoders",
     read_codec, .repeats = true},
    {"codec-option", "KEY=VALUE", "an option of the encoder; may be repeated", read_codec_option,
     .repeats = true},
    {"format", "NAME", "such as mpegts or mkv, in place of the one that\nthe name picks",
     read_container, .repeats = true},
    {"format-option", "KEY=VALUE", "an option of the format or the protocol; may be\nrepeated",
     read_format_option, .repeats = true},
    {"output-size", "WxH", "scale to this size, as for a preview", read_output_size,
     .repeats = true},
    {"drop", "POLICY",
     "for a slow output: oldest (the default for a live\nstream), newest, or block", read_drop,
     .repeats = true},
    {"output-timeout", "TIME",
     "how long a stream may accept no data; with --live\nthe default is 10; or never",
     read_output_timeout, .repeats = true},
    {"send-location", NULL, "give the input's GPS location to URLs and\nplaylists too",
     .offset = offsetof(output_settings, send_location)},
    {"no-gps", NULL, "leave every position out of every output",
     .offset = offsetof(output_settings, omit_location)},
    {"copy-ambisonics", NULL,
     "keep ambisonic audio as it was recorded, and do\nnot turn it with the view",
     .offset = offsetof(output_settings, copy_ambisonics)},
    {"part", "K/N",
     "do only the Kth of N segments of the job, for\n'frameweir join'; a finished one is not done "
     "again;\nwith {name}, the Kth share of the recordings",
     read_part, .offset = offsetof(output_settings, part)},
    {0},
};
