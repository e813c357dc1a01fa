// A player queues a frame behind a wait-value, and gives the tick once it has looked at the glyph
// cache. A thread that trims the cache frees an array under the cache's mutex, and that waits for
// the frame. The fix takes the array out under the mutex and frees it afterwards.
#include "owned.cuh"

#include <cuda.h>
#include <future>
#include <list>
#include <mutex>
#include <thread>

namespace player {

constexpr int PIXELS = 256, PAGES = 3;

__global__ void present(int *screen, int picture) {
    screen[threadIdx.x] = picture;
}

class GlyphPage {
  public:
    GlyphPage() {
        const cudaChannelFormatDesc format = {8, 0, 0, 0, cudaChannelFormatKindUnsigned};
        MUST(cudaMallocArray(&glyphs, &format, PIXELS, PIXELS));
    }

    ~GlyphPage() {
        MUST(cudaFreeArray(glyphs));
    }

  private:
    cudaArray_t glyphs;
};

class GlyphCache {
  public:
    size_t size() {
        const std::lock_guard<std::mutex> looking(lock);
        return pages.size();
    }

    void trim(std::promise<void> &begun, bool fixed) {
        std::list<GlyphPage> evicted;
        const std::lock_guard<std::mutex> trimming(lock);

        begun.set_value();
        if (fixed)
            evicted.splice(evicted.end(), pages, pages.begin());
        else
            pages.pop_front();
    }

  private:
    std::mutex lock;
    std::list<GlyphPage> pages = std::list<GlyphPage>(PAGES);
};

// Its memory is never freed, as a watchdog releases a stream that still waits for it after 25 s.
class FrameClock {
  public:
    FrameClock() {
        MUST(cuMemHostGetDevicePointer(&address, ticks, 0));
        std::thread([count = ticks] {
            std::this_thread::sleep_for(std::chrono::seconds(25));
            *static_cast<volatile unsigned *>(count) = 1 << 30;
        }).detach();
    }

    void await(const Stream &stream, unsigned frame) const {
        MUST(cuStreamWaitValue32(stream.get(), address, frame, CU_STREAM_WAIT_VALUE_GEQ));
    }

    void tick(unsigned frame) {
        *static_cast<volatile unsigned *>(ticks) = frame;
    }

  private:
    unsigned *ticks = make_pinned<unsigned>(1).release();
    CUdeviceptr address;
};

} // namespace player

int run_player(bool fixed) {
    using namespace player;
    constexpr int PICTURE = 7;
    const Stream display = make_stream();
    const auto screen = make_pinned<int>(PIXELS);
    GlyphCache cache;
    FrameClock clock;
    std::promise<void> trimming;

    present<<<1, PIXELS, 0, display.get()>>>(screen.get(), 0);
    MUST(cudaStreamSynchronize(display.get()));
    clock.await(display, 1);
    present<<<1, PIXELS, 0, display.get()>>>(screen.get(), PICTURE);

    std::thread trimmer([&] { cache.trim(trimming, fixed); });
    trimming.get_future().wait();
    const size_t pages = cache.size();
    clock.tick(1);

    trimmer.join();
    MUST(cudaStreamSynchronize(display.get()));
    return pages != PAGES - 1 || screen[PIXELS - 1] != PICTURE;
}
