/* The launcher for the user's .launch function, which is called for each frame or replayed from a
 * stream capture.
 *
 * A capture freezes its pointers and values. So there is one for each set of buffers that frames
 * have used, and it is captured again when the values differ. */
#include "stages/kernel/function_launcher.h"

#include "device/cuda/context.h"
#include "stages/kernel/graph_validate.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_CAPTURES = 128
};

typedef struct capture {
    CUgraphExec exec;
    int64_t last_use; /* zero while `args` does not describe `exec` */
    fwr_kernel_args args;
} capture;

typedef struct function_launcher {
    fwr_launcher launcher;
    const fwr_stage *stage;
    int (*launch)(void *user, const fwr_kernel_args *args, void *stream);
    void *user;

    capture *captures; /* NULL unless the user opted in */
    int64_t runs;
} function_launcher;

static bool same_buffers(const fwr_kernel_args *a, const fwr_kernel_args *b) {
    if (a->output.data[0] != b->output.data[0])
        return false;
    for (int i = 0; i < a->input_count; i++) {
        if (a->input[i].data[0] != b->input[i].data[0])
            return false;
    }
    return true;
}

/* The capture for these buffers or, failing that, the least recently used one. */
static capture *find_capture(const function_launcher *f, const fwr_kernel_args *args) {
    capture *least_recent = f->captures;

    for (capture *c = f->captures; c < f->captures + MAX_CAPTURES; c++) {
        if (!c->exec || same_buffers(&c->args, args))
            return c;
        if (c->last_use < least_recent->last_use)
            least_recent = c;
    }
    return least_recent;
}

/* In thread-local mode, since the global one would forbid calls on the application's threads. */
static fwr_status capture_graph(const function_launcher *f, const fwr_step *step,
                                const fwr_kernel_args *args, CUgraph *graph) {
    CUstream stream = (CUstream)step->stream;

    FWR_TRY(fwr_cuda_check(fwr_cuda.capture_begin(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
                           "cuStreamBeginCapture"));
    const int result = f->launch(f->user, args, stream);
    const fwr_status status =
        fwr_cuda_check(fwr_cuda.capture_end(stream, graph), "cuStreamEndCapture");

    if (status != FWR_OK)
        return fwr_fail(status,
                        "its .launch function cannot be captured: %s; have it only queue work on "
                        "its stream, or leave out .capture",
                        fwr_last_error());
    FWR_TRY(fwr_callback_status(result, ".launch", step));
    return fwr_validate_cuda_graph(*graph);
}

static fwr_status adopt_graph(capture *c, CUgraph graph) {
    CUgraphExecUpdateResultInfo why;

    if (c->exec && fwr_cuda.exec_update(c->exec, graph, &why) == CUDA_SUCCESS)
        return FWR_OK;

    /* The driver keeps what a launch still in flight needs. */
    if (c->exec)
        fwr_cuda.exec_destroy(c->exec);
    c->exec = NULL;
    return fwr_cuda_check(fwr_cuda.exec_create(&c->exec, graph, 0), "cuGraphInstantiate");
}

static fwr_status capture_again(const function_launcher *f, const fwr_step *step,
                                const fwr_kernel_args *args, capture *c) {
    CUgraph graph = NULL;
    fwr_status status = capture_graph(f, step, args, &graph);

    c->last_use = 0;
    c->args = *args;
    if (status == FWR_OK)
        status = adopt_graph(c, graph);
    if (graph)
        fwr_cuda.graph_destroy(graph);
    return status;
}

static fwr_status function_run(fwr_launcher *launcher, const fwr_step *step,
                               fwr_kernel_args *args) {
    function_launcher *f = (function_launcher *)launcher;

    /* Libraries initialise themselves in their first call, with driver calls that a capture
     * forbids. */
    if (!f->captures || f->runs++ == 0)
        return fwr_callback_status(f->launch(f->user, args, step->stream), ".launch", step);

    capture *c = find_capture(f, args);
    if (!c->last_use || !same_buffers(&c->args, args) ||
        memcmp(c->args.values, args->values, (size_t)args->values_size) != 0)
        FWR_TRY(capture_again(f, step, args, c));
    c->last_use = f->runs;
    return fwr_cuda_check(fwr_cuda.exec_launch(c->exec, (CUstream)step->stream), "cuGraphLaunch");
}

static void function_destroy(fwr_launcher *launcher) {
    function_launcher *f = (function_launcher *)launcher;
    const bool entered = fwr_cuda_enter(f->stage->device);

    for (int i = 0; f->captures && i < MAX_CAPTURES; i++) {
        if (f->captures[i].exec)
            fwr_cuda.exec_destroy(f->captures[i].exec);
    }
    fwr_cuda_leave(entered);
    free(f->captures);
    free(f);
}

fwr_status fwr_function_launcher_create(const fwr_stage *stage, const fwr_kernel_params *params,
                                        fwr_launcher **launcher) {
    function_launcher *f = malloc(sizeof *f);

    if (!f)
        return fwr_out_of_memory();
    *f = (function_launcher){
        .launcher = {.run = function_run, .destroy = function_destroy},
        .stage = stage,
        .launch = params->launch,
        .user = params->user,
        .captures = params->capture ? calloc(MAX_CAPTURES, sizeof(capture)) : NULL,
    };
    *launcher = &f->launcher;
    return params->capture && !f->captures ? fwr_out_of_memory() : FWR_OK;
}
