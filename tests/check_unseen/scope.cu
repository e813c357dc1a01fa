// An oscilloscope's kernel spins until it is triggered. A thread queues the download of the trace
// on a second stream, after an event, and then pulls the trigger. The trace is pageable, so the
// copy waits for that stream, and so for the kernel. The fix pins the trace.
#include "owned.cuh"

#include <future>
#include <vector>

namespace scope {

constexpr int SAMPLES = 256;

__global__ void capture_trace(const volatile int *trigger, int gain, int *samples) {
    const auto give_up = card_nanoseconds() + 20'000'000'000;

    while (!*trigger) {
        if (card_nanoseconds() > give_up)
            return;
        __nanosleep(1000);
    }
    for (int i = 0; i < SAMPLES; i++)
        samples[i] = gain * i;
}

class Channel {
  public:
    // A blank sweep loads the kernel.
    Channel() {
        set_trigger(1);
        arm(0);
        MUST(cudaStreamSynchronize(capturing.get()));
    }

    void sweep(int gain, int *trace) {
        constexpr size_t BYTES = SAMPLES * sizeof *trace;

        set_trigger(0);
        arm(gain);
        order(capturing, readout);
        MUST(cudaMemcpyAsync(trace, samples.get(), BYTES, cudaMemcpyDeviceToHost, readout.get()));
        set_trigger(1);
        MUST(cudaStreamSynchronize(readout.get()));
    }

  private:
    void arm(int gain) {
        capture_trace<<<1, 1, 0, capturing.get()>>>(trigger.get(), gain, samples.get());
        MUST(cudaGetLastError());
    }

    void set_trigger(int level) {
        *static_cast<volatile int *>(trigger.get()) = level;
    }

    Stream capturing = make_stream(), readout = make_stream();
    DeviceArray<int> samples = make_zeros<int>(SAMPLES);
    PinnedArray<int> trigger = make_pinned<int>(1);
};

} // namespace scope

int run_scope(bool fixed) {
    using namespace scope;
    constexpr int GAIN = 3;
    Channel channel;
    std::vector<int> pageable(SAMPLES);
    const auto pinned = make_pinned<int>(SAMPLES);
    int *trace = fixed ? pinned.get() : pageable.data();

    auto acquisition = std::async(std::launch::async, [&] { channel.sweep(GAIN, trace); });
    acquisition.get();
    return trace[SAMPLES - 1] != GAIN * (SAMPLES - 1);
}
