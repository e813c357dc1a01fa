/* Starts the program with the probe injected, accepts its processes' trace buffers, and kills
 * it. */
#ifndef CHECK_WATCH_PROGRAM_H
#define CHECK_WATCH_PROGRAM_H

#include "report.h"

enum {
    STATUS_FAILED = 1,
    STATUS_DEADLOCK = 3,
    STATUS_CANNOT_RUN = 126, /* these three as in a shell */
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNALLED = 128,
};

typedef struct program {
    int pid;
    int listener, signals; /* descriptors */
    bool ended;
    int status; /* to exit with */
    int signal; /* that ended it */
} program;

/* On failure it has reported why, and has set `ended` and `status`. */
bool program_start(program *p, char **argv, report *r);

/* Waits up to that long for a connection or a signal, forwards signals, and reaps children. */
void program_wait(program *p, int milliseconds);

/* The file descriptor of the next trace buffer that was sent, with its sender's PID; or -1. */
int program_next_trace(program *p, int *pid);

/* Kills the program and all its descendants. */
void program_kill(program *p);

#endif
