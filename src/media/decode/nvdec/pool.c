/* The lists of idle decoders and of waiters, and the thread that opens and closes. The driver is
 * never called with the lock held. */
#include "media/decode/nvdec/pool.h"

#include "base/arith.h"
#include "base/first_error.h"
#include "base/os/clock.h"
#include "base/os/thread.h"
#include "media/ffmpeg/log.h"

#include <stdlib.h>

#define IDLE_LIMIT FWR_SECONDS(60)
#define INTERRUPT_POLL FWR_MS(2)

enum {
    IDLE_MEMORY_DIVISOR = 16, /* idle decoders take at most 1/16 of the device's memory */
    MAX_IDLE = 64,
    MAX_CLOSING_CODECS = 16,
    /* A new decoder has room for the sizes that came before it, up to this side, so that a mix of
     * sizes soon finds every decoder large enough. */
    ROOMY_SIDE = 2048,
};

typedef struct kind_state {
    bool asked;
    fwr_cuvid_caps caps;
    int width, height, surfaces; /* the most that were wanted so far */
} kind_state;

typedef struct waiter {
    TAILQ_ENTRY(waiter) link;
    fwr_nvdec_shape shape;
    fwr_nvdec_session *session;
    fwr_first_error error;
} waiter;

TAILQ_HEAD(session_list, fwr_nvdec_session);

typedef struct fwr_nvdec_pool {
    fwr_device *device;
    atomic_llong load;

    fwr_mutex lock;
    fwr_cond has_work, served; /* for the thread, and for waiters */
    fwr_thread thread;
    bool stopping;
    kind_state kinds[FWR_CUVID_CODECS][2][2];
    TAILQ_HEAD(, waiter) waiters; /* the oldest first; no idle decoder fits any of them */
    struct session_list idle;     /* likewise the oldest first */
    struct session_list closing;
    size_t idle_bytes;
    AVCodecContext *codecs[MAX_CLOSING_CODECS];
    int codec_count;
    fwr_nvdec_counts counts;
} fwr_nvdec_pool;

static kind_state *state_of(fwr_nvdec_pool *p, fwr_nvdec_kind kind) {
    return &p->kinds[kind.codec][kind.chroma == FWR_CUVID_444][kind.depth > 8];
}

static void remove_idle(fwr_nvdec_pool *p, fwr_nvdec_session *s) {
    TAILQ_REMOVE(&p->idle, s, link);
    p->idle_bytes -= fwr_nvdec_shape_bytes(&s->most);
    p->counts.idle--;
}

static void retire_oldest(fwr_nvdec_pool *p) {
    fwr_nvdec_session *s = TAILQ_FIRST(&p->idle);

    remove_idle(p, s);
    TAILQ_INSERT_TAIL(&p->closing, s, link);
}

static void serve(fwr_nvdec_pool *p, waiter *w, fwr_nvdec_session *s) {
    w->session = s;
    TAILQ_REMOVE(&p->waiters, w, link);
    fwr_cond_broadcast(&p->served);
}

/* Gives a decoder to the first waiter that it fits, or else keeps it. */
static void offer(fwr_nvdec_pool *p, fwr_nvdec_session *s) {
    waiter *w;

    TAILQ_FOREACH(w, &p->waiters, link) {
        if (fwr_nvdec_shape_fits(&w->shape, &s->most)) {
            serve(p, w, s);
            return;
        }
    }

    s->idle_since = fwr_now();
    TAILQ_INSERT_TAIL(&p->idle, s, link);
    p->idle_bytes += fwr_nvdec_shape_bytes(&s->most);
    p->counts.idle++;
    while (p->counts.idle > MAX_IDLE ||
           (p->counts.idle > 1 && p->idle_bytes > p->device->info.memory / IDLE_MEMORY_DIVISOR))
        retire_oldest(p);
}

static bool is_within(const fwr_nvdec_shape *shape, const fwr_cuvid_caps *caps) {
    const unsigned width = (unsigned)shape->width, height = (unsigned)shape->height;

    return caps->supported && width >= caps->min_width && width <= caps->max_width &&
           height >= caps->min_height && height <= caps->max_height &&
           width * height / 256 <= caps->max_macroblocks;
}

static fwr_nvdec_shape with_room(fwr_nvdec_pool *p, const fwr_nvdec_shape *shape) {
    const kind_state *state = state_of(p, shape->kind);
    const fwr_nvdec_shape most = {shape->kind, FWR_MAX(shape->width, state->width),
                                  FWR_MAX(shape->height, state->height), state->surfaces};
    const bool large = FWR_MAX(shape->width, shape->height) > ROOMY_SIDE;

    return !large && is_within(&most, &state->caps) ? most : *shape;
}

/* False if nothing waits to be closed. */
static bool close_one(fwr_nvdec_pool *p) {
    fwr_nvdec_session *s = TAILQ_FIRST(&p->closing);

    if (s) {
        TAILQ_REMOVE(&p->closing, s, link);
        fwr_unlock(&p->lock);
        fwr_nvdec_session_close(s);
        fwr_lock(&p->lock);
        p->counts.closed++;
        return true;
    }
    if (!p->codec_count)
        return false;

    AVCodecContext *codec = p->codecs[--p->codec_count];
    fwr_unlock(&p->lock);
    if (!atomic_load(&p->device->abandoned))
        avcodec_free_context(&codec);
    fwr_lock(&p->lock);
    return true;
}

/* If memory is short, the decoders that nobody uses go first, and the waiter gets another try. */
static void open_for_first_waiter(fwr_nvdec_pool *p) {
    const fwr_nvdec_shape shape = TAILQ_FIRST(&p->waiters)->shape, most = with_room(p, &shape);
    fwr_nvdec_session *s;

    fwr_unlock(&p->lock);
    const fwr_status status = fwr_nvdec_session_open(p->device, &shape, &most, &s);
    fwr_lock(&p->lock);

    waiter *w = TAILQ_FIRST(&p->waiters);
    if (status == FWR_OK) {
        p->counts.opened++;
        offer(p, s);
    } else if (status == FWR_ERR_MEMORY &&
               (p->counts.idle || !TAILQ_EMPTY(&p->closing) || p->codec_count)) {
        while (p->counts.idle)
            retire_oldest(p);
        while (close_one(p))
            continue;
    } else if (w && fwr_nvdec_shape_fits(&shape, &w->shape)) {
        fwr_first_error_keep(&w->error, status);
        serve(p, w, NULL);
    }
}

static void *run_thread(void *argument) {
    fwr_nvdec_pool *p = argument;
    const fwr_log *outer = fwr_av_enter(NULL);

    fwr_lock(&p->lock);
    for (;;) {
        const fwr_nvdec_session *oldest = TAILQ_FIRST(&p->idle);
        const int64_t expiry = oldest ? oldest->idle_since + IDLE_LIMIT : fwr_now() + IDLE_LIMIT;

        if (!TAILQ_EMPTY(&p->waiters))
            open_for_first_waiter(p);
        else if (oldest && (p->stopping || fwr_now() >= expiry))
            retire_oldest(p);
        else if (close_one(p))
            continue;
        else if (p->stopping)
            break;
        else
            fwr_cond_wait(&p->has_work, &p->lock, expiry);
    }
    fwr_unlock(&p->lock);
    fwr_av_leave(outer);
    return NULL;
}

static fwr_status wake_thread(fwr_nvdec_pool *p) {
    fwr_cond_signal(&p->has_work);
    return p->thread.started ? FWR_OK : fwr_thread_start(&p->thread, "fwr-nvdec", run_thread, p);
}

static void destroy(fwr_nvdec_pool *p) {
    fwr_lock(&p->lock);
    p->stopping = true;
    fwr_cond_signal(&p->has_work);
    fwr_unlock(&p->lock);

    fwr_thread_join(&p->thread);
    fwr_cond_destroy(&p->has_work);
    fwr_cond_destroy(&p->served);
    fwr_mutex_destroy(&p->lock);
    free(p);
}

fwr_status fwr_nvdec_pool_create(fwr_device *device) {
    fwr_nvdec_pool *p = calloc(1, sizeof *p);

    if (!p)
        return fwr_out_of_memory();
    p->device = device;
    fwr_mutex_init(&p->lock);
    fwr_cond_init(&p->has_work);
    fwr_cond_init(&p->served);
    TAILQ_INIT(&p->waiters);
    TAILQ_INIT(&p->idle);
    TAILQ_INIT(&p->closing);
    device->nvdec_pool = p;
    device->destroy_nvdec_pool = destroy;
    return FWR_OK;
}

bool fwr_nvdec_pool_is_usable(const fwr_device *device) {
    return device->nvdec_pool && fwr_cuvid_load();
}

fwr_cuvid_caps fwr_nvdec_pool_caps(fwr_device *device, fwr_nvdec_kind kind) {
    if (!fwr_nvdec_pool_is_usable(device))
        return (fwr_cuvid_caps){0};

    fwr_nvdec_pool *p = device->nvdec_pool;
    kind_state *state = state_of(p, kind);
    fwr_cuvid_caps caps = {.codec = (unsigned)kind.codec,
                           .chroma = (unsigned)kind.chroma,
                           .depth_minus_8 = (unsigned)kind.depth - 8};

    fwr_lock(&p->lock);
    if (!state->asked) {
        fwr_unlock(&p->lock);
        const bool entered = device->ops->enter(device);
        const bool answered = fwr_cuvid_load()->get_caps(&caps) == 0;
        device->ops->leave(entered);
        fwr_lock(&p->lock);

        if (answered)
            state->caps = caps;
        state->asked |= answered;
    }
    caps = state->caps;
    fwr_unlock(&p->lock);
    return caps;
}

static bool has_size(const fwr_nvdec_session *s, const fwr_nvdec_shape *shape) {
    return s->width == shape->width && s->height == shape->height;
}

/* One that has the size already, or else the smallest. Of equals the newest, so that the others
 * can expire. */
static fwr_nvdec_session *take_idle(fwr_nvdec_pool *p, const fwr_nvdec_shape *shape) {
    fwr_nvdec_session *s, *best = NULL;
    size_t least = SIZE_MAX;

    TAILQ_FOREACH(s, &p->idle, link) {
        const size_t cost = has_size(s, shape) ? 0 : fwr_nvdec_shape_bytes(&s->most);

        if (fwr_nvdec_shape_fits(shape, &s->most) && cost <= least) {
            best = s;
            least = cost;
        }
    }
    if (best)
        remove_idle(p, best);
    return best;
}

static fwr_status wait_for_session(fwr_nvdec_pool *p, const fwr_nvdec_shape *shape,
                                   const atomic_bool *interrupted, fwr_nvdec_session **session) {
    waiter w = {.shape = *shape};

    FWR_TRY(wake_thread(p));
    TAILQ_INSERT_TAIL(&p->waiters, &w, link);
    while (!w.session) {
        FWR_TRY(fwr_first_error_status(&w.error));
        if (interrupted && atomic_load(interrupted)) {
            TAILQ_REMOVE(&p->waiters, &w, link);
            return fwr_fail(FWR_CANCELLED, "the wait for a decoder was interrupted");
        }
        fwr_cond_wait(&p->served, &p->lock, fwr_deadline(INTERRUPT_POLL));
    }
    *session = w.session;
    return FWR_OK;
}

static fwr_status borrow(fwr_nvdec_pool *p, const fwr_nvdec_shape *shape,
                         const atomic_bool *interrupted, fwr_nvdec_session **session) {
    kind_state *state = state_of(p, shape->kind);
    fwr_status status = FWR_OK;

    fwr_lock(&p->lock);
    if (FWR_MAX(shape->width, shape->height) <= ROOMY_SIDE) {
        state->width = FWR_MAX(state->width, shape->width);
        state->height = FWR_MAX(state->height, shape->height);
        state->surfaces = FWR_MAX(state->surfaces, shape->surfaces);
    }
    *session = take_idle(p, shape);
    if (!*session)
        status = wait_for_session(p, shape, interrupted, session);
    if (*session && !has_size(*session, shape))
        p->counts.reconfigured++;
    else if (*session && (*session)->last_surface >= 0)
        p->counts.reused++;
    fwr_unlock(&p->lock);
    return status;
}

fwr_status fwr_nvdec_pool_check(fwr_device *device, const fwr_nvdec_shape *shape) {
    const fwr_cuvid_caps caps = fwr_nvdec_pool_caps(device, shape->kind);

    if (!is_within(shape, &caps))
        return fwr_fail(FWR_ERR_UNSUPPORTED, "NVDEC does not decode this video at %dx%d",
                        shape->width, shape->height);
    return FWR_OK;
}

fwr_status fwr_nvdec_pool_acquire(fwr_device *device, const fwr_nvdec_shape *shape,
                                  const atomic_bool *interrupted, fwr_nvdec_session **session) {
    FWR_TRY(fwr_nvdec_pool_check(device, shape));

    /* Those that cannot be reconfigured are closed last, or a new one would wait for that. */
    struct session_list refused = TAILQ_HEAD_INITIALIZER(refused);
    fwr_status status = borrow(device->nvdec_pool, shape, interrupted, session);

    while (*session && !has_size(*session, shape) &&
           fwr_nvdec_session_reconfigure(*session, shape) != FWR_OK) {
        TAILQ_INSERT_TAIL(&refused, *session, link);
        status = borrow(device->nvdec_pool, shape, interrupted, session);
    }

    for (fwr_nvdec_session *s = TAILQ_FIRST(&refused), *next; s; s = next) {
        next = TAILQ_NEXT(s, link);
        fwr_nvdec_pool_release(s);
    }
    return status;
}

void fwr_nvdec_pool_release(fwr_nvdec_session *s) {
    fwr_nvdec_pool *p = s->device->nvdec_pool;

    fwr_lock(&p->lock);
    if (s->broken)
        TAILQ_INSERT_TAIL(&p->closing, s, link);
    else
        offer(p, s);
    if (!TAILQ_EMPTY(&p->closing))
        fwr_cond_signal(&p->has_work);
    fwr_unlock(&p->lock);
}

void fwr_nvdec_pool_free_codec(fwr_device *device, AVCodecContext **codec) {
    fwr_nvdec_pool *p = device->nvdec_pool;

    if (p) {
        fwr_av_attach_log(*codec, NULL);
        fwr_lock(&p->lock);
        if (p->codec_count < MAX_CLOSING_CODECS && wake_thread(p) == FWR_OK) {
            p->codecs[p->codec_count++] = *codec;
            *codec = NULL;
        }
        fwr_unlock(&p->lock);
    }
    avcodec_free_context(codec);
}

int64_t fwr_nvdec_pool_add_load(fwr_device *device, int64_t pixels) {
    return pixels + (device->nvdec_pool ? atomic_fetch_add(&device->nvdec_pool->load, pixels) : 0);
}

fwr_nvdec_counts fwr_nvdec_pool_counts(fwr_device *device) {
    fwr_nvdec_pool *p = device->nvdec_pool;

    fwr_lock(&p->lock);
    const fwr_nvdec_counts counts = p->counts;
    fwr_unlock(&p->lock);
    return counts;
}
