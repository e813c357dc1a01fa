/* Process control on POSIX. */
#include "base/os/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void set_write_signals(void (*disposition)(int)) {
    signal(SIGPIPE, disposition);
    signal(SIGXFSZ, disposition);
}

/* The next file to be opened would get the descriptor of a closed stream, and with it the messages.
 * Each placeholder is opened in the wrong direction, so that using the stream still fails. */
static void reserve_standard_descriptors(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", O_CLOEXEC | (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY)) < 0)
            return;
    }
}

void fwr_process_init(void) {
    set_write_signals(SIG_IGN);
    reserve_standard_descriptors();
}

bool fwr_is_terminal(FILE *stream) {
    return isatty(fileno(stream));
}

bool fwr_is_ansi_terminal(FILE *stream) {
    const char *type = getenv("TERM");

    return fwr_is_terminal(stream) && !(type && strcmp(type, "dumb") == 0);
}

char *fwr_process_executable(void) {
    return realpath("/proc/self/exe", NULL);
}

fwr_os_error fwr_process_exec(const char *const *argv) {
    set_write_signals(SIG_DFL);
    execv(argv[0], (char *const *)argv);
    return fwr_os_last_error();
}

/* Valgrind, heaptrack and NVIDIA's tools all enter a program through one of these variables. */
bool fwr_process_is_inspected(void) {
#ifdef FWR_INSTRUMENTED
    return true;
#else
    static const char *const variables[] = {"FRAMEWEIR_FREE_AT_EXIT", "LD_PRELOAD",
                                            "CUDA_INJECTION64_PATH",
                                            "NV_SANITIZER_INJECTION_PORT_BASE", NULL};

    for (const char *const *name = variables; *name; name++) {
        const char *value = getenv(*name);

        if (value && *value)
            return true;
    }
    return false;
#endif
}

void fwr_process_exit_now(int status) {
    _exit(status);
}
