/* Why copies and kernels did not overlap, and what each reason cost.
 *
 * There are two measures. A call that blocks the host while the GPU is idle loses that time. A wait
 * or a stream that serialises copies and kernels loses at most the time that could have overlapped:
 * the lesser of the times in which copies ran alone and kernels ran alone. */
#include "explain.h"

#include "text.h"

#include <math.h>

#define MIN_LOSS 0.001 /* seconds */

/* How often something must come between pieces of work to count as being done per frame. */
enum {
    PER_FRAME = 4
};

static const struct advice {
    const char *kind, *problem, *remedy;
} advice_table[] = {
    [STAT_PAGEABLE] = {"pageable-copy", "copies pageable memory",
                       "copy from and to memory that is pinned once, with cudaMallocHost"},
    [STAT_PINNING] = {"pin-per-frame", "pins or unpins memory per frame",
                      "pin a few buffers once and reuse them; unpinning waits for all streams"},
    [STAT_ALLOCATING] = {"free-per-frame", "allocates or frees memory per frame",
                         "allocate once, or use cudaMallocAsync; cudaFree waits for all streams"},
    [STAT_DEFAULT_STREAM] = {"default-stream", "uses the default stream",
                             "give each frame in flight a stream made with cudaStreamNonBlocking, "
                             "and use the Async copies"},
    [STAT_DEVICE_WAIT] = {"device-wait", "waits for the whole device per frame",
                          "wait for an event or a stream, and only when a buffer is needed again"},
    [STAT_ISSUE_ORDER] = {"issue-order", "is issued behind a copy that still waits for its kernel",
                          "issue the next frame's upload before this frame's download"},
};

static double overlappable(const run_state *state) {
    return fmin(state->copies_alone, state->kernels_alone);
}

/* The call sites of one kind share the overlappable time in proportion. */
static double share(const run_state *state, const site_stat_state *stat) {
    double all = 0;

    for (const site_stat_state *t = state->site_stats;
         t < state->site_stats + state->site_stat_count; t++)
        all += t->kind == stat->kind && t->rounds >= PER_FRAME ? t->busy : 0;
    return all > overlappable(state) ? stat->busy * overlappable(state) / all : stat->busy;
}

static double loss(const run_state *state, const site_stat_state *stat) {
    if (stat->kind == STAT_PAGEABLE)
        return stat->seconds;
    if (stat->kind > STAT_ISSUE_ORDER || stat->rounds < PER_FRAME)
        return 0;
    if (stat->kind == STAT_ISSUE_ORDER)
        return stat->seconds;
    return (stat->kind == STAT_DEVICE_WAIT ? 0 : fmax(stat->seconds, 0)) + share(state, stat);
}

static double number(const json_t *item, const char *key) {
    return json_number_value(json_object_get(item, key));
}

/* Several call stacks may resolve to the same source lines, and then share an entry. */
static json_t *entry_for(json_t *list, size_t first, const run_state *state,
                         const site_stat_state *t) {
    const struct advice *advice = &advice_table[t->kind];
    text sentence = {0};

    text_add(&sentence, "%s", text_name(t->call.name));
    text_add_location(&sentence, &t->call.at, NULL);
    text_add(&sentence, " %s", advice->problem);
    if (t->kind == STAT_ISSUE_ORDER) {
        text_add(&sentence, ", that of %s", text_name(t->other.name));
        text_add_location(&sentence, &t->other.at, NULL);
    }

    json_t *description = text_json(sentence.chars), *at = location_write(&t->call.at);
    for (size_t i = first; i < json_array_size(list); i++) {
        json_t *entry = json_array_get(list, i);

        if (json_equal(json_object_get(entry, "text"), description) &&
            (!at || json_equal(json_object_get(entry, "place"), at))) {
            json_decref(description);
            json_decref(at);
            return entry;
        }
    }
    json_array_append_new(list, json_pack("{si ss so so* so* sb ss}", "process", state->pid, "kind",
                                          advice->kind, "text", description, "call",
                                          text_json(t->call.name), "place", at, "on_this_card",
                                          t->kind != STAT_ISSUE_ORDER || state->copy_engines <= 1,
                                          "remedy", advice->remedy));
    return json_array_get(list, json_array_size(list) - 1);
}

void explain_overlap(const run_state *state, json_t *list) {
    const size_t first = json_array_size(list);

    for (const site_stat_state *t = state->site_stats;
         t < state->site_stats + state->site_stat_count; t++) {
        const double lost = loss(state, t);
        json_t *entry = lost > 0 ? entry_for(list, first, state, t) : NULL;

        if (!entry)
            continue;
        json_object_set_new(entry, "calls",
                            json_integer((json_int_t)number(entry, "calls") + t->count));
        json_object_set_new(entry, "seconds_lost", json_real(number(entry, "seconds_lost") + lost));
    }
    for (size_t i = json_array_size(list); i-- > first;)
        if (number(json_array_get(list, i), "seconds_lost") < MIN_LOSS)
            json_array_remove(list, i);
}

/* What only a GPU with one copy engine would lose comes last. */
static bool ranks_before(const json_t *a, const json_t *b) {
    const bool real = json_is_true(json_object_get(a, "on_this_card"));

    if (real != json_is_true(json_object_get(b, "on_this_card")))
        return real;
    return number(a, "seconds_lost") > number(b, "seconds_lost");
}

void explain_rank(json_t *list) {
    for (size_t i = 1; i < json_array_size(list); i++) {
        json_t *item = json_array_get(list, i);
        size_t to = i;

        while (to > 0 && ranks_before(item, json_array_get(list, to - 1)))
            to--;
        json_array_insert(list, to, item);
        json_array_remove(list, i + 1);
    }
}
