// A titler's screen stream waits for a value, which a second stream writes once it has copied a
// caption. The copy follows, by an event, a kernel on the default stream, and that waits for the
// screen's stream, which was made without flags. The fix queues the caption before the wait for it.
#include "gate.cuh"

#include <future>

namespace titler {

constexpr int PIXELS = 128;

__global__ void draw_caption(int *canvas, int ink) {
    canvas[threadIdx.x] = ink;
}

__global__ void overlay(int *picture, const int *caption) {
    picture[threadIdx.x] += caption[threadIdx.x];
}

Stream make_plain_stream() {
    cudaStream_t stream;
    MUST(cudaStreamCreate(&stream));
    return {stream, cudaStreamDestroy};
}

class Titler {
  public:
    void prepare(unsigned frame, int ink) {
        const Event drawn = make_event();

        draw_caption<<<1, PIXELS>>>(canvas.get(), ink);
        MUST(cudaEventRecord(drawn.get(), nullptr));
        MUST(cudaStreamWaitEvent(transfer.get(), drawn.get()));
        MUST(cudaMemcpyAsync(caption.get(), canvas.get(), PIXELS * sizeof ink,
                             cudaMemcpyDeviceToHost, transfer.get()));
        caption_ready.open_after(transfer, frame);
    }

    void compose(unsigned frame) {
        caption_ready.hold(screen, frame);
        overlay<<<1, PIXELS, 0, screen.get()>>>(picture.get(), caption.get());
    }

    int present() {
        MUST(cudaStreamSynchronize(screen.get()));
        return picture[PIXELS - 1];
    }

  private:
    Stream screen = make_plain_stream(), transfer = make_stream();
    DeviceArray<int> canvas = make_zeros<int>(PIXELS);
    PinnedArray<int> caption = make_pinned<int>(PIXELS), picture = make_pinned<int>(PIXELS);
    Gate caption_ready;
};

} // namespace titler

int run_titler(bool fixed) {
    using namespace titler;
    constexpr int INK = 200;
    Titler titles;

    titles.prepare(1, 0); // a blank frame, so that both kernels have run
    titles.compose(1);
    titles.present();

    if (!fixed)
        titles.compose(2);
    std::async(std::launch::async, [&] { titles.prepare(2, INK); }).get();
    if (fixed)
        titles.compose(2);
    return titles.present() != INK;
}
