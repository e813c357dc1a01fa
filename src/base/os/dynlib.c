/* Opens shared libraries with the dynamic loader, and asks it about addresses. */
#include "base/os/dynlib.h"

#include "base/error.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

void *fwr_dynlib_open(const char *name) {
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);

    if (!library)
        fwr_set_error("%s", dlerror());
    return library;
}

void *fwr_dynlib_symbol(void *library, const char *name) {
    return dlsym(library, name);
}

char *fwr_dynlib_path_of(const void *address) {
    Dl_info info;

    return dladdr(address, &info) ? realpath(info.dli_fname, NULL) : NULL;
}

void fwr_symbolize(const void *address, char *name, size_t size) {
    Dl_info info;

    if (!dladdr(address, &info))
        snprintf(name, size, "%p", address);
    else if (info.dli_sname)
        snprintf(name, size, "%s()", info.dli_sname);
    else
        snprintf(name, size, "%s+%#tx", info.dli_fname,
                 (const char *)address - (const char *)info.dli_fbase);
}
