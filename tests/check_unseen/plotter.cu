// A plotter holds its stream at a wait-value while a thread queues a drawing, and lets it go once
// it has joined that thread. The drawing has more strokes than the launch queue has room for. The
// fix lets the stream go before the join.
#include "gate.cuh"

namespace plotter {

constexpr int DOTS = 64, STROKES = 4096;

__global__ void draw_stroke(int *sheet, int ink) {
    sheet[threadIdx.x] += ink;
}

class Plotter {
  public:
    // A dry stroke loads the kernel.
    Plotter() {
        stroke(0);
        MUST(cudaStreamSynchronize(pen.get()));
    }

    void pause() {
        paper.hold(pen, ++sheets);
    }

    void resume() {
        paper.open(sheets);
    }

    void stroke(int ink) {
        draw_stroke<<<1, DOTS, 0, pen.get()>>>(sheet.get(), ink);
        MUST(cudaGetLastError());
    }

    int ink_used() {
        MUST(cudaStreamSynchronize(pen.get()));
        return sheet[DOTS - 1];
    }

  private:
    Stream pen = make_stream();
    PinnedArray<int> sheet = make_pinned<int>(DOTS);
    Gate paper;
    unsigned sheets = 0;
};

void spool_drawing(Plotter &device) {
    for (int i = 0; i < STROKES; i++)
        device.stroke(1);
}

} // namespace plotter

int run_plotter(bool fixed) {
    using namespace plotter;
    Plotter device;

    device.pause();
    std::thread spooler(spool_drawing, std::ref(device));
    if (fixed)
        device.resume();
    spooler.join();
    if (!fixed)
        device.resume();
    return device.ink_used() != STROKES;
}
