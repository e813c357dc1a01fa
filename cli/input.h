/* The inputs as they were typed, and the options for reading them. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "options.h"

struct invocation;

typedef struct input_list {
    word_list names;                /* the command's operands */
    word_list then[FWR_MAX_INPUTS]; /* what continues each */
} input_list;

typedef struct input_settings {
    input_list inputs;
    const char *format, *gpx;
    double gpx_offset;
    interval every;
    bool sharpest;
    fwr_rational output_rate; /* of the filter fps */
    word_list options;
    fwr_timeout timeout, reconnect_for, max_delay;
} input_settings;

extern const option input_options[], sampling_options[];

/* Fails if these options do not go with the job's others, and records the GPX file as read. */
exit_status input_check_options(struct invocation *inv);

/* As invocation_will_read(), for an input and the files that continue it, if any. A name may
 * be a URL or a device's only if it was typed. */
exit_status input_will_read(struct invocation *inv, const char *name, const char *const *then);

/* What the options say of every input's decoder. */
fwr_decoder_params input_decoder_params(const struct invocation *inv);

/* The same, with the files of the first input. */
fwr_decoder_params input_first_decoder_params(const struct invocation *inv);

/* Adds the decoder of a job with one input. `steady` is as in fwr_decoder_params. */
exit_status input_add_decoder(const struct invocation *inv, bool steady, fwr_port **port);

/* Warns if --frame-rate had no effect on the input `name`, whose frames reach `port`. */
exit_status input_check_frame_rate(const struct invocation *inv, const char *name,
                                   const fwr_port *port);

void input_free(input_settings *s);

#endif
