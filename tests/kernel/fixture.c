/* Builds, feeds and checks the tests' pipelines, and gives the fake driver its mock kernels. */
#include "fixture.h"

#include "base/error.h"
#include "pixels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef FWR_HAVE_CUDA
#include "device/cuda/context.h"
#include "stages/kernel/code.h"
#endif

#define MANGLED_ACCUMULATE "_Z10accumulate15fwr_kernel_args"

extern const unsigned char test_user_kernels[];

kernel_fixture fixture;

static const char source_path[] = "tests/kernel/kernels.cu";

static int each_pixel(void (*pixel)(const fwr_kernel_args *, int, int),
                      const fwr_kernel_args *given) {
    fwr_kernel_args args = *given;

    args.scratch = fake_host_pointer(args.scratch);
    args.output.data[0] = fake_host_pointer(args.output.data[0]);
    for (int i = 0; i < args.input_count; i++)
        args.input[i].data[0] = fake_host_pointer(args.input[i].data[0]);

    for (int y = 0; y < args.output.height; y++) {
        for (int x = 0; x < args.output.width; x++)
            pixel(&args, x, y);
    }
    return 0;
}

#define CPU_VERSION_AND_MOCKS(name)                                     \
    static int name##_on_cpu(void *user, const fwr_kernel_args *args) { \
        (void)user;                                                     \
        return each_pixel(name##_pixel, args);                          \
    }                                                                   \
    static bool name##_mock(const void *args) {                         \
        return each_pixel(name##_pixel, args) == 0;                     \
    }                                                                   \
    static bool name##_indirect_mock(const void *pointer) {             \
        return name##_mock(fake_host_pointer(*(void *const *)pointer)); \
    }

CPU_VERSION_AND_MOCKS(combine)
CPU_VERSION_AND_MOCKS(accumulate)

void fixture_init(void) {
    setenv("FRAMEWEIR_CACHE", test_scratch("cache"), 1);
    test_driver_watch();
    test_device();
}

static void define_mocks(code_kind kind, size_t input_count) {
    const fake_controls *fake = test_fake();
    const bool trimmed =
        kind == KIND_PTX || kind == KIND_CUBIN || (kind == KIND_SOURCE && input_count <= 4);
    const size_t size = trimmed ? offsetof(fwr_kernel_args, input[4]) : sizeof(fwr_kernel_args);

    if (!fake)
        return;
    fake->define(&(fake_kernel){"combine", combine_mock, size, 0});
    fake->define(&(fake_kernel){MANGLED_ACCUMULATE, accumulate_mock, size, 0});
    fake->define(&(fake_kernel){"combine_indirectly", combine_indirect_mock, sizeof(void *), 0});
    fake->define(
        &(fake_kernel){"accumulate_indirectly", accumulate_indirect_mock, sizeof(void *), 0});
}

static fwr_image input_shape(int input) {
    return (fwr_image){.width = WIDTH - 7 * input, .height = HEIGHT - 3 * input};
}

void fixture_open(int input_count) {
    fixture_close(NULL);
    /* Only the building thread logs in these pipelines. */
    fixture.log = "";
    fixture.pipeline = fwr_pipeline_create(
        test_device(), fwr_pipeline_params(.log = {test_append_line, (void *)&fixture.log}));
    fixture.input_count = input_count;
    for (int i = 0; i < input_count; i++)
        fixture.inputs[i] = fwr_add_input(
            fixture.pipeline,
            fwr_input_params(.width = input_shape(i).width, .height = input_shape(i).height,
                             .format = FWR_GRAY8, .time_base = {1, 100}));
}

fwr_launch fixture_launch_of(fwr_function *function, const void *args, size_t size) {
    fwr_launch launch = {.function = function,
                         .grid = {WIDTH / 4 + 1, HEIGHT / 4 + 1, 1},
                         .block = {8, 8, 1},
                         .args_size = (unsigned)size};

    memcpy(launch.args, args, size);
    return launch;
}

#ifdef FWR_HAVE_CUDA
static fwr_code compiled;

static void *device_block(size_t size) {
    void *block;

    assert_ok(test_device()->ops->alloc(test_device(), FWR_MEMORY_DEVICE, size, &block));
    return block;
}

void fixture_load(const char *symbol) {
    fwr_device *device = test_device();

    assert_ok(device->ops->bind_thread(device));
    assert_ok(device->ops->module_load(device, test_user_kernels, &fixture.module));
    assert_ok(device->ops->function_get(device, fixture.module, symbol, &fixture.function));
    assert_ok(device->ops->stream_create(device, false, &fixture.stream));
}

static int launch_function(void *user, const fwr_kernel_args *args, void *stream) {
    const fwr_launch launch = fixture_launch_of(fixture.function, args, sizeof *args);
    (void)user;

    fixture.launch_calls++;
    return (int)test_device()->ops->launch(test_device(), stream, &launch);
}

static void use_graph(fwr_kernel_params *params, const char *kernel, bool in_place) {
    fixture_load(test_text("%s_indirectly", kernel));
    params->graph_args = fixture.graph_args = device_block(sizeof(fwr_kernel_args));

    const fwr_launch launch =
        fixture_launch_of(fixture.function, &fixture.graph_args, sizeof fixture.graph_args);
    assert_int_equal(
        fwr_cuda.capture_begin((CUstream)fixture.stream, CU_STREAM_CAPTURE_MODE_RELAXED), 0);
    assert_ok(test_device()->ops->launch(test_device(), fixture.stream, &launch));
    assert_int_equal(fwr_cuda.capture_end((CUstream)fixture.stream, (CUgraph *)&fixture.graph), 0);
    params->graph = fixture.graph;
    if (in_place)
        return;

    for (int i = 0; i < fixture.input_count; i++)
        fixture.graph_inputs[i].data[0] = device_block(WIDTH * HEIGHT);
    fixture.graph_output =
        (fwr_image){.data = {device_block(sizeof fixture.frames[0])}, .stride = {2 * WIDTH}};
    params->graph_inputs = fixture.graph_inputs;
    params->graph_output = &fixture.graph_output;
}

static void use_module(fwr_kernel_params *params, code_kind kind) {
    if (!compiled.ptx.size)
        assert_ok(fwr_code_get(fwr_kernel_params(.file = source_path),
                               test_device()->info.compute_capability, &(fwr_log){0}, &compiled));

    params->module = kind == KIND_PTX ? compiled.ptx.data : compiled.binary.data;
    params->module_size = kind == KIND_PTX ? 0 : compiled.binary.size;
}

static void use_cuda_kind(fwr_kernel_params *params, code_kind kind, const char *kernel) {
    uint64_t payload;

    if (kind == KIND_SOURCE) {
        params->file = source_path;
    } else if (kind == KIND_PTX || kind == KIND_CUBIN) {
        use_module(params, kind);
    } else if (kind == KIND_FAT_BINARY) {
        memcpy(&payload, test_user_kernels + 8, sizeof payload);
        params->module = test_user_kernels;
        params->module_size = 16 + payload;
    } else if (kind == KIND_LAUNCH || kind == KIND_CAPTURE) {
        fixture_load(strcmp(kernel, "accumulate") ? kernel : MANGLED_ACCUMULATE);
        params->launch = launch_function;
        params->capture = kind == KIND_CAPTURE;
    } else {
        use_graph(params, kernel, kind == KIND_GRAPH_IN_PLACE);
    }

    if (kind <= KIND_FAT_BINARY)
        params->entry = kernel;
    /* The fake driver cannot see which names a fat binary lacks. */
    if (kind == KIND_FAT_BINARY && test_fake() && !strcmp(kernel, "accumulate"))
        params->entry = MANGLED_ACCUMULATE;
}

static void close_cuda(fwr_device *device) {
    if (fixture.graph)
        fwr_cuda.graph_destroy(fixture.graph);
    for (int i = 0; i < FIXTURE_INPUTS; i++)
        device->ops->free(device, FWR_MEMORY_DEVICE, fixture.graph_inputs[i].data[0]);
    device->ops->free(device, FWR_MEMORY_DEVICE, fixture.graph_output.data[0]);
    device->ops->free(device, FWR_MEMORY_DEVICE, fixture.graph_args);
    device->ops->stream_destroy(device, fixture.stream);
    device->ops->module_unload(device, fixture.module);
}
#endif

int fixture_close(void **state) {
    (void)state;
    fwr_pipeline_destroy(fixture.pipeline);
#ifdef FWR_HAVE_CUDA
    if (test_on_cuda())
        close_cuda(test_device());
#endif
    memset(&fixture, 0, sizeof fixture);
    return 0;
}

void fixture_use_kind(fwr_kernel_params *params, code_kind kind, const char *kernel) {
    define_mocks(kind, params->more_input_count + 1);
    params->cpu = strcmp(kernel, "accumulate") ? combine_on_cpu : accumulate_on_cpu;
    if (kind == KIND_CPU)
        params->file = source_path;
#ifdef FWR_HAVE_CUDA
    else
        use_cuda_kind(params, kind, kernel);
#endif
}

fwr_port *fixture_add_combine(fwr_port *source, fwr_kernel_params *params) {
    fixture_use_kind(params, test_on_cuda() ? KIND_FAT_BINARY : KIND_CPU, "combine");
    return fwr_add_kernel(fixture.pipeline, source, params);
}

const char *fixture_kind_name(code_kind kind) {
    static const char *const names[KINDS] = {"CPU",     "source",     "PTX",
                                             "cubin",   "fat binary", "launch",
                                             "capture", "graph",      "graph in place"};

    return names[kind];
}

void *fixture_swap_context(void *context) {
#ifdef FWR_HAVE_CUDA
    CUcontext before = NULL;

    if (test_on_cuda()) {
        fwr_cuda.context_get(&before);
        fwr_cuda.context_set(context);
    }
    return before;
#else
    return context;
#endif
}

uint8_t fixture_pixel(int input, int frame, int x, int y) {
    const fwr_image shape = input_shape(input);
    uint64_t seed =
        (((uint64_t)input * 1000 + frame) * 100 + y % shape.height) * 100 + x % shape.width;

    return (uint8_t)test_random(&seed);
}

int fixture_unchanged(int frame, int x, int y) {
    return fixture_pixel(0, frame, x, y);
}

static int keep_frame(void *user, const fwr_host_step *step) {
    const fwr_image *image = &step->inputs[0];
    (void)user;

    if (fixture.received == FRAMES || step->index != fixture.received)
        return 1;
    for (int y = 0; y < image->height; y++)
        memcpy(fixture.frames[fixture.received][y], (char *)image->data[0] + y * image->stride[0],
               (size_t)image->width);
    fixture.metadata[fixture.received++] = *image;
    return 0;
}

fwr_status fixture_start(fwr_port *port) {
    fwr_add_host_stage(fixture.pipeline, port,
                       fwr_host_stage_params(.run = keep_frame, .sink = true));
    return fwr_pipeline_start(fixture.pipeline);
}

fwr_status fixture_push(int frame, const fwr_values *values) {
    for (int i = 0; i < fixture.input_count; i++) {
        fwr_frame *borrowed;

        FWR_TRY(fwr_borrow(fixture.inputs[i], FWR_SECONDS(20), &borrowed));

        fwr_image *image = fwr_frame_image(borrowed);
        for (int y = 0; y < image->height; y++) {
            for (int x = 0; x < image->width; x++)
                ((uint8_t *)image->data[0])[y * image->stride[0] + x] =
                    fixture_pixel(i, frame, x, y);
        }
        image->pts = 10 * frame;
        image->tag = 1000 + (uint64_t)frame;
        if (values && i == 0)
            assert_ok(fwr_frame_set_values(borrowed, values));
        FWR_TRY(fwr_submit(borrowed));
    }
    return FWR_OK;
}

fwr_status fixture_run(void) {
    fwr_status pushed = FWR_OK;

    for (int frame = 0; frame < FRAMES && pushed == FWR_OK; frame++)
        pushed = fixture_push(frame, NULL);
    FWR_TRY(fwr_pipeline_finish(fixture.pipeline, FWR_SECONDS(20)));
    return pushed;
}

void fixture_check(const char *what, int width, int height,
                   int (*expected)(int frame, int x, int y)) {
    assert_int_equal(fixture.received, FRAMES);
    for (int frame = 0; frame < FRAMES; frame++) {
        assert_int_equal(fixture.metadata[frame].width, width);
        assert_int_equal(fixture.metadata[frame].height, height);
        for (int i = 0; i < width * height; i++) {
            const int x = i % width, y = i / width, wanted = expected(frame, x, y) & 255;

            if (fixture.frames[frame][y][x] != wanted)
                fail_msg("%s: frame %d has %d at %d,%d, not %d", what, frame,
                         fixture.frames[frame][y][x], x, y, wanted);
        }
    }
}
