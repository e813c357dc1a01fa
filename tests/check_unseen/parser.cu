// A resident kernel waits for a document, which the main thread hands over once a loader thread has
// said that the grammar is ready. The loader first raises the stack limit, and that waits for the
// kernel. The fix starts the kernel when the grammar is ready.
#include "owned.cuh"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace parser {

std::mutex grammar_lock;
std::condition_variable grammar_changed;
bool grammar_ready;

__global__ void parse_document(const volatile int *length, int *tokens) {
    const auto give_up = card_nanoseconds() + 20'000'000'000;

    while (!*length) {
        if (card_nanoseconds() > give_up)
            return;
        __nanosleep(1000);
    }
    *tokens = *length / 2;
}

void load_grammar(size_t stack_bytes) {
    MUST(cudaDeviceSetLimit(cudaLimitStackSize, stack_bytes));
    const std::lock_guard<std::mutex> publishing(grammar_lock);
    grammar_ready = true;
    grammar_changed.notify_all();
}

class Parser {
  public:
    // A document that is there from the start loads the kernel.
    Parser() {
        start(1);
        parse(1);
    }

    void start(int bytes = 0) {
        *static_cast<volatile int *>(length.get()) = bytes;
        parse_document<<<1, 1, 0, stream.get()>>>(length.get(), tokens.get());
        MUST(cudaGetLastError());
    }

    int parse(int bytes) {
        *static_cast<volatile int *>(length.get()) = bytes;
        MUST(cudaStreamSynchronize(stream.get()));
        return tokens[0];
    }

  private:
    Stream stream = make_stream();
    PinnedArray<int> length = make_pinned<int>(1), tokens = make_pinned<int>(1);
};

} // namespace parser

int run_parser(bool fixed) {
    using namespace parser;
    constexpr int BYTES = 600, STACK_BYTES = 1536;
    Parser resident;

    if (!fixed)
        resident.start();
    std::thread loader(load_grammar, STACK_BYTES);
    std::unique_lock<std::mutex> awaiting(grammar_lock);
    grammar_changed.wait(awaiting, [] { return grammar_ready; });
    awaiting.unlock();
    if (fixed)
        resident.start();

    const int tokens = resident.parse(BYTES);
    loader.join();
    return tokens != BYTES / 2;
}
