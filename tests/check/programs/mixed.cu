/* Deadlocks that mix the kinds, or use less common calls. Its kernels are a separate module. */
#include "gpu.cuh"

#include <future>
#include <mutex>
#include <semaphore.h>
#include <thread>

__device__ int unused_variable;

__global__ void set_flag_elsewhere(volatile int *awaited) {
    *awaited = 1;
}

CASE(first_use_of_module) {
    if (fixed)
        set_flag_elsewhere<<<1, 1, 0, second>>>(flag);
    wait_for_flag<<<1, 1, 0, first>>>(flag);
    set_flag_elsewhere<<<1, 1, 0, second>>>(flag);
    OK(cudaDeviceSynchronize());
}

CASE(symbol_of_unloaded_module) {
    void *address;

    *flag = fixed;
    wait_for_flag<<<1, 1, 0, first>>>(flag);
    OK(cudaGetSymbolAddress(&address, unused_variable));
    *flag = 1;
}

CASE(write_value_behind_wait_values) {
    cudaStream_t waiters[12];

    for (cudaStream_t &stream : waiters)
        stream = new_stream();
    if (fixed)
        OK(cuStreamWriteValue32(second, (CUdeviceptr)flag, 1, 0));
    for (cudaStream_t stream : waiters)
        OK(cuStreamWaitValue32(stream, (CUdeviceptr)flag, 1, CU_STREAM_WAIT_VALUE_GEQ));
    OK(cuStreamWriteValue32(second, (CUdeviceptr)flag, 1, 0));
    OK(cudaStreamSynchronize(waiters[0]));
}

CASE(crossed_wait_values) {
    const CUdeviceptr one = (CUdeviceptr)flag, other = one + sizeof(uint64_t);

    flag[2] = flag[3] = 0;
    if (!fixed)
        OK(cuStreamWaitValue32(first, one, 5, CU_STREAM_WAIT_VALUE_GEQ));
    OK(cuStreamWriteValue64(first, other, 7, 0));
    OK(cuStreamWaitValue64(second, other, 7, CU_STREAM_WAIT_VALUE_EQ));
    OK(cuStreamWriteValue32(second, one, 5, 0));
    OK(cudaDeviceSynchronize());
}

/* The fixed variant's write is merely late, behind a long kernel. */
CASE(write_behind_own_wait) {
    OK(cuStreamWaitValue32(first, (CUdeviceptr)flag, 1, CU_STREAM_WAIT_VALUE_GEQ));
    if (fixed)
        work_for<<<1, 1, 0, second>>>(4);
    OK(cuStreamWriteValue32(fixed ? second : first, (CUdeviceptr)flag, 1, 0));
    OK(cudaDeviceSynchronize());
}

static void spin_on_scratch(bool fixed) {
    cudaStream_t stream;

    OK(cudaStreamCreateWithFlags(&stream, fixed ? cudaStreamNonBlocking : cudaStreamDefault));
    OK(cudaMemset(scratch, 0, sizeof(int)));
    OK(cudaDeviceSynchronize());
    wait_for_flag<<<1, 1, 0, stream>>>((int *)scratch);
}

CASE(default_stream_upload) {
    const int one = 1;

    spin_on_scratch(fixed);
    OK(cudaMemcpy(scratch, &one, sizeof one, cudaMemcpyHostToDevice));
    OK(cudaDeviceSynchronize());
}

CASE(default_stream_fill) {
    spin_on_scratch(fixed);
    OK(cudaMemset(scratch, 1, sizeof(int)));
    OK(cudaDeviceSynchronize());
}

static sem_t go;

static void await_go(void *) {
    sem_wait(&go);
}

CASE(full_queue_behind_host_function) {
    sem_init(&go, 0, fixed);
    OK(cudaLaunchHostFunc(first, await_go, nullptr));
    for (int i = 0; i < 20000; i++)
        OK(cudaMemsetAsync(scratch, 0, 64, first));
    sem_post(&go);
}

CASE(first_load_behind_host_function) {
    if (fixed)
        set_flag_elsewhere<<<1, 1, 0, second>>>(flag);
    sem_init(&go, 0, 0);
    OK(cudaLaunchHostFunc(first, await_go, nullptr));
    set_flag_elsewhere<<<1, 1, 0, second>>>(flag);
    OK(cudaStreamSynchronize(second));
    sem_post(&go);
}

/* The thread that would fulfil the promise needs a lock, whose holder waits for an event. */
CASE(promise_behind_lock) {
    static std::promise<void> promise;
    static std::mutex pool;
    cudaEvent_t done;

    OK(cudaEventCreateWithFlags(&done, cudaEventBlockingSync));
    OK(cudaLaunchHostFunc(
        first, [](void *) { promise.get_future().wait(); }, nullptr));
    OK(cudaEventRecord(done, first));

    std::unique_lock<std::mutex> hold(pool);
    std::thread keeper([] {
        const std::lock_guard<std::mutex> inner(pool);
        promise.set_value();
    });
    if (fixed)
        hold.unlock();
    OK(cudaEventSynchronize(done));
    keeper.join();
}

struct buffer {
    void *memory = scratch;

    ~buffer() {
        cudaFree(memory);
    }
};

CASE(free_at_exit) {
    static const buffer kept{};

    sem_init(&go, 0, fixed);
    OK(cudaLaunchHostFunc(first, await_go, nullptr));
}
