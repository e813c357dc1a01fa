// A graph updates a road map once its host node has taken the semaphore that guards the map. A
// thread that has the semaphore plans its first long route. That kernel is loaded but needs more
// stack than any before it, so it waits for the graph. The fix runs it once at the start.
#include "handles.cuh"

#include <future>
#include <semaphore.h>

namespace planner {

constexpr int SHORT_ROUTE = 16, LONG_ROUTE = 1024;
sem_t map_free;

__global__ void raise_tolls(int *tolls) {
    tolls[threadIdx.x]++;
}

// Walks out, and adds up the tolls on the way back.
template <int DEPTH> __global__ void trace_route(const int *tolls, int legs, int *cost) {
    volatile int trail[DEPTH];
    int depth = 0, sum = 0;

    for (; depth < legs && depth < DEPTH; depth++)
        trail[depth] = tolls[depth];
    while (depth > 0)
        sum += trail[--depth];
    *cost = sum;
}

void claim_map(void *) {
    MUST(sem_wait(&map_free));
}

class Planner {
  public:
    Planner() {
        cudaFuncAttributes loaded;
        MUST(cudaFuncGetAttributes(&loaded, trace_route<SHORT_ROUTE>));
        MUST(cudaFuncGetAttributes(&loaded, trace_route<LONG_ROUTE>));
        MUST(cudaMallocHost(&cost, sizeof *cost));

        int *map = tolls.get();
        void *arguments[] = {&map};
        const cudaHostNodeParams claim = {claim_map, nullptr};
        const cudaKernelNodeParams raise = {(void *)raise_tolls, 1, LONG_ROUTE, 0, arguments, {}};
        cudaGraph_t graph;
        cudaGraphNode_t claimed, raised;
        MUST(cudaGraphCreate(&graph, 0));
        MUST(cudaGraphAddHostNode(&claimed, graph, nullptr, 0, &claim));
        MUST(cudaGraphAddKernelNode(&raised, graph, &claimed, 1, &raise));
        MUST(cudaGraphInstantiate(&update, graph, 0));
        MUST(cudaGraphDestroy(graph));
    }

    ~Planner() {
        MUST(cudaGraphExecDestroy(update));
        MUST(cudaFreeHost(cost));
    }

    void begin_update() {
        MUST(cudaGraphLaunch(update, updates.get()));
    }

    void end_update() {
        MUST(cudaStreamSynchronize(updates.get()));
        MUST(sem_post(&map_free));
    }

    template <int DEPTH> int plan() {
        trace_route<DEPTH><<<1, 1, 0, queries.get()>>>(tolls.get(), DEPTH, cost);
        MUST(cudaGetLastError());
        MUST(cudaStreamSynchronize(queries.get()));
        return *cost;
    }

  private:
    Stream updates = make_stream(), queries = make_stream();
    DeviceArray<int> tolls = make_zeros<int>(LONG_ROUTE);
    cudaGraphExec_t update;
    int *cost;
};

} // namespace planner

int run_stack_growth_behind_host_node(bool fixed) {
    using namespace planner;
    Planner roads;
    std::promise<void> reading, update_queued;

    MUST(sem_init(&map_free, 0, 1));
    roads.plan<SHORT_ROUTE>();
    if (fixed)
        roads.plan<LONG_ROUTE>();
    roads.begin_update();
    roads.end_update();

    auto trip = std::async(std::launch::async, [&, queued = update_queued.get_future()] {
        MUST(sem_wait(&map_free));
        reading.set_value();
        queued.wait();
        const int cost = roads.plan<LONG_ROUTE>();
        MUST(sem_post(&map_free));
        return cost;
    });
    reading.get_future().wait();
    roads.begin_update();
    update_queued.set_value();

    const int before = trip.get();
    roads.end_update();
    return before != LONG_ROUTE || roads.plan<SHORT_ROUTE>() != 2 * SHORT_ROUTE;
}
