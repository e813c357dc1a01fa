/* Starts and ends other programs. */
#include "process.h"

#include "harness.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

process process_start(const char *const *argv) {
    int input[2], output[2];

    if (pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0)
        bench_fail("cannot make a pipe: %s", strerror(errno));

    /* A write to a program that has ended is to fail, so that the benchmark can say so. */
    signal(SIGPIPE, SIG_IGN);

    const pid_t id = fork();
    if (id == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        execvp(argv[0], (char *const *)argv);
        _exit(PROCESS_NOT_FOUND);
    }

    const process p = {id, fdopen(input[1], "w"), fdopen(output[0], "r")};
    if (id < 0 || !p.input || !p.output)
        bench_fail("cannot start %s: %s", argv[0], strerror(errno));
    close(input[0]);
    close(output[1]);
    return p;
}

int process_finish(process p) {
    int status = -1;

    fclose(p.input);
    waitpid(p.id, &status, 0);
    fclose(p.output);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

const char *process_self(void) {
    static const char *path;

    if (!path && !(path = realpath("/proc/self/exe", NULL)))
        bench_fail("cannot find this program: %s", strerror(errno));
    return path;
}

const char *process_command(void) {
    static const char *path;
    const char *self = process_self();

    if (!path)
        path = bench_text("%.*s/frameweir", (int)(strrchr(self, '/') - self), self);
    return path;
}
