// A kiosk queues its next page behind a wait-value, and animates an hourglass until a thread has
// cleared the old page away. That thread's free waits for the next page, and the hourglass's launch
// is stuck behind the free. The fix lets the next page go before the old one is cleared.
#include "gate.cuh"

#include <future>

namespace kiosk {

constexpr int PIXELS = 128, PAGE_INTS = 1 << 20;

__global__ void paint_page(int *screen, int colour) {
    screen[threadIdx.x] = colour;
}

__global__ void turn_hourglass(int *angle) {
    *angle = (*angle + 30) % 360;
}

class Display {
  public:
    // A blank page and one turn load both kernels.
    Display() {
        paint_page<<<1, PIXELS, 0, cursor.get()>>>(screen.get(), 0);
        animate();
        shown_colour();
    }

    void queue_page(int colour) {
        revealed.hold(pages, ++page);
        paint_page<<<1, PIXELS, 0, pages.get()>>>(screen.get(), colour);
    }

    void reveal() {
        revealed.open(page);
    }

    void animate() {
        turn_hourglass<<<1, 1, 0, cursor.get()>>>(angle.get());
    }

    int shown_colour() {
        MUST(cudaDeviceSynchronize());
        return screen[PIXELS - 1];
    }

  private:
    Stream pages = make_stream(), cursor = make_stream();
    PinnedArray<int> screen = make_pinned<int>(PIXELS), angle = make_pinned<int>(1);
    Gate revealed;
    unsigned page = 0;
};

} // namespace kiosk

int run_kiosk(bool fixed) {
    using namespace kiosk;
    constexpr int COLOUR = 0x3366cc;
    auto old_page = make_zeros<int>(PAGE_INTS);
    Display display;

    display.queue_page(COLOUR);
    if (fixed)
        display.reveal();
    const auto cleared = std::async(std::launch::async, [&] { old_page.reset(); });
    while (cleared.wait_for(std::chrono::milliseconds(40)) != std::future_status::ready)
        display.animate();
    display.reveal();
    return display.shown_colour() != COLOUR;
}
