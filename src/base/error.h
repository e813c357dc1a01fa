/* Errors: a status that is returned, and a thread-local message. */
#ifndef FWR_BASE_ERROR_H
#define FWR_BASE_ERROR_H

#include <frameweir/status.h>

/* Enough for a compiler's first few diagnostics. */
#define FWR_MESSAGE_SIZE 4096

#define FWR_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Sets the text of fwr_last_error(), which may be one of the arguments. */
void fwr_set_error(const char *format, ...) FWR_PRINTF(1);

/* Sets the message and yields `status`. A macro, so that analysers see which value that is. */
#define fwr_fail(status, ...) (fwr_set_error(__VA_ARGS__), (status))

#define fwr_out_of_memory() fwr_fail(FWR_ERR_MEMORY, "out of host memory")

/* Returns from the calling function unless `call` gives FWR_OK. */
#define FWR_TRY(call)                     \
    do {                                  \
        const fwr_status tried_ = (call); \
        if (tried_ != FWR_OK)             \
            return tried_;                \
    } while (0)

#endif
