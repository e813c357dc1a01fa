// Small applications that hang, unless `fixed` is set. Each returns its exit status.
#ifndef TESTS_CHECK_APPLICATIONS_APPLICATIONS_HPP
#define TESTS_CHECK_APPLICATIONS_APPLICATIONS_HPP

#include <cstdio>
#include <cstdlib>

// Every process ends by SIGALRM after this long.
constexpr unsigned TIMEOUT_SECONDS = 40;

// For the results of the runtime and of the driver, which both give 0 for success.
#define MUST(call) must_succeed(call, #call)

inline void must_succeed(int error, const char *call) {
    if (error == 0)
        return;
    std::fprintf(stderr, "%s failed with error %d\n", call, error);
    std::_Exit(1);
}

int run_free_inside_call_once(bool fixed);
int run_pageable_copy_behind_spin_lock(bool fixed);
int run_stack_growth_behind_host_node(bool fixed);
int run_unload_in_forked_worker(bool fixed);
int run_write_value_behind_host_function(bool fixed);

#endif
