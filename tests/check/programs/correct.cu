/* Programs that do not deadlock: slow ones, ones that check could upset, and frame loops. */
#include "gpu.cuh"

#include <atomic>
#include <sys/wait.h>
#include <thread>
#include <vector>

enum {
    FRAMES = 24,
    FRAME_BYTES = 16 << 20
};

CASE(idle) {
    set_flag<<<1, 1, 0, first>>>(flag);
    sleep(5);
}

CASE(sleeping_setter) {
    wait_for_flag<<<1, 1, 0, first>>>(flag);

    std::thread setter([] {
        sleep(10);
        *flag = 1;
    });
    OK(fixed ? cudaDeviceSynchronize() : cudaFree(scratch));
    setter.join();
}

/* The kernel gives up by itself, which check cannot know. */
CASE(spinner_gives_up) {
    wait_for_flag<<<1, 1, 0, first>>>(flag, 5);
    OK(fixed ? cudaStreamSynchronize(first) : cudaFree(scratch));
}

CASE(release_beside_full_queue) {
    wait_for_flag<<<1, 1, 0, first>>>(flag);

    std::thread releaser([] {
        usleep(500000);
        for (int i = 0; i < 20; i++)
            work_for<<<1, 1, 0, second>>>(0);
        *flag = 1;
    });
    for (int i = 0; i < 5000; i++)
        work_for<<<1, 1, 0, first>>>(0);
    releaser.join();
    OK(cudaDeviceSynchronize());
}

CASE(capture_beside_work) {
    cudaGraph_t graph;
    cudaGraphExec_t replay;

    work_for<<<1, 1, 0, first>>>(0.3);
    work_for<<<1, 1, 0, second>>>(0.3);
    OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    set_flag<<<1, 1, 0, first>>>(flag);
    OK(cudaMemcpyAsync(scratch, (void *)flag, 4, cudaMemcpyDefault, first));
    work_for<<<1, 1, 0, third>>>(0);
    usleep(100000);
    OK(cudaStreamEndCapture(first, &graph));

    size_t nodes = 0;
    OK(cudaGraphGetNodes(graph, nullptr, &nodes));
    OK(nodes != 2);
    OK(cudaGraphInstantiate(&replay, graph, 0));
    OK(cudaGraphLaunch(replay, first));
    OK(cudaDeviceSynchronize());
    OK(*flag != 1);
}

CASE(reset_and_leave_work) {
    work_for<<<1, 1, 0, first>>>(0.1);
    OK(cudaDeviceReset());
    prepare_gpu();

    const pid_t child = fork();
    int status = 1;
    if (child == 0)
        exit(0);
    OK(waitpid(child, &status, 0) != child || status);
    work_for<<<1, 1, 0, first>>>(0.3);
}

CASE(many_threads) {
    static std::atomic<int> calls;
    std::vector<std::thread> threads(8);

    for (std::thread &thread : threads) {
        thread = std::thread([] {
            for (int i = 0; i < 100; i++) {
                cudaStream_t stream = new_stream();

                work_for<<<1, 1, 0, stream>>>(1e-5);
                OK(cudaLaunchHostFunc(
                    stream, [](void *) { calls++; }, nullptr));
                OK(cudaStreamDestroy(stream));
            }
        });
    }
    for (std::thread &thread : threads)
        thread.join();
    OK(cudaDeviceSynchronize());
    OK(calls != 800);
}

struct frame_slot {
    cudaStream_t stream = new_stream();
    void *host = nullptr, *device = nullptr;

    explicit frame_slot(bool pinned) {
        OK(cudaMalloc(&device, FRAME_BYTES));
        if (pinned)
            OK(cudaMallocHost(&host, FRAME_BYTES));
        else
            host = memset(aligned_alloc(4096, FRAME_BYTES), 0, FRAME_BYTES);
    }

    void upload() const {
        OK(cudaMemcpyAsync(device, host, FRAME_BYTES, cudaMemcpyHostToDevice, stream));
    }

    void work_and_download() const {
        work_for<<<1, 1, 0, stream>>>(0.002);
        OK(cudaMemcpyAsync(host, device, FRAME_BYTES, cudaMemcpyDeviceToHost, stream));
    }
};

/* Two streams; each frame's upload is issued before the download of the one before it. */
template <typename step> static void frame_loop(frame_slot (&slots)[2], step each_frame) {
    slots[0].upload();
    for (int frame = 0; frame < FRAMES; frame++) {
        OK(cudaStreamSynchronize(slots[(frame + 1) % 2].stream));
        slots[(frame + 1) % 2].upload();
        slots[frame % 2].work_and_download();
        each_frame();
    }
    OK(cudaDeviceSynchronize());
}

CASE(pin_per_frame) {
    frame_slot slots[] = {frame_slot(fixed), frame_slot(fixed)};

    for (int frame = 0; frame < FRAMES; frame++) {
        const frame_slot &now = slots[frame % 2], &before = slots[(frame + 1) % 2];

        if (!fixed)
            OK(cudaHostRegister(now.host, FRAME_BYTES, 0));
        now.upload();
        now.work_and_download();
        OK(cudaStreamSynchronize(before.stream));
        if (!fixed && frame > 0)
            OK(cudaHostUnregister(before.host));
    }
    OK(cudaDeviceSynchronize());
}

CASE(pageable_frames) {
    frame_slot slots[] = {frame_slot(fixed), frame_slot(fixed)};

    frame_loop(slots, [] {});
}

CASE(free_per_frame) {
    frame_slot slots[] = {frame_slot(true), frame_slot(true)};

    frame_loop(slots, [fixed] {
        if (!fixed) {
            OK(cudaFree(scratch));
            OK(cudaMalloc(&scratch, FRAME_BYTES));
        }
    });
}

CASE(device_wait_per_frame) {
    frame_slot slots[] = {frame_slot(true), frame_slot(true)};

    frame_loop(slots, [fixed] { OK(fixed ? cudaSuccess : cudaDeviceSynchronize()); });
}

CASE(default_stream_frames) {
    frame_slot slots[] = {frame_slot(true), frame_slot(true)};

    if (!fixed)
        slots[0].stream = slots[1].stream = nullptr;
    frame_loop(slots, [] {});
}

CASE(issue_order) {
    frame_slot slots[] = {frame_slot(true), frame_slot(true)};

    for (int frame = 0; frame < FRAMES; frame++) {
        slots[0].upload();
        if (fixed)
            slots[1].upload();
        slots[0].work_and_download();
        OK(cudaStreamSynchronize(slots[1].stream));
        if (!fixed) {
            usleep(700);
            slots[1].upload();
        }
        slots[1].work_and_download();
        for (const frame_slot &slot : slots)
            OK(cudaStreamSynchronize(slot.stream));
    }
}
