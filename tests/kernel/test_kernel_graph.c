/* The caller's own graphs, and launch functions that are captured into graphs. */
#include "fixture.h"

#include "base/os/thread.h"
#include "device/cuda/context.h"

#include <string.h>

typedef CUresult add_node_call(CUgraphNode *, CUgraph, const CUgraphNode *, size_t, const void *);

static void add_node(CUgraph graph, const char *call, const void *what) {
    CUgraphNode node;

    assert_int_equal(((add_node_call *)test_driver_symbol(call))(&node, graph, NULL, 0, what), 0);
}

static void do_nothing(void *user) {
    (void)user;
}

static fwr_kernel_params open_with(code_kind kind) {
    fwr_kernel_params params = {.struct_size = sizeof params};

    fixture_open(1);
    fixture_use_kind(&params, kind, "combine");
    return params;
}

static fwr_port *add(const fwr_kernel_params *params) {
    return fwr_add_kernel(fixture.pipeline, fixture.inputs[0], params);
}

static void host_nodes_are_refused_by_name_at_any_depth(void **state) {
    const CUDA_HOST_NODE_PARAMS host = {.fn = do_nothing};
    fwr_kernel_params params = open_with(KIND_GRAPH);
    CUgraph inner, middle;
    (void)state;

    add_node(fixture.graph, "cuGraphAddHostNode", &host);
    assert_refused(add(&params), FWR_ERR_USAGE, "node 1 of its graph is a host node, which calls ");
    assert_contains(fwr_pipeline_error(fixture.pipeline), "test_kernel_graph+0x");

    params = open_with(KIND_GRAPH);
    assert_int_equal(fwr_cuda.graph_create(&inner, 0), 0);
    assert_int_equal(fwr_cuda.graph_create(&middle, 0), 0);
    add_node(inner, "cuGraphAddHostNode", &host);
    add_node(middle, "cuGraphAddChildGraphNode", inner);
    add_node(fixture.graph, "cuGraphAddChildGraphNode", middle);
    fwr_cuda.graph_destroy(inner);
    fwr_cuda.graph_destroy(middle);
    assert_refused(add(&params), FWR_ERR_USAGE,
                   "node 0 of the child graph in node 0 of the child graph in node 1 of its graph "
                   "is a host node");
}

static void wait_for_an_event_is_refused(void **state) {
    const fwr_kernel_params params = open_with(KIND_GRAPH);
    CUevent event;
    (void)state;

    assert_int_equal(fwr_cuda.event_create(&event, 0), 0);
    add_node(fixture.graph, "cuGraphAddEventWaitNode", event);
    assert_refused(add(&params), FWR_ERR_USAGE, "an event wait node");
    fwr_cuda.event_destroy(event);
}

static void wait_for_a_value_is_refused(void **state) {
    const fwr_kernel_params params = open_with(KIND_GRAPH);
    CUstreamBatchMemOpParams wait = {
        .waitValue = {.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32,
                      .address = fwr_cuda_address(fixture.graph_args)}};
    (void)state;

    test_need_real_kernels();
    add_node(fixture.graph, "cuGraphAddBatchMemOpNode",
             &(CUDA_BATCH_MEM_OP_NODE_PARAMS){
                 .ctx = test_device()->info.cuda_context, .count = 1, .paramArray = &wait});
    assert_refused(add(&params), FWR_ERR_USAGE, "a wait-value node");
}

static void buffers_that_the_graph_cannot_use_are_refused(void **state) {
    static char host_memory[WIDTH * HEIGHT];
    fwr_kernel_params params = open_with(KIND_GRAPH);
    (void)state;

    params.graph_inputs = &(fwr_image){.data = {host_memory}};
    assert_refused(add(&params), FWR_ERR_USAGE, ".graph_inputs[0]: the 855 bytes at");

    params = open_with(KIND_GRAPH);
    fixture.graph_output.width = 8;
    assert_refused(add(&params), FWR_ERR_USAGE, ".graph_output: the image is 8x0");

    params = open_with(KIND_GRAPH_IN_PLACE);
    params.graph_args = NULL;
    assert_refused(add(&params), FWR_ERR_USAGE, "could not find the frames");

    params = open_with(KIND_GRAPH);
    params.graph_args = NULL;
    params.values_size = 4;
    assert_refused(add(&params), FWR_ERR_USAGE, "could not find the values");
}

static void graph_with_fixed_pointers_may_be_destroyed_once_it_is_added(void **state) {
    fwr_kernel_params params = open_with(KIND_GRAPH);
    (void)state;

    fwr_cuda.graph_destroy(fixture.graph);
    fixture.graph_output.stride[0] = 0;
    assert_int_equal(
        fwr_cuda.capture_begin((CUstream)fixture.stream, CU_STREAM_CAPTURE_MODE_RELAXED), 0);
    assert_int_equal(fwr_cuda.copy_dtod(fwr_cuda_address(fixture.graph_output.data[0]),
                                        fwr_cuda_address(fixture.graph_inputs[0].data[0]),
                                        WIDTH * HEIGHT, (CUstream)fixture.stream),
                     0);
    assert_int_equal(fwr_cuda.capture_end((CUstream)fixture.stream, (CUgraph *)&params.graph), 0);
    fixture.graph = params.graph_args = NULL;

    fwr_port *port = add(&params);
    fwr_cuda.graph_destroy(params.graph);
    assert_ok(fixture_start(port));
    assert_ok(fixture_run());
    fixture_check("copy", WIDTH, HEIGHT, fixture_unchanged);
}

static void launch_function_runs_for_every_frame_unless_captured(void **state) {
    (void)state;
    for (code_kind kind = KIND_LAUNCH; kind <= KIND_CAPTURE; kind++) {
        const fwr_kernel_params params = open_with(kind);
        const int64_t captures = test_driver_calls("capture_begin");
        fwr_port *output = fwr_add_output(fixture.pipeline, add(&params), NULL);

        assert_ok(fwr_pipeline_start(fixture.pipeline));
        assert_int_equal(fixture.launch_calls, 0);
        for (int frame = 0; frame < 400; frame++) {
            uint8_t pixels[HEIGHT][WIDTH];

            assert_ok(fixture_push(frame, NULL));
            assert_ok(fwr_pull_into(output, &(fwr_image){.data = {pixels}}, FWR_SECONDS(20)));
            assert_int_equal(pixels[3][4],
                             (fixture_pixel(0, frame, 4, 3) + (params.capture ? 0 : frame)) & 255);
        }
        assert_in_range(fixture.launch_calls, params.capture ? 2 : 400, params.capture ? 100 : 400);
        assert_int_equal(test_driver_calls("capture_begin") - captures,
                         params.capture ? fixture.launch_calls - 1 : 0);
    }
}

static void *allocate_and_free(void *result) {
    CUdeviceptr address;

    fwr_cuda.context_set(test_device()->info.cuda_context);
    *(int *)result = fwr_cuda.alloc(&address, 4096) || fwr_cuda.free(address);
    return NULL;
}

static int launch_while_another_thread_frees(void *user, const fwr_kernel_args *args,
                                             void *stream) {
    const fwr_launch launch = fixture_launch_of(fixture.function, args, sizeof *args);
    fwr_thread thread = {0};
    int result = -1;
    (void)user;

    if (test_device()->ops->launch(test_device(), stream, &launch) == FWR_OK)
        fwr_thread_start(&thread, "freeing", allocate_and_free, &result);
    fwr_thread_join(&thread);
    return result;
}

static void other_threads_may_allocate_and_free_during_a_capture(void **state) {
    fwr_kernel_params params = open_with(KIND_CAPTURE);
    (void)state;

    params.launch = launch_while_another_thread_frees;
    assert_ok(fixture_start(add(&params)));
    assert_ok(fixture_run());
    fixture_check("capture", WIDTH, HEIGHT, fixture_unchanged);
}

static int check_capture_mode(void *user, const fwr_kernel_args *args, void *stream) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
    (void)user;
    (void)args;
    (void)stream;

    fixture.launch_calls++;
    return fwr_cuda.capture_mode(&mode) || mode != CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
}

static void threads_of_the_library_ignore_the_captures_of_others(void **state) {
    (void)state;
    fixture_open(1);
    assert_ok(fixture_start(add(fwr_kernel_params(.launch = check_capture_mode))));
    assert_ok(fixture_run());
    assert_int_equal(fixture.launch_calls, FRAMES);
}

static void application_may_capture_a_graph_while_frames_flow(void **state) {
    CUstream stream;
    CUgraph graph;
    (void)state;

    test_need_real_kernels();

    const fwr_kernel_params params = open_with(KIND_CUBIN);
    assert_ok(fixture_start(add(&params)));
    fwr_cuda.context_set(test_device()->info.cuda_context);
    assert_int_equal(fwr_cuda.stream_create(&stream, CU_STREAM_NON_BLOCKING, 0), 0);
    assert_int_equal(fwr_cuda.capture_begin(stream, CU_STREAM_CAPTURE_MODE_GLOBAL), 0);

    const fwr_status status = fixture_run();
    assert_int_equal(fwr_cuda.capture_end(stream, &graph), 0);
    assert_ok(status);
    fwr_cuda.graph_destroy(graph);
    fwr_cuda.stream_destroy(stream);
}

static int synchronise(void *user, const fwr_kernel_args *args, void *stream) {
    (void)user;
    (void)args;
    return (int)fwr_cuda.stream_wait(stream);
}

/* The first frame is not captured, and a host function would then really be queued. */
static int queue_host_function_from_the_second_frame(void *queue, const fwr_kernel_args *args,
                                                     void *stream) {
    (void)args;
    return fixture.launch_calls++
               ? (int)((CUresult(*)(void *, CUhostFn, void *))queue)(stream, do_nothing, NULL)
               : 0;
}

static void function_that_cannot_be_captured_fails_with_the_reason(void **state) {
    (void)state;
    fixture_open(1);
    assert_ok(fixture_start(add(fwr_kernel_params(.launch = synchronise, .capture = true))));
    assert_status(fixture_run(), FWR_ERR_DEVICE);
    assert_contains(fwr_last_error(), "leave out .capture");

    fixture_open(1);
    assert_ok(fixture_start(
        add(fwr_kernel_params(.launch = queue_host_function_from_the_second_frame,
                              .user = test_driver_symbol("cuLaunchHostFunc"), .capture = true))));
    assert_status(fixture_run(), FWR_ERR_USAGE);
    assert_contains(fwr_last_error(), "is a host node");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(host_nodes_are_refused_by_name_at_any_depth),
        fixture_test(wait_for_an_event_is_refused),
        fixture_test(wait_for_a_value_is_refused),
        fixture_test(buffers_that_the_graph_cannot_use_are_refused),
        fixture_test(graph_with_fixed_pointers_may_be_destroyed_once_it_is_added),
        fixture_test(launch_function_runs_for_every_frame_unless_captured),
        fixture_test(other_threads_may_allocate_and_free_during_a_capture),
        fixture_test(threads_of_the_library_ignore_the_captures_of_others),
        fixture_test(application_may_capture_a_graph_while_frames_flow),
        fixture_test(function_that_cannot_be_captured_fails_with_the_reason),
    };

    fixture_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
