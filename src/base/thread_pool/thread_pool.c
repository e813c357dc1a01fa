/* Shares out the slices of loops among threads. */
#include "base/thread_pool/thread_pool.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "base/os/thread.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct loop {
    struct loop *next;
    fwr_slice_fn *function;
    void *context;
    int slices;
    atomic_int next_slice;
    int joined;  /* members so far, the caller included */
    int helping; /* members still inside, the caller aside */
} loop;

struct fwr_thread_pool {
    fwr_mutex lock;
    fwr_cond work, left;
    loop *loops; /* oldest first */
    bool closing;
    int size;
    fwr_thread threads[];
};

static void run_slices(loop *l, int member) {
    for (;;) {
        const int slice = atomic_fetch_add_explicit(&l->next_slice, 1, memory_order_relaxed);

        if (slice >= l->slices)
            return;
        l->function(l->context, slice, member);
    }
}

static loop *loop_with_work(const fwr_thread_pool *thread_pool) {
    loop *l = thread_pool->loops;

    while (l && atomic_load_explicit(&l->next_slice, memory_order_relaxed) >= l->slices)
        l = l->next;
    return l;
}

static void *help(void *arg) {
    fwr_thread_pool *thread_pool = arg;

    fwr_lock(&thread_pool->lock);
    while (!thread_pool->closing) {
        loop *l = loop_with_work(thread_pool);
        if (!l) {
            fwr_cond_wait(&thread_pool->work, &thread_pool->lock, FWR_NEVER);
            continue;
        }

        const int member = l->joined++;
        l->helping++;
        fwr_unlock(&thread_pool->lock);
        run_slices(l, member);
        fwr_lock(&thread_pool->lock);
        if (--l->helping == 0)
            fwr_wake_all(&thread_pool->left);
    }
    fwr_unlock(&thread_pool->lock);
    return NULL;
}

fwr_status fwr_thread_pool_create(int size, fwr_thread_pool **result) {
    fwr_thread_pool *thread_pool =
        calloc(1, sizeof *thread_pool + (size_t)size * sizeof(fwr_thread));
    if (!thread_pool)
        return fwr_out_of_memory();

    thread_pool->size = size;
    fwr_mutex_init(&thread_pool->lock);
    fwr_cond_init(&thread_pool->work);
    fwr_cond_init(&thread_pool->left);
    for (int i = 1; i < size; i++) {
        const fwr_status status =
            fwr_thread_start(&thread_pool->threads[i], "team", help, thread_pool);

        if (status != FWR_OK) {
            fwr_thread_pool_destroy(thread_pool);
            return status;
        }
    }
    *result = thread_pool;
    return FWR_OK;
}

void fwr_thread_pool_destroy(fwr_thread_pool *thread_pool) {
    if (!thread_pool)
        return;

    fwr_lock(&thread_pool->lock);
    thread_pool->closing = true;
    fwr_wake_all(&thread_pool->work);
    fwr_unlock(&thread_pool->lock);
    for (int i = 1; i < thread_pool->size; i++)
        fwr_thread_join(&thread_pool->threads[i]);

    fwr_cond_destroy(&thread_pool->left);
    fwr_cond_destroy(&thread_pool->work);
    fwr_mutex_destroy(&thread_pool->lock);
    free(thread_pool);
}

int fwr_thread_pool_size(const fwr_thread_pool *thread_pool) {
    return thread_pool->size;
}

static loop **link_to(fwr_thread_pool *thread_pool, const loop *l) {
    loop **link = &thread_pool->loops;

    while (*link != l)
        link = &(*link)->next;
    return link;
}

void fwr_parallel_for(fwr_thread_pool *thread_pool, int slices, fwr_slice_fn *function,
                      void *context) {
    loop l = {.function = function, .context = context, .slices = slices, .joined = 1};
    const int helpers = FWR_MIN(slices, thread_pool->size) - 1;

    if (helpers <= 0) {
        run_slices(&l, 0);
        return;
    }

    fwr_lock(&thread_pool->lock);
    *link_to(thread_pool, NULL) = &l;
    fwr_unlock(&thread_pool->lock);
    if (helpers == thread_pool->size - 1) {
        fwr_wake_all(&thread_pool->work);
    } else {
        for (int i = 0; i < helpers; i++)
            fwr_wake_one(&thread_pool->work);
    }

    run_slices(&l, 0);

    fwr_lock(&thread_pool->lock);
    *link_to(thread_pool, &l) = l.next;
    while (l.helping > 0)
        fwr_cond_wait(&thread_pool->left, &thread_pool->lock, FWR_NEVER);
    fwr_unlock(&thread_pool->lock);
}
