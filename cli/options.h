/* Options as tables, from which both the parser and the help are made.
 *
 * Names are never abbreviated, so that a new option cannot change what an old command line means.
 */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "values.h"

/* A table has at most 32 of these, and ends with one of zeros. */
typedef struct option {
    const char *name;   /* without the dashes */
    const char *value;  /* its name in the help; NULL for a switch, which sets a bool */
    const char *help;   /* may have several lines */
    value_reader *read; /* NULL for a switch */
    size_t offset;      /* in the group's settings */
    bool repeats;
    char letter; /* of the short form; 0 for none */
} option;

/* A list of groups ends with one of zeros. */
typedef struct option_group {
    const char *title;
    const option *options;
    void *settings;
    uint32_t given;      /* a bit for each option; starts as zero */
    word_list *recorded; /* if not NULL, gets the name and the value of each option that is given */
} option_group;

/* Whether --help or -h is among the options. */
bool options_ask_for_help(char **words);

void options_print(const option_group *groups);

/* Prints `form` and its `help`, in the columns of the options. */
void options_print_entry(const char *form, const char *help);

/* Reads options, and appends the other words to `operands`. "--" ends the options. */
exit_status options_read(option_group *groups, char **words, word_list *operands);

/* The option whose name is the `length` bytes at `name`, or NULL. */
const option *options_find(const option *options, const char *name, size_t length);

/* Gives one of the group's options its value. `label` stands for it in messages. */
exit_status options_set(option_group *group, const option *chosen, const char *label,
                        const char *text);

#endif
