/* Reads /proc, and a running thread's registers. */
#include "tasks.h"

#include "hash_table.h"

#include <dirent.h>
#include <elf.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Fields of a stat file, counted from the state. */
    FIELD_PARENT = 1,
    FIELD_USER_TIME = 11,
    FIELD_SYSTEM_TIME = 12,
    FIELD_THREADS = 17,

    STOP_SLEEP_US = 200,
    STOP_TRIES = 250,
};

static bool read_line(int pid, int tid, const char *name, char *line, int size) {
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);

    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    line[fread(line, 1, (size_t)size - 1, file)] = '\0';
    fclose(file);
    return line[0] != '\0';
}

bool task_read(int pid, int tid, task *t) {
    uint64_t fields[FIELD_THREADS + 1];
    char line[1024];

    if (!read_line(pid, tid, "stat", line, sizeof line))
        return false;

    /* The name may hold any character. */
    char *open = strchr(line, '('), *at = strrchr(line, ')');
    if (!open || !at || strlen(at) < sizeof ") S")
        return false;
    *t = (task){.id = tid, .state = at[2]};
    snprintf(t->name, sizeof t->name, "%.*s", (int)(at - open - 1), open + 1);

    at += strlen(") S");
    for (int i = FIELD_PARENT; i <= FIELD_THREADS; i++)
        fields[i] = strtoull(at, &at, 10);
    t->parent = (int)fields[FIELD_PARENT];
    t->threads = (int)fields[FIELD_THREADS];
    t->ticks = fields[FIELD_USER_TIME] + fields[FIELD_SYSTEM_TIME];
    return true;
}

task *task_list(int pid, size_t *count) {
    char path[64] = "/proc";
    task *list = NULL, one;

    if (pid)
        snprintf(path, sizeof path, "/proc/%d/task", pid);

    DIR *directory = opendir(path);
    *count = 0;
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        const int id = (int)strtol(entry->d_name, NULL, 10);

        if (id <= 0 || !task_read(pid ? pid : id, id, &one))
            continue;

        task *longer = realloc(list, (*count + 1) * sizeof *list);
        if (!longer)
            break;
        list = longer;
        list[(*count)++] = one;
    }
    if (directory)
        closedir(directory);
    return list;
}

/* The stat file leaves out the real-time signals. Those below SIGRTMIN are the C library's own. */
bool task_has_handlers(int pid) {
    static const char label[] = "\nSigCgt:";
    const uint64_t libraries = (UINT64_C(1) << (SIGRTMIN - 1)) - (UINT64_C(1) << SIGSYS);
    char status[16384];
    const char *at =
        read_line(pid, pid, "status", status, sizeof status) ? strstr(status, label) : NULL;

    return !at || (strtoull(at + strlen(label), NULL, 16) & ~libraries) != 0;
}

bool task_shares_memory(int pid, uint64_t address) {
    char path[64], *line = NULL, *at;
    size_t capacity = 0;
    bool shared = false;

    snprintf(path, sizeof path, "/proc/%d/maps", pid);

    FILE *file = fopen(path, "re");
    while (file && getline(&line, &capacity, file) > 0) {
        const uint64_t start = strtoull(line, &at, 16), end = strtoull(at + 1, &at, 16);

        if (address >= start && address < end)
            shared = at[strlen(" rwx")] == 's';
    }
    free(line);
    if (file)
        fclose(file);
    return shared;
}

/* The line ends with the stack pointer and the program counter. */
static bool read_asleep(int pid, int tid, task_registers *registers) {
    char line[256];
    char *last = read_line(pid, tid, "syscall", line, sizeof line) ? strrchr(line, ' ') : NULL;

    if (!last)
        return false;
    registers->pc = strtoull(last, NULL, 16);
    *last = '\0';
    last = strrchr(line, ' ');
    registers->sp = last ? strtoull(last, NULL, 16) : 0;
    return last != NULL;
}

static bool read_stopped(int tid, task_registers *registers) {
    struct {
        struct user_regs_struct general;
        unsigned char floating_point[1024];
    } all = {0};

    ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRFPREG,
           &(struct iovec){all.floating_point, sizeof all.floating_point});
    if (ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS,
               &(struct iovec){&all.general, sizeof all.general}) != 0)
        return false;
#if defined(__x86_64__)
    *registers =
        (task_registers){.pc = all.general.rip, .sp = all.general.rsp, .fp = all.general.rbp};
#elif defined(__aarch64__)
    *registers = (task_registers){.pc = all.general.pc,
                                  .sp = all.general.sp,
                                  .fp = all.general.regs[29],
                                  .link = all.general.regs[30]};
#endif
    registers->hash = hash_bytes(&all, sizeof all);
    return true;
}

/* A signal that arrived meanwhile is forwarded. */
void task_release(int tid, int status) {
    ptrace(PTRACE_DETACH, tid, NULL, (void *)(intptr_t)(status >> 16 ? 0 : WSTOPSIG(status)));
}

bool task_read_registers(int pid, const task *t, task_registers *registers) {
    *registers = (task_registers){0};
    if (t->state != 'R')
        return read_asleep(pid, t->id, registers);
    if (ptrace(PTRACE_SEIZE, t->id, NULL, NULL) != 0)
        return false;
    ptrace(PTRACE_INTERRUPT, t->id, NULL, NULL);

    /* The thread's exit, or a stop that comes too late, is left for the main loop's waitpid(). */
    for (int i = 0; i < STOP_TRIES; i++) {
        siginfo_t info = {0};

        if (waitid(P_PID, (id_t)t->id, &info, WSTOPPED | WNOHANG | __WALL) != 0)
            return false;
        if (info.si_pid) {
            const bool read = read_stopped(t->id, registers);

            task_release(t->id, W_STOPCODE(info.si_status));
            return read;
        }
        usleep(STOP_SLEEP_US);
    }
    return false;
}
