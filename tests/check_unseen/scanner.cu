// A tone curve is built on the card at its first use, under call_once. The preview's thread is
// building it when a page's host function asks for it too. The curve's kernel has never run, and
// its load waits for that host function. The fix has the curve built before the first page.
#include "owned.cuh"

#include <future>
#include <mutex>

namespace scanner {

constexpr int LEVELS = 256, GAIN = 2, GREY = 60;

__global__ void expose(int *page, int level) {
    page[threadIdx.x] = level;
}

__global__ void fill_curve(int *curve, int gain) {
    curve[threadIdx.x] = gain * threadIdx.x;
}

class ToneCurve {
  public:
    int apply(int level) {
        std::call_once(built, &ToneCurve::build, this);
        return curve[level];
    }

    std::promise<void> gain_wanted;
    std::promise<int> gain;

  private:
    void build() {
        gain_wanted.set_value();
        const int chosen = gain.get_future().get();
        fill_curve<<<1, LEVELS, 0, stream.get()>>>(curve.get(), chosen);
        MUST(cudaGetLastError());
        MUST(cudaStreamSynchronize(stream.get()));
    }

    std::once_flag built;
    Stream stream = make_stream();
    PinnedArray<int> curve = make_pinned<int>(LEVELS);
};

class Scanner {
  public:
    explicit Scanner(ToneCurve &curve) : tones(curve) {
        expose<<<1, LEVELS, 0, feed.get()>>>(page.get(), 0);
        finish();
    }

    void scan(int level) {
        expose<<<1, LEVELS, 0, feed.get()>>>(page.get(), level);
        MUST(cudaLaunchHostFunc(feed.get(), page_scanned, this));
    }

    int finish() {
        MUST(cudaStreamSynchronize(feed.get()));
        return brightness;
    }

  private:
    static void page_scanned(void *self) {
        Scanner &scanner = *static_cast<Scanner *>(self);
        scanner.brightness = scanner.tones.apply(scanner.page[0]);
    }

    ToneCurve &tones;
    Stream feed = make_stream();
    PinnedArray<int> page = make_pinned<int>(LEVELS);
    int brightness = 0;
};

} // namespace scanner

int run_scanner(bool fixed) {
    using namespace scanner;
    ToneCurve tones;
    Scanner flatbed(tones);

    auto preview = std::async(std::launch::async, [&] { return tones.apply(1); });
    tones.gain_wanted.get_future().wait();
    if (fixed) {
        tones.gain.set_value(GAIN);
        preview.wait();
        flatbed.scan(GREY);
    } else {
        flatbed.scan(GREY);
        tones.gain.set_value(GAIN);
    }
    return preview.get() != GAIN || flatbed.finish() != GAIN * GREY;
}
