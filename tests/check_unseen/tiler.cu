// A host function polls for the one slot that tiles pass through, and a collector frees the slot
// once a second stream has downloaded its tile. All tiles share one event, so the collector waits
// for the last download and not the first. The fix gives each tile an event of its own.
#include "owned.cuh"

#include <atomic>
#include <thread>

namespace tiler {

constexpr int TILES = 2, PIXELS = 256;
std::atomic<bool> slot_taken;

__global__ void paint_tile(int *slot, int colour) {
    slot[threadIdx.x] = colour;
}

void claim_slot(void *) {
    while (slot_taken.exchange(true))
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

class Tiler {
  public:
    explicit Tiler(int events) : events(events) {
        for (int i = 0; i < events; i++)
            MUST(cudaEventCreateWithFlags(&downloaded[i], cudaEventDisableTiming));
        paint_tile<<<1, PIXELS, 0, painting.get()>>>(slot.get(), 0); // loads the kernel
        MUST(cudaStreamSynchronize(painting.get()));
    }

    ~Tiler() {
        for (int i = 0; i < events; i++)
            MUST(cudaEventDestroy(downloaded[i]));
    }

    void submit(int tile) {
        MUST(cudaLaunchHostFunc(painting.get(), claim_slot, nullptr));
        paint_tile<<<1, PIXELS, 0, painting.get()>>>(slot.get(), tile + 1);
        order(painting, output);
        MUST(cudaMemcpyAsync(pixels.get(), slot.get(), PIXELS * sizeof(int), cudaMemcpyDeviceToHost,
                             output.get()));
        MUST(cudaEventRecord(downloaded[tile % events], output.get()));
    }

    int collect(int tile) {
        MUST(cudaEventSynchronize(downloaded[tile % events]));
        const int colour = pixels[PIXELS - 1];
        slot_taken = false;
        return colour;
    }

  private:
    const int events;
    cudaEvent_t downloaded[TILES] = {};
    Stream painting = make_stream(), output = make_stream();
    DeviceArray<int> slot = make_zeros<int>(PIXELS);
    PinnedArray<int> pixels = make_pinned<int>(PIXELS);
};

} // namespace tiler

int run_tiler(bool fixed) {
    using namespace tiler;
    Tiler map(fixed ? TILES : 1);
    int wrong = 0;

    for (int tile = 0; tile < TILES; tile++)
        map.submit(tile);
    std::thread collector([&] {
        for (int tile = 0; tile < TILES; tile++)
            wrong += map.collect(tile) != tile + 1;
    });
    collector.join();
    return wrong != 0;
}
