// A grader's packing stream waits for a value, which the camera's stream writes once it has graded
// a tray. The first tray of pears needs a kernel that has never run, and its load waits for the
// packing stream. The fix grades an empty tray of each fruit at the start.
#include "gate.cuh"

namespace grader {

constexpr int FRUITS = 64;

enum class Fruit {
    APPLE,
    PEAR
};

__global__ void grade_apples(int *grades, int grams) {
    grades[threadIdx.x] = grams / 50;
}

__global__ void grade_pears(int *grades, int grams) {
    grades[threadIdx.x] = grams / 40;
}

__global__ void pack_crate(const int *grades, int *crate) {
    crate[threadIdx.x] = grades[threadIdx.x];
}

class Line {
  public:
    void grade(Fruit fruit, int grams) {
        if (fruit == Fruit::APPLE)
            grade_apples<<<1, FRUITS, 0, camera.get()>>>(grades.get(), grams);
        else
            grade_pears<<<1, FRUITS, 0, camera.get()>>>(grades.get(), grams);
        graded.open_after(camera, ++trays);
    }

    void order_crate() {
        graded.hold(packing, ++crates);
        pack_crate<<<1, FRUITS, 0, packing.get()>>>(grades.get(), crate.get());
    }

    int collect() {
        MUST(cudaStreamSynchronize(packing.get()));
        return crate[FRUITS - 1];
    }

    void rehearse(Fruit fruit) {
        grade(fruit, 0);
        MUST(cudaStreamSynchronize(camera.get()));
        order_crate();
        collect();
    }

  private:
    Stream camera = make_stream(), packing = make_stream();
    PinnedArray<int> grades = make_pinned<int>(FRUITS), crate = make_pinned<int>(FRUITS);
    Gate graded;
    unsigned trays = 0, crates = 0;
};

} // namespace grader

int run_grader(bool fixed) {
    using namespace grader;
    constexpr int GRAMS = 200;
    Line line;

    line.rehearse(Fruit::APPLE);
    if (fixed)
        line.rehearse(Fruit::PEAR);

    line.order_crate();
    std::thread([&] { line.grade(Fruit::PEAR, GRAMS); }).join();
    return line.collect() != GRAMS / 40;
}
