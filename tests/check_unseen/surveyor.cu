// A beacon's host function waits, with a time limit, for the chart's mutex. The thread that has it
// downloads soundings into pageable memory, so the copy waits for a second stream, whose host
// function cannot start before the beacon's ends. The fix pins the chart and waits unlocked.
#include "owned.cuh"

#include <future>
#include <mutex>
#include <vector>

namespace surveyor {

constexpr int SOUNDINGS = 128;
std::timed_mutex chart_lock;
int positions, pings;

__global__ void sound_depths(int *depths, int metres) {
    depths[threadIdx.x] = metres;
}

void mark_position(void *begun) {
    static_cast<std::promise<void> *>(begun)->set_value();
    const std::unique_lock<std::timed_mutex> marking(chart_lock, std::chrono::seconds(30));
    if (marking)
        positions++;
}

void count_ping(void *) {
    pings++;
}

class Sonar {
  public:
    void ping(int metres) {
        sound_depths<<<1, SOUNDINGS, 0, stream.get()>>>(depths.get(), metres);
        MUST(cudaLaunchHostFunc(stream.get(), count_ping, nullptr));
    }

    void download(int *chart) {
        constexpr size_t BYTES = SOUNDINGS * sizeof *chart;
        MUST(cudaMemcpyAsync(chart, depths.get(), BYTES, cudaMemcpyDeviceToHost, stream.get()));
    }

    void finish() {
        MUST(cudaStreamSynchronize(stream.get()));
    }

  private:
    Stream stream = make_stream();
    DeviceArray<int> depths = make_zeros<int>(SOUNDINGS);
};

} // namespace surveyor

int run_surveyor(bool fixed) {
    using namespace surveyor;
    constexpr int METRES = 42;
    Sonar sonar;
    const Stream beacon = make_stream();
    std::vector<int> pageable(SOUNDINGS);
    const auto pinned = make_pinned<int>(SOUNDINGS);
    int *chart = fixed ? pinned.get() : pageable.data();
    std::promise<void> marking_begun;

    sonar.ping(0); // loads the kernel
    sonar.finish();

    std::unique_lock<std::timed_mutex> charting(chart_lock);
    MUST(cudaLaunchHostFunc(beacon.get(), mark_position, &marking_begun));
    marking_begun.get_future().wait();
    sonar.ping(METRES);
    sonar.download(chart);
    charting.unlock();

    sonar.finish();
    MUST(cudaStreamSynchronize(beacon.get()));
    return chart[SOUNDINGS - 1] != METRES || positions != 1 || pings != 2;
}
