/* What each driver call does, and where its arguments are in CUPTI's parameter struct. */
#ifndef CHECK_PROBE_CALLS_H
#define CHECK_PROBE_CALLS_H

#include "driver.h"

/* What the offset `argument` points at, and so how the call is decoded. */
typedef enum arg_layout {
    ARGS_PLAIN,
    ARGS_KERNEL,        /* a function */
    ARGS_KERNEL_CONFIG, /* the same, with the stream in a configuration */
    ARGS_GET_FUNCTION,  /* a name; the first argument receives the function */
    ARGS_GET_KERNEL,    /* a kernel, likewise */
    ARGS_LOAD,          /* a function */
    ARGS_HOST_MEMORY,   /* the host side of a copy */
    ARGS_ANY_MEMORY,    /* destination and source, the first two arguments */
    ARGS_COPY_2D,
    ARGS_COPY_3D,
    ARGS_OBJECT, /* an event */
    ARGS_VALUE,  /* an address, followed by a value */
    ARGS_MEMORY_OPERATIONS,
    ARGS_HOST_FUNCTION, /* followed by its user data */
    ARGS_STREAM_CALLBACK,
    ARGS_HOST_NODE,
    ARGS_HOST_NODE_READ,
    ARGS_ANY_NODE,
    ARGS_INSTANTIATE, /* a graph; the first argument receives the executable */
    ARGS_UPDATE,      /* a graph, to update the executable in the first argument */
    ARGS_GRAPH,       /* an executable graph */
    ARGS_END_STREAM,
    ARGS_LIMIT,
} arg_layout;

enum {
    NO_STREAM = -1,
    NULL_STREAM = -2,
};

typedef struct call_info {
    const char *name;
    call_kind kind;
    work_kind work;
    arg_layout layout;
    int stream, argument; /* offsets */
    bool query;           /* only tests whether a wait of its kind would return */
} call_info;

/* Indexes the table by CUPTI's callback IDs, which differ between its versions. */
void calls_index(void);

/* NULL for a call of no interest. Sets whether its null stream is the per-thread default stream. */
const call_info *calls_lookup(CUpti_CallbackId id, bool *per_thread);

#endif
