// Runs the application that the first argument names; a second, "fixed", selects its correct
// variant.
#include "applications.hpp"

#include <map>
#include <string>
#include <unistd.h>

int main(int argc, char **argv) {
    const std::map<std::string, int (*)(bool)> applications = {
        {"free_inside_call_once", run_free_inside_call_once},
        {"pageable_copy_behind_spin_lock", run_pageable_copy_behind_spin_lock},
        {"stack_growth_behind_host_node", run_stack_growth_behind_host_node},
        {"unload_in_forked_worker", run_unload_in_forked_worker},
        {"write_value_behind_host_function", run_write_value_behind_host_function},
    };

    if (argc < 2 || !applications.count(argv[1])) {
        std::fprintf(stderr, "usage: %s APPLICATION [fixed]\napplications:", argv[0]);
        for (const auto &application : applications)
            std::fprintf(stderr, " %s", application.first.c_str());
        std::fputc('\n', stderr);
        return 2;
    }
    alarm(TIMEOUT_SECONDS);
    return applications.at(argv[1])(argc > 2 && std::string(argv[2]) == "fixed");
}
