/* Child processes, connected by pipes. They die with the benchmark, and no shell parses their
 * arguments. */
#ifndef BENCH_PROCESS_H
#define BENCH_PROCESS_H

#include <stdio.h>
#include <sys/types.h>

#define PROCESS_ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define PROCESS_NOT_FOUND 127 /* the exit status of a program that could not be run */

typedef struct process {
    pid_t id;
    FILE *input, *output; /* its standard streams */
} process;

process process_start(const char *const *argv);

/* Ends its input, and returns its exit status, or -1 if a signal ended it. */
int process_finish(process p);

/* The paths of this program and of the `frameweir` beside it. They are never freed. */
const char *process_self(void);
const char *process_command(void);

#endif
