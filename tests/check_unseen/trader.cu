// A pricing kernel spins until a host function says that its quotes are uploaded. That cannot start
// while the audit's host function waits for the book's mutex, and the thread that has the mutex
// waits for the price. The fix lets go of the book while it waits.
#include "owned.cuh"

#include <future>
#include <mutex>

namespace trader {

constexpr int QUOTES = 64;
std::mutex book_lock;
int book_value, audits;

__global__ void price_basket(const volatile int *fresh, const int *quotes, int *price) {
    const auto give_up = card_nanoseconds() + 20'000'000'000;

    while (!*fresh) {
        if (card_nanoseconds() > give_up)
            return;
        __nanosleep(1000);
    }
    __threadfence_system();

    int sum = 0;
    for (int i = 0; i < QUOTES; i++)
        sum += quotes[i];
    *price = sum;
}

void quotes_uploaded(void *fresh) {
    *static_cast<volatile int *>(fresh) = 1;
}

void audit_book(void *begun) {
    static_cast<std::promise<void> *>(begun)->set_value();
    const std::lock_guard<std::mutex> auditing(book_lock);
    audits++;
}

class Pricer {
  public:
    // Prices an empty basket, which loads the kernel.
    Pricer() {
        publish(0);
        MUST(cudaStreamSynchronize(feed.get()));
        price_basket<<<1, 1, 0, pricing.get()>>>(fresh.get(), quotes.get(), price.get());
        await_price();
    }

    void arm() {
        fresh[0] = 0;
        price_basket<<<1, 1, 0, pricing.get()>>>(fresh.get(), quotes.get(), price.get());
    }

    void publish(int quote) {
        for (int i = 0; i < QUOTES; i++)
            received[i] = quote;
        MUST(cudaMemcpyAsync(quotes.get(), received.get(), QUOTES * sizeof quote,
                             cudaMemcpyHostToDevice, feed.get()));
        MUST(cudaLaunchHostFunc(feed.get(), quotes_uploaded, fresh.get()));
    }

    int await_price() {
        MUST(cudaStreamSynchronize(pricing.get()));
        return price[0];
    }

  private:
    Stream pricing = make_stream(), feed = make_stream();
    DeviceArray<int> quotes = make_zeros<int>(QUOTES);
    PinnedArray<int> received = make_pinned<int>(QUOTES);
    PinnedArray<int> fresh = make_pinned<int>(1), price = make_pinned<int>(1);
};

} // namespace trader

int run_trader(bool fixed) {
    using namespace trader;
    constexpr int QUOTE = 5;
    Pricer basket;
    const Stream back_office = make_stream();
    std::promise<void> audit_begun;

    std::unique_lock<std::mutex> trading(book_lock);
    basket.arm();
    MUST(cudaLaunchHostFunc(back_office.get(), audit_book, &audit_begun));
    audit_begun.get_future().wait();
    basket.publish(QUOTE);

    if (fixed)
        trading.unlock();
    const int price = basket.await_price();
    if (fixed)
        trading.lock();
    book_value += price;
    trading.unlock();

    MUST(cudaDeviceSynchronize());
    return book_value != QUOTE * QUOTES || audits != 1;
}
