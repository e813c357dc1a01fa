/* Shared libraries that are opened at run time, and stay open for the life of the process. */
#ifndef FWR_BASE_LIBRARY_H
#define FWR_BASE_LIBRARY_H

/* NULL on failure, with the loader's reason in fwr_last_error(). */
void *fwr_library_open(const char *name);

/* NULL if the library lacks it. */
void *fwr_library_symbol(void *library, const char *name);

#endif
