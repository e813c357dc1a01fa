/* URLs, and how to redact their credentials. */
#ifndef FRAMEWEIR_ADDRESS_H
#define FRAMEWEIR_ADDRESS_H

#include <frameweir/status.h>

/* Whether `name` begins with a scheme and "://". Keeps nothing. Any thread; does not block. */
FWR_API bool fwr_is_address(const char *name);

/* Puts *** for whatever may be secret in each URL in `text`: the user and password, the query, a
 * stream key, and parts of the path that may be a token or a login. A URL ends at white space,
 * unless it is the start of `text` and `whole` is set. `size` is the capacity of `text` in bytes.
 * The library's own errors, log lines, statistics and traces are redacted already. Keeps nothing.
 * Any thread; does not block. */
FWR_API void fwr_redact(char *text, size_t size, bool whole);

#endif
