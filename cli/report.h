/* The command's messages on standard error, and its exit statuses. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include <frameweir/frameweir.h>

typedef enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_DEADLOCK = 3,
    EXIT_DAMAGED_INPUT = 4, /* the output was written from what could be decoded */
    EXIT_INTERRUPTED = 130, /* as a shell reports SIGINT */
} exit_status;

/* Returns from the calling function unless `call` gives EXIT_DONE. */
#define TRY(call)                          \
    do {                                   \
        const exit_status tried_ = (call); \
        if (tried_ != EXIT_DONE)           \
            return tried_;                 \
    } while (0)

/* Prints one message, clear of the progress line. Any thread. */
void report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Each prints a message and yields the status to end with. Macros, so that analysers see which. */
#define report_failure(...) (report(__VA_ARGS__), EXIT_FAILED)
#define report_usage(...) (report(__VA_ARGS__), report_where_help_is(), EXIT_USAGE)
#define report_out_of_memory() report_failure("out of memory")

exit_status report_exit_status(fwr_status failure);

/* Prints the library's `message`, unless `status` is FWR_OK. */
exit_status report_status(fwr_status status, const char *message);

/* Likewise for a call that leaves its message in fwr_last_error(). */
exit_status report_call(fwr_status status);

/* The command line, whose URLs are redacted in messages. It ends with NULL. */
void report_set_words(char *const *words);

/* What one thread's messages are about, in a batch. */
typedef struct report_context {
    const char *file, *output; /* `file`, if not NULL, goes before a message that has neither */
    bool one_line;             /* a line break in a message is from a file's name */

    char message[4096]; /* the last that did not come from a log */
    fwr_status status;  /* the last failure of the library's */
} report_context;

/* For this thread, and for the logs that it gets from now on. NULL for none. */
void report_set_context(report_context *context);

void report_set_verb(const char *verb);
void report_where_help_is(void);

/* The log to give the library. */
fwr_log report_log(bool verbose);

/* Draws the progress line, if standard error is a terminal. `total` is 0 if unknown. */
void report_progress(int64_t frames, int64_t total, double seconds);

/* The same for a batch. */
void report_batch_progress(const fwr_batch_info *batch, double seconds);

/* Erases the progress line. */
void report_progress_end(void);

#endif
