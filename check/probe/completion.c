/* Per-context pools of CUDA events, per-stream queues of them, and the poller thread. */
#include "completion.h"

#include "real.h"

#include <signal.h>
#include <stdlib.h>

enum {
    INITIAL_EVENTS = 4096, /* a stream's launch queue holds about a quarter of that */
    GROWTH_EVENTS = 256,
    SLEEP_US = 300,
    IDLE_SLEEP_US = 4000,
    IDLE_ROUNDS = 1000,
    ROUND_TIMEOUT_S = 1,
};

typedef struct marker {
    struct marker *next;
    CUevent event;
    uint64_t order;
} marker;

/* Never freed. */
typedef struct event_pool {
    struct event_pool *next;
    uint32_t context;
    marker *free_list;
    int free_count;
    atomic_bool ended;
} event_pool;

/* A stream with pending work. Other threads insert at the head of `queues` and append to `last`;
 * only the poller removes anything. */
typedef struct stream_queue {
    struct stream_queue *next;
    event_pool *pool;
    uint32_t stream;
    marker *first, *last;
} stream_queue;

static event_pool *pools;
static stream_queue *queues;
static atomic_int queueing; /* threads inside a call that queues work */
static _Atomic int64_t busy_time;

static pthread_mutex_t poll_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool started, exiting;

static void release_marker(event_pool *pool, marker *m) {
    m->next = pool->free_list;
    pool->free_list = m;
    pool->free_count++;
}

/* An error counts as completion: that work will never run. */
static void poll_stream(stream_queue *q) {
    trace_event done = {.type = EVENT_DONE,
                        .call = {.context = q->pool->context, .stream = q->stream}};

    for (;;) {
        driver_lock();
        marker *m = q->first;
        driver_unlock();
        if (!m || (!q->pool->ended && driver.cuEventQuery(m->event) == CUDA_ERROR_NOT_READY))
            break;

        done.call.order = m->order;
        driver_lock();
        q->first = m->next;
        release_marker(q->pool, m);
        driver_unlock();
    }
    if (done.call.order)
        probe_post(&done);
}

/* Returns whether any work is pending. */
static bool poll_streams(void) {
    driver_lock();
    stream_queue *front = queues;
    driver_unlock();

    for (stream_queue *q = front; q; q = q->next)
        poll_stream(q);

    driver_lock();
    for (stream_queue **link = &queues, *q; (q = *link);) {
        if (q->first) {
            link = &q->next;
        } else {
            *link = q->next;
            free(q);
        }
    }
    const bool pending = queues != NULL;
    driver_unlock();
    return pending;
}

static void *run_poller(void *unused) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    int64_t last = probe_clock(CLOCK_MONOTONIC);

    this_thread.in_probe++;
    probe_trace->poller_tid = gettid();
    pthread_setname_np(pthread_self(), "frameweir-check");

    /* Otherwise a query would break a capture that another thread has begun. */
    driver.cuThreadExchangeStreamCaptureMode(&mode);

    for (int idle = 0; !exiting; probe_trace->poller_rounds++) {
        REAL(usleep)(idle < IDLE_ROUNDS ? SLEEP_US : IDLE_SLEEP_US);
        REAL(pthread_mutex_lock)(&poll_lock);
        const bool pending = !exiting && poll_streams();
        REAL(pthread_mutex_unlock)(&poll_lock);

        const int64_t now = probe_clock(CLOCK_MONOTONIC);
        if (pending) {
            busy_time += now - last;
            probe_post(&(trace_event){.type = EVENT_POLLED, .seconds = 1e-9F * (now - last)});
        }
        idle = pending ? 0 : idle + (idle < IDLE_ROUNDS);
        last = now;
    }
    return unused;
}

static void wait_for_poll_round(void) {
    struct timespec limit;

    clock_gettime(CLOCK_MONOTONIC, &limit);
    limit.tv_sec += ROUND_TIMEOUT_S;
    if (REAL(pthread_mutex_clocklock)(&poll_lock, CLOCK_MONOTONIC, &limit) == 0)
        REAL(pthread_mutex_unlock)(&poll_lock);
}

/* The driver must not be called while it is being unloaded. */
static void stop_poller(void) {
    exiting = true;
    if (!probe_forked_after_cuda())
        wait_for_poll_round();
}

/* The poller blocks all signals, so that it receives none of the program's. */
static void start_poller(void) {
    sigset_t all, before;
    pthread_t thread;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (atexit(stop_poller) == 0 && REAL(pthread_create)(&thread, NULL, run_poller, NULL) == 0)
        pthread_detach(thread);
    else
        exiting = true;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* With the lock held. */
static event_pool *pool_of(uint32_t context) {
    event_pool *pool = pools;

    while (pool && pool->context != context)
        pool = pool->next;
    return pool;
}

static void grow_pool(event_pool *pool, CUcontext context, int count) {
    marker *markers = calloc((size_t)count, sizeof *markers);
    CUdevice device;
    int made = 0, engines = 0;

    if (markers && driver.cuCtxPushCurrent_v2(context) == CUDA_SUCCESS) {
        while (made < count &&
               driver.cuEventCreate(&markers[made].event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS)
            made++;
        if (driver.cuCtxGetDevice(&device) == CUDA_SUCCESS &&
            driver.cuDeviceGetAttribute(&engines, CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT, device) ==
                CUDA_SUCCESS)
            probe_trace->copy_engines = (uint32_t)engines;
        driver.cuCtxPopCurrent_v2(&context);
    }

    driver_lock();
    for (int i = 0; i < made; i++)
        release_marker(pool, &markers[i]);
    driver_unlock();
    if (!made)
        free(markers);
}

/* cuEventCreate() blocks while another thread is blocked on a full launch queue. So events are
 * created in advance, and only while no other thread is enqueueing. */
void completion_begin_enqueue(CUcontext context, uint32_t context_id) {
    const bool alone = queueing++ == 0;
    int wanted = 0;

    driver_lock();
    event_pool *pool = pool_of(context_id);
    if (!pool && (pool = calloc(1, sizeof *pool))) {
        *pool = (event_pool){.next = pools, .context = context_id};
        pools = pool;
        wanted = INITIAL_EVENTS;
    } else if (pool && alone && pool->free_count < INITIAL_EVENTS / 2) {
        wanted = GROWTH_EVENTS;
    }
    driver_unlock();

    if (wanted && !exiting)
        grow_pool(pool, context, wanted);
    if (!started && !atomic_exchange(&started, true))
        start_poller();
}

void completion_end_enqueue(void) {
    queueing--;
}

/* With the lock held. */
static bool append(event_pool *pool, uint32_t stream, marker *m) {
    stream_queue *q = queues;

    while (q && (q->pool != pool || q->stream != stream))
        q = q->next;
    if (!q) {
        if (!(q = malloc(sizeof *q)))
            return false;
        *q = (stream_queue){.next = queues, .pool = pool, .stream = stream};
        queues = q;
    }
    m->next = NULL;
    *(q->first ? &q->last->next : &q->first) = m;
    q->last = m;
    return true;
}

void completion_track(CUstream stream, const trace_call *call) {
    driver_lock();
    event_pool *pool = pool_of(call->context);
    marker *m = pool && !pool->ended && !exiting ? pool->free_list : NULL;
    if (m) {
        pool->free_list = m->next;
        pool->free_count--;
    }
    driver_unlock();
    if (!m)
        return;

    const bool recorded = driver.cuEventRecord(m->event, stream) == CUDA_SUCCESS;
    m->order = call->order;

    /* Posted under the lock, so that the watcher's queue is in the order of this one. */
    driver_lock();
    if (recorded && append(pool, call->stream, m))
        probe_post(&(trace_event){.type = EVENT_QUEUED, .call = *call});
    else
        release_marker(pool, m);
    driver_unlock();
}

void completion_end_context(uint32_t context_id) {
    driver_lock();
    event_pool *pool = pool_of(context_id);
    if (pool)
        pool->ended = true;
    driver_unlock();
    wait_for_poll_round();
}

int64_t completion_busy_time(void) {
    return busy_time;
}
