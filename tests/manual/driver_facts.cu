/* Asks the CUDA driver, without frameweir, the questions that the manual answers by measurement.
 *
 *     driver_facts context | destroy | free | priority | first-launch | surface CLIP.h264
 *
 * Answers go by the order of events, not by a clock. A call "waits" if it returns only after a
 * kernel on another stream has ended; that kernel spins for at most a second. */
#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <ffnvcodec/dynlink_nvcuvid.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>

#define MUST(call) must((int)(call), #call)
#define FROM(library, name) ((decltype(&(name)))dlsym(dlopen(library, RTLD_NOW), TEXT(name)))
#define TEXT(name) #name
#define DRIVER(name) FROM("libcuda.so.1", name)
#define NVDEC(name) ((t##name *)dlsym(dlopen("libnvcuvid.so.1", RTLD_NOW), #name))

enum {
    BLOCK = 1024,
    MILLISECOND = 1000000,
};

/* In pinned memory, which both sides see. */
static volatile struct flags { int released, ended, marked; } * shared;

static void must(int error, const char *call) {
    if (!error)
        return;
    fprintf(stderr, "driver_facts: %s gave error %d\n", call, error);
    exit(1);
}

static __device__ unsigned long long now() {
    unsigned long long time;

    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

static __global__ void hold(volatile flags *f) {
    for (const auto end = now() + 1000ULL * MILLISECOND; !f->released && now() < end;)
        __nanosleep(10000);
    f->ended = 1;
}

static __global__ void mark(volatile flags *f) {
    f->marked = 1;
}

static __global__ void work() {
    for (const auto end = now() + MILLISECOND; now() < end;)
        __nanosleep(1000);
}

static cudaStream_t new_stream(int priority = 0) {
    cudaStream_t stream;

    MUST(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority));
    return stream;
}

template <typename Kernel> static void load(Kernel kernel) {
    cudaFuncAttributes attributes;

    MUST(cudaFuncGetAttributes(&attributes, kernel));
}

/* Makes `call` while a kernel holds the stream that it is given. */
template <typename Call>
static void try_call(const char *name, Call call, cudaStream_t held = new_stream()) {
    shared->released = shared->ended = 0;
    hold<<<1, 1, 0, held>>>(shared);
    MUST(call(held));
    printf("%s: %s\n", name, shared->ended ? "waits" : "returns");
    shared->released = 1;
    MUST(cudaDeviceSynchronize());
}

static void ask_context() {
    std::thread([] {
        CUdeviceptr block;
        void *other;

        printf("cuMemAlloc on a new thread: %d\n", DRIVER(cuMemAlloc)(&block, 256));
        printf("cudaMalloc there: %d\n", cudaMalloc(&other, 256));
        printf("cuMemAlloc after that: %d\n", DRIVER(cuMemAlloc)(&block, 256));
    }).join();
}

static void ask_destroy() {
    load(mark);
    try_call("cudaStreamDestroy", [](cudaStream_t held) {
        mark<<<1, 1, 0, held>>>(shared);
        return cudaStreamDestroy(held);
    });
    printf("the kernel that was queued: %s\n", shared->marked ? "ran" : "did not run");
}

static void ask_free() {
    static char pages[1 << 20];
    cudaStream_t other = new_stream();
    void *device, *host, *ordered;

    MUST(cudaMalloc(&device, 8 << 20));
    MUST(cudaMallocHost(&host, 8 << 20));
    MUST(cudaMallocAsync(&ordered, 8 << 20, other));
    try_call("cudaHostRegister",
             [&](cudaStream_t) { return cudaHostRegister(pages, sizeof pages, 0); });
    try_call("cudaHostUnregister", [&](cudaStream_t) { return cudaHostUnregister(pages); });
    try_call("cudaFree", [&](cudaStream_t) { return cudaFree(device); });
    try_call("cudaFreeHost", [&](cudaStream_t) { return cudaFreeHost(host); });
    try_call("cudaFreeAsync", [&](cudaStream_t) { return cudaFreeAsync(ordered, other); });
}

/* Whether an urgent kernel that needs a producer's result ends before a long kernel of medium
 * priority, which fills the GPU with blocks of a millisecond. */
static const char *race(int producer_priority, int middle, int highest) {
    cudaStream_t producer = new_stream(producer_priority), background = new_stream(middle),
                 consumer = new_stream(highest);
    cudaEvent_t produced = {}, consumed = {}, halfway = {};
    int processors;

    MUST(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    for (cudaEvent_t *event : {&produced, &consumed, &halfway})
        MUST(cudaEventCreate(event));

    /* The producer has blocks for several rounds, so that no gap lets it through by luck. */
    work<<<processors * 400, BLOCK, 0, background>>>();
    MUST(cudaEventRecord(halfway, background));
    work<<<processors * 400, BLOCK, 0, background>>>();
    work<<<processors * 16, BLOCK, 0, producer>>>();
    MUST(cudaEventRecord(produced, producer));
    MUST(cudaStreamWaitEvent(consumer, produced));
    mark<<<1, 1, 0, consumer>>>(shared);
    MUST(cudaEventRecord(consumed, consumer));
    MUST(cudaDeviceSynchronize());

    float lead;
    MUST(cudaEventElapsedTime(&lead, consumed, halfway));
    return lead > 0 ? "overtakes" : "stays behind";
}

static void ask_priority() {
    int lowest, highest;

    load(work);
    load(mark);
    MUST(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    printf("with an urgent producer: %s\n", race(highest, lowest - 1, highest));
    printf("with a low producer: %s\n", race(lowest, lowest - 1, highest));
}

static void ask_first_launch() {
    cudaStream_t other = new_stream();
    const auto run = [&](cudaStream_t) {
        mark<<<1, 1, 0, other>>>(shared);
        return cudaStreamSynchronize(other);
    };

    load(work);
    try_call("first run", run);
    try_call("second run", run);
    try_call("first run after cudaFuncGetAttributes", [&](cudaStream_t) {
        work<<<1, 1, 0, other>>>();
        return cudaStreamSynchronize(other);
    });
}

struct decoding {
    CUvideodecoder decoder;
    int picture;
};

/* A decoder that may have one surface mapped. */
static int open_decoder(void *user, CUVIDEOFORMAT *format) {
    CUVIDDECODECREATEINFO info = {};

    info.CodecType = format->codec;
    info.ChromaFormat = format->chroma_format;
    info.ulWidth = info.ulTargetWidth = format->coded_width;
    info.ulHeight = info.ulTargetHeight = format->coded_height;
    info.ulNumDecodeSurfaces = format->min_num_decode_surfaces;
    info.ulNumOutputSurfaces = 1;
    MUST(NVDEC(cuvidCreateDecoder)(&((decoding *)user)->decoder, &info));
    return format->min_num_decode_surfaces;
}

static int decode_picture(void *user, CUVIDPICPARAMS *picture) {
    ((decoding *)user)->picture = picture->CurrPicIdx;
    MUST(NVDEC(cuvidDecodePicture)(((decoding *)user)->decoder, picture));
    return 1;
}

static void decode_file(const char *path, decoding *d) {
    std::ifstream file(path, std::ios::binary);
    const std::string bytes(std::istreambuf_iterator<char>(file), {});
    CUVIDSOURCEDATAPACKET packet = {CUVID_PKT_ENDOFSTREAM, bytes.size(),
                                    (const unsigned char *)bytes.data(), 0};
    CUVIDPARSERPARAMS params = {};
    CUvideoparser parser;

    params.CodecType = cudaVideoCodec_H264;
    params.ulMaxNumDecodeSurfaces = 1;
    params.pUserData = d;
    params.pfnSequenceCallback = open_decoder;
    params.pfnDecodePicture = decode_picture;
    MUST(NVDEC(cuvidCreateVideoParser)(&parser, &params));
    MUST(NVDEC(cuvidParseVideoData)(parser, &packet));
    MUST(!d->decoder);
}

static void ask_surface(const char *path) {
    decoding d = {};
    unsigned long long surface, second;
    const auto map = [&](cudaStream_t stream, unsigned long long *address) {
        CUVIDPROCPARAMS params = {};
        unsigned pitch;

        params.progressive_frame = 1;
        params.output_stream = stream;
        return NVDEC(cuvidMapVideoFrame64)(d.decoder, d.picture, address, &pitch, &params);
    };
    cudaStream_t first = new_stream(), later = new_stream();

    decode_file(path, &d);
    MUST(map(first, &surface));
    MUST(cudaStreamSynchronize(first));
    MUST(cudaStreamDestroy(first));
    printf("mapping after the stream is destroyed: %s\n", map(later, &second) ? "fails" : "works");
    MUST(NVDEC(cuvidUnmapVideoFrame64)(d.decoder, surface));
    printf("mapping after unmapping: %s\n", map(later, &surface) ? "fails" : "works");

    /* The held stream is the one that the surface was mapped on. */
    MUST(cudaStreamSynchronize(later));
    try_call(
        "cuvidUnmapVideoFrame",
        [&](cudaStream_t) { return NVDEC(cuvidUnmapVideoFrame64)(d.decoder, surface); }, later);
}

int main(int argc, char **argv) {
    const std::string question = argc > 1 ? argv[1] : "";

    MUST(cudaMallocHost((void **)&shared, sizeof *shared));
    shared->marked = 0;
    if (question == "context")
        ask_context();
    else if (question == "destroy")
        ask_destroy();
    else if (question == "free")
        ask_free();
    else if (question == "priority")
        ask_priority();
    else if (question == "first-launch")
        ask_first_launch();
    else if (question == "surface" && argc > 2)
        ask_surface(argv[2]);
    else
        return 2;
    return 0;
}
