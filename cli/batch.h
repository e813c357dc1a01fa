/* With {name} in an output, `stitch` and `run` are carried out once for each recording. Each time
 * the verb reads its options anew, so it needs to know nothing of the batch. */
#ifndef CLI_BATCH_H
#define CLI_BATCH_H

#include "invocation.h"

typedef struct batch_item batch_item;

typedef struct batch_verb {
    /* Reads `words` and calls batch_prepare() before it does the job. */
    exit_status (*run)(char **words, const batch_item *item);
    bool each_lens; /* as in fwr_batch_params */
} batch_verb;

/* Whether the options that were read into `inv` ask for a batch. */
bool batch_is_asked_for(const invocation *inv);

/* Runs it, shows its progress, handles Ctrl-C, and prints a summary. */
exit_status batch_run(const batch_verb *verb, char **words, const invocation *inv);

/* Gives the invocation the files and the device of a recording. With a NULL `item`, it only refuses
 * the options of a batch if there is none. */
exit_status batch_prepare(const batch_item *item, invocation *inv);

#endif
