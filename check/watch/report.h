/* Prints findings on standard error as they come, and gathers them for --json. */
#ifndef CHECK_WATCH_REPORT_H
#define CHECK_WATCH_REPORT_H

#include "explain/explain.h"

#include <stdio.h>

typedef struct report {
    json_t *root;
    const char *path; /* empty without --json */
    int program;      /* its PID; findings of other processes name theirs */
} report;

/* `path` may be empty; it is written by report_close(). */
void report_open(report *r, const char *path, char **program);

/* Reports what prevents tracing. */
void report_problem(report *r, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* `earlier` is the finding that this one confirms or corrects, or NULL. */
void report_deadlock(report *r, json_t *finding, json_t *earlier, const hang_state *state);
void report_withdrawal(report *r, json_t *finding);
void report_stall(report *r, const hang_state *state);
void report_run(report *r, const run_state *state);

/* Prints the hazards and losses, unless the program was killed; writes the file; frees all. False
 * if writing failed. */
bool report_close(report *r, bool deadlocked, int status);

#endif
