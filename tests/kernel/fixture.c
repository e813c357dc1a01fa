/* Builds, feeds and checks the tests' pipelines, and gives the fake driver its doubles. */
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

test_rig rig;

static const char source_path[] = "tests/kernel/kernels.cu";

static int each_pixel(void (*pixel)(const fwr_kernel_args *, int, int),
                      const fwr_kernel_args *given) {
    fwr_kernel_args args = *given;

    args.scratch = fake_reach(args.scratch);
    args.output.data[0] = fake_reach(args.output.data[0]);
    for (int i = 0; i < args.input_count; i++)
        args.input[i].data[0] = fake_reach(args.input[i].data[0]);

    for (int y = 0; y < args.output.height; y++) {
        for (int x = 0; x < args.output.width; x++)
            pixel(&args, x, y);
    }
    return 0;
}

#define TWIN_AND_DOUBLES(name)                                        \
    static int name##_twin(void *user, const fwr_kernel_args *args) { \
        (void)user;                                                   \
        return each_pixel(name##_pixel, args);                        \
    }                                                                 \
    static bool name##_double(const void *args) {                     \
        return each_pixel(name##_pixel, args) == 0;                   \
    }                                                                 \
    static bool name##_indirect_double(const void *pointer) {         \
        return name##_double(fake_reach(*(void *const *)pointer));    \
    }

TWIN_AND_DOUBLES(combine)
TWIN_AND_DOUBLES(accumulate)

void rig_init(void) {
    setenv("FRAMEWEIR_CACHE", test_scratch("cache"), 1);
    test_driver_watch();
    test_device();
}

static void define_doubles(code_form form, size_t input_count) {
    const fake_controls *fake = test_fake();
    const bool trimmed =
        form == FORM_PTX || form == FORM_CUBIN || (form == FORM_SOURCE && input_count <= 4);
    const size_t size = trimmed ? offsetof(fwr_kernel_args, input[4]) : sizeof(fwr_kernel_args);

    if (!fake)
        return;
    fake->define(&(fake_kernel){"combine", combine_double, size, 0});
    fake->define(&(fake_kernel){MANGLED_ACCUMULATE, accumulate_double, size, 0});
    fake->define(&(fake_kernel){"combine_indirectly", combine_indirect_double, sizeof(void *), 0});
    fake->define(
        &(fake_kernel){"accumulate_indirectly", accumulate_indirect_double, sizeof(void *), 0});
}

static fwr_image input_shape(int input) {
    return (fwr_image){.width = WIDTH - 7 * input, .height = HEIGHT - 3 * input};
}

void rig_open(int input_count) {
    rig_close(NULL);
    /* Only the building thread logs in these pipelines. */
    rig.log = "";
    rig.pipeline = fwr_pipeline_create(
        test_device(), fwr_pipeline_params(.log = {test_append_line, (void *)&rig.log}));
    rig.input_count = input_count;
    for (int i = 0; i < input_count; i++)
        rig.inputs[i] = fwr_add_input(rig.pipeline,
                                      fwr_input_params(.width = input_shape(i).width,
                                                       .height = input_shape(i).height,
                                                       .format = FWR_GRAY8, .time_base = {1, 100}));
}

fwr_launch rig_launch_of(fwr_function *function, const void *args, size_t size) {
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

void rig_load(const char *symbol) {
    fwr_device *device = test_device();

    assert_ok(device->ops->bind_thread(device));
    assert_ok(device->ops->module_load(device, test_user_kernels, &rig.module));
    assert_ok(device->ops->function_get(device, rig.module, symbol, &rig.function));
    assert_ok(device->ops->stream_create(device, false, &rig.stream));
}

static int launch_function(void *user, const fwr_kernel_args *args, void *stream) {
    const fwr_launch launch = rig_launch_of(rig.function, args, sizeof *args);
    (void)user;

    rig.launch_calls++;
    return (int)test_device()->ops->launch(test_device(), stream, &launch);
}

static void use_graph(fwr_kernel_params *params, const char *kernel, bool in_place) {
    rig_load(test_text("%s_indirectly", kernel));
    params->graph_args = rig.graph_args = device_block(sizeof(fwr_kernel_args));

    const fwr_launch launch = rig_launch_of(rig.function, &rig.graph_args, sizeof rig.graph_args);
    assert_int_equal(fwr_cuda.capture_begin((CUstream)rig.stream, CU_STREAM_CAPTURE_MODE_RELAXED),
                     0);
    assert_ok(test_device()->ops->launch(test_device(), rig.stream, &launch));
    assert_int_equal(fwr_cuda.capture_end((CUstream)rig.stream, (CUgraph *)&rig.graph), 0);
    params->graph = rig.graph;
    if (in_place)
        return;

    for (int i = 0; i < rig.input_count; i++)
        rig.graph_inputs[i].data[0] = device_block(WIDTH * HEIGHT);
    rig.graph_output =
        (fwr_image){.data = {device_block(sizeof rig.frames[0])}, .stride = {2 * WIDTH}};
    params->graph_inputs = rig.graph_inputs;
    params->graph_output = &rig.graph_output;
}

static void use_module(fwr_kernel_params *params, code_form form) {
    if (!compiled.ptx.size)
        assert_ok(fwr_code_get(fwr_kernel_params(.file = source_path),
                               test_device()->info.compute_capability, &(fwr_log){0}, &compiled));

    params->module = form == FORM_PTX ? compiled.ptx.data : compiled.binary.data;
    params->module_size = form == FORM_PTX ? 0 : compiled.binary.size;
}

static void use_cuda_form(fwr_kernel_params *params, code_form form, const char *kernel) {
    uint64_t payload;

    if (form == FORM_SOURCE) {
        params->file = source_path;
    } else if (form == FORM_PTX || form == FORM_CUBIN) {
        use_module(params, form);
    } else if (form == FORM_FAT_BINARY) {
        memcpy(&payload, test_user_kernels + 8, sizeof payload);
        params->module = test_user_kernels;
        params->module_size = 16 + payload;
    } else if (form == FORM_LAUNCH || form == FORM_CAPTURE) {
        rig_load(strcmp(kernel, "accumulate") ? kernel : MANGLED_ACCUMULATE);
        params->launch = launch_function;
        params->capture = form == FORM_CAPTURE;
    } else {
        use_graph(params, kernel, form == FORM_GRAPH_IN_PLACE);
    }

    if (form <= FORM_FAT_BINARY)
        params->entry = kernel;
    /* The fake driver cannot see which names a fat binary lacks. */
    if (form == FORM_FAT_BINARY && test_fake() && !strcmp(kernel, "accumulate"))
        params->entry = MANGLED_ACCUMULATE;
}

static void close_cuda(fwr_device *device) {
    if (rig.graph)
        fwr_cuda.graph_destroy(rig.graph);
    for (int i = 0; i < RIG_INPUTS; i++)
        device->ops->free(device, FWR_MEMORY_DEVICE, rig.graph_inputs[i].data[0]);
    device->ops->free(device, FWR_MEMORY_DEVICE, rig.graph_output.data[0]);
    device->ops->free(device, FWR_MEMORY_DEVICE, rig.graph_args);
    device->ops->stream_destroy(device, rig.stream);
    device->ops->module_unload(device, rig.module);
}
#endif

int rig_close(void **state) {
    (void)state;
    fwr_pipeline_destroy(rig.pipeline);
#ifdef FWR_HAVE_CUDA
    if (test_on_cuda())
        close_cuda(test_device());
#endif
    memset(&rig, 0, sizeof rig);
    return 0;
}

void rig_use_form(fwr_kernel_params *params, code_form form, const char *kernel) {
    define_doubles(form, params->more_input_count + 1);
    params->cpu = strcmp(kernel, "accumulate") ? combine_twin : accumulate_twin;
    if (form == FORM_TWIN)
        params->file = source_path;
#ifdef FWR_HAVE_CUDA
    else
        use_cuda_form(params, form, kernel);
#endif
}

fwr_port *rig_add_combine(fwr_port *source, fwr_kernel_params *params) {
    rig_use_form(params, test_on_cuda() ? FORM_FAT_BINARY : FORM_TWIN, "combine");
    return fwr_add_kernel(rig.pipeline, source, params);
}

const char *rig_form_name(code_form form) {
    static const char *const names[FORMS] = {"twin",    "source",     "PTX",
                                             "cubin",   "fat binary", "launch",
                                             "capture", "graph",      "graph in place"};

    return names[form];
}

void *rig_swap_context(void *context) {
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

uint8_t rig_pixel(int input, int frame, int x, int y) {
    const fwr_image shape = input_shape(input);
    uint64_t seed =
        (((uint64_t)input * 1000 + frame) * 100 + y % shape.height) * 100 + x % shape.width;

    return (uint8_t)test_random(&seed);
}

int rig_unchanged(int frame, int x, int y) {
    return rig_pixel(0, frame, x, y);
}

static int keep_frame(void *user, const fwr_host_step *step) {
    const fwr_image *image = &step->inputs[0];
    (void)user;

    if (rig.received == FRAMES || step->index != rig.received)
        return 1;
    for (int y = 0; y < image->height; y++)
        memcpy(rig.frames[rig.received][y], (char *)image->data[0] + y * image->stride[0],
               (size_t)image->width);
    rig.stamps[rig.received++] = *image;
    return 0;
}

fwr_status rig_start(fwr_port *port) {
    fwr_add_host_stage(rig.pipeline, port, fwr_host_stage_params(.run = keep_frame, .sink = true));
    return fwr_pipeline_start(rig.pipeline);
}

fwr_status rig_push(int frame, const fwr_values *values) {
    for (int i = 0; i < rig.input_count; i++) {
        fwr_frame *borrowed;

        FWR_TRY(fwr_borrow(rig.inputs[i], FWR_SECONDS(20), &borrowed));

        fwr_image *image = fwr_frame_image(borrowed);
        for (int y = 0; y < image->height; y++) {
            for (int x = 0; x < image->width; x++)
                ((uint8_t *)image->data[0])[y * image->stride[0] + x] = rig_pixel(i, frame, x, y);
        }
        image->pts = 10 * frame;
        image->tag = 1000 + (uint64_t)frame;
        if (values && i == 0)
            assert_ok(fwr_frame_set_values(borrowed, values));
        FWR_TRY(fwr_submit(borrowed));
    }
    return FWR_OK;
}

fwr_status rig_run(void) {
    fwr_status pushed = FWR_OK;

    for (int frame = 0; frame < FRAMES && pushed == FWR_OK; frame++)
        pushed = rig_push(frame, NULL);
    FWR_TRY(fwr_pipeline_finish(rig.pipeline, FWR_SECONDS(20)));
    return pushed;
}

void rig_check(const char *what, int width, int height, int (*expected)(int frame, int x, int y)) {
    assert_int_equal(rig.received, FRAMES);
    for (int frame = 0; frame < FRAMES; frame++) {
        assert_int_equal(rig.stamps[frame].width, width);
        assert_int_equal(rig.stamps[frame].height, height);
        for (int i = 0; i < width * height; i++) {
            const int x = i % width, y = i / width, wanted = expected(frame, x, y) & 255;

            if (rig.frames[frame][y][x] != wanted)
                fail_msg("%s: frame %d has %d at %d,%d, not %d", what, frame,
                         rig.frames[frame][y][x], x, y, wanted);
        }
    }
}
