// An auction's kernel spins until a bid is uploaded on the default stream. The upload waits for the
// registry's stream, whose host function wants the ledger, and the thread that has the ledger waits
// for the kernel. The fix lets go of the ledger during the sale.
#include "owned.cuh"

#include <mutex>

namespace auction {

constexpr int PREMIUM = 15;
std::mutex ledger_lock;
int bidders, takings;

__global__ void settle_lot(const volatile int *bid, int *price) {
    const auto give_up = card_nanoseconds() + 20'000'000'000;

    while (!*bid) {
        if (card_nanoseconds() > give_up)
            return;
        __nanosleep(1000);
    }
    *price = *bid + PREMIUM;
}

void bidder_admitted(void *) {
    const std::lock_guard<std::mutex> enrolling(ledger_lock);
    bidders++;
}

class Saleroom {
  public:
    // A mock sale, whose bid is there from the start, loads the kernel.
    Saleroom() {
        offer[0] = 1;
        settle_lot<<<1, 1>>>(offer.get(), price.get());
        MUST(cudaDeviceSynchronize());
    }

    int sell(int amount) {
        settle_lot<<<1, 1, 0, rostrum.get()>>>(bid.get(), price.get());
        offer[0] = amount;
        MUST(cudaMemcpyAsync(bid.get(), offer.get(), sizeof amount, cudaMemcpyHostToDevice));
        MUST(cudaStreamSynchronize(rostrum.get()));
        return price[0];
    }

  private:
    Stream rostrum = make_stream();
    DeviceArray<int> bid = make_zeros<int>(1);
    PinnedArray<int> offer = make_pinned<int>(1), price = make_pinned<int>(1);
};

} // namespace auction

int run_auction(bool fixed) {
    using namespace auction;
    constexpr int AMOUNT = 120;
    Saleroom room;
    cudaStream_t plain;
    MUST(cudaStreamCreate(&plain));
    const Stream registry(plain, cudaStreamDestroy);

    std::unique_lock<std::mutex> selling(ledger_lock);
    MUST(cudaLaunchHostFunc(registry.get(), bidder_admitted, nullptr));
    if (fixed)
        selling.unlock();
    const int price = room.sell(AMOUNT);
    if (fixed)
        selling.lock();
    takings += price;
    selling.unlock();

    MUST(cudaDeviceSynchronize());
    return takings != AMOUNT + PREMIUM || bidders != 1;
}
