// A supervisor forks a worker, which uses the driver API and PTX. The worker's plug-in is destroyed
// before its resident kernel is told to stop, and unloading it waits for that kernel. The fix stops
// the kernel first.
#include "applications.hpp"

#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

namespace service {

// Polls until *stop is set, for 20 s at most.
const char SERVER[] = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry serve_requests(.param .u64 stop) {
    .reg .u64 address, now, end;
    .reg .u32 value;
    .reg .pred again;
    ld.param.u64 address, [stop];
    mov.u64 end, %globaltimer;
    add.u64 end, end, 20000000000;
poll:
    ld.relaxed.sys.u32 value, [address];
    mov.u64 now, %globaltimer;
    setp.eq.u32 again, value, 0;
    setp.lt.and.u64 again, now, end, again;
    @again bra poll;
    ret;
})";

const char PLUGIN[] = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry sharpen() {
    ret;
})";

class Kernel {
  public:
    Kernel(const char *ptx, const char *name) {
        MUST(cuModuleLoadData(&module, ptx));
        MUST(cuModuleGetFunction(&function, module, name));
        MUST(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    }

    ~Kernel() {
        MUST(cuStreamDestroy(stream));
        MUST(cuModuleUnload(module));
    }

    void launch(void **arguments) {
        MUST(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
    }

    void wait() {
        MUST(cuStreamSynchronize(stream));
    }

  private:
    CUmodule module;
    CUfunction function;
    CUstream stream;
};

class Server {
  public:
    Server() {
        MUST(cuMemHostAlloc(&flag, sizeof(int), CU_MEMHOSTALLOC_DEVICEMAP));
    }

    ~Server() {
        stop();
        MUST(cuMemFreeHost(flag));
    }

    void start() {
        void *arguments[] = {&flag};
        *static_cast<volatile int *>(flag) = 0;
        kernel.launch(arguments);
    }

    void stop() {
        *static_cast<volatile int *>(flag) = 1;
        kernel.wait();
    }

  private:
    Kernel kernel{SERVER, "serve_requests"};
    void *flag;
};

void work(bool fixed) {
    CUdevice device;
    CUcontext context;
    MUST(cuInit(0));
    MUST(cuDeviceGet(&device, 0));
    MUST(cuDevicePrimaryCtxRetain(&context, device));
    MUST(cuCtxSetCurrent(context));

    Server server;
    Kernel plugin(PLUGIN, "sharpen");
    plugin.launch(nullptr);
    plugin.wait();

    server.start();
    for (int request = 0; request < 3; request++) {
        plugin.launch(nullptr);
        plugin.wait();
    }
    if (fixed)
        server.stop();
}

} // namespace service

int run_unload_in_forked_worker(bool fixed) {
    const pid_t worker = fork();
    int status;

    if (worker == 0) {
        alarm(TIMEOUT_SECONDS);
        service::work(fixed);
        return 0;
    }
    return worker < 0 || waitpid(worker, &status, 0) != worker || status != 0;
}
