/* Values that are slow to compute, kept on disk between runs.
 *
 * The folder is $FRAMEWEIR_CACHE, or frameweir in $XDG_CACHE_HOME or ~/.cache; an empty
 * $FRAMEWEIR_CACHE turns the cache off. Any number of threads and processes may share it. An entry
 * holds its whole key and a checksum, so one that is damaged or for another key is only a miss. */
#ifndef FWR_BASE_CACHE_CACHE_H
#define FWR_BASE_CACHE_CACHE_H

#include "base/bytes.h"

/* Adds the value to `value`, and says whether there was one. Each kind of value has its own
 * `subfolder`. */
bool fwr_cache_get(const char *subfolder, const fwr_bytes *key, fwr_bytes *value);

fwr_status fwr_cache_put(const char *subfolder, const fwr_bytes *key, const fwr_bytes *value);

#endif
