/* Reads the arguments of a driver call as it begins, and its results as it ends. */
#ifndef CHECK_PROBE_ARGUMENTS_H
#define CHECK_PROBE_ARGUMENTS_H

#include "calls.h"

typedef struct open_call {
    trace_call call;
    const call_info *info;
    CUcontext context;
    CUstream stream;
    bool queues;        /* on a stream that is not being captured */
    void *patched_copy; /* of an argument, which the driver gets instead */
    void *original;     /* the program's argument, restored as the call ends */
} open_call;

/* `open` arrives with `info` and with the fields that CUPTI gives for every call. */
void arguments_begin(open_call *open, const CUpti_CallbackData *data, bool per_thread);
/* Returns whether the call has put work on its stream. */
bool arguments_end(open_call *open, const CUpti_CallbackData *data, bool succeeded);

#endif
