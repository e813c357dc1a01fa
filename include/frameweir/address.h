/* URLs, and how to keep their credentials and control characters out of text that is shown. */
#ifndef FRAMEWEIR_ADDRESS_H
#define FRAMEWEIR_ADDRESS_H

#include <frameweir/status.h>

/* Whether `name` begins with a scheme and "://". Keeps nothing. Any thread; does not block. */
FWR_API bool fwr_is_address(const char *name);

/* Cuts each URL in `text` down to its scheme, host and port, even if its scheme is mistyped. The
 * host goes too where it cannot be told from a password. A URL ends at white space, unless it is
 * the first and `whole` is set. `size` is the capacity of `text` in bytes; the text never grows.
 * The library's own errors, log lines, statistics and traces are redacted already. Keeps nothing.
 * Any thread; does not block. */
FWR_API void fwr_redact(char *text, size_t size, bool whole);

/* Puts ? for each control character (C0, DEL and C1) in `text`, and for each byte that is not
 * UTF-8, as for a name from a file that goes to a terminal. `multiline` keeps line feeds and tabs.
 * The text never grows. The library's own errors and log lines are printable already. Keeps
 * nothing. Any thread; does not block. */
FWR_API void fwr_make_printable(char *text, bool multiline);

#endif
