/* What the files of the fake driver share. One lock guards all its state. */
#ifndef TESTS_FAKE_CUDA_FAKE_H
#define TESTS_FAKE_CUDA_FAKE_H

#include "controls.h"

#include <cuda.h>
#include <pthread.h>

typedef enum fake_kind {
    FAKE_BLOCK,
    FAKE_STREAM,
    FAKE_EVENT,
    FAKE_MODULE,
    FAKE_TEXTURE,
    FAKE_GRAPH,
    FAKE_EXEC,
    FAKE_KINDS
} fake_kind;

/* The first member of every object that has a handle. */
typedef struct fake_object {
    struct fake_object *next;
} fake_object;

/* One entry of a stream's queue, or one node's work. Addresses are the host's. */
typedef struct fake_work {
    enum {
        WORK_NOTHING,
        WORK_COPY,
        WORK_FILL,
        WORK_KERNEL,
        WORK_SIGNAL,
        WORK_WAIT
    } type;

    char *to;
    const char *from;
    size_t to_stride, from_stride, bytes, rows;
    unsigned char value;

    CUevent event;
    uint64_t recording;

    bool (*run)(const void *args);
    _Alignas(16) unsigned char args[4096];
} fake_work;

extern pthread_mutex_t fake_lock;
extern fake_object *fake_objects[FAKE_KINDS];

/* What every call gives once a kernel has crashed. */
extern CUresult fake_sticky_error;

_Noreturn void fake_abort(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Holds the lock until the calling function returns. */
#define FAKE_LOCKED() \
    __attribute__((cleanup(fake_unlock), unused)) const int held = pthread_mutex_lock(&fake_lock)

/* Likewise, for calls that need a current context. */
#define FAKE_IN_CONTEXT()        \
    fake_need_context(__func__); \
    FAKE_LOCKED()

void fake_unlock(const int *held);
void fake_need_context(const char *call);

/* All that follows needs the lock. */

/* A zeroed, listed object; NULL when the test asked for this creation to fail. */
void *fake_create(fake_kind kind, size_t size);
/* Both abort unless the object is listed. Taking it off the list does not free it. */
void fake_check(fake_kind kind, const void *object, const char *call);
void fake_unregister(fake_kind kind, void *object, const char *call);

/* Waits for all that is queued on every stream, and keeps launches out meanwhile. */
void fake_stall(void);
void fake_wait_to_launch(void);
int fake_stalled_threads(void);

/* Queues a copy of the work, or adds it to the graph that the stream is capturing. */
CUresult fake_queue(CUstream stream, const fake_work *work);
/* NULL unless the stream is capturing. */
CUgraph fake_capture_of(CUstream stream);
CUresult fake_stream_wait(CUstream stream);
void fake_close_default_stream(void);

void fake_define(const fake_kernel *kernel);
CUresult fake_kernel_work(const CUDA_KERNEL_NODE_PARAMS *params, fake_work *work);

CUgraph fake_graph_create(void);
CUgraphNode fake_graph_add(CUgraph graph, CUgraphNodeType type, const fake_work *work);

#endif
