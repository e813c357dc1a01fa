// Three slabs of a ring each have a stream, which waits for the value that says that the left
// neighbour's edge is out. Each queues its own edge and write-value behind that wait, so the
// streams wait in a circle, with no thread in it. The fix sends all edges before any slab receives.
#include "gate.cuh"

#include <array>

namespace lattice {

constexpr int SLABS = 3, WIDTH = 32;

__global__ void export_edge(int *edge, int heat) {
    edge[threadIdx.x] = heat;
}

__global__ void absorb_edge(int *cells, const int *edge) {
    cells[threadIdx.x] += edge[threadIdx.x];
}

class Slab {
  public:
    void send(unsigned step, int heat) {
        export_edge<<<1, WIDTH, 0, stream.get()>>>(edge.get(), heat);
        edge_out.open_after(stream, step);
    }

    void receive(unsigned step, const Slab &neighbour) {
        neighbour.edge_out.hold(stream, step);
        absorb_edge<<<1, WIDTH, 0, stream.get()>>>(cells.get(), neighbour.edge.get());
    }

    int settle() {
        MUST(cudaStreamSynchronize(stream.get()));
        return cells[WIDTH - 1];
    }

  private:
    Stream stream = make_stream();
    DeviceArray<int> edge = make_zeros<int>(WIDTH);
    PinnedArray<int> cells = make_pinned<int>(WIDTH);
    Gate edge_out;
};

class Ring {
  public:
    // Returns the heat of all slabs.
    int advance(int heat, bool receive_first) {
        step++;
        for (const bool receiving : {receive_first, !receive_first}) {
            for (int i = 0; i < SLABS; i++) {
                if (receiving)
                    slabs[i].receive(step, slabs[(i + SLABS - 1) % SLABS]);
                else
                    slabs[i].send(step, heat);
            }
        }

        int total = 0;
        for (Slab &slab : slabs)
            total += slab.settle();
        return total;
    }

  private:
    std::array<Slab, SLABS> slabs;
    unsigned step = 0;
};

} // namespace lattice

int run_lattice(bool fixed) {
    using namespace lattice;
    constexpr int HEAT = 7;
    Ring ring;

    ring.advance(0, false); // a cold step, so that both kernels have run
    return ring.advance(HEAT, !fixed) != SLABS * HEAT;
}
