// An indexer joins a counting thread under the catalogue's mutex. That thread uses the default
// stream, which waits for the intake's stream, whose host function wants the catalogue. The fix
// makes the intake's stream with cudaStreamNonBlocking.
#include "owned.cuh"

#include <mutex>
#include <thread>

namespace indexer {

constexpr int LINES = 128, WORDS_PER_LINE = 9;
std::mutex catalogue_lock;
int documents, indexed_words;

__global__ void count_words(int *per_line, int words) {
    per_line[threadIdx.x] = words;
}

void document_arrived(void *) {
    const std::lock_guard<std::mutex> listing(catalogue_lock);
    documents++;
}

class Intake {
  public:
    explicit Intake(unsigned flags) {
        MUST(cudaStreamCreateWithFlags(&stream, flags));
    }

    ~Intake() {
        MUST(cudaStreamDestroy(stream));
    }

    void submit() {
        MUST(cudaMemcpyAsync(stored.get(), text.get(), LINES, cudaMemcpyHostToDevice, stream));
        MUST(cudaLaunchHostFunc(stream, document_arrived, nullptr));
    }

  private:
    cudaStream_t stream;
    PinnedArray<char> text = make_pinned<char>(LINES);
    DeviceArray<char> stored = make_zeros<char>(LINES);
};

class WordCounter {
  public:
    int count(int words) {
        count_words<<<1, LINES>>>(per_line.get(), words);
        MUST(cudaStreamSynchronize(nullptr));

        int total = 0;
        for (int line = 0; line < LINES; line++)
            total += per_line[line];
        return total;
    }

  private:
    PinnedArray<int> per_line = make_pinned<int>(LINES);
};

} // namespace indexer

int run_indexer(bool fixed) {
    using namespace indexer;
    Intake intake(fixed ? cudaStreamNonBlocking : cudaStreamDefault);
    WordCounter counter;

    counter.count(0); // loads the kernel
    std::unique_lock<std::mutex> updating(catalogue_lock);
    intake.submit();
    std::thread counting([&] { indexed_words = counter.count(WORDS_PER_LINE); });
    counting.join();
    updating.unlock();

    MUST(cudaDeviceSynchronize());
    return documents != 1 || indexed_words != LINES * WORDS_PER_LINE;
}
