// One stream weighs parcels, notes that in a host function, and writes the value for which the
// labelling stream waits. A clerk's thread waits for the labels under the manifest's mutex, which
// the host function wants. The fix unlocks the manifest while it waits.
#include "gate.cuh"

#include <mutex>

namespace shipper {

constexpr int PARCELS = 64, PRICE_PER_KILO = 4;
std::mutex manifest_lock;
int loads_weighed, postage_due;

__global__ void weigh(int *weights, int kilos) {
    weights[threadIdx.x] = kilos;
}

__global__ void print_labels(const int *weights, int *postage) {
    postage[threadIdx.x] = PRICE_PER_KILO * weights[threadIdx.x];
}

void load_weighed(void *) {
    const std::lock_guard<std::mutex> noting(manifest_lock);
    loads_weighed++;
}

class Conveyor {
  public:
    Conveyor() {
        cudaFuncAttributes loaded;
        MUST(cudaFuncGetAttributes(&loaded, weigh));
        MUST(cudaFuncGetAttributes(&loaded, print_labels));
    }

    void feed(int kilos) {
        weigh<<<1, PARCELS, 0, scales.get()>>>(weights.get(), kilos);
        MUST(cudaLaunchHostFunc(scales.get(), load_weighed, nullptr));
        weighed.open_after(scales, ++loads);

        weighed.hold(labelling, loads);
        print_labels<<<1, PARCELS, 0, labelling.get()>>>(weights.get(), postage.get());
    }

    int await_postage() {
        MUST(cudaStreamSynchronize(labelling.get()));
        return postage[PARCELS - 1];
    }

  private:
    Stream scales = make_stream(), labelling = make_stream();
    DeviceArray<int> weights = make_zeros<int>(PARCELS);
    PinnedArray<int> postage = make_pinned<int>(PARCELS);
    Gate weighed;
    unsigned loads = 0;
};

} // namespace shipper

int run_write_value_behind_host_function(bool fixed) {
    using namespace shipper;
    constexpr int KILOS = 5;
    Conveyor belt;

    belt.feed(0); // an empty load, so that both kernels have run
    belt.await_postage();
    std::thread clerk([&] {
        std::unique_lock<std::mutex> billing(manifest_lock);
        belt.feed(KILOS);
        if (fixed)
            billing.unlock();
        const int postage = belt.await_postage();
        if (fixed)
            billing.lock();
        postage_due += postage;
    });
    clerk.join();
    return loads_weighed != 2 || postage_due != KILOS * PRICE_PER_KILO;
}
