// A tracker downloads into its journal under the journal's mutex. That memory is pageable, so the
// copy waits for the host function before it. The host function wants the spin lock of the totals,
// and the reporter that has it wants the journal. The fix pins the journal.
#include "handles.cuh"

#include <future>
#include <mutex>
#include <pthread.h>
#include <vector>

namespace tracker {

constexpr int TARGETS = 512;

class SpinLock {
  public:
    SpinLock() {
        MUST(pthread_spin_init(&word, PTHREAD_PROCESS_PRIVATE));
    }

    void lock() {
        MUST(pthread_spin_lock(&word));
    }

    void unlock() {
        MUST(pthread_spin_unlock(&word));
    }

  private:
    pthread_spinlock_t word;
};

SpinLock totals_lock;
std::mutex journal_lock;
int frames_tracked, journal_entries;

__global__ void predict(int *positions, int speed) {
    positions[threadIdx.x] += speed;
}

void frame_tracked(void *) {
    const std::lock_guard<SpinLock> counting(totals_lock);
    frames_tracked++;
}

int report_backlog(std::promise<void> &begun) {
    const std::lock_guard<SpinLock> summing(totals_lock);
    begun.set_value();
    const std::lock_guard<std::mutex> reading(journal_lock);
    return journal_entries - frames_tracked;
}

class Tracker {
  public:
    Tracker() {
        predict<<<1, TARGETS, 0, stream.get()>>>(positions.get(), 0);
        finish();
    }

    void track(int speed, int *entry) {
        constexpr size_t BYTES = TARGETS * sizeof *entry;
        predict<<<1, TARGETS, 0, stream.get()>>>(positions.get(), speed);
        MUST(cudaLaunchHostFunc(stream.get(), frame_tracked, nullptr));
        MUST(cudaMemcpyAsync(entry, positions.get(), BYTES, cudaMemcpyDeviceToHost, stream.get()));
    }

    void finish() {
        MUST(cudaStreamSynchronize(stream.get()));
    }

  private:
    Stream stream = make_stream();
    DeviceArray<int> positions = make_zeros<int>(TARGETS);
};

} // namespace tracker

int run_pageable_copy_behind_spin_lock(bool fixed) {
    using namespace tracker;
    constexpr int SPEED = 3;
    Tracker targets;
    std::vector<int> pageable(TARGETS);
    const auto pinned = make_pinned<int>(TARGETS);
    int *journal = fixed ? pinned.get() : pageable.data();
    std::promise<void> reporting;

    std::unique_lock<std::mutex> writing(journal_lock);
    auto backlog = std::async(std::launch::async, report_backlog, std::ref(reporting));
    reporting.get_future().wait();
    targets.track(SPEED, journal);
    journal_entries++;
    writing.unlock();

    targets.finish();
    return backlog.get() != 1 || frames_tracked != 1 || journal[TARGETS - 1] != SPEED;
}
