/* A small pipeline of grey frames around the stage under test, and that stage in every form. */
#ifndef TESTS_KERNEL_FIXTURE_H
#define TESTS_KERNEL_FIXTURE_H

#include "device/device.h"
#include "support/driver.h"

enum {
    WIDTH = 45,
    HEIGHT = 19,
    FRAMES = 40,
    RIG_INPUTS = 3
};

typedef enum code_form {
    FORM_TWIN,
    FORM_SOURCE,
    FORM_PTX,
    FORM_CUBIN,
    FORM_FAT_BINARY,
    FORM_LAUNCH,
    FORM_CAPTURE,
    FORM_GRAPH,
    FORM_GRAPH_IN_PLACE,
    FORMS
} code_form;

typedef struct test_rig {
    fwr_pipeline *pipeline;
    fwr_port *inputs[RIG_INPUTS];
    int input_count;
    const char *log; /* every line so far */

    /* What reached the sink, at most 2 * WIDTH by 2 * HEIGHT. */
    uint8_t frames[FRAMES][2 * HEIGHT][2 * WIDTH];
    fwr_image stamps[FRAMES];
    int received;

    /* For the forms that launch by themselves. */
    fwr_module *module;
    fwr_function *function;
    fwr_stream *stream;
    void *graph;
    fwr_image graph_inputs[RIG_INPUTS], graph_output;
    void *graph_args;
    int launch_calls;
} test_rig;

extern test_rig rig;

/* Call it first in main(). */
void rig_init(void);

/* Input i is WIDTH - 7 * i by HEIGHT - 3 * i. */
void rig_open(int input_count);
/* Also a cmocka teardown. */
int rig_close(void **state);
#define rig_test(name) cmocka_unit_test_teardown(name, rig_close)

/* Gives `params` the kernel "combine" or "accumulate" of kernels.cu in that form. */
void rig_use_form(fwr_kernel_params *params, code_form form, const char *kernel);
const char *rig_form_name(code_form form);

/* Adds "combine" in a form that the device under test needs no compiler for. */
fwr_port *rig_add_combine(fwr_port *source, fwr_kernel_params *params);

/* The forms of the device under test. */
#define FIRST_FORM (test_on_cuda() ? FORM_SOURCE : FORM_TWIN)
#define FOR_EACH_FORM(form) \
    for (code_form form = FIRST_FORM; (form) < (test_on_cuda() ? FORMS : FORM_SOURCE); (form)++)

/* Makes a CUDA context current on this thread, and returns the one that was; NULL on the CPU. */
void *rig_swap_context(void *context);

uint8_t rig_pixel(int input, int frame, int x, int y);

/* Adds the sink that keeps what comes out of `port`, and starts. */
fwr_status rig_start(fwr_port *port);
/* Frame n has the time stamp 10 * n, in hundredths of a second, and the tag 1000 + n. */
fwr_status rig_push(int frame, const fwr_values *values);
/* Pushes FRAMES frames and finishes; returns the pipeline's failure, or else a push's. */
fwr_status rig_run(void);

/* Compares every frame with `expected`. */
void rig_check(const char *what, int width, int height, int (*expected)(int frame, int x, int y));
/* What to expect of a stage that passes its first input on. */
int rig_unchanged(int frame, int x, int y);

/* Asserts that `port` could not be added or started, and that the message has this in it. */
#define assert_refused(port, status, part)                       \
    do {                                                         \
        assert_status(rig_start(port), status);                  \
        assert_contains(fwr_pipeline_error(rig.pipeline), part); \
    } while (0)

/* A launch of one of the kernels over a picture of any size that the rig has. */
fwr_launch rig_launch_of(fwr_function *function, const void *args, size_t size);
void rig_load(const char *symbol);

#endif
