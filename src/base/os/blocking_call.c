/* A table of the calls that are under way. */
#include "base/os/blocking_call.h"

#include "base/os/clock.h"

#include <stdatomic.h>

/* One cache line each. A thread first tries its previous entry, so threads do not contend.
 */
static struct {
    _Alignas(64) _Atomic(const char *) name; /* NULL while the entry is free */
    _Atomic(fwr_thread_id) thread;
    _Atomic(int64_t) since; /* zero until the rest is written */
} entries[FWR_MAX_BLOCKING_CALLS];

static _Thread_local int last_entry;

int fwr_blocking_call_begin(const char *name) {
    for (int tries = 0; tries < FWR_MAX_BLOCKING_CALLS; tries++) {
        const int at = (last_entry + tries) % FWR_MAX_BLOCKING_CALLS;
        const char *none = NULL;

        if (atomic_compare_exchange_strong(&entries[at].name, &none, name)) {
            atomic_store_explicit(&entries[at].thread, fwr_current_thread_id(),
                                  memory_order_release);
            atomic_store_explicit(&entries[at].since, fwr_now(), memory_order_release);
            return last_entry = at;
        }
    }
    return -1;
}

void fwr_blocking_call_end(int slot) {
    if (slot < 0)
        return;
    atomic_store_explicit(&entries[slot].since, 0, memory_order_relaxed);
    atomic_store_explicit(&entries[slot].name, NULL, memory_order_release);
}

int fwr_blocking_calls(int64_t before, fwr_blocking_call *calls) {
    int count = 0;

    for (int i = 0; i < FWR_MAX_BLOCKING_CALLS; i++) {
        fwr_blocking_call *call = &calls[count];

        call->since = entries[i].since;
        call->name = entries[i].name;
        call->thread = entries[i].thread;
        /* As in a seqlock: an unchanged start time means that the fields belong to one call. */
        count +=
            call->name && call->since && call->since <= before && call->since == entries[i].since;
    }
    return count;
}
