// An editor joins a proofreader under the document's mutex. The proofreader waits in call_once for
// a thread that is replacing the lexicon, and the free of the old one waits for an autosave's
// stream callback, which wants the document. The fix joins without the mutex.
#include "handles.cuh"

#include <future>
#include <mutex>
#include <thread>

namespace speller {

constexpr int BASIC_WORDS = 1 << 18, ALL_WORDS = 1 << 20;
std::mutex document_lock;
int autosaves;

void document_saved(cudaStream_t, cudaError_t status, void *) {
    const std::lock_guard<std::mutex> stamping(document_lock);
    autosaves += status == cudaSuccess;
}

class Lexicon {
  public:
    void prefetch(std::promise<void> &begun) {
        std::call_once(completed, [&] {
            begun.set_value();
            complete();
        });
    }

    int count_words() {
        std::call_once(completed, &Lexicon::complete, this);
        return words;
    }

  private:
    void complete() {
        entries.reset(); // first, so that the GPU need not hold both
        entries = make_zeros<int>(ALL_WORDS);
        words = ALL_WORDS;
    }

    std::once_flag completed;
    int words = BASIC_WORDS;
    DeviceArray<int> entries = make_zeros<int>(BASIC_WORDS);
};

} // namespace speller

int run_free_inside_call_once(bool fixed) {
    using namespace speller;
    Lexicon lexicon;
    const Stream autosave = make_stream();
    std::promise<void> prefetch_begun;
    int known_words = 0;

    std::unique_lock<std::mutex> editing(document_lock);
    MUST(cudaStreamAddCallback(autosave.get(), document_saved, nullptr, 0));
    std::thread prefetcher([&] { lexicon.prefetch(prefetch_begun); });
    prefetch_begun.get_future().wait();

    std::thread proofreader([&] { known_words = lexicon.count_words(); });
    if (fixed)
        editing.unlock();
    proofreader.join();
    if (editing)
        editing.unlock();

    prefetcher.join();
    MUST(cudaStreamSynchronize(autosave.get()));
    return known_words != ALL_WORDS || autosaves != 1;
}
