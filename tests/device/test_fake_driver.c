/* The fake driver stalls as the real one does, and fails programs that break the rules. Given the
 * name of a violation, this program performs it. */
#include "kernels.h"

#include "base/arith.h"
#include "base/os/clock.h"
#include "base/os/sysinfo.h"
#include "base/os/thread.h"
#include "device/cuda/context.h"
#include "pipeline/graph.h"
#include "support/driver.h"

#include <string.h>

static const char *program;
static fwr_device *device;
static const fwr_device_ops *ops;
static fwr_module *module;
static fwr_stream *stream, *held_stream;
static fwr_fence *fence;
static fwr_launch hold, append;
static uint32_t *words;
static void *block;

static int set_up(void **state) {
    fwr_function *function;
    (void)state;

    assert_ok(ops->bind_thread(device));
    assert_ok(ops->module_load(device, test_device_kernels, &module));
    assert_ok(ops->stream_create(device, false, &stream));
    assert_ok(ops->stream_create(device, false, &held_stream));
    assert_ok(ops->fence_create(device, FWR_FENCE_SLEEPING, &fence));
    assert_ok(ops->alloc(device, FWR_MEMORY_DEVICE, 512, &block));
    assert_ok(ops->alloc(device, FWR_MEMORY_HOST, 512, (void **)&words));
    memset(words, 0, 512);

    assert_ok(ops->function_get(device, module, "hold", &function));
    hold = launch_of(function, (test_args){.word = &words[1]});
    assert_ok(ops->function_get(device, module, "append", &function));
    append = launch_of(function, (test_args){.word = &words[0], .number = 7});
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    ops->free(device, FWR_MEMORY_HOST, words);
    ops->free(device, FWR_MEMORY_DEVICE, block);
    ops->fence_destroy(device, fence);
    ops->stream_destroy(device, held_stream);
    ops->stream_destroy(device, stream);
    ops->module_unload(device, module);
    return 0;
}

static void release_hold(void) {
    atomic_store((atomic_uint *)&words[1], 1);
}

static fwr_status upload(fwr_stream *on, const void *from, size_t size) {
    return ops->copy(
        device, on,
        &(fwr_copy){
            .to = block, .from = from, .bytes = size, .rows = 1, .to_memory = FWR_MEMORY_DEVICE});
}

static void work_is_asynchronous_and_streams_are_independent(void **state) {
    (void)state;
    assert_ok(ops->launch(device, held_stream, &hold));
    assert_ok(upload(held_stream, &words[0], 4));
    assert_ok(ops->launch(device, stream, &append));
    assert_ok(ops->fence_record(device, fence, stream));
    assert_ok(ops->fence_wait(device, fence));

    assert_ok(ops->fence_record(device, fence, held_stream));
    assert_status(ops->fence_poll(device, fence), FWR_TIMEOUT);
    assert_int_equal(*(uint32_t *)fake_host_pointer(block), 0xCDCDCDCD);
    release_hold();
    assert_ok(ops->fence_wait(device, fence));
    assert_int_equal(*(uint32_t *)fake_host_pointer(block), 7);
}

static void *allocate_and_free(void *memory) {
    void *spare;

    if (ops->alloc(device, *(fwr_memory *)memory, 1, &spare) == FWR_OK)
        ops->free(device, *(fwr_memory *)memory, spare);
    return NULL;
}

static void *load_and_unload(void *unused) {
    fwr_module *spare;

    if (ops->module_load(device, test_device_kernels, &spare) == FWR_OK)
        ops->module_unload(device, spare);
    return unused;
}

static void *launch_append(void *unused) {
    ops->launch(device, stream, &append);
    return unused;
}

static void await_stalled(int threads) {
    const int64_t end = fwr_deadline(FWR_SECONDS(2));

    while (test_fake()->stalled_threads() != threads && fwr_now() < end)
        fwr_sleep(100000);
    assert_int_equal(test_fake()->stalled_threads(), threads);
}

static void assert_stalls(void *(*call)(void *), void *arg) {
    fwr_thread caller, launcher;

    words[1] = 0;
    assert_ok(ops->launch(device, held_stream, &hold));
    assert_ok(fwr_thread_start(&caller, "caller", call, arg));
    await_stalled(1);
    assert_ok(fwr_thread_start(&launcher, "launcher", launch_append, NULL));
    await_stalled(2);

    release_hold();
    fwr_thread_join(&caller);
    fwr_thread_join(&launcher);
}

static void freeing_and_loading_wait_for_a_held_stream_and_stop_every_launch(void **state) {
    (void)state;
    assert_stalls(allocate_and_free, &(fwr_memory){FWR_MEMORY_DEVICE});
    assert_stalls(allocate_and_free, &(fwr_memory){FWR_MEMORY_HOST});
    assert_stalls(load_and_unload, NULL);
}

static void sealed_driver_reports_allocations_and_pageable_copies(void **state) {
    (void)state;
    test_driver_seal();
    assert_ok(upload(stream, words, 4));
    assert_string_equal(test_driver_violations(), "");

    allocate_and_free(&(fwr_memory){FWR_MEMORY_DEVICE});
    assert_ok(upload(stream, "pageable", 4));
    assert_string_equal(test_driver_violations(), "1 of alloc, 1 of free, 1 of pageable_copy");
}

static void do_nothing(void *user) {
    (void)user;
}

static void queue_host_function(void) {
    CUresult (*queue)(void *, CUhostFn, void *) = test_driver_symbol("cuLaunchHostFunc");

    queue(stream, do_nothing, NULL);
}

static void launch_host_node(void) {
    CUgraph graph;
    CUgraphExec exec;

    fwr_cuda.capture_begin((CUstream)stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    queue_host_function();
    fwr_cuda.capture_end((CUstream)stream, &graph);
    fwr_cuda.exec_create(&exec, graph, 0);
    fwr_cuda.exec_launch(exec, (CUstream)stream);
}

static void wait_for_value(void) {
    CUresult (*wait)(void *, CUdeviceptr, uint32_t, unsigned) =
        test_driver_symbol("cuStreamWaitValue32_v2");

    wait(stream, fwr_cuda_address(block), 1, 0);
}

static void wait_for_unrecorded_event(void) {
    CUresult (*wait)(void *, void *, unsigned) = test_driver_symbol("cuStreamWaitEvent");

    wait(stream, fence, 0);
}

static void launch_deep(void) {
    fwr_launch deep = append;

    assert_ok(ops->function_get(device, module, "deep", &deep.function));
    ops->launch(device, stream, &deep);
}

static void launch_without_loading(void) {
    fwr_cuda.function_load = NULL;
    launch_deep();
}

static CUresult ignore_limit(CUlimit limit, size_t value) {
    (void)limit;
    (void)value;
    return CUDA_SUCCESS;
}

static void launch_without_stack(void) {
    fwr_cuda.limit_set = ignore_limit;
    launch_deep();
}

static void allocate_while_sealed(void) {
    test_driver_seal();
    allocate_and_free(&(fwr_memory){FWR_MEMORY_HOST});
    test_driver_unseal();
}

static void copy_too_much(void) {
    upload(stream, words, 513);
}

static void leak_block(void) {
    block = NULL;
}

static const struct {
    const char *name;
    void (*run)(void);
    const char *message; /* NULL if it breaks no rule */
} violations[] = {
    {"none", launch_deep, NULL},
    {"host-function", queue_host_function, "rule 1: a host function"},
    {"host-node", launch_host_node, "rule 1: a graph with a host node"},
    {"wait-value", wait_for_value, "rule 1: stream"},
    {"early-wait", wait_for_unrecorded_event, "rule 1: a stream waits for an event"},
    {"unloaded", launch_without_loading, "rule 2: deep was not loaded"},
    {"no-stack", launch_without_stack, "rule 2: deep has no stack"},
    {"allocation", allocate_while_sealed, "rule 2: the library made calls after the start"},
    {"overrun", copy_too_much, "513 bytes"},
    {"leak", leak_block, "a block of memory was left behind"},
};

static void each_violation_fails_its_program(void **state) {
    (void)state;
    for (int i = 0; i < FWR_COUNT(violations); i++) {
        const test_result result = test_run("ulimit -c 0; '%s' %s", program, violations[i].name);

        assert_contains(result.output, violations[i].message ? violations[i].message : "");
        assert_int_equal(result.status != 0, violations[i].message != NULL);
    }
}

static test_result run_on_driver(int version, const char *device_name) {
    const char *clip = test_write_text("grey.y4m", "YUV4MPEG2 W2 H2 F30:1 Cmono\nFRAME\nabcd");

    return test_run(
        "cat '%s' | FAKE_CUDA_VERSION=%d '%s' run - --device %s --filter flip -o - >/dev/null",
        clip, version, test_built("frameweir"), device_name);
}

static void driver_older_than_the_toolkit_is_refused_and_auto_takes_the_cpu(void **state) {
    const int major = CUDA_VERSION / 1000, older = (major - 1) * 1000 + 80;
    const char *reason =
        test_text("for CUDA %d.8, but this build needs one for CUDA %d", major - 1, major);
    const test_result cuda = run_on_driver(older, "cuda"), automatic = run_on_driver(older, "auto");

    (void)state;
    assert_int_equal(cuda.status, 1);
    assert_contains(cuda.output, reason);
    assert_int_equal(automatic.status, 0);
    assert_contains(automatic.output, "running on the CPU");
    assert_contains(automatic.output, reason);
    assert_int_equal(run_on_driver(major * 1000, "cuda").status, 0);
}

/* Starts a pipeline whose source needs `needed` bytes, and has `allocated` of them already. */
static fwr_status start_needing(size_t needed, size_t allocated) {
    fwr_pipeline *p = fwr_pipeline_create(device, NULL);
    fwr_port *in = fwr_add_input(p, fwr_input_params(.width = 8, .height = 8, .format = FWR_GRAY8));

    fwr_add_output(p, in, NULL);
    in->stage->device_bytes = needed;
    in->stage->allocated_bytes = allocated;

    const fwr_status status = fwr_pipeline_start(p);
    fwr_pipeline_destroy(p);
    return status;
}

static void memory_that_a_stage_holds_need_not_be_free_again(void **state) {
    size_t available;

    (void)state;
    assert_ok(ops->free_memory(device, &available));
    assert_ok(start_needing(2 * available, 2 * available));
    assert_status(start_needing(2 * available, available / 2), FWR_ERR_MEMORY);
}

static CUresult all_in_page_cache(size_t *available, size_t *total) {
    *available = 0;
    *total = fwr_host_memory();
    return CUDA_SUCCESS;
}

static void integrated_gpu_has_the_hosts_available_memory(void **state) {
    CUresult (*const memory_info)(size_t *, size_t *) = fwr_cuda.memory_info;
    size_t available = 0;

    (void)state;
    fwr_cuda.memory_info = all_in_page_cache;
    device->info.integrated = 1;
    const fwr_status status = ops->free_memory(device, &available);
    device->info.integrated = 0;
    fwr_cuda.memory_info = memory_info;
    assert_ok(status);

    /* Other programs allocate meanwhile. */
    const size_t linux_says =
        1024 * (size_t)test_number_after(test_must_run("cat /proc/meminfo"), "MemAvailable:");
    const size_t expected = FWR_MIN(linux_says, fwr_host_memory());
    assert_in_range(available, expected / 2, expected * 2);
}

static const char *violation;

static void run_violation(void **state) {
    (void)state;
    for (int i = 0; i < FWR_COUNT(violations); i++) {
        if (!strcmp(violations[i].name, violation))
            violations[i].run();
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(work_is_asynchronous_and_streams_are_independent),
        TEST(freeing_and_loading_wait_for_a_held_stream_and_stop_every_launch),
        TEST(sealed_driver_reports_allocations_and_pageable_copies),
        cmocka_unit_test(each_violation_fails_its_program),
        cmocka_unit_test(driver_older_than_the_toolkit_is_refused_and_auto_takes_the_cpu),
        cmocka_unit_test(memory_that_a_stage_holds_need_not_be_free_again),
        cmocka_unit_test(integrated_gpu_has_the_hosts_available_memory),
    };
    const struct CMUnitTest child_tests[] = {TEST(run_violation)};

    program = argv[0];
    violation = argv[argc - 1];
    test_driver_watch();
    device = test_device();
    ops = device->ops;
    assert_non_null(test_fake());
    define_mocks();
    return argc > 1 ? cmocka_run_group_tests(child_tests, NULL, NULL)
                    : cmocka_run_group_tests(tests, NULL, NULL);
}
