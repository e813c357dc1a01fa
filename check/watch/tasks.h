/* Processes and threads, as /proc and ptrace show them. */
#ifndef CHECK_WATCH_TASKS_H
#define CHECK_WATCH_TASKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct task {
    int id, parent;
    char state; /* as ps shows it */
    char name[16];
    int threads;
    uint64_t ticks; /* of CPU time */
} task;

/* False if there is no such thread. */
bool task_read(int pid, int tid, task *t);

/* The threads of a process, or with 0 all processes. The caller frees the list. */
task *task_list(int pid, size_t *count);

/* Whether the process handles any signal; in doubt, it does. */
bool task_has_handlers(int pid);

bool task_shares_memory(int pid, uint64_t address);

typedef struct task_registers {
    uint64_t pc, sp, fp, link; /* 0 if not known */
    uint64_t hash;             /* of all registers, if the thread was running */
} task_registers;

/* A sleeping thread is not interrupted, since some system calls would fail. A running one is
 * stopped briefly. False where ptrace is not allowed. */
bool task_read_registers(int pid, const task *t, task_registers *registers);

/* Detaches from a thread that waitpid() reports as stopped by task_read_registers(). */
void task_release(int tid, int status);

#endif
