/* Workers take loop indices from an atomic counter, so uneven iterations balance themselves. */
#include "base/thread_pool/thread_pool.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "base/os/thread.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct loop {
    struct loop *next;
    fwr_loop_body_fn *body;
    void *context;
    int count;
    atomic_int next_index;
    int next_worker;    /* the caller is worker 0 */
    int active_workers; /* still running iterations, not counting the caller */
} loop;

struct fwr_thread_pool {
    fwr_mutex lock;
    fwr_cond work_available, worker_done;
    loop *loops; /* oldest first */
    bool closing;
    int size;
    fwr_thread threads[];
};

static void run_iterations(loop *l, int worker) {
    for (;;) {
        const int index = atomic_fetch_add_explicit(&l->next_index, 1, memory_order_relaxed);

        if (index >= l->count)
            return;
        l->body(l->context, index, worker);
    }
}

static loop *loop_with_work(const fwr_thread_pool *pool) {
    loop *l = pool->loops;

    while (l && atomic_load_explicit(&l->next_index, memory_order_relaxed) >= l->count)
        l = l->next;
    return l;
}

static void *worker_main(void *arg) {
    fwr_thread_pool *pool = arg;

    fwr_lock(&pool->lock);
    while (!pool->closing) {
        loop *l = loop_with_work(pool);
        if (!l) {
            fwr_cond_wait(&pool->work_available, &pool->lock, FWR_NEVER);
            continue;
        }

        const int worker = l->next_worker++;
        l->active_workers++;
        fwr_unlock(&pool->lock);
        run_iterations(l, worker);
        fwr_lock(&pool->lock);
        if (--l->active_workers == 0)
            fwr_cond_broadcast(&pool->worker_done);
    }
    fwr_unlock(&pool->lock);
    return NULL;
}

fwr_status fwr_thread_pool_create(int size, fwr_thread_pool **result) {
    fwr_thread_pool *pool = calloc(1, sizeof *pool + (size_t)size * sizeof(fwr_thread));
    if (!pool)
        return fwr_out_of_memory();

    pool->size = size;
    fwr_mutex_init(&pool->lock);
    fwr_cond_init(&pool->work_available);
    fwr_cond_init(&pool->worker_done);
    for (int i = 1; i < size; i++) {
        const fwr_status status = fwr_thread_start(&pool->threads[i], "pool", worker_main, pool);

        if (status != FWR_OK) {
            fwr_thread_pool_destroy(pool);
            return status;
        }
    }
    *result = pool;
    return FWR_OK;
}

void fwr_thread_pool_destroy(fwr_thread_pool *pool) {
    if (!pool)
        return;

    fwr_lock(&pool->lock);
    pool->closing = true;
    fwr_cond_broadcast(&pool->work_available);
    fwr_unlock(&pool->lock);
    for (int i = 1; i < pool->size; i++)
        fwr_thread_join(&pool->threads[i]);

    fwr_cond_destroy(&pool->worker_done);
    fwr_cond_destroy(&pool->work_available);
    fwr_mutex_destroy(&pool->lock);
    free(pool);
}

int fwr_thread_pool_size(const fwr_thread_pool *pool) {
    return pool->size;
}

static loop **link_to(fwr_thread_pool *pool, const loop *l) {
    loop **link = &pool->loops;

    while (*link != l)
        link = &(*link)->next;
    return link;
}

void fwr_parallel_for(fwr_thread_pool *pool, int count, fwr_loop_body_fn *body, void *context) {
    loop l = {.body = body, .context = context, .count = count, .next_worker = 1};
    const int extra_workers = FWR_MIN(count, pool->size) - 1;

    if (extra_workers <= 0) {
        run_iterations(&l, 0);
        return;
    }

    fwr_lock(&pool->lock);
    *link_to(pool, NULL) = &l;
    fwr_unlock(&pool->lock);
    if (extra_workers == pool->size - 1) {
        fwr_cond_broadcast(&pool->work_available);
    } else {
        for (int i = 0; i < extra_workers; i++)
            fwr_cond_signal(&pool->work_available);
    }

    run_iterations(&l, 0);

    fwr_lock(&pool->lock);
    *link_to(pool, &l) = l.next;
    while (l.active_workers > 0)
        fwr_cond_wait(&pool->worker_done, &pool->lock, FWR_NEVER);
    fwr_unlock(&pool->lock);
}
