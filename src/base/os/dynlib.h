/* Shared libraries. Those that are opened at run time stay open for the life of the process. */
#ifndef FWR_BASE_OS_DYNLIB_H
#define FWR_BASE_OS_DYNLIB_H

#include <stddef.h>

/* NULL on failure, with the loader's reason in fwr_last_error(). */
void *fwr_dynlib_open(const char *name);

/* NULL if the library lacks it. */
void *fwr_dynlib_symbol(void *library, const char *name);

/* The real path of the library that holds this address, which the caller frees; or NULL. */
char *fwr_dynlib_path_of(const void *address);

/* The function at this address: by name if it is exported, else as addr2line takes it. */
void fwr_symbolize(const void *address, char *name, size_t size);

#endif
