// Owners of the runtime's streams, events and memory, and the card's clock.
#ifndef TESTS_CHECK_UNSEEN_OWNED_CUH
#define TESTS_CHECK_UNSEEN_OWNED_CUH

#include "applications.hpp"

#include <cuda_runtime.h>
#include <memory>

using Stream = std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)>;
using Event = std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)>;

struct DeviceDeleter {
    void operator()(void *memory) const {
        MUST(cudaFree(memory));
    }
};

template <class T> using DeviceArray = std::unique_ptr<T[], DeviceDeleter>;

inline Stream make_stream() {
    cudaStream_t stream;
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return {stream, cudaStreamDestroy};
}

inline Event make_event() {
    cudaEvent_t event;
    MUST(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventBlockingSync));
    return {event, cudaEventDestroy};
}

template <class T> DeviceArray<T> make_zeros(size_t count) {
    T *memory;
    MUST(cudaMalloc(&memory, count * sizeof(T)));
    MUST(cudaMemset(memory, 0, count * sizeof(T)));
    MUST(cudaStreamSynchronize(nullptr));
    return DeviceArray<T>(memory);
}

struct PinnedDeleter {
    void operator()(void *memory) const {
        MUST(cudaFreeHost(memory));
    }
};

template <class T> using PinnedArray = std::unique_ptr<T[], PinnedDeleter>;

// Zeros, which kernels can reach by the same pointer.
template <class T> PinnedArray<T> make_pinned(size_t count) {
    T *memory;
    MUST(cudaHostAlloc(&memory, count * sizeof(T), cudaHostAllocMapped));
    std::uninitialized_value_construct_n(memory, count);
    return PinnedArray<T>(memory);
}

// What is queued on `later` from now on runs after all that `earlier` has been given.
inline void order(const Stream &earlier, const Stream &later) {
    const Event reached = make_event();
    MUST(cudaEventRecord(reached.get(), earlier.get()));
    MUST(cudaStreamWaitEvent(later.get(), reached.get()));
}

__device__ inline unsigned long long card_nanoseconds() {
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

#endif
