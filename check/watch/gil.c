/* Finds a GIL by its layout, so it needs no symbols, and works for any interpreter of a process. */
#include "gil.h"

#include <pthread.h>
#include <sys/uio.h>

/* Seconds. A waiter tries again every 5 ms, unless sys.setswitchinterval() has changed that. */
#define MAX_RETRY_GAP 0.2

enum {
    THREAD_STATE_WORDS = 32 /* the start of a PyThreadState, which has its thread's pthread_t */
};

/* What CPython's _gil_runtime_state has before its condition variable. The mutex follows that. */
typedef struct gil_header {
    uint64_t last_holder; /* a PyThreadState */
    int locked;
    uint64_t switch_number;
} gil_header;

static bool read_memory(const process *p, uint64_t address, void *to, size_t size) {
    return process_vm_readv(p->pid, &(struct iovec){to, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

/* The thread that holds the GIL whose condition variable is awaited; NULL if that is no GIL. */
static thread_state *holder_of(const process *p, hang_state *state, const thread_state *waiter) {
    uint64_t words[THREAD_STATE_WORDS];
    gil_header gil;

    if (waiter->wait.kind != WAIT_CONDITION ||
        waiter->mutex != waiter->wait.address + sizeof(pthread_cond_t) ||
        !read_memory(p, waiter->wait.address - sizeof gil, &gil, sizeof gil) || gil.locked != 1 ||
        !read_memory(p, gil.last_holder, words, sizeof words))
        return NULL;

    for (thread_state *t = state->threads; t < state->threads + state->thread_count; t++) {
        const thread_view *view = process_view_of(p, t->tid);

        for (int i = 0; view && view->record.handle && i < THREAD_STATE_WORDS; i++)
            if (words[i] == view->record.handle)
                return t;
    }
    return NULL;
}

/* A thread counts as polling for a while after its last attempt, which may have succeeded. */
static bool still_waits(const process *p, const thread_state *waiter) {
    const thread_view *view = process_view_of(p, waiter->tid);

    return view->record.wait.deadline && view->record.wait.object == waiter->wait.address &&
           (view->record.wait.kind == WAIT_CONDITION || p->clock - view->polled < MAX_RETRY_GAP);
}

static void add_hold(thread_state *holder, uint64_t gil) {
    for (int i = 0; i < holder->hold_count; i++)
        if (holder->holds[i].address == gil)
            return;
    if (holder->hold_count < STATE_HOLDS)
        holder->holds[holder->hold_count++] = (object_state){.kind = WAIT_GIL, .address = gil};
}

void gil_find(const process *p, hang_state *state) {
    for (thread_state *t = state->threads; t < state->threads + state->thread_count; t++) {
        thread_state *holder = holder_of(p, state, t);

        if (!holder || holder == t || !still_waits(p, t))
            continue;

        /* Its timeouts only ask the holder to let go; the wait itself has none. */
        t->wait = (object_state){.kind = WAIT_GIL, .address = t->wait.address};
        t->mutex = 0;
        t->polling = false;
        t->timeout = 0;
        add_hold(holder, t->wait.address);
    }
}
