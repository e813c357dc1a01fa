/* Spawns and supervises the program. It stays in the watcher's process group, so job control works
 * as without check. */
#include "program.h"

#include "tasks.h"
#include "trace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROBE "libframeweir-check.so"
#define INJECTION "CUDA_INJECTION64_PATH"

enum {
    SENDER_TIMEOUT_MS = 1000,
    KILL_SLEEP_US = 10000,
    KILL_ROUNDS = 1000,
};

/* An abstract socket leaves no file behind. */
static bool listen_for_traces(program *p) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    unsigned long long number;

    p->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (p->listener < 0 || getrandom(&number, sizeof number, 0) != sizeof number)
        return false;
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "frameweir-check-%llx", number);
    return bind(p->listener, (const struct sockaddr *)&address, sizeof address) == 0 &&
           listen(p->listener, SOMAXCONN) == 0 &&
           setenv(TRACE_SOCKET_VARIABLE, address.sun_path + 1, true) == 0;
}

/* The loader splits LD_PRELOAD at spaces and colons, so a path with one is reached by a descriptor
 * that the watcher keeps open. */
static bool find_probe(char path[PATH_MAX]) {
    if (!realpath("/proc/self/exe", path) || strlen(path) + sizeof PROBE > PATH_MAX)
        return false;
    memcpy(strrchr(path, '/') + 1, PROBE, sizeof PROBE);
    if (!strpbrk(path, " :"))
        return access(path, R_OK) == 0;

    *strrchr(path, '/') = '\0';

    const int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    snprintf(path, PATH_MAX, "/proc/%d/fd/%d/" PROBE, getpid(), directory);
    return access(path, R_OK) == 0;
}

static bool prepend_to_variable(const char *variable, const char *first) {
    const char *rest = getenv(variable);
    char *value;

    if (asprintf(&value, "%s%s%s", first, rest && rest[0] ? ":" : "", rest ? rest : "") < 0)
        return false;

    const bool set = setenv(variable, value, true) == 0;
    free(value);
    return set;
}

static bool prepare(program *p, report *r) {
    const char *other = getenv(INJECTION);
    char probe[PATH_MAX] = PROBE;

    if (other && other[0]) {
        report_problem(r,
                       "another profiler holds CUPTI, which serves one at a time: " INJECTION
                       " names %s; run check outside it, or unset that",
                       other);
        return false;
    }
    if (!find_probe(probe)) {
        report_problem(r, "check needs %s, which is missing; install frameweir again", probe);
        return false;
    }

    /* AddressSanitizer would refuse to start behind another library. */
    if (listen_for_traces(p) && prepend_to_variable("LD_PRELOAD", probe) &&
        prepend_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0") &&
        setenv(INJECTION, probe, true) == 0)
        return true;
    report_problem(r, "cannot set up the watch: %s", strerror(errno));
    return false;
}

/* Returns the error with which the program did not start, or 0. */
static int spawn(program *p, char **argv, const sigset_t *mask, sighandler_t on_child) {
    int ends[2], error = 0;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    p->pid = fork();
    if (p->pid == 0) {
        /* A hung program must not keep the GPU if the watcher is killed. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(argv[0], argv);
        error = errno;
        _exit(write(ends[1], &error, sizeof error) > 0 ? STATUS_CANNOT_RUN : STATUS_FAILED);
    }
    error = p->pid < 0 ? errno : 0;
    close(ends[1]);
    if (!error && read(ends[0], &error, sizeof error) < 0)
        error = errno;
    close(ends[0]);
    return error;
}

bool program_start(program *p, char **argv, report *r) {
    static const int handled[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    sigset_t set, before;

    *p = (program){.ended = true, .status = STATUS_FAILED};
    if (!prepare(p, r))
        return false;

    sigemptyset(&set);
    for (size_t i = 0; i < sizeof handled / sizeof *handled; i++)
        sigaddset(&set, handled[i]);
    sigprocmask(SIG_BLOCK, &set, &before);
    p->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

    /* Orphans then become the watcher's children, and can still be found. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    const int error = spawn(p, argv, &before, signal(SIGCHLD, SIG_DFL));
    if (error) {
        report_problem(r, "cannot run %s: %s", argv[0], strerror(error));
        p->status = error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
        return false;
    }
    p->ended = false;
    return true;
}

static void reap(program *p) {
    int status;

    for (int pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        if (WIFSTOPPED(status)) {
            task_release(pid, status);
        } else if (pid == p->pid) {
            p->ended = true;
            p->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
            p->status = p->signal ? STATUS_SIGNALLED + p->signal : WEXITSTATUS(status);
        }
    }
}

void program_wait(program *p, int milliseconds) {
    struct pollfd sources[] = {{.fd = p->listener, .events = POLLIN},
                               {.fd = p->signals, .events = POLLIN}};
    struct signalfd_siginfo info;

    poll(sources, sizeof sources / sizeof *sources, milliseconds);

    /* The program has already received the signals that the terminal sends. */
    while (read(p->signals, &info, sizeof info) == sizeof info)
        if (info.ssi_signo != SIGCHLD && info.ssi_code != SI_KERNEL && !p->ended)
            kill(p->pid, (int)info.ssi_signo);
    reap(p);
}

/* Any user can connect to an abstract socket, so the sender's user ID is checked. */
static int receive_fd(int connection, int *pid) {
    union {
        struct cmsghdr header;
        char buffer[CMSG_SPACE(sizeof(int))];
    } control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    struct ucred sender = {0};
    int fd = -1;

    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &sender, &(socklen_t){sizeof sender}) ==
            0 &&
        sender.uid == geteuid() &&
        poll(&(struct pollfd){.fd = connection, .events = POLLIN}, 1, SENDER_TIMEOUT_MS) > 0 &&
        recvmsg(connection, &message, MSG_CMSG_CLOEXEC) > 0 &&
        control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&fd, CMSG_DATA(&control.header), sizeof fd);
    *pid = sender.pid;
    return fd;
}

int program_next_trace(program *p, int *pid) {
    int fd = -1;

    for (int connection;
         fd < 0 && (connection = accept4(p->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        fd = receive_fd(connection, pid);
        close(connection);
    }
    return fd;
}

static bool descends_from(const task *all, size_t count, const task *t, int ancestor) {
    for (size_t depth = 0; t && depth < count; depth++) {
        const int parent = t->parent;

        if (parent == ancestor)
            return true;
        t = NULL;
        for (size_t i = 0; i < count; i++)
            t = all[i].id == parent ? &all[i] : t;
    }
    return false;
}

/* Repeats, since a process may fork meanwhile, and one inside the driver is slow to exit. */
void program_kill(program *p) {
    bool any = true;

    for (int round = 0; any && round < KILL_ROUNDS; round++) {
        size_t count;
        task *all = task_list(0, &count);

        any = false;
        for (size_t i = 0; i < count; i++) {
            if (descends_from(all, count, &all[i], getpid())) {
                kill(all[i].id, SIGKILL);
                any = true;
            }
        }
        free(all);
        usleep(KILL_SLEEP_US);
        reap(p);
    }
    p->ended = true;
    p->signal = 0;
    p->status = STATUS_DEADLOCK;
}
