/* Resolves the next definition of each interposed function, with RTLD_NEXT. */
#include "real.h"

#include <dlfcn.h>
#include <string.h>

#define REAL_NAME(name) #name,
static const char *const names[] = {REAL_FUNCTIONS(REAL_NAME)};

void *_Atomic real_addresses[REAL_COUNT];

void *real_find(real_function function) {
    const char *name = names[function];
    void *address = dlsym(RTLD_NEXT, name);

#ifdef __x86_64__
    /* Before 2.36, glibc answers with the condition variables of 2002, whose layout differs. */
    if (strncmp(name, "pthread_cond_", strlen("pthread_cond_")) == 0 &&
        function != REAL_pthread_cond_clockwait &&
        address == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
        address = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
#endif
    real_addresses[function] = address;
    return address;
}

void real_find_all(void) {
    for (int function = 0; function < REAL_COUNT; function++)
        real_find((real_function)function);
}
