/* Reports what could have deadlocked in a run that completed. */
#include "explain.h"

#include "text.h"

/* Several call stacks may give the same sentence, which is listed once. */
static void add(json_t *list, const run_state *state, const char *kind, const text *t,
                const location *at, const char *remedy) {
    json_t *sentence = text_json(t->chars);

    for (size_t i = 0; i < json_array_size(list); i++) {
        if (json_equal(json_object_get(json_array_get(list, i), "text"), sentence)) {
            json_decref(sentence);
            return;
        }
    }
    json_array_append_new(list, json_pack("{si ss so so* so}", "process", state->pid, "kind", kind,
                                          "text", sentence, "place", location_write(at), "remedy",
                                          text_json(remedy)));
}

static void add_lock(json_t *list, const run_state *state, const site_stat_state *in_host,
                     const site_stat_state *across) {
    object_state lock = in_host->lock;
    text t = {0}, remedy = {0};

    if (lock.address != across->lock.address ||
        (lock.kind == WAIT_READ_LOCK && across->lock.kind == WAIT_READ_LOCK))
        return;

    text_add(&t, "the host function %s takes ", text_name(in_host->call.subject));
    if (lock.name)
        text_add_object(&t, &lock);
    else
        text_add(&t, "a lock");
    text_add_location(&t, &lock.at, in_host->call.subject);
    text_add(&t, ", which is also locked");
    text_add_location(&t, &across->lock.at, NULL);
    text_add(&t, " and held across %s", text_name(across->call.name));
    text_add_location(&t, &across->call.at, NULL);
    text_add(&remedy, "take no lock in a host function, or release it before calling %s",
             text_name(across->call.name));
    add(list, state, "lock-in-host-function", &t, &across->call.at, remedy.chars);
}

static void add_call(json_t *list, const run_state *state, const site_stat_state *stat) {
    text t = {0};

    text_add(&t, "the host function %s calls %s", text_name(stat->other.subject),
             stat->call.name ? stat->call.name : "CUDA");
    text_add_location(&t, &stat->call.at, stat->other.subject);
    add(list, state, "call-in-host-function", &t, &stat->call.at,
        "make no CUDA call in a host function, where it may fail or hang; hand it to a thread of "
        "your own");
}

static void add_load(json_t *list, const run_state *state, const site_stat_state *stat) {
    text t = {0};

    text_add(&t, "the first load of %s, by %s", text_name(stat->call.subject),
             text_name(stat->call.name));
    text_add_location(&t, &stat->call.at, NULL);
    text_add(&t, ", came while %s ran for %.0f ms on another stream, and had to wait for it",
             stat->other.work == WORK_GRAPH ? "a graph" : text_name(stat->other.subject),
             1e3 * stat->seconds);
    add(list, state, "first-load", &t, &stat->call.at,
        "run with CUDA_MODULE_LOADING=EAGER, or load each kernel beforehand with "
        "cudaFuncGetAttributes");
}

void explain_hazards(const run_state *state, json_t *list) {
    const site_stat_state *const end = state->site_stats + state->site_stat_count;

    for (const site_stat_state *t = state->site_stats; t < end; t++) {
        if (t->kind == STAT_HOST_CALLED)
            add_call(list, state, t);
        if (t->kind == STAT_LOAD_BEHIND)
            add_load(list, state, t);
        for (const site_stat_state *u = state->site_stats; t->kind == STAT_HOST_LOCKED && u < end;
             u++)
            if (u->kind == STAT_HELD_ACROSS)
                add_lock(list, state, t, u);
    }
}
