// An actuary reads the rates while it joins a thread that queues thousands of days on the default
// stream. That stream waits for the feed's, whose callback wants to write the rates, so the launch
// queue fills. The fix makes the feed's stream with cudaStreamNonBlocking.
#include "owned.cuh"

#include <mutex>
#include <shared_mutex>
#include <thread>

namespace actuary {

constexpr int POLICIES = 32, DAYS = 4096, FIRST_RATE = 2;
std::shared_mutex rates_lock;
int daily_rate = FIRST_RATE;

__global__ void accrue(int *reserves, int rate) {
    reserves[threadIdx.x] += rate;
}

void rates_arrived(cudaStream_t, cudaError_t status, void *) {
    MUST(status);
    const std::lock_guard<std::shared_mutex> revising(rates_lock);
    daily_rate++;
}

class Feed {
  public:
    explicit Feed(unsigned flags) {
        MUST(cudaStreamCreateWithFlags(&stream, flags));
    }

    ~Feed() {
        MUST(cudaStreamDestroy(stream));
    }

    void refresh() {
        MUST(cudaMemcpyAsync(table.get(), received.get(), DAYS, cudaMemcpyHostToDevice, stream));
        MUST(cudaStreamAddCallback(stream, rates_arrived, nullptr, 0));
    }

  private:
    cudaStream_t stream;
    PinnedArray<char> received = make_pinned<char>(DAYS);
    DeviceArray<char> table = make_zeros<char>(DAYS);
};

class Portfolio {
  public:
    int project(int days, int rate) {
        for (int day = 0; day < days; day++)
            accrue<<<1, POLICIES>>>(reserves.get(), rate);
        MUST(cudaStreamSynchronize(nullptr));
        return reserves[POLICIES - 1];
    }

  private:
    PinnedArray<int> reserves = make_pinned<int>(POLICIES);
};

} // namespace actuary

int run_actuary(bool fixed) {
    using namespace actuary;
    Feed feed(fixed ? cudaStreamNonBlocking : cudaStreamDefault);
    Portfolio portfolio;
    int reserve = portfolio.project(1, 0); // loads the kernel

    std::shared_lock<std::shared_mutex> valuing(rates_lock);
    feed.refresh();
    std::thread projection([&] { reserve = portfolio.project(DAYS, daily_rate); });
    projection.join();
    valuing.unlock();

    MUST(cudaDeviceSynchronize());
    return reserve != DAYS * FIRST_RATE || daily_rate != FIRST_RATE + 1;
}
