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

struct fwr_team {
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

static loop *loop_with_work(const fwr_team *team) {
    loop *l = team->loops;

    while (l && atomic_load_explicit(&l->next_slice, memory_order_relaxed) >= l->slices)
        l = l->next;
    return l;
}

static void *help(void *arg) {
    fwr_team *team = arg;

    fwr_lock(&team->lock);
    while (!team->closing) {
        loop *l = loop_with_work(team);
        if (!l) {
            fwr_cond_wait(&team->work, &team->lock, FWR_NEVER);
            continue;
        }

        const int member = l->joined++;
        l->helping++;
        fwr_unlock(&team->lock);
        run_slices(l, member);
        fwr_lock(&team->lock);
        if (--l->helping == 0)
            fwr_wake_all(&team->left);
    }
    fwr_unlock(&team->lock);
    return NULL;
}

fwr_status fwr_team_create(int size, fwr_team **result) {
    fwr_team *team = calloc(1, sizeof *team + (size_t)size * sizeof(fwr_thread));
    if (!team)
        return fwr_out_of_memory();

    team->size = size;
    fwr_mutex_init(&team->lock);
    fwr_cond_init(&team->work);
    fwr_cond_init(&team->left);
    for (int i = 1; i < size; i++) {
        const fwr_status status = fwr_thread_start(&team->threads[i], "team", help, team);

        if (status != FWR_OK) {
            fwr_team_destroy(team);
            return status;
        }
    }
    *result = team;
    return FWR_OK;
}

void fwr_team_destroy(fwr_team *team) {
    if (!team)
        return;

    fwr_lock(&team->lock);
    team->closing = true;
    fwr_wake_all(&team->work);
    fwr_unlock(&team->lock);
    for (int i = 1; i < team->size; i++)
        fwr_thread_join(&team->threads[i]);

    fwr_cond_destroy(&team->left);
    fwr_cond_destroy(&team->work);
    fwr_mutex_destroy(&team->lock);
    free(team);
}

int fwr_team_size(const fwr_team *team) {
    return team->size;
}

static loop **link_to(fwr_team *team, const loop *l) {
    loop **link = &team->loops;

    while (*link != l)
        link = &(*link)->next;
    return link;
}

void fwr_team_run(fwr_team *team, int slices, fwr_slice_fn *function, void *context) {
    loop l = {.function = function, .context = context, .slices = slices, .joined = 1};
    const int helpers = FWR_MIN(slices, team->size) - 1;

    if (helpers <= 0) {
        run_slices(&l, 0);
        return;
    }

    fwr_lock(&team->lock);
    *link_to(team, NULL) = &l;
    fwr_unlock(&team->lock);
    if (helpers == team->size - 1) {
        fwr_wake_all(&team->work);
    } else {
        for (int i = 0; i < helpers; i++)
            fwr_wake_one(&team->work);
    }

    run_slices(&l, 0);

    fwr_lock(&team->lock);
    *link_to(team, &l) = l.next;
    while (l.helping > 0)
        fwr_cond_wait(&team->left, &team->lock, FWR_NEVER);
    fwr_unlock(&team->lock);
}
