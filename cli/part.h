/* --part: one segment of a job, and the settings that all its segments must share. */
#ifndef CLI_PART_H
#define CLI_PART_H

#include "options.h"

struct invocation;

/* The Kth of N segments of a job; zeros for all of it. */
typedef struct part_spec {
    int number, count;

    bool resumes; /* its file exists, so the reports of that run may too, and are replaced */

    const fwr_rig *rig; /* a verb that has one sets it before invocation_run() */

    const option_group *options;
    word_list recorded;
} part_spec;

value_reader read_part; /* part_spec */

/* Has the options recorded as they are parsed. `groups` last as long as the invocation. */
void part_record_options(part_spec *part, option_group *groups);

/* Fails if the other options do not go with a part. */
exit_status part_check_options(struct invocation *inv);

/* Adds the encoder of the part. */
exit_status part_add(struct invocation *inv, fwr_port *source, const fwr_encoder_params *encoder,
                     fwr_port **sink);

#endif
