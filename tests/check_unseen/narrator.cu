// A graph's kernel spins until its cue, which the main thread gives once it has joined a
// translator. The translator's pinned scratch is thread-local, so it is freed as that thread ends,
// and that waits for the graph. The fix gives the cue as soon as the translation is there.
#include "owned.cuh"

#include <future>

namespace narrator {

constexpr int SAMPLES_PER_SYLLABLE = 4000, SCRATCH_INTS = 1 << 18;

__global__ void speak_line(const volatile int *syllables, int *samples) {
    const auto give_up = card_nanoseconds() + 20'000'000'000;

    while (!*syllables) {
        if (card_nanoseconds() > give_up)
            return;
        __nanosleep(1000);
    }
    *samples = *syllables * SAMPLES_PER_SYLLABLE;
}

int translate(int words) {
    thread_local const auto scratch = make_pinned<int>(SCRATCH_INTS);
    return scratch[0] += 2 * words;
}

struct Voice {
    Voice() {
        cudaGraph_t graph;
        MUST(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeThreadLocal));
        speak_line<<<1, 1, 0, stream.get()>>>(cue.get(), samples.get());
        MUST(cudaStreamEndCapture(stream.get(), &graph));
        MUST(cudaGraphInstantiate(&line, graph));
        MUST(cudaGraphDestroy(graph));
    }

    ~Voice() {
        MUST(cudaGraphExecDestroy(line));
    }

    void stand_by() const {
        cue[0] = 0;
        MUST(cudaGraphLaunch(line, stream.get()));
    }

    int speak(int syllables) const {
        *static_cast<volatile int *>(cue.get()) = syllables;
        MUST(cudaStreamSynchronize(stream.get()));
        return samples[0];
    }

    Stream stream = make_stream();
    PinnedArray<int> cue = make_pinned<int>(1), samples = make_pinned<int>(1);
    cudaGraphExec_t line;
};

} // namespace narrator

int run_narrator(bool fixed) {
    using namespace narrator;
    const Voice voice;
    std::promise<int> syllables;

    voice.stand_by();
    voice.speak(1); // a sound check, which loads the kernel
    voice.stand_by();
    std::thread translator([&] { syllables.set_value(translate(6)); });
    if (!fixed)
        translator.join();
    const int samples = voice.speak(syllables.get_future().get());
    if (fixed)
        translator.join();
    return samples != 12 * SAMPLES_PER_SYLLABLE;
}
