/* What the programs under test share. Each runs as `PROGRAM CASE [fixed]`: a case hangs or has a
 * fault, and with `fixed` it is correct. */
#ifndef TESTS_CHECK_PROGRAMS_CASES_H
#define TESTS_CHECK_PROGRAMS_CASES_H

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <unistd.h>

#define OK(call) require(call, #call)

inline void require(int error, const char *call) {
    if (error) {
        fprintf(stderr, "%s failed with %d\n", call, error);
        _exit(1);
    }
}

/* NOLINTBEGIN(misc-non-private-member-variables-in-classes): a list that builds itself. */
struct test_case {
    const char *name;
    void (*run)(bool fixed);
    const test_case *next = first;
    static inline const test_case *first;

    test_case(const char *its_name, void (*its_run)(bool)) noexcept : name(its_name), run(its_run) {
        first = this;
    }
};
/* NOLINTEND(misc-non-private-member-variables-in-classes) */

#define CASE(name)                                    \
    static void name(bool fixed);                     \
    static const test_case name##_entry(#name, name); \
    static void name([[maybe_unused]] bool fixed)

/* The alarm bounds every wait, also those on the GPU, which end with the process. */
inline int run_case(int argc, char **argv, void (*prepare)()) {
    alarm(90);
    for (const test_case *c = test_case::first; c && argc > 1; c = c->next) {
        if (strcmp(c->name, argv[1]) == 0) {
            prepare();
            c->run(argc > 2);
            return 0;
        }
    }
    fputs("no such case\n", stderr);
    return 2;
}

#endif
