/* The fake driver's streams, each a thread with a queue, and its events and stalls. */
#include "fake.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#undef cuEventElapsedTime

enum {
    QUEUE_DEPTH = 4096
};

typedef struct entry {
    struct entry *next, *next_unfinished;
    uint64_t number; /* rises across all streams */
    fake_work work;
} entry;

struct CUstream_st {
    fake_object object;
    pthread_t thread;
    pthread_cond_t wake;
    entry *first, *last;
    int length;
    bool closing;
    CUgraph capture;
    bool capture_broken;
};

struct CUevent_st {
    fake_object object;
    unsigned flags;
    int references;
    uint64_t recorded, completed; /* counts of recordings */
    double milliseconds;
};

static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static struct CUstream_st default_stream;
static bool default_started;
static entry *unfinished; /* newest first */
static uint64_t entries_made;
static int stalled_calls, stalled_launches;

static void wait_for_progress(void) {
    pthread_cond_wait(&progress, &fake_lock);
}

static void release_event(CUevent event) {
    if (--event->references == 0)
        free(event);
}

static void signal_event(const fake_work *work) {
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    if (work->recording > work->event->completed) {
        work->event->completed = work->recording;
        work->event->milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
    }
}

/* Runs without the lock. */
static bool perform(const fake_work *work, long delay_microseconds) {
    if (delay_microseconds)
        nanosleep(&(struct timespec){.tv_nsec = delay_microseconds * 1000}, NULL);

    if (work->type == WORK_FILL)
        memset(work->to, work->value, work->bytes);
    for (size_t y = 0; work->type == WORK_COPY && y < work->rows; y++)
        memcpy(work->to + y * work->to_stride, work->from + y * work->from_stride, work->bytes);
    return work->type != WORK_KERNEL || !work->run || work->run(work->args);
}

static void run_first(CUstream stream, bool was_idle) {
    entry *e = stream->first;
    const uint64_t hash = (e->number * 0x9E3779B97F4A7C15U) >> 48;

    pthread_mutex_unlock(&fake_lock);
    const bool survived = perform(&e->work, hash % 16 == 0 ? (long)(hash % 300) : was_idle * 10);
    pthread_mutex_lock(&fake_lock);

    if (!survived)
        fake_sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
    if (e->work.type == WORK_SIGNAL)
        signal_event(&e->work);
    while (e->work.type == WORK_WAIT && e->work.event->completed < e->work.recording)
        wait_for_progress();
    if (e->work.event)
        release_event(e->work.event);

    entry **link = &unfinished;
    while (*link != e)
        link = &(*link)->next_unfinished;
    *link = e->next_unfinished;
    stream->first = e->next;
    stream->length--;
    free(e);
    pthread_cond_broadcast(&progress);
}

static void *stream_main(void *arg) {
    FAKE_LOCKED();
    CUstream stream = arg;

    for (bool idle = true; stream->first || !stream->closing;) {
        if (stream->first) {
            run_first(stream, idle);
            idle = false;
        } else {
            pthread_cond_wait(&stream->wake, &fake_lock);
            idle = true;
        }
    }
    return NULL;
}

static void start_stream(CUstream stream) {
    pthread_cond_init(&stream->wake, NULL);
    if (pthread_create(&stream->thread, NULL, stream_main, stream))
        fake_abort("cannot start a stream's thread");
}

static void close_stream(CUstream stream) {
    stream->closing = true;
    pthread_cond_signal(&stream->wake);
    pthread_mutex_unlock(&fake_lock);
    pthread_join(stream->thread, NULL);
    pthread_mutex_lock(&fake_lock);
    pthread_cond_destroy(&stream->wake);
    stream->closing = false;
}

void fake_close_default_stream(void) {
    if (default_started)
        close_stream(&default_stream);
    default_started = false;
}

static CUstream resolve(CUstream stream) {
    if (stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD) {
        fake_check(FAKE_STREAM, stream, "a call");
        return stream;
    }
    if (!default_started)
        start_stream(&default_stream);
    default_started = true;
    return &default_stream;
}

CUgraph fake_capture_of(CUstream stream) {
    return resolve(stream)->capture;
}

CUresult fake_queue(CUstream stream, const fake_work *work) {
    stream = resolve(stream);
    if (fake_sticky_error)
        return fake_sticky_error;
    if (stream->capture) {
        fake_graph_add(stream->capture,
                       work->type == WORK_KERNEL ? CU_GRAPH_NODE_TYPE_KERNEL
                                                 : CU_GRAPH_NODE_TYPE_MEMCPY,
                       work);
        return CUDA_SUCCESS;
    }
    while (stream->length >= QUEUE_DEPTH)
        wait_for_progress();

    entry *e = malloc(sizeof *e);
    if (!e)
        fake_abort("out of host memory");
    *e = (entry){.next_unfinished = unfinished, .number = ++entries_made, .work = *work};
    unfinished = e;
    if (work->event)
        work->event->references++;

    *(stream->first ? &stream->last->next : &stream->first) = e;
    stream->last = e;
    stream->length++;
    pthread_cond_signal(&stream->wake);
    return CUDA_SUCCESS;
}

CUresult fake_stream_wait(CUstream stream) {
    const uint64_t newest = entries_made;

    stream = resolve(stream);
    if (stream->capture) {
        stream->capture_broken = true;
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    while (stream->first && stream->first->number <= newest)
        wait_for_progress();
    return fake_sticky_error;
}

static bool all_finished(uint64_t newest) {
    for (const entry *e = unfinished; e; e = e->next_unfinished) {
        if (e->number <= newest)
            return false;
    }
    return true;
}

void fake_stall(void) {
    const uint64_t newest = entries_made;

    stalled_calls++;
    while (!all_finished(newest))
        wait_for_progress();
    stalled_calls--;
    pthread_cond_broadcast(&progress);
}

void fake_wait_to_launch(void) {
    stalled_launches++;
    while (stalled_calls)
        wait_for_progress();
    stalled_launches--;
}

int fake_stalled_threads(void) {
    return stalled_calls + stalled_launches;
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
    FAKE_IN_CONTEXT();
    (void)flags;
    (void)priority;
    *stream = fake_create(FAKE_STREAM, sizeof **stream);
    if (!*stream)
        return CUDA_ERROR_OUT_OF_MEMORY;
    start_stream(*stream);
    return CUDA_SUCCESS;
}

/* The real driver returns at once and lets the work finish; this one waits for it. */
CUresult cuStreamDestroy(CUstream stream) {
    FAKE_IN_CONTEXT();
    fake_unregister(FAKE_STREAM, stream, __func__);
    close_stream(stream);
    free(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    FAKE_IN_CONTEXT();
    return fake_stream_wait(stream);
}

CUresult cuStreamQuery(CUstream stream) {
    FAKE_IN_CONTEXT();
    fake_check(FAKE_STREAM, stream, __func__);
    if (fake_sticky_error)
        return fake_sticky_error;
    return stream->first ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    static _Thread_local CUstreamCaptureMode current = CU_STREAM_CAPTURE_MODE_GLOBAL;
    const CUstreamCaptureMode before = current;

    current = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    FAKE_IN_CONTEXT();
    if (mode == CU_STREAM_CAPTURE_MODE_GLOBAL)
        fake_abort("a capture in global mode makes calls on the application's threads fail");

    stream = resolve(stream);
    stream->capture = fake_graph_create();
    stream->capture_broken = false;
    return stream->capture ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    {
        FAKE_IN_CONTEXT();
        stream = resolve(stream);
        *graph = stream->capture;
        stream->capture = NULL;
        if (!stream->capture_broken)
            return CUDA_SUCCESS;
    }
    cuGraphDestroy(*graph);
    *graph = NULL;
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                             unsigned flags) {
    (void)flags;
    fake_abort("rule 1: stream %p waits for %u at %#llx", (void *)stream, value, address);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    FAKE_IN_CONTEXT();
    (void)flags;
    fake_check(FAKE_EVENT, event, __func__);
    if (!event->recorded)
        fake_abort("rule 1: a stream waits for an event that was never recorded");
    return fake_queue(
        stream, &(fake_work){.type = WORK_WAIT, .event = event, .recording = event->recorded});
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    FAKE_IN_CONTEXT();
    *event = fake_create(FAKE_EVENT, sizeof **event);
    if (!*event)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*event)->flags = flags;
    (*event)->references = 1;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
    FAKE_IN_CONTEXT();
    fake_unregister(FAKE_EVENT, event, __func__);
    release_event(event);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    FAKE_IN_CONTEXT();
    fake_check(FAKE_EVENT, event, __func__);
    if (fake_sticky_error)
        return fake_sticky_error;
    return fake_queue(
        stream, &(fake_work){.type = WORK_SIGNAL, .event = event, .recording = ++event->recorded});
}

CUresult cuEventQuery(CUevent event) {
    FAKE_IN_CONTEXT();
    fake_check(FAKE_EVENT, event, __func__);
    return event->completed == event->recorded ? fake_sticky_error : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent event) {
    FAKE_IN_CONTEXT();
    fake_check(FAKE_EVENT, event, __func__);
    for (const uint64_t recording = event->recorded; event->completed < recording;)
        wait_for_progress();
    return fake_sticky_error;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent from, CUevent to) {
    FAKE_IN_CONTEXT();
    fake_check(FAKE_EVENT, from, __func__);
    fake_check(FAKE_EVENT, to, __func__);
    if (!from->recorded || !to->recorded || (from->flags | to->flags) & CU_EVENT_DISABLE_TIMING)
        return CUDA_ERROR_INVALID_HANDLE;
    if (from->completed < from->recorded || to->completed < to->recorded)
        return CUDA_ERROR_NOT_READY;
    *milliseconds = (float)(to->milliseconds - from->milliseconds);
    return CUDA_SUCCESS;
}
