/* Kernels that are launched with <<<>>>, in the context that the runtime shares with frameweir. */
#include "runtime.h"

static const int max_pixels = 4096;

static __device__ int count;
static __device__ unsigned char graph_pixels[2][max_pixels];

static __global__ void add_count(fwr_kernel_image to, fwr_kernel_image from) {
    const int x = threadIdx.x, y = blockIdx.x;

    FWR_ROW(unsigned char, to, 0, y)[x] = FWR_ROW(unsigned char, from, 0, y)[x] + count;
}

static __global__ void raise_count() {
    count++;
}

static int queue_frame(const fwr_kernel_image &to, const fwr_kernel_image &from,
                       cudaStream_t stream) {
    add_count<<<to.height, to.width, 0, stream>>>(to, from);
    raise_count<<<1, 1, 0, stream>>>();
    return cudaGetLastError();
}

fwr_port *runtime_add_launch(fwr_pipeline *pipeline, fwr_port *source, bool capture) {
    auto launch = [](void *, const fwr_kernel_args *args, void *stream) {
        return queue_frame(args->output, args->input[0], static_cast<cudaStream_t>(stream));
    };
    auto load = [](void *, const fwr_kernel_args *, void *) -> int {
        cudaFuncAttributes attributes;

        cudaFuncGetAttributes(&attributes, add_count);
        cudaFuncGetAttributes(&attributes, raise_count);
        return cudaGetLastError();
    };

    return fwr_add_kernel(pipeline, source,
                          fwr_kernel_params(.launch = launch, .prepare = load, .capture = capture));
}

fwr_port *runtime_add_graph(fwr_pipeline *pipeline, fwr_port *source, bool allocating) {
    fwr_port_info info = {sizeof info};
    unsigned char *pixels = nullptr;
    cudaStream_t stream;
    cudaGraph_t graph = nullptr;
    void *spare;

    fwr_port_describe(source, &info);
    cudaGetSymbolAddress(reinterpret_cast<void **>(&pixels), graph_pixels);
    const fwr_image input = {{pixels}}, output = {{pixels + max_pixels}};

    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
    queue_frame({{pixels + max_pixels}, {info.width}, info.width, info.height},
                {{pixels}, {info.width}}, stream);
    if (allocating && cudaMallocAsync(&spare, 100, stream) == cudaSuccess)
        cudaFreeAsync(spare, stream);
    cudaStreamEndCapture(stream, &graph);
    cudaStreamDestroy(stream);

    fwr_port *port = fwr_add_kernel(
        pipeline, source,
        fwr_kernel_params(.graph = graph, .graph_inputs = &input, .graph_output = &output));
    cudaGraphDestroy(graph);
    return port;
}

int runtime_take_count(void) {
    const int zero = 0;
    int taken = 0;

    cudaDeviceSynchronize();
    cudaMemcpyFromSymbol(&taken, count, sizeof taken);
    cudaMemcpyToSymbol(count, &zero, sizeof zero);
    cudaDeviceSynchronize();
    return cudaGetLastError() == cudaSuccess ? taken : -1;
}
