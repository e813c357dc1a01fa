/* Captures call stacks and interns them in the trace buffer.
 *
 * The unwinder is a private copy of libgcc's. No program can register frames with it, so it
 * allocates nothing and has no lock of its own. */
#include "site.h"

#include "hash_table.h"
#include "loader.h"
#include "probe.h"

#include <string.h>
#include <unwind.h>

/* Only newer unwinders can find a library without the loader's lock. */
#define UNWINDER_TAKES_LOADER_LOCK (__GNUC__ < 12 || !__GLIBC_PREREQ(2, 35))

enum {
    MAX_PROBES = 64,
    WAIT_FRAMES = 16,
    UNWIND_BUDGET = 64, /* per watcher tick; and as many again for uncached callers */
    CACHE_SIZE = 1 << 12,
};

typedef struct stack_trace {
    uint64_t frames[TRACE_FRAMES];
    uint32_t count, limit;
} stack_trace;

/* Each entry is the upper half of a key, and its call site. */
static _Atomic uint64_t site_cache[CACHE_SIZE];

static PER_THREAD uint32_t budget_tick, budget_used;

static uint32_t intern_stack(const stack_trace *t) {
    const uint64_t hash = hash_bytes(t->frames, t->count * sizeof *t->frames);
    const uint32_t tag = (uint32_t)(hash >> 32) | 1;

    for (uint32_t step = 0; step < MAX_PROBES; step++) {
        const uint32_t index = 1 + ((uint32_t)hash + step) % (TRACE_SITES - 1);
        trace_site *site = &probe_trace->sites[index];
        uint32_t found = site->hash;

        if (!found && atomic_compare_exchange_strong(&site->hash, &found, tag)) {
            memcpy(site->frames, t->frames, t->count * sizeof *t->frames);
            site->count = t->count;
            return index;
        }
        if (found == tag)
            return index;
    }
    return 0;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument) {
    stack_trace *t = argument;
    const uint64_t address = _Unwind_GetIP(context);

    if (address)
        t->frames[t->count++] = address;
    return address && t->count < t->limit ? _URC_NO_REASON : _URC_END_OF_STACK;
}

uint32_t site_capture(int frames) {
    stack_trace t = {.limit = (uint32_t)frames};

    if (UNWINDER_TAKES_LOADER_LOCK && !loader_enter())
        return 0;
    this_thread.in_probe++;
    _Unwind_Backtrace(add_frame, &t);
    this_thread.in_probe--;
    if (UNWINDER_TAKES_LOADER_LOCK)
        loader_leave();
    return intern_stack(&t);
}

uint32_t site_capture_rate_limited(const void *caller, uint64_t object) {
    const uint32_t tick = atomic_load_explicit(&probe_trace->tick, memory_order_relaxed);
    const uint64_t key = hash_pair((uint64_t)caller ^ object << 16, (uint64_t)&tick);
    _Atomic uint64_t *slot = &site_cache[key % CACHE_SIZE];

    if (tick != budget_tick) {
        budget_tick = tick;
        budget_used = 0;
    }
    if (budget_used >= UNWIND_BUDGET) {
        const uint64_t last = atomic_load_explicit(slot, memory_order_relaxed);

        if (last >> 32 == key >> 32)
            return (uint32_t)last;
        if (budget_used >= 2 * UNWIND_BUDGET)
            return intern_stack(&(stack_trace){.frames = {(uint64_t)caller}, .count = 1});
    }

    const uint32_t site = site_capture(WAIT_FRAMES);
    budget_used++;
    atomic_store_explicit(slot, key >> 32 << 32 | site, memory_order_relaxed);
    return site;
}

void site_reset_after_fork(void) {
    for (int i = 0; i < CACHE_SIZE; i++)
        atomic_store_explicit(&site_cache[i], 0, memory_order_relaxed);
}
