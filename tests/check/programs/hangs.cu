/* A case for each kind of deadlock on the GPU. Host functions are in host_waits.cpp. */
#include "gpu.cuh"

#include <mutex>
#include <thread>

__global__ void wait_for_flag(const volatile int *awaited, double limit) {
    const double give_up = seconds_now() + limit;

    while (*awaited == 0 && seconds_now() < give_up)
        continue;
}

__global__ void set_flag(volatile int *awaited) {
    *awaited = 1;
}

__global__ void work_for(double seconds) {
    const double end = seconds_now() + seconds;

    while (seconds_now() < end)
        continue;
}

__global__ void set_flag_late(volatile int *awaited) {
    *awaited = 2;
}

__global__ void set_flag_from_stack(volatile int *awaited, int count) {
    volatile int many[2000];

    for (int i = 0; i < count; i++)
        many[i] = i;
    *awaited = many[count / 2];
}

template <typename kernel> static void load(kernel *function) {
    cudaFuncAttributes attributes;

    OK(cudaFuncGetAttributes(&attributes, function));
}

void prepare_gpu() {
    OK(cudaMallocHost((void **)&flag, 4096));
    OK(cudaMalloc(&scratch, 8 << 20));
    *flag = 0;
    first = new_stream();
    second = new_stream();
    third = new_stream();
    load(wait_for_flag);
    load(set_flag);
    load(work_for);
    OK(cudaDeviceSynchronize());
}

/* The fixed variants set the flag before the call that waits; the others would do so after it. */
static void hold_first_stream(bool fixed) {
    wait_for_flag<<<1, 1, 0, first>>>(flag);
    if (fixed)
        *flag = 1;
}

static void release_and_finish() {
    *flag = 1;
    OK(cudaDeviceSynchronize());
}

CASE(first_load) {
    if (fixed)
        load(set_flag_late);
    wait_for_flag<<<1, 1, 0, first>>>(flag);
    set_flag_late<<<1, 1, 0, second>>>(flag);
    OK(cudaDeviceSynchronize());
}

CASE(first_load_by_attributes) {
    if (fixed)
        load(set_flag_late);
    wait_for_flag<<<1, 1, 0, first>>>(flag);
    load(set_flag_late);
    set_flag<<<1, 1, 0, second>>>(flag);
    OK(cudaStreamSynchronize(second));
}

CASE(first_load_beside_heartbeat) {
    std::thread([] {
        for (;;)
            usleep(50000);
    }).detach();
    first_load(fixed);
}

CASE(first_load_while_polling) {
    if (fixed)
        load(set_flag_late);
    wait_for_flag<<<1, 1, 0, cudaStreamPerThread>>>(flag);
    set_flag_late<<<1, 1, 0, second>>>(flag);
    while (cudaStreamQuery(second) == cudaErrorNotReady)
        usleep(1000);
}

CASE(free_memory) {
    hold_first_stream(fixed);
    OK(cudaFree(scratch));
    release_and_finish();
}

CASE(free_behind_graph) {
    cudaGraph_t graph;
    cudaGraphExec_t replay;

    OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    work_for<<<1, 1, 0, first>>>(0);
    wait_for_flag<<<1, 1, 0, first>>>(flag);
    OK(cudaStreamEndCapture(first, &graph));
    OK(cudaGraphInstantiate(&replay, graph, 0));
    OK(cudaGraphLaunch(replay, first));
    *flag = fixed;
    OK(cudaFree(scratch));
    release_and_finish();
}

CASE(unpin) {
    void *frame = aligned_alloc(4096, 1 << 20);

    OK(cudaHostRegister(frame, 1 << 20, 0));
    hold_first_stream(fixed);
    OK(cudaHostUnregister(frame));
    release_and_finish();
    free(frame);
}

CASE(module_load) {
    CUmodule module;

    hold_first_stream(fixed);
    OK(cuModuleLoadData(&module, ".version 7.0\n.target sm_75\n.address_size 64\n"
                                 ".visible .entry nothing() { ret; }"));
    release_and_finish();
}

CASE(stack_growth) {
    load(set_flag_from_stack);
    if (fixed)
        OK(cudaDeviceSetLimit(cudaLimitStackSize, 9000));
    wait_for_flag<<<1, 1, 0, first>>>(flag);
    set_flag_from_stack<<<1, 1, 0, second>>>(flag, 100);
    OK(cudaDeviceSynchronize());
}

CASE(launch_behind_call) {
    wait_for_flag<<<1, 1, 0, first>>>(flag);
    if (fixed)
        set_flag<<<1, 1, 0, second>>>(flag);

    std::thread cleaner([] { OK(cudaFree(scratch)); });
    usleep(500000);
    set_flag<<<1, 1, 0, second>>>(flag);
    cleaner.join();
}

CASE(hardware_queue) {
    cudaStream_t waiters[16], writer = new_stream();

    for (cudaStream_t &stream : waiters)
        stream = new_stream();
    if (fixed)
        set_flag<<<1, 1, 0, writer>>>(flag);
    for (cudaStream_t stream : waiters)
        OK(cuStreamWaitValue32(stream, (CUdeviceptr)flag, 1, CU_STREAM_WAIT_VALUE_GEQ));
    set_flag<<<1, 1, 0, writer>>>(flag);
    OK(cudaDeviceSynchronize());
}

CASE(full_queue) {
    wait_for_flag<<<1, 1, 0, first>>>(flag);
    for (int i = 0; i < (fixed ? 900 : 5000); i++)
        work_for<<<1, 1, 0, first>>>(0);
    release_and_finish();
}

CASE(pageable_copy) {
    static char pageable[1 << 20];

    hold_first_stream(fixed);
    OK(cudaMemcpyAsync(pageable, scratch, sizeof pageable, cudaMemcpyDeviceToHost, first));
    release_and_finish();
}

CASE(wait_value) {
    OK(cuStreamWaitValue32(first, (CUdeviceptr)flag, 1, CU_STREAM_WAIT_VALUE_GEQ));
    *flag = fixed;
    OK(cudaStreamSynchronize(first));
    release_and_finish();
}

CASE(default_stream) {
    cudaStream_t stream;

    OK(cudaStreamCreateWithFlags(&stream, fixed ? cudaStreamNonBlocking : cudaStreamDefault));
    wait_for_flag<<<1, 1, 0, stream>>>(flag);
    set_flag<<<1, 1>>>(flag);
    OK(cudaDeviceSynchronize());
}

static std::mutex surface;

static void touch_surface(void *) {
    const std::lock_guard<std::mutex> hold(surface);
}

CASE(host_node_behind_event) {
    const cudaHostNodeParams params = {touch_surface, nullptr};
    cudaHostNodeParams read;
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t replay;
    cudaEvent_t drawn;

    OK(cudaEventCreate(&drawn));
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddHostNode(&node, graph, nullptr, 0, &params));
    OK(cudaGraphHostNodeGetParams(node, &read));
    OK(read.fn != touch_surface || read.userData);
    OK(cudaGraphInstantiate(&replay, graph, 0));

    std::unique_lock<std::mutex> hold(surface);
    OK(cudaGraphLaunch(replay, first));
    OK(cudaEventRecord(drawn, first));
    OK(cudaStreamWaitEvent(second, drawn));
    if (fixed)
        hold.unlock();
    OK(cudaStreamSynchronize(second));
}

CASE(stream_callback) {
    int value;
    std::unique_lock<std::mutex> hold(surface);

    OK(cudaStreamAddCallback(
        nullptr, [](cudaStream_t, cudaError_t, void *) { touch_surface(nullptr); }, nullptr, 0));
    if (fixed)
        hold.unlock();
    OK(cudaMemcpy(&value, scratch, sizeof value, cudaMemcpyDeviceToHost));
}

/* What follows does not hang. */

CASE(hazard_first_load) {
    if (fixed)
        load(set_flag_late);
    work_for<<<1, 1, 0, first>>>(0.5);
    set_flag_late<<<1, 1, 0, second>>>(flag);
    OK(cudaDeviceSynchronize());
}

static void allocate_more(void *fixed) {
    if (!fixed && cudaMalloc(&scratch, 1) == cudaSuccess)
        *flag = 1;
}

CASE(hazard_call) {
    OK(cudaLaunchHostFunc(first, allocate_more, fixed ? &first : nullptr));
    OK(cudaStreamSynchronize(first));
}

CASE(long_kernel) {
    work_for<<<1, 1, 0, first>>>(5);
    set_flag_late<<<1, 1, 0, second>>>(flag);
    OK(cudaFree(scratch));
}

int main(int argc, char **argv) {
    return run_case(argc, argv, prepare_gpu);
}
