// A host function hands each downloaded frame to a writer thread, and waits on a condition while
// the tray between them is full. The writer unpins a frame as soon as it is written, which waits
// for that host function. The fix keeps the written frames until the clip is over.
#include "owned.cuh"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace recorder {

constexpr int FRAMES = 5, WIDTH = 256, HEIGHT = 64;

__global__ void develop(unsigned char *picture, int exposure) {
    picture[blockIdx.x * WIDTH + threadIdx.x] = exposure;
}

// Passes one item at a time from one thread to another.
template <class Item> class Tray {
  public:
    void put(Item item) {
        std::unique_lock<std::mutex> hold(lock);
        emptied.wait(hold, [&] { return !held; });
        held = std::move(item);
        filled.notify_one();
    }

    Item take() {
        std::unique_lock<std::mutex> hold(lock);
        filled.wait(hold, [&] { return bool(held); });
        emptied.notify_one();
        return std::exchange(held, Item());
    }

  private:
    std::mutex lock;
    std::condition_variable emptied, filled;
    Item held;
};

struct Frame {
    Frame() {
        MUST(cudaHostRegister(pixels, sizeof pixels, cudaHostRegisterDefault));
    }

    ~Frame() {
        MUST(cudaHostUnregister(pixels));
    }

    alignas(4096) unsigned char pixels[WIDTH * HEIGHT] = {};
};

Tray<std::unique_ptr<Frame>> outgoing;

void frame_downloaded(void *frame) {
    outgoing.put(std::unique_ptr<Frame>(static_cast<Frame *>(frame)));
}

int write_clip(bool fixed) {
    std::vector<std::unique_ptr<Frame>> written;
    int checksum = 0;

    for (int i = 0; i < FRAMES; i++) {
        std::unique_ptr<Frame> frame = outgoing.take();
        checksum += frame->pixels[WIDTH * HEIGHT - 1];
        if (fixed)
            written.push_back(std::move(frame));
    }
    return checksum;
}

} // namespace recorder

int run_recorder(bool fixed) {
    using namespace recorder;
    const Stream camera = make_stream();
    const auto picture = make_zeros<unsigned char>(WIDTH * HEIGHT);
    std::vector<std::unique_ptr<Frame>> burst(FRAMES);
    int exposure = 0, checksum = 0;

    for (auto &frame : burst)
        frame = std::make_unique<Frame>();
    develop<<<HEIGHT, WIDTH, 0, camera.get()>>>(picture.get(), 0);
    MUST(cudaStreamSynchronize(camera.get()));

    for (auto &frame : burst) {
        develop<<<HEIGHT, WIDTH, 0, camera.get()>>>(picture.get(), ++exposure);
        MUST(cudaMemcpyAsync(frame->pixels, picture.get(), sizeof frame->pixels,
                             cudaMemcpyDeviceToHost, camera.get()));
        MUST(cudaLaunchHostFunc(camera.get(), frame_downloaded, frame.release()));
    }

    std::thread writer([&] { checksum = write_clip(fixed); });
    writer.join();
    MUST(cudaStreamSynchronize(camera.get()));
    return checksum != FRAMES * (FRAMES + 1) / 2;
}
