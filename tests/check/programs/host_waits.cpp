/* A host function for each lock and wait of C and C++. It uses only the driver API, so it runs on a
 * GPU and on the mock. */
#include "cases.h"

#include <cuda.h>

#include <atomic>
#include <barrier>
#include <condition_variable>
#include <csignal>
#include <dlfcn.h>
#include <functional>
#include <future>
#include <latch>
#include <link.h>
#include <mutex>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <semaphore>
#include <shared_mutex>
#include <sys/wait.h>
#include <thread>
#include <threads.h>

using namespace std::chrono_literals;

static CUcontext context;
static CUstream first, second;
static CUdeviceptr scratch;

static void prepare() {
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    OK(cuStreamCreate(&first, CU_STREAM_NON_BLOCKING));
    OK(cuStreamCreate(&second, CU_STREAM_NON_BLOCKING));
    OK(cuMemAlloc(&scratch, 8 << 20));
}

/* Frees memory before it releases the host function; the fixed variant does so after. */
static void free_behind(bool fixed, CUhostFn waiter, void (*release)()) {
    OK(cuLaunchHostFunc(first, waiter, nullptr));
    if (fixed)
        release();
    OK(cuMemFree(scratch));
    if (!fixed)
        release();
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are statements. */
#define WAIT_CASE(name, take, wait, release)            \
    static void on_##name(void *) {                     \
        wait;                                           \
    }                                                   \
    CASE(name) {                                        \
        take;                                           \
        free_behind(fixed, on_##name, [] { release; }); \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

static std::mutex surface;
static std::recursive_timed_mutex timed_surface;
static std::shared_mutex table;
static pthread_spinlock_t spinner;
static mtx_t c_lock;
static cnd_t c_changed;
static std::condition_variable changed;
static sem_t slots;
static pthread_barrier_t rendezvous;
static std::promise<void> promise;
static std::latch gate(1);
static std::barrier<> phase(2);
static std::binary_semaphore permit(0);
static std::atomic<int> ready;

static void await_ready(bool timed) {
    std::unique_lock<std::mutex> hold(surface);

    while (!ready) {
        if (timed)
            changed.wait_for(hold, 50ms);
        else
            changed.wait(hold);
    }
}

static void await_ready_in_c() {
    mtx_lock(&c_lock);
    while (!ready)
        cnd_wait(&c_changed, &c_lock);
    mtx_unlock(&c_lock);
}

static void make_ready() {
    const std::lock_guard<std::mutex> hold(surface);

    mtx_lock(&c_lock);
    ready = 1;
    mtx_unlock(&c_lock);
    changed.notify_all();
    cnd_broadcast(&c_changed);
    ready.notify_all();
}

/* Each stays on one line, which the report must name. */
/* clang-format off */
WAIT_CASE(mutex, surface.lock(), const std::lock_guard<std::mutex> hold(surface), surface.unlock())
WAIT_CASE(timed_mutex, timed_surface.lock(), const std::unique_lock hold(timed_surface, 80s), timed_surface.unlock())
WAIT_CASE(try_lock, surface.lock(), while (!surface.try_lock()) usleep(1000), surface.unlock())
WAIT_CASE(read_lock, table.lock(), const std::shared_lock hold(table), table.unlock())
WAIT_CASE(write_lock, table.lock_shared(), const std::unique_lock hold(table), table.unlock_shared())
WAIT_CASE(spin_lock, pthread_spin_init(&spinner, 0); pthread_spin_lock(&spinner), pthread_spin_lock(&spinner), pthread_spin_unlock(&spinner))
WAIT_CASE(c11_mutex, mtx_lock(&c_lock), mtx_lock(&c_lock); mtx_unlock(&c_lock), mtx_unlock(&c_lock))
WAIT_CASE(c11_condition, , await_ready_in_c(), make_ready())
WAIT_CASE(condition, , await_ready(false), make_ready())
WAIT_CASE(timed_condition, , await_ready(true), make_ready())
WAIT_CASE(semaphore, sem_init(&slots, 0, 0), sem_wait(&slots), sem_post(&slots))
WAIT_CASE(barrier, pthread_barrier_init(&rendezvous, nullptr, 2), pthread_barrier_wait(&rendezvous), pthread_barrier_wait(&rendezvous))
WAIT_CASE(future, , promise.get_future().get(), promise.set_value())
WAIT_CASE(latch, , gate.wait(), gate.count_down())
WAIT_CASE(cxx_barrier, , phase.arrive_and_wait(), phase.arrive_and_wait())
WAIT_CASE(cxx_semaphore, , permit.acquire(), permit.release())
WAIT_CASE(atomic_wait, , ready.wait(0), make_ready())
WAIT_CASE(yielding_loop, , while (!ready) std::this_thread::yield(), make_ready())
WAIT_CASE(sleeping_loop, , while (!ready) std::this_thread::sleep_for(2ms), make_ready())
WAIT_CASE(busy_loop, , while (!ready) continue, make_ready())
/* clang-format on */

static std::once_flag once;

static void on_once(void *) {
    std::call_once(once, [] {});
}

CASE(call_once_waits) {
    std::call_once(once, [fixed] {
        OK(cuLaunchHostFunc(first, on_once, nullptr));
        OK(fixed ? CUDA_SUCCESS : cuStreamSynchronize(first));
    });
    OK(cuStreamSynchronize(first));
}

static void join_worker(void *worker) {
    static_cast<std::thread *>(worker)->join();
}

CASE(join) {
    std::thread worker([fixed] {
        ready.wait(0);
        OK(cuCtxSetCurrent(context));
        OK(fixed ? CUDA_SUCCESS : cuMemFree(scratch));
    });

    OK(cuLaunchHostFunc(first, join_worker, &worker));
    make_ready();
    OK(cuStreamSynchronize(first));
}

static void on_ready(void *) {
    make_ready();
}

CASE(host_function_queue) {
    if (fixed)
        OK(cuLaunchHostFunc(first, on_ready, nullptr));
    OK(cuLaunchHostFunc(first, on_condition, nullptr));
    usleep(300000);
    OK(cuLaunchHostFunc(second, on_ready, nullptr));
    OK(cuCtxSynchronize());
}

/* The signal has come, but the waiter cannot have its mutex back. */
CASE(condition_mutex) {
    OK(cuLaunchHostFunc(first, on_condition, nullptr));
    usleep(500000);

    std::unique_lock<std::mutex> hold(surface);
    ready = 1;
    changed.notify_all();
    if (fixed)
        hold.unlock();
    OK(cuCtxSynchronize());
}

CASE(lock_order) {
    std::unique_lock<std::mutex> hold(surface);
    std::thread other([] {
        const std::unique_lock outer(table);
        gate.count_down();
        const std::lock_guard<std::mutex> inner(surface);
    });

    gate.wait();
    if (fixed)
        hold.unlock();
    const std::shared_lock inner(table);
    other.join();
}

template <int DEPTH> __attribute__((always_inline)) inline void free_at_depth() {
    if constexpr (DEPTH == 0)
        OK(cuMemFree(scratch));
    else
        free_at_depth<DEPTH - 1>();
}

/* std::async and a smart pointer inline about this deeply. */
CASE(deeply_inlined) {
    OK(cuLaunchHostFunc(first, on_condition, nullptr));
    if (fixed)
        make_ready();
    free_at_depth<30>();
}

CASE(lock_twice) {
    surface.lock();
    if (fixed)
        surface.unlock();
    surface.lock();
}

/* What follows does not hang. */

CASE(hazard_lock) {
    OK(cuLaunchHostFunc(first, on_mutex, nullptr));
    OK(cuStreamSynchronize(first));

    std::unique_lock<std::mutex> hold(surface);
    if (fixed)
        hold.unlock();
    OK(cuMemFree(scratch));
}

static void query_stream(void *fixed) {
    if (!fixed)
        cuStreamQuery(second);
}

CASE(hazard_call) {
    OK(cuLaunchHostFunc(first, query_stream, fixed ? &first : nullptr));
    OK(cuStreamSynchronize(first));
}

static void compute(void *) {
    const auto end = std::chrono::steady_clock::now() + 4s;

    for (volatile double sum = 0; std::chrono::steady_clock::now() < end;)
        for (int i = 0; i < 100000; i++)
            sum = sum + i;
}

CASE(long_host_function) {
    OK(cuLaunchHostFunc(first, compute, nullptr));
    OK(cuLaunchHostFunc(second, on_ready, nullptr));
    OK(cuMemFree(scratch));
}

CASE(slow_holder) {
    std::thread holder([] {
        const std::lock_guard<std::mutex> hold(surface);
        gate.count_down();
        sleep(4);
    });

    gate.wait();
    free_behind(true, on_mutex, [] {});
    holder.join();
}

CASE(capture_of_two_streams) {
    CUevent event;
    CUgraph graph;

    OK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    OK(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuEventRecord(event, first));
    OK(cuStreamWaitEvent(second, event, 0));
    usleep(200000);
    OK(cuEventRecord(event, second));
    OK(cuStreamWaitEvent(first, event, 0));
    OK(cuStreamEndCapture(first, &graph));
}

static std::atomic<bool> slow_loader;

/* With `slow_loader`, whoever comes here holds the loader's lock long enough to be caught at it. */
extern "C" __attribute__((visibility("default"))) int
dl_iterate_phdr(int (*visit)(dl_phdr_info *, size_t, void *), void *data) {
    static const auto real =
        reinterpret_cast<decltype(&dl_iterate_phdr)>(dlsym(RTLD_NEXT, "dl_iterate_phdr"));

    if (slow_loader)
        real([](dl_phdr_info *, size_t, void *) { return poll(nullptr, 0, 1) + 1; }, nullptr);
    return real(visit, data);
}

/* Each child needs the loader's lock, as it would to open a library. */
CASE(fork_beside_calls) {
    slow_loader = true;

    std::thread caller([] {
        OK(cuCtxSetCurrent(context));
        while (slow_loader)
            OK(cuStreamSynchronize(first));
    });

    for (int i = 0, status = 0; i < 20; i++) {
        usleep(2000);

        const pid_t child = fork();
        if (child == 0) {
            alarm(10);
            _exit(dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return 0; }, nullptr));
        }
        OK(waitpid(child, &status, 0) != child || status);
    }
    slow_loader = false;
    caller.join();
}

static sem_t wakeup;

/* All of the program's threads wait without a limit. */
static void await_wakeup() {
    std::thread([] {
        while (sem_wait(&wakeup) != 0)
            continue;
    }).join();
}

CASE(late_host_function) {
    OK(sem_init(&wakeup, 0, 0));
    OK(cuLaunchHostFunc(
        first,
        [](void *) {
            sleep(4);
            sem_post(&wakeup);
        },
        nullptr));
    await_wakeup();
}

CASE(real_time_signal) {
    sigevent event = {};
    timer_t timer;
    const itimerspec soon = {.it_interval = {}, .it_value = {4, 0}};

    event.sigev_signo = SIGRTMIN;
    OK(sem_init(&wakeup, 0, 0));
    signal(SIGRTMIN, [](int) { sem_post(&wakeup); });
    OK(timer_create(CLOCK_MONOTONIC, &event, &timer) || timer_settime(timer, 0, &soon, nullptr));
    await_wakeup();
}

/* The test makes this file once it has read of a stream that is held. */
static void await_report() {
    const char *path = getenv("FWR_CHECK_SEEN");

    while (path && access(path, F_OK) != 0)
        usleep(50000);
}

CASE(moves_on) {
    free_behind(
        false, [](void *) { await_report(); }, [] {});
}

static void read_pipe(void *ends) {
    char byte;

    OK(read(static_cast<int *>(ends)[0], &byte, 1) != 1);
}

CASE(unknown_wait) {
    static int ends[2];

    OK(pipe(ends));
    std::thread writer([] {
        const std::lock_guard<std::mutex> hold(surface);
        await_report();
        OK(write(ends[1], "", 1) != 1);
    });
    OK(cuLaunchHostFunc(first, read_pipe, ends));
    OK(cuStreamSynchronize(first));
    writer.join();
}

int main(int argc, char **argv) {
    OK(mtx_init(&c_lock, mtx_plain) != thrd_success || cnd_init(&c_changed) != thrd_success);
    return run_case(argc, argv, prepare);
}
