// RAII handles for the runtime's streams and memory.
#ifndef TESTS_CHECK_APPLICATIONS_HANDLES_CUH
#define TESTS_CHECK_APPLICATIONS_HANDLES_CUH

#include "applications.hpp"

#include <cuda_runtime.h>
#include <memory>

using Stream = std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)>;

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

#endif
