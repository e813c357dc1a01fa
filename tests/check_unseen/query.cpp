// A query engine on the driver API compiles a filter on a thread while it uploads a column. A host
// function after the upload joins that thread, so that what follows has its code; but loading the
// module waits for that host function. The fix joins on the thread that submits the query.
#include "applications.hpp"

#include <cuda.h>
#include <future>
#include <numeric>
#include <string>
#include <thread>

namespace query {

constexpr unsigned ROWS = 256, LIMIT = 100;

// The kernel replaces each row with 1 if it is below the limit, or else with 0.
static std::string generate_filter(unsigned limit) {
    return R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry filter_rows(.param .u64 column) {
    .reg .u64 address;
    .reg .u32 row, value;
    .reg .pred below;
    ld.param.u64 address, [column];
    mov.u32 row, %tid.x;
    mad.wide.u32 address, row, 4, address;
    ld.u32 value, [address];
    setp.lt.u32 below, value, )" +
           std::to_string(limit) + R"(;
    selp.u32 value, 1, 0, below;
    st.u32 [address], value;
    ret;
})";
}

class Query {
  public:
    explicit Query(CUcontext context) {
        MUST(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
        MUST(cuMemAlloc(&column, BYTES));
        MUST(cuMemAllocHost(reinterpret_cast<void **>(&rows), BYTES));
        std::iota(rows, rows + ROWS, 0);
        compiler = std::thread(&Query::compile, this, context, planned.get_future());
    }

    ~Query() {
        MUST(cuModuleUnload(module));
        MUST(cuMemFreeHost(rows));
        MUST(cuMemFree(column));
        MUST(cuStreamDestroy(stream));
    }

    void prepare(unsigned limit, bool fixed) {
        MUST(cuMemcpyHtoDAsync(column, rows, BYTES, stream));
        if (!fixed)
            MUST(cuLaunchHostFunc(stream, await_code, this));
        planned.set_value(limit);
        if (fixed)
            await_code(this);
    }

    unsigned count_matches() {
        void *arguments[] = {&column};
        MUST(cuStreamSynchronize(stream));
        MUST(cuLaunchKernel(filter, 1, 1, 1, ROWS, 1, 1, 0, stream, arguments, nullptr));
        MUST(cuMemcpyDtoHAsync(rows, column, BYTES, stream));
        MUST(cuStreamSynchronize(stream));
        return std::accumulate(rows, rows + ROWS, 0U);
    }

  private:
    static constexpr size_t BYTES = ROWS * sizeof(unsigned);

    static void await_code(void *self) {
        static_cast<Query *>(self)->compiler.join();
    }

    void compile(CUcontext context, std::future<unsigned> limit) {
        const std::string ptx = generate_filter(limit.get());
        MUST(cuCtxSetCurrent(context));
        MUST(cuModuleLoadData(&module, ptx.c_str()));
        MUST(cuModuleGetFunction(&filter, module, "filter_rows"));
    }

    CUstream stream = nullptr;
    CUdeviceptr column = 0;
    unsigned *rows = nullptr;
    CUmodule module = nullptr;
    CUfunction filter = nullptr;
    std::promise<unsigned> planned;
    std::thread compiler;
};

} // namespace query

int run_query(bool fixed) {
    CUdevice device;
    CUcontext context;
    MUST(cuInit(0));
    MUST(cuDeviceGet(&device, 0));
    MUST(cuDevicePrimaryCtxRetain(&context, device));
    MUST(cuCtxSetCurrent(context));

    query::Query small_rows(context);
    small_rows.prepare(query::LIMIT, fixed);
    return small_rows.count_matches() != query::LIMIT;
}
