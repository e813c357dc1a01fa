/* The sentence for each thread and stream. */
#include "describe.h"

#include "text.h"

int describe_effective_party(const wait_graph *w, int index) {
    const stream_state *stream = w->parties[index].stream;

    for (int i = 0; stream && stream->pending && i < w->state->thread_count; i++)
        if (w->state->threads[i].in_host_function && w->state->threads[i].host_stream == stream->id)
            return i;
    return index;
}

bool describe_is_merged(const wait_graph *w, int index) {
    const thread_state *thread = w->parties[index].thread;

    return thread && thread->in_host_function &&
           wait_graph_stream_party(w, thread->host_stream) >= 0;
}

static void add_name(text *t, const wait_graph *w, int index) {
    const party *p = &w->parties[index];

    if (describe_is_merged(w, index))
        p = &w->parties[wait_graph_stream_party(w, p->thread->host_stream)];
    if (p->stream && p->stream->traits & TRAIT_DEFAULT_STREAM)
        text_add(t, "the default stream");
    else if (p->stream)
        text_add(t, "stream %d", p->stream->id);
    else if (p->thread->number)
        text_add(t, "thread %d", p->thread->number);
    else
        text_add(t, "the driver's thread");
}

static void add_work(text *t, const call_state *work) {
    static const char *const nouns[WORK_KINDS] = {
        [WORK_NONE] = "work",
        [WORK_KERNEL] = "the kernel",
        [WORK_UPLOAD] = "an upload",
        [WORK_DOWNLOAD] = "a download",
        [WORK_COPY] = "a copy or fill",
        [WORK_HOST] = "the host function",
        [WORK_GRAPH] = "a graph",
        [WORK_WAIT_VALUE] = "a wait-value",
        [WORK_WRITE_VALUE] = "a write-value",
        [WORK_WAIT_EVENT] = "a wait for an event",
        [WORK_RECORD_EVENT] = "an event",
        [WORK_WAIT_EXTERNAL] = "a wait for an external semaphore",
    };

    text_add(t, "%s", nouns[work->work]);
    if (work->work == WORK_KERNEL || work->work == WORK_HOST)
        text_add(t, " %s", text_name(work->subject));
    else if (work->work == WORK_GRAPH && work->subject)
        text_add(t, " with the kernel %s", work->subject);
    text_add(t, ", from %s", text_name(work->name));
    text_add_location(t, &work->at, NULL);
}

/* What follows "which", for a CUDA call or for a stream's work. */
static void add_cuda_wait(text *t, const wait_graph *w, const edge *step, const call_state *call) {
    static const char *const around[WAIT_REASONS][2] = {
        [FOR_STREAM] = {"waits for ", ""},
        [FOR_EVENT] = {"waits for an event on ", ""},
        [FOR_DEVICE] = {"waits for all streams"},
        [FOR_CONTEXT_END] = {"waits for all streams"},
        [FOR_DEFAULT_STREAM] = {"waits for ",
                                ", as the default stream synchronizes with blocking streams"},
        [FOR_FREE] = {"waits for all streams"},
        [FOR_UNPIN] = {"waits for all streams"},
        [FOR_MODULE] = {"loads or unloads code, and so waits for all streams"},
        [FOR_STACK] = {"changes a limit, as of the stack, and so waits for all streams"},
        [FOR_PAGEABLE_COPY] = {"copies pageable memory, and so waits for ", ""},
        [FOR_FULL_QUEUE] = {"waits for space in the launch queue of ", ""},
        [FOR_OTHER_CALL] = {"cannot return before the call of ", " does"},
        [FOR_OTHER_HOST_FUNCTION] = {"waits for the host function of ",
                                     ", as the driver runs one at a time"},
        [FOR_HARDWARE_QUEUE] = {"likely shares a hardware queue with the wait-value of ", ""},
    };

    if (step->reason == FOR_FIRST_LOAD && step->load->order == call->order) {
        text_add(t, "has to load it first, and that first load waits for all streams");
    } else if (step->reason == FOR_FIRST_LOAD) {
        text_add(t, "is behind the first load of %s by %s", text_name(step->load->subject),
                 text_name(step->load->name));
        text_add_location(t, &step->load->at, NULL);
        text_add(t, ", and that load waits for all streams");
    } else if (step->reason == FOR_STACK && call->work == WORK_KERNEL) {
        text_add(t, "needs more stack than any kernel before it, and so waits for all streams");
    } else {
        text_add(t, "%s", around[step->reason][0] ? around[step->reason][0] : "waits");
        if (around[step->reason][1]) {
            add_name(t, w, step->to);
            text_add(t, "%s", around[step->reason][1]);
        }
    }
    if (step->reason == FOR_FULL_QUEUE)
        text_add(t, ", full with %d entries", w->parties[step->to].stream->pending);
}

static void add_stream(text *t, const wait_graph *w, const party *p, const edge *step) {
    const call_state *head = &p->stream->head;
    const bool at_wait_value = stream_is_at_wait_value(p->stream);

    if (!p->stream->pending) {
        text_add(t, " is idle");
        return;
    }
    if (step && step->reason != FOR_GUESS && step->reason != FOR_SIGNAL)
        text_add(t, " cannot get past ");
    else
        text_add(t, head->work == WORK_KERNEL || head->work == WORK_GRAPH ? " is running "
                                                                          : " is at ");
    add_work(t, head);

    if (step && step->reason == FOR_GUESS) {
        text_add(t, at_wait_value ? ", which waits for a value that likely "
                                  : ", which likely spins on a flag that ");
        add_name(t, w, step->to);
        text_add(t, at_wait_value ? " would write" : " would set");
    } else if (step && step->reason == FOR_SIGNAL) {
        text_add(t, ", which waits for a write-value that is queued on ");
        add_name(t, w, step->to);
    } else if (step) {
        text_add(t, ", which ");
        add_cuda_wait(t, w, step, head);
    } else if (head->traits & TRAIT_POLLS) {
        text_add(t, ", which may be spinning on a flag");
    }
}

static void add_call(text *t, const wait_graph *w, const thread_state *thread, const edge *step) {
    const call_state *call = &thread->call;

    text_add(t, thread->polling ? " keeps calling %s" : " is in %s", text_name(call->name));
    if (call->subject && call->work != WORK_GRAPH)
        text_add(t, " of %s", call->subject);
    text_add_location(t, &call->at, thread->host_function);
    if (step) {
        text_add(t, thread->polling ? ", and so " : ", which ");
        add_cuda_wait(t, w, step, call);
    }
}

static void add_host_wait(text *t, const wait_graph *w, const thread_state *thread,
                          const edge *step) {
    const object_state *wait = &thread->wait;

    if (wait->kind == WAIT_NONE) {
        text_add(t, thread->running ? " is busy" : " is in a system call");
    } else if (wait->kind == WAIT_SLEEP || wait->kind == WAIT_BUSY) {
        text_add(t, wait->kind == WAIT_BUSY ? " spins" : thread->polling ? " polls" : " sleeps");
    } else if (wait->kind == WAIT_JOIN) {
        text_add(t, " waits for the end of ");
        if (step)
            add_name(t, w, step->to);
        else
            text_add(t, "a thread");
    } else {
        text_add(t, thread->polling ? " keeps waiting for " : " waits for ");
        if (wait->name && step && step->reason == FOR_LOCK && wait->kind == WAIT_MUTEX)
            text_add(t, "`%s`", wait->name);
        else
            text_add_object(t, wait);
    }
    text_add_location(t, &wait->at, thread->host_function);

    if (step && step->reason == FOR_LOCK && thread->mutex)
        text_add(t, ", and cannot return from that without its mutex");
    if (step && step->to == step->from) {
        text_add(t, ", which it holds itself");
    } else if (step && (step->reason == FOR_SIGNAL || step->reason == FOR_GUESS)) {
        text_add(t, step->reason == FOR_SIGNAL ? ", and expects " : ", and likely expects ");
        add_name(t, w, step->to);
        text_add(t, wait->address ? " to signal it" : " to set a flag");
    }
}

static bool is_awaited(const hang_state *state, uint64_t lock) {
    for (const thread_state *t = state->threads; t < state->threads + state->thread_count; t++)
        if (t->seconds >= STALL_SECONDS && (t->wait.address == lock || t->mutex == lock))
            return true;
    return false;
}

static json_t *list_holds(const hang_state *state, const thread_state *thread, bool all) {
    json_t *list = json_array();

    for (int i = 0; thread && i < thread->hold_count; i++) {
        const object_state *lock = &thread->holds[i];
        text t = {0};

        if (lock->address == thread->mutex || !(all || is_awaited(state, lock->address)))
            continue;
        text_add(&t, lock->kind == WAIT_ONCE ? "it runs " : "it holds ");
        text_add_object(&t, lock);
        if (lock->at.file || lock->at.binary)
            text_add(&t, lock->kind == WAIT_ONCE ? ", begun" : ", locked");
        text_add_location(&t, &lock->at, NULL);
        json_array_append_new(list, json_pack("{so so*}", "text", text_json(t.chars), "place",
                                              location_write(&lock->at)));
    }
    return list;
}

json_t *describe_party(const wait_graph *w, int index, const edge *step, bool all_holds) {
    const party *effective = &w->parties[describe_effective_party(w, index)];
    const thread_state *thread = effective->thread;
    const bool in_call = thread && thread->wait.kind == WAIT_CUDA;
    const call_state *call = !thread ? &effective->stream->head : in_call ? &thread->call : NULL;
    const char *subject = !thread   ? effective->stream->head.subject
                          : in_call ? thread->call.subject
                                    : thread->host_function;
    const location *at = !thread   ? &effective->stream->head.at
                         : in_call ? &thread->call.at
                                   : &thread->wait.at;
    text name = {0};

    add_name(&name, w, index);

    text t = name;
    if (thread && thread->in_host_function)
        text_add(&t, " is running the host %s %s, which",
                 thread->in_host_node ? "node" : "function", text_name(thread->host_function));
    if (!thread)
        add_stream(&t, w, effective, step);
    else if (in_call)
        add_call(&t, w, thread, step);
    else
        add_host_wait(&t, w, thread, step);

    return json_pack("{so so so* so* so* so* so}", "party", text_json(name.chars), "text",
                     text_json(t.chars), "call", text_json(call ? call->name : NULL), "runs",
                     text_json(subject), "place", location_write(at), "python",
                     thread ? location_write(&thread->python) : NULL, "holds",
                     list_holds(w->state, thread, all_holds));
}

void describe_guess(const wait_graph *w, const cycle *c, json_t *finding) {
    text name = {0}, t = {0};

    add_name(&name, w, c->edges[0].to);
    text_add(&t, "if ");
    add_name(&t, w, c->edges[0].from);
    text_add(&t, " waits for %s instead", name.chars);
    json_object_set_new(finding, "party", text_json(name.chars));
    json_object_set_new(finding, "text", text_json(t.chars));
}
