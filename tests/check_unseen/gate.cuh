// A count in pinned memory that streams can wait for.
#ifndef TESTS_CHECK_UNSEEN_GATE_CUH
#define TESTS_CHECK_UNSEEN_GATE_CUH

#include "owned.cuh"

#include <cuda.h>
#include <thread>

// Its memory is never freed, as a watchdog opens it for good after 25 s.
class Gate {
  public:
    Gate() {
        MUST(cuMemHostGetDevicePointer(&address, turns, 0));
        std::thread([count = turns] {
            std::this_thread::sleep_for(std::chrono::seconds(25));
            *static_cast<volatile unsigned *>(count) = 1 << 30;
        }).detach();
    }

    void hold(const Stream &stream, unsigned turn) const {
        MUST(cuStreamWaitValue32(stream.get(), address, turn, CU_STREAM_WAIT_VALUE_GEQ));
    }

    void open(unsigned turn) {
        *static_cast<volatile unsigned *>(turns) = turn;
    }

    void open_after(const Stream &stream, unsigned turn) {
        MUST(cuStreamWriteValue32(stream.get(), address, turn, CU_STREAM_WRITE_VALUE_DEFAULT));
    }

  private:
    unsigned *turns = make_pinned<unsigned>(1).release();
    CUdeviceptr address;
};

#endif
