// A counter in pinned memory, for wait-values and write-values.
#ifndef TESTS_CHECK_APPLICATIONS_GATE_CUH
#define TESTS_CHECK_APPLICATIONS_GATE_CUH

#include "handles.cuh"

#include <cuda.h>
#include <thread>

// Its memory is never freed, as a watchdog releases all waiters after 25 s.
class Gate {
  public:
    Gate() {
        MUST(cuMemHostGetDevicePointer(&address, counter, 0));
        std::thread([count = counter] {
            std::this_thread::sleep_for(std::chrono::seconds(25));
            *static_cast<volatile unsigned *>(count) = 1 << 30;
        }).detach();
    }

    void hold(const Stream &stream, unsigned value) const {
        MUST(cuStreamWaitValue32(stream.get(), address, value, CU_STREAM_WAIT_VALUE_GEQ));
    }

    void open_after(const Stream &stream, unsigned value) {
        MUST(cuStreamWriteValue32(stream.get(), address, value, CU_STREAM_WRITE_VALUE_DEFAULT));
    }

  private:
    unsigned *counter = make_pinned<unsigned>(1).release();
    CUdeviceptr address;
};

#endif
