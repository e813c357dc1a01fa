// Each beam has a stream that waits for a pulse counter, which the receiver's stream writes. The
// beams are armed first and take up every hardware queue, so the receiver's work never starts. The
// fix queues the receiver's work before the waits for it.
#include "owned.cuh"

#include <array>
#include <cuda.h>
#include <thread>

namespace radar {

constexpr int BEAMS = 16, ELEMENTS = 128;

__global__ void digitise(int *echoes, int amplitude) {
    echoes[threadIdx.x] = amplitude;
}

__global__ void form_beam(const int *echoes, int weight, int *power) {
    atomicAdd(power, weight * echoes[threadIdx.x]);
}

// Its memory is never freed, as a watchdog releases all who still wait for it after 25 s.
class PulseCounter {
  public:
    PulseCounter() {
        unsigned *count;
        MUST(cudaHostAlloc(&count, sizeof *count, cudaHostAllocMapped));
        MUST(cuMemHostGetDevicePointer(&address, count, 0));
        *count = 0;
        std::thread([count] {
            std::this_thread::sleep_for(std::chrono::seconds(25));
            *static_cast<volatile unsigned *>(count) = 1 << 30;
        }).detach();
    }

    void await(const Stream &stream, unsigned pulse) const {
        MUST(cuStreamWaitValue32(stream.get(), address, pulse, CU_STREAM_WAIT_VALUE_GEQ));
    }

    void announce(const Stream &stream, unsigned pulse) const {
        MUST(cuStreamWriteValue32(stream.get(), address, pulse, CU_STREAM_WRITE_VALUE_DEFAULT));
    }

  private:
    CUdeviceptr address;
};

class Antenna {
  public:
    void receive(unsigned pulse, int amplitude) {
        digitise<<<1, ELEMENTS, 0, receiver.get()>>>(echoes.get(), amplitude);
        pulses.announce(receiver, pulse);
    }

    void arm(unsigned pulse) {
        int weight = 0;
        for (const Beam &beam : beams) {
            pulses.await(beam.stream, pulse);
            form_beam<<<1, ELEMENTS, 0, beam.stream.get()>>>(echoes.get(), ++weight, power.get());
        }
    }

    int total_power() {
        int total;
        MUST(cudaStreamSynchronize(receiver.get()));
        for (const Beam &beam : beams)
            MUST(cudaStreamSynchronize(beam.stream.get()));
        MUST(cudaMemcpy(&total, power.get(), sizeof total, cudaMemcpyDeviceToHost));
        return total;
    }

    // A silent pulse, which also loads both kernels.
    void calibrate() {
        digitise<<<1, ELEMENTS, 0, receiver.get()>>>(echoes.get(), 0);
        form_beam<<<1, ELEMENTS, 0, receiver.get()>>>(echoes.get(), 0, power.get());
        MUST(cudaDeviceSynchronize());
    }

  private:
    struct Beam {
        Stream stream = make_stream();
    };

    std::array<Beam, BEAMS> beams;
    Stream receiver = make_stream();
    DeviceArray<int> echoes = make_zeros<int>(ELEMENTS), power = make_zeros<int>(1);
    PulseCounter pulses;
};

} // namespace radar

int run_radar(bool fixed) {
    using namespace radar;
    constexpr int AMPLITUDE = 3;
    Antenna antenna;

    antenna.calibrate();
    if (fixed) {
        antenna.receive(1, AMPLITUDE);
        antenna.arm(1);
    } else {
        antenna.arm(1);
        antenna.receive(1, AMPLITUDE);
    }
    return antenna.total_power() != AMPLITUDE * ELEMENTS * BEAMS * (BEAMS + 1) / 2;
}
