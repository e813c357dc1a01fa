/* What check must say of each case of programs/host_waits.cpp. */
#include "runs.h"

#define BEHIND_FREE(name, is_proven, text)                                                 \
    {                                                                                      \
        .arguments = #name, .deadlock = "host-function-wait free", .proven = (is_proven),  \
        .says = {                                                                          \
            "thread 1 is in cuMemFree at host_waits.cpp:",                                 \
            "is running the host function on_" #name ", which " text " at host_waits.cpp:" \
        }                                                                                  \
    }

static const expectation kinds[] = {
    BEHIND_FREE(mutex, true, "waits for `surface`"),
    BEHIND_FREE(condition, true, "waits for the condition variable `changed`"),
    {"host_function_queue", "host-function-wait host-function-queue", true,
     .says = {"cannot get past the host function on_ready", "stuck behind them:\n  thread 1"}},
};

static const expectation waits[] = {
    BEHIND_FREE(timed_mutex, false, "waits for `timed_surface`"),
    BEHIND_FREE(try_lock, false, "keeps waiting for `surface`"),
    BEHIND_FREE(read_lock, true, "waits for a read lock on `table`"),
    BEHIND_FREE(write_lock, true, "waits for a write lock on `table`"),
    BEHIND_FREE(spin_lock, true, "waits for the spin lock `spinner`"),
    BEHIND_FREE(c11_mutex, true, "waits for `c_lock`"),
    BEHIND_FREE(c11_condition, true, "waits for the condition variable `c_changed`"),
    BEHIND_FREE(timed_condition, false, "keeps waiting for the condition variable `changed`"),
    BEHIND_FREE(semaphore, true, "waits for the semaphore `slots`"),
    BEHIND_FREE(barrier, true, "waits for the barrier `rendezvous`"),
    BEHIND_FREE(latch, true, "waits for the future, latch or atomic `gate`"),
    BEHIND_FREE(cxx_semaphore, true, "waits for the future, latch or atomic `permit`"),
    BEHIND_FREE(atomic_wait, true, "waits for the future, latch or atomic `ready`"),
    BEHIND_FREE(yielding_loop, false, "polls"),
    BEHIND_FREE(sleeping_loop, false, "polls"),
    {"busy_loop", "host-function-wait free", .says = {"on_busy_loop, which spins"}},
    {"future", "host-function-wait free", true,
     .says = {"on_future, which waits for the future",
              "all streams\n    called from host_waits.cpp:", " (future), from cases.h:"}},
    {"cxx_barrier", "host-function-wait free", true, .says = {"on_cxx_barrier, which waits for"}},
    {"call_once_waits", "host-function-wait", true, .says = {"it runs the one-time call `once`"}},
    {"join", "host-function-wait free", true, .says = {"waits for the end of thread 2"}},
    {"condition_mutex", "host-function-wait", true,
     .says = {"cannot return from that without its mutex", "before calling cuCtxSynchronize"}},
    {"deeply_inlined", "host-function-wait free", true, .says = {"(free_at_depth<0>), which"}},
    {"lock_twice", "threads", true, .says = {"1 party waits for itself", "use a recursive one"}},
    {"lock_order", "threads", true, .says = {"it holds a write lock on `table`, locked at"}},
};

static const expectation hazards[] = {
    {"hazard_lock", .hazard = "lock-in-host-function",
     .says = {"on_mutex takes the mutex `surface` at host_waits.cpp:", "held across cuMemFree at"}},
    {"hazard_call", .hazard = "call-in-host-function",
     .says = {"the host function query_stream calls ", " at host_waits.cpp:"}},
};

static const expectation correct[] = {
    {"long_host_function", .may_stall = true},
    {"slow_holder", .may_stall = true},
    {"late_host_function", .may_stall = true},
    {"real_time_signal", .may_stall = true},
    {"capture_of_two_streams", .hang_timeout = 60},
    {"fork_beside_calls", .hang_timeout = 60},
    {"moves_on", .withdrawn = "host-function-wait free", .hang_timeout = 60,
     .says = {"likely deadlock: 2 parties", "withdrawn: "}},
    {"unknown_wait", .may_stall = true,
     .says = {"thread 1 is in cuStreamSynchronize at host_waits.cpp:",
              "thread 2 polls at host_waits.cpp:", "it holds the mutex `surface`",
              "is running the host function read_pipe, which is in a system call"}},
};

void host_cases_add_hangs(batch *b, const char *program, bool every_wait) {
    batch_add(b, program, every_wait ? waits : kinds, every_wait ? COUNT(waits) : COUNT(kinds));
    batch_add_fixed(b, program, every_wait ? waits : kinds,
                    every_wait ? COUNT(waits) : COUNT(kinds));
}

void host_cases_add_correct(batch *b, const char *program) {
    batch_add(b, program, correct, COUNT(correct));
    batch_add(b, program, hazards, COUNT(hazards));
    batch_add_fixed(b, program, hazards, COUNT(hazards));
}
