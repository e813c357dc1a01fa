/* What only the CUDA device has: contexts, pinning, streams, kernels and replays. */
#include "kernels.h"

#include "device/cuda/driver.h"
#include "support/driver.h"

#include <stdlib.h>
#include <string.h>

static fwr_device *device;
static const fwr_device_ops *ops;
static fwr_module *module;
static fwr_stream *stream, *other_stream;
static fwr_fence *fence, *other_fence;
static uint32_t *words; /* pinned, so that kernels and the host can both access them */

static int set_up(void **state) {
    (void)state;
    assert_ok(ops->module_load(device, test_device_kernels, &module));
    assert_ok(ops->stream_create(device, false, &stream));
    assert_ok(ops->stream_create(device, true, &other_stream));
    assert_ok(ops->fence_create(device, FWR_FENCE_SLEEPING, &fence));
    assert_ok(ops->fence_create(device, FWR_FENCE_POLLED, &other_fence));
    assert_ok(ops->alloc(device, FWR_MEMORY_HOST, 16, (void **)&words));
    memset(words, 0, 16);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    ops->free(device, FWR_MEMORY_HOST, words);
    ops->fence_destroy(device, other_fence);
    ops->fence_destroy(device, fence);
    ops->stream_destroy(device, other_stream);
    ops->stream_destroy(device, stream);
    ops->module_unload(device, module);
    return 0;
}

static void synchronize(fwr_stream *which) {
    assert_ok(ops->fence_record(device, fence, which));
    assert_ok(ops->fence_wait(device, fence));
}

static fwr_launch kernel(const char *name, uint32_t *word, uint64_t number) {
    fwr_function *function;

    assert_ok(ops->function_get(device, module, name, &function));
    return launch_of(function, (test_args){.word = word, .number = number});
}

static void hold_other_stream(void) {
    const fwr_launch hold = kernel("hold", &words[3], 0);

    assert_ok(ops->launch(device, other_stream, &hold));
    assert_ok(ops->fence_record(device, other_fence, other_stream));
}

static void assert_still_held_and_release(void) {
    assert_status(ops->fence_poll(device, other_fence), FWR_TIMEOUT);
    atomic_store((atomic_uint *)&words[3], 1);
    synchronize(other_stream);
    assert_ok(ops->fence_poll(device, other_fence));
}

static void first_launch_of_a_deep_kernel_does_not_wait_for_a_held_stream(void **state) {
    const fwr_launch deep = kernel("deep", &words[0], 41);
    (void)state;

    assert_int_equal(words[0], 0);
    hold_other_stream();
    assert_ok(ops->launch(device, stream, &deep));
    synchronize(stream);
    assert_int_equal(words[0], 42);
    assert_still_held_and_release();
}

static void first_replay_does_not_wait_for_a_held_stream(void **state) {
    const fwr_launch chain[] = {kernel("deep", &words[0], 6), kernel("append", &words[0], 3)};
    fwr_replay *replay;
    (void)state;

    assert_ok(ops->replay_create(device, chain, 2, &replay));
    assert_int_equal(words[0], 0);
    hold_other_stream();
    assert_ok(ops->replay_launch(device, stream, replay, chain));
    synchronize(stream);
    assert_int_equal(words[0], 73);
    assert_still_held_and_release();
    ops->replay_destroy(device, replay);
}

static void replay_runs_in_order_and_updates_only_what_changed(void **state) {
    fwr_launch chain[] = {kernel("append", words, 1), kernel("append", words, 2),
                          kernel("append", words, 3)};
    const int64_t updates = test_driver_calls("exec_set_kernel");
    fwr_replay *replay;
    (void)state;

    assert_ok(ops->replay_create(device, chain, 3, &replay));
    test_driver_seal();
    assert_ok(ops->replay_launch(device, stream, replay, chain));
    assert_int_equal(test_driver_calls("exec_set_kernel"), updates);

    chain[1] = launch_of(chain[1].function, (test_args){.word = words, .number = 9});
    assert_ok(ops->replay_launch(device, stream, replay, chain));
    assert_ok(ops->replay_launch(device, stream, replay, chain));
    assert_int_equal(test_driver_calls("exec_set_kernel"), updates + 1);

    synchronize(stream);
    assert_int_equal(words[0], 123193193);
    test_driver_unseal();
    ops->replay_destroy(device, replay);
}

static void timed_fences_measure_elapsed_time(void **state) {
    const fwr_launch deep = kernel("deep", words, 0);
    fwr_fence *before, *after;
    int64_t time;
    (void)state;

    assert_ok(ops->fence_create(device, FWR_FENCE_TIMED, &before));
    assert_ok(ops->fence_create(device, FWR_FENCE_TIMED, &after));
    assert_ok(ops->fence_record(device, before, stream));
    assert_ok(ops->launch(device, stream, &deep));
    assert_ok(ops->fence_record(device, after, stream));
    synchronize(stream);
    assert_ok(ops->fence_time(device, before, after, &time));
    assert_true(time > 0);
    ops->fence_destroy(device, before);
    ops->fence_destroy(device, after);
}

static void texture_is_bilinear_and_clamped(void **state) {
    static const uint32_t expected[] = {0, 0, 0, 250, 500, 750, 1000, 1000, 1000, 1000};
    fwr_texture_desc desc = {.stride = 64, .width = 2, .height = 1, .channels = 1};
    void *plane;
    (void)state;

    test_need_real_kernels();
    fwr_function *sample = kernel("sample", NULL, 0).function;
    assert_ok(ops->alloc(device, FWR_MEMORY_DEVICE, 64, &plane));
    desc.data = plane;

    for (desc.channel_bytes = 1; desc.channel_bytes <= 2; desc.channel_bytes++) {
        test_args args = {.word = words};

        assert_ok(
            ops->write(device, plane, desc.channel_bytes == 1 ? "\0\xff\0" : "\0\0\xff\xff", 4));
        assert_ok(ops->texture_create(device, &desc, &args.texture));
        for (; args.number < 10; args.number++) {
            const fwr_launch launch = launch_of(sample, args);

            assert_ok(ops->launch(device, stream, &launch));
            synchronize(stream);
            assert_int_equal(words[0], expected[args.number]);
        }
        ops->texture_destroy(device, args.texture);
    }
    ops->free(device, FWR_MEMORY_DEVICE, plane);
}

static void pinning_leaves_pinned_memory_alone_and_takes_neighbours(void **state) {
    static char memory[30000];
    bool pinned;
    (void)state;

    assert_ok(ops->pin(device, words, 16, &pinned));
    assert_false(pinned);

    assert_ok(ops->pin(device, memory + 1, 10000, &pinned));
    assert_true(pinned);
    assert_ok(ops->pin(device, memory + 100, 500, &pinned));
    assert_false(pinned);
    assert_status(ops->pin(device, memory + 100, 25000, &pinned), FWR_ERR_USAGE);
    assert_contains(fwr_last_error(), "a part of it is pinned already");
    assert_ok(ops->pin(device, memory + 10001, 10000, &pinned));
    assert_true(pinned);

    ops->unpin(device, memory + 1);
    ops->unpin(device, memory + 10001);
}

static void errors_name_the_call_and_the_reason(void **state) {
    fwr_launch launch = kernel("append", words, 0);
    fwr_module *broken;
    void *block;
    (void)state;

    assert_status(ops->alloc(device, FWR_MEMORY_DEVICE, (size_t)1 << 44, &block), FWR_ERR_MEMORY);
    assert_contains(fwr_last_error(), "cuMemAlloc failed");
    assert_contains(fwr_last_error(), "CUDA_ERROR_OUT_OF_MEMORY");

    assert_status(ops->module_load(device, "this is no module at all", &broken), FWR_ERR_DEVICE);
    assert_contains(fwr_last_error(), "cuModuleLoadDataEx failed");

    launch.block[0] = 2000;
    assert_status(ops->launch(device, stream, &launch), FWR_ERR_DEVICE);
    assert_contains(fwr_last_error(), "cuLaunchKernel failed");
    assert_contains(fwr_last_error(), "2000x1x1 threads");
}

static void absent_gpu_is_refused(void **state) {
    fwr_device *absent;
    (void)state;

    assert_status(
        fwr_device_create(fwr_device_params(.kind = FWR_DEVICE_CUDA, .index = 99), &absent),
        FWR_ERR_USAGE);
    assert_contains(fwr_last_error(), "there is no cuda:99");
}

static CUcontext current_context(void) {
    CUcontext context;

    assert_int_equal(fwr_cuda.context_get(&context), CUDA_SUCCESS);
    return context;
}

static void callers_context_is_used_and_the_current_one_kept(void **state) {
    CUresult (*create)(CUcontext *, unsigned, CUdevice) = test_driver_symbol("cuCtxCreate_v2");
    CUresult (*destroy)(CUcontext) = test_driver_symbol("cuCtxDestroy_v2");
    CUcontext own, popped;
    fwr_device *second;
    void *block;
    (void)state;

    assert_null(current_context());
    assert_int_equal(create(&own, 0, 0), CUDA_SUCCESS);
    synchronize(stream);
    assert_ptr_equal(current_context(), own);
    assert_int_equal(fwr_cuda.context_pop(&popped), CUDA_SUCCESS);

    assert_ok(fwr_device_create(fwr_device_params(.kind = FWR_DEVICE_CUDA, .cuda_context = own),
                                &second));
    assert_ptr_equal(second->info.cuda_context, own);
    assert_ok(ops->alloc(second, FWR_MEMORY_DEVICE, 100, &block));
    assert_ok(ops->clear(second, block, 100));
    ops->free(second, FWR_MEMORY_DEVICE, block);
    fwr_device_destroy(second);

    assert_null(current_context());
    assert_int_equal(destroy(own), CUDA_SUCCESS);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(first_launch_of_a_deep_kernel_does_not_wait_for_a_held_stream),
        TEST(first_replay_does_not_wait_for_a_held_stream),
        TEST(replay_runs_in_order_and_updates_only_what_changed),
        TEST(timed_fences_measure_elapsed_time),
        TEST(texture_is_bilinear_and_clamped),
        TEST(pinning_leaves_pinned_memory_alone_and_takes_neighbours),
        TEST(errors_name_the_call_and_the_reason),
        TEST(absent_gpu_is_refused),
        TEST(callers_context_is_used_and_the_current_one_kept),
    };

    setenv("CUDA_MODULE_LOADING", "LAZY", 1);
    test_driver_watch();
    device = test_device();
    ops = device->ops;
    define_mocks();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
