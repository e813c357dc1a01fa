// An ocean and an atmosphere model meet at a barrier each day, the ocean from a host function. The
// atmosphere's thread arrives once it has queued its many steps, but they follow a host function
// that cannot start while the ocean's waits, and the launch queue fills. The fix has the ocean wait
// for its stream and meet on its own thread.
#include "owned.cuh"

#include <atomic>
#include <future>
#include <pthread.h>
#include <thread>

namespace climate {

constexpr int CELLS = 32, OCEAN_STEPS = 24, AIR_STEPS = 5760;

__global__ void advect(int *age) {
    age[threadIdx.x]++;
}

class Coupler {
  public:
    Coupler() {
        MUST(pthread_barrier_init(&midnight, nullptr, 2));
    }

    ~Coupler() {
        MUST(pthread_barrier_destroy(&midnight));
    }

    void meet() {
        pthread_barrier_wait(&midnight);
    }

    std::promise<void> surface_ready;

  private:
    pthread_barrier_t midnight;
};

template <int STEPS> class Model {
  public:
    Model() {
        step();
        finish();
    }

    void queue_day() {
        for (int i = 0; i < STEPS; i++)
            step();
    }

    void then(cudaHostFn_t function, void *data) {
        MUST(cudaLaunchHostFunc(stream.get(), function, data));
    }

    void finish() {
        MUST(cudaStreamSynchronize(stream.get()));
    }

    bool is_a_day_old() {
        int steps;
        finish();
        MUST(cudaMemcpy(&steps, age.get(), sizeof steps, cudaMemcpyDeviceToHost));
        return steps == 1 + STEPS;
    }

  private:
    void step() {
        advect<<<1, CELLS, 0, stream.get()>>>(age.get());
        MUST(cudaGetLastError());
    }

    Stream stream = make_stream();
    DeviceArray<int> age = make_zeros<int>(CELLS);
};

void ocean_day_done(void *data) {
    Coupler &coupler = *static_cast<Coupler *>(data);
    coupler.surface_ready.set_value();
    coupler.meet();
}

void count_sunrise(void *days) {
    ++*static_cast<std::atomic<int> *>(days);
}

} // namespace climate

int run_climate(bool fixed) {
    using namespace climate;
    Coupler coupler;
    Model<OCEAN_STEPS> ocean;
    Model<AIR_STEPS> air;
    std::atomic<int> days{0};

    std::thread atmosphere([&, surface = coupler.surface_ready.get_future()] {
        surface.wait();
        air.then(count_sunrise, &days);
        air.queue_day();
        coupler.meet();
    });

    ocean.queue_day();
    if (fixed) {
        ocean.finish();
        ocean_day_done(&coupler);
    } else {
        ocean.then(ocean_day_done, &coupler);
    }
    atmosphere.join();
    return !ocean.is_a_day_old() || !air.is_a_day_old() || days != 1;
}
