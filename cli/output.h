/* An invocation's outputs, and the options of each. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "part.h"

#define MAX_OUTPUTS 16

typedef struct output_spec {
    const char *url, *codec, *format;
    word_list codec_options, format_options;
    picture_size size;
    fwr_timeout timeout;
    fwr_drop_policy drop;
    bool drop_given;

    /* From output_check_options() on. */
    char name[1024]; /* for messages */
    bool stream;     /* a URL, pipe or playlist, which is consumed in real time */
    bool is_gpx;     /* it gets the GPS track, and no frames */
    bool live;       /* its frames may be dropped at their source */
    bool reconnects; /* a URL or a named pipe, which can be opened again */
    bool optional;   /* its failure does not end the run */
    fwr_port *sink;
} output_spec;

typedef struct output_settings {
    part_spec part;
    fwr_views_params views;   /* its size is zero unless the one output stands for several views */
    fwr_recording *recording; /* in a batch; else NULL */
    output_spec outputs[MAX_OUTPUTS];
    output_spec shared; /* what was given with no output's number */
    bool send_location, omit_location, copy_ambisonics;
    int count;
    int highest; /* of the outputs' numbers that options have named */

    /* From output_check_options() on. */
    const output_spec *main; /* the first file, which is the recording; else the first */
    bool open_ended;         /* the input is live or a pipe, so Ctrl-C is its usual end */
    bool never_drops;        /* the user asked that it lose no frame */
} output_settings;

extern const option output_options[];

/* Completes each output with the shared options and the defaults, and fails if they clash. */
exit_status output_check_options(struct invocation *inv);

/* Fails if an output is `path`, the value of the option `label`, which may be NULL. */
exit_status output_check_distinct(const struct invocation *inv, const char *label,
                                  const char *path);

/* Fails if an output could not be written, or would replace what it must not. */
exit_status output_check_targets(const struct invocation *inv);

/* Storage for output_list_encoders(). */
typedef struct encoder_list {
    fwr_encoder_params params[MAX_OUTPUTS];
    const fwr_encoder_params *items[MAX_OUTPUTS + 1];
} encoder_list;

/* The file and the codec of each output, ending with NULL. */
const fwr_encoder_params *const *output_list_encoders(const output_settings *e, encoder_list *list);

/* The largest picture that an output encodes, if those with no size of their own get `source`.
 * Zero stands for the input's size. */
picture_size output_largest_size(const output_settings *e, picture_size source);

/* Adds what writes `source` to each of the outputs. */
exit_status output_add(struct invocation *inv, fwr_port *source);

void output_free(output_settings *e);

#endif
