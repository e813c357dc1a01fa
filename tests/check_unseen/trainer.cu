// At the end of an epoch a thread joins the prefetcher under the writer's lock on the weights. The
// prefetcher wants the buffer pool, and the evaluator that has the pool wants to read the weights.
// A host function and its stream's waiter are stuck too, but outside the cycle. The fix joins
// without the lock.
#include "owned.cuh"

#include <future>
#include <mutex>
#include <shared_mutex>
#include <thread>

namespace trainer {

constexpr int WEIGHTS = 128, BUFFERS = 4;
std::shared_mutex weights_lock;
std::mutex pool_lock;
int epoch, free_buffers = BUFFERS;

__global__ void accumulate(int *gradients, int error) {
    gradients[threadIdx.x] += error;
}

void take_buffer() {
    const std::lock_guard<std::mutex> taking(pool_lock);
    free_buffers--;
}

void return_buffer(void *) {
    const std::lock_guard<std::mutex> returning(pool_lock);
    free_buffers++;
}

// Keeps the pool to itself, as it scores the weights in every free buffer.
int evaluate(std::promise<void> &has_pool, std::future<void> epoch_ending) {
    const std::lock_guard<std::mutex> borrowing(pool_lock);
    has_pool.set_value();
    epoch_ending.wait();
    const std::shared_lock<std::shared_mutex> scoring(weights_lock);
    return epoch;
}

void end_epoch(std::promise<void> &ending, bool fixed) {
    std::thread prefetcher(take_buffer);
    std::unique_lock<std::shared_mutex> updating(weights_lock);

    ending.set_value();
    epoch++;
    if (fixed)
        updating.unlock();
    prefetcher.join();
}

class Optimiser {
  public:
    Optimiser() {
        accumulate<<<1, WEIGHTS, 0, stream.get()>>>(gradients.get(), 0);
        await_gradient();
    }

    void learn(int error) {
        accumulate<<<1, WEIGHTS, 0, stream.get()>>>(gradients.get(), error);
        MUST(cudaLaunchHostFunc(stream.get(), return_buffer, nullptr));
    }

    int await_gradient() {
        MUST(cudaStreamSynchronize(stream.get()));
        return gradients[WEIGHTS - 1];
    }

  private:
    Stream stream = make_stream();
    PinnedArray<int> gradients = make_pinned<int>(WEIGHTS);
};

} // namespace trainer

int run_trainer(bool fixed) {
    using namespace trainer;
    constexpr int ERROR = 9;
    Optimiser optimiser;
    std::promise<void> evaluating, ending;

    take_buffer();
    auto scored =
        std::async(std::launch::async, evaluate, std::ref(evaluating), ending.get_future());
    evaluating.get_future().wait();
    optimiser.learn(ERROR);
    std::thread schedule(end_epoch, std::ref(ending), fixed);

    const int gradient = optimiser.await_gradient();
    schedule.join();
    return gradient != ERROR || scored.get() != 1 || free_buffers != BUFFERS - 1;
}
