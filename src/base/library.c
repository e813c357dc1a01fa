/* Opens shared libraries with the dynamic loader. */
#include "base/library.h"

#include "base/error.h"

#include <dlfcn.h>

void *fwr_library_open(const char *name) {
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);

    if (!library)
        fwr_set_error("%s", dlerror());
    return library;
}

void *fwr_library_symbol(void *library, const char *name) {
    return dlsym(library, name);
}
