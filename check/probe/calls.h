/* What each call of the driver does, and where its arguments are in what CUPTI shows of it. */
#ifndef CHECK_PROBE_CALLS_H
#define CHECK_PROBE_CALLS_H

#include "driver.h"

/* What `argument` points at, or what else is to be done. */
typedef enum call_shape {
    SHAPE_PLAIN,
    SHAPE_KERNEL,        /* a function */
    SHAPE_KERNEL_CONFIG, /* the same, with the stream in a configuration */
    SHAPE_GET_FUNCTION,  /* a name, of which the first argument gets the function */
    SHAPE_GET_KERNEL,    /* a kernel, likewise */
    SHAPE_LOAD,          /* a function */
    SHAPE_HOST_MEMORY,   /* the host's end of a copy */
    SHAPE_ANY_MEMORY,    /* to and from, which are the first two arguments */
    SHAPE_COPY_2D,
    SHAPE_COPY_3D,
    SHAPE_OBJECT, /* an event */
    SHAPE_VALUE,  /* an address, which a value follows */
    SHAPE_MEMORY_OPERATIONS,
    SHAPE_HOST_FUNCTION, /* which its data follows */
    SHAPE_STREAM_CALLBACK,
    SHAPE_HOST_NODE,
    SHAPE_HOST_NODE_READ,
    SHAPE_ANY_NODE,
    SHAPE_INSTANTIATE, /* a graph, of which the first argument gets the executable */
    SHAPE_UPDATE,      /* a graph, which goes into the executable that is the first argument */
    SHAPE_GRAPH,       /* an executable graph */
    SHAPE_END_STREAM,
    SHAPE_LIMIT,
} call_shape;

enum {
    NO_STREAM = -1,
    NULL_STREAM = -2,
};

typedef struct call_form {
    const char *name;
    call_kind kind;
    work_kind work;
    call_shape shape;
    int stream, argument; /* offsets */
    bool query;           /* only asks whether a wait of its kind would return */
} call_form;

/* Learns CUPTI's numbers for the calls, which differ between its versions. */
void calls_index(void);

/* NULL for a call of no interest. Says whether its null stream is the thread's own. */
const call_form *calls_form(CUpti_CallbackId id, bool *per_thread);

#endif
