/* The start of a job's pipeline: the inputs as they were typed, and the options for reading them.
 */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "options.h"

struct invocation;

typedef struct input_list {
    word_list names;                /* the command's operands */
    word_list then[FWR_MAX_INPUTS]; /* what continues each */
} input_list;

typedef struct sourcing {
    input_list inputs;
    const char *format;
    word_list options;
    fwr_timeout timeout, reconnect_for, max_delay;
} sourcing;

extern const option input_options[];

/* Fails if these options do not go with the job's others. */
exit_status input_check_options(const struct invocation *inv);

/* As invocation_will_read(), for an input and the files that continue it. A name may be an address
 * or a device's only if it was typed. */
exit_status input_will_read(struct invocation *inv, const char *name);

/* Whether what is read from this input is gone afterwards. */
bool input_is_stream(const struct invocation *inv, const char *name);

/* Gives `params`, which has its url, what the options say of that input. */
void input_complete(const struct invocation *inv, fwr_decoder_params *params);

void input_free(sourcing *s);

#endif
