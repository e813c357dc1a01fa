/* The fixture of the kernel tests: a small pipeline of grey frames around the stage under test, and
 * that stage with every kind of code. */
#ifndef TESTS_KERNEL_FIXTURE_H
#define TESTS_KERNEL_FIXTURE_H

#include "device/device.h"
#include "support/driver.h"

enum {
    WIDTH = 45,
    HEIGHT = 19,
    FRAMES = 40,
    FIXTURE_INPUTS = 3
};

typedef enum code_kind {
    KIND_CPU,
    KIND_SOURCE,
    KIND_PTX,
    KIND_CUBIN,
    KIND_FAT_BINARY,
    KIND_LAUNCH,
    KIND_CAPTURE,
    KIND_GRAPH,
    KIND_GRAPH_IN_PLACE,
    KINDS
} code_kind;

typedef struct kernel_fixture {
    fwr_pipeline *pipeline;
    fwr_port *inputs[FIXTURE_INPUTS];
    int input_count;
    const char *log; /* every line so far */

    /* What reached the sink, at most 2 * WIDTH by 2 * HEIGHT. */
    uint8_t frames[FRAMES][2 * HEIGHT][2 * WIDTH];
    fwr_image metadata[FRAMES];
    int received;

    /* For the kinds that launch by themselves. */
    fwr_module *module;
    fwr_function *function;
    fwr_stream *stream;
    void *graph;
    fwr_image graph_inputs[FIXTURE_INPUTS], graph_output;
    void *graph_args;
    int launch_calls;
} kernel_fixture;

extern kernel_fixture fixture;

/* Call it first in main(). */
void fixture_init(void);

/* Input i is WIDTH - 7 * i by HEIGHT - 3 * i. */
void fixture_open(int input_count);
/* Also a cmocka teardown. */
int fixture_close(void **state);
#define fixture_test(name) cmocka_unit_test_teardown(name, fixture_close)

/* Gives `params` the kernel "combine" or "accumulate" of kernels.cu as that kind of code. */
void fixture_use_kind(fwr_kernel_params *params, code_kind kind, const char *kernel);
const char *fixture_kind_name(code_kind kind);

/* Adds "combine" as a kind that the device under test needs no compiler for. */
fwr_port *fixture_add_combine(fwr_port *source, fwr_kernel_params *params);

/* The kinds that the device under test runs. */
#define FIRST_KIND (test_on_cuda() ? KIND_SOURCE : KIND_CPU)
#define FOR_EACH_KIND(kind) \
    for (code_kind kind = FIRST_KIND; (kind) < (test_on_cuda() ? KINDS : KIND_SOURCE); (kind)++)

/* Makes a CUDA context current on this thread, and returns the one that was; NULL on the CPU. */
void *fixture_swap_context(void *context);

uint8_t fixture_pixel(int input, int frame, int x, int y);

/* Adds the sink that keeps what comes out of `port`, and starts. */
fwr_status fixture_start(fwr_port *port);
/* Frame n has the timestamp 10 * n, in hundredths of a second, and the tag 1000 + n. */
fwr_status fixture_push(int frame, const fwr_values *values);
/* Pushes FRAMES frames and finishes; returns the pipeline's failure, or else a push's. */
fwr_status fixture_run(void);

/* Compares every frame with `expected`. */
void fixture_check(const char *what, int width, int height,
                   int (*expected)(int frame, int x, int y));
/* What to expect of a stage that passes its first input on. */
int fixture_unchanged(int frame, int x, int y);

/* Asserts that `port` could not be added or started, and that the message has this in it. */
#define assert_refused(port, status, part)                           \
    do {                                                             \
        assert_status(fixture_start(port), status);                  \
        assert_contains(fwr_pipeline_error(fixture.pipeline), part); \
    } while (0)

/* A launch of one of the kernels that covers a picture of any of the fixture's sizes. */
fwr_launch fixture_launch_of(fwr_function *function, const void *args, size_t size);
void fixture_load(const char *symbol);

#endif
