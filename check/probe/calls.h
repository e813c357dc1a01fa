/* What each call of the driver does, and where its arguments are in what CUPTI shows of it. */
#ifndef CHECK_PROBE_CALLS_H
#define CHECK_PROBE_CALLS_H

#include "driver.h"

/* What `argument` points at, or what else is to be done. */
typedef enum arg_layout {
    ARGS_PLAIN,
    ARGS_KERNEL,        /* a function */
    ARGS_KERNEL_CONFIG, /* the same, with the stream in a configuration */
    ARGS_GET_FUNCTION,  /* a name, of which the first argument gets the function */
    ARGS_GET_KERNEL,    /* a kernel, likewise */
    ARGS_LOAD,          /* a function */
    ARGS_HOST_MEMORY,   /* the host's end of a copy */
    ARGS_ANY_MEMORY,    /* to and from, which are the first two arguments */
    ARGS_COPY_2D,
    ARGS_COPY_3D,
    ARGS_OBJECT, /* an event */
    ARGS_VALUE,  /* an address, which a value follows */
    ARGS_MEMORY_OPERATIONS,
    ARGS_HOST_FUNCTION, /* which its data follows */
    ARGS_STREAM_CALLBACK,
    ARGS_HOST_NODE,
    ARGS_HOST_NODE_READ,
    ARGS_ANY_NODE,
    ARGS_INSTANTIATE, /* a graph, of which the first argument gets the executable */
    ARGS_UPDATE,      /* a graph, which goes into the executable that is the first argument */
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
    bool query;           /* only asks whether a wait of its kind would return */
} call_info;

/* Learns CUPTI's numbers for the calls, which differ between its versions. */
void calls_index(void);

/* NULL for a call of no interest. Says whether its null stream is the thread's own. */
const call_info *calls_lookup(CUpti_CallbackId id, bool *per_thread);

#endif
