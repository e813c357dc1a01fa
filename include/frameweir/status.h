/* What every part of the API shares: status codes, timeouts, params structs and the log. */
#ifndef FRAMEWEIR_STATUS_H
#define FRAMEWEIR_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define FWR_API extern "C" __attribute__((visibility("default")))
#else
#define FWR_API extern __attribute__((visibility("default")))
#endif

/* Every params struct begins with `struct_size`, so that it can grow without breaking programs that
 * were built earlier. Each has a macro of its own name that fills the size in:
 *
 *     fwr_add_input(p, fwr_input_params(.width = 640, .height = 480, .format = FWR_RGB24));
 *
 * Zero means the default in every field, and NULL stands for a struct of zeros. The library copies
 * what it needs, strings included, before the call returns. In C++ the macro's result lives only
 * until the end of the statement, and fields go in the order of their declaration.
 *
 * Leave every `reserved` field zero: a later release may give it a name and a meaning, and this
 * one refuses any other value. */
#ifdef __cplusplus
#define FWR_PARAMS(type, ...) \
    (&static_cast<const type &>(type{.struct_size = sizeof(type), __VA_ARGS__}))
#else
#define FWR_PARAMS(type, ...) (&(type){.struct_size = sizeof(type), __VA_ARGS__})
#endif

typedef enum fwr_status {
    FWR_OK = 0,
    FWR_END = 1,         /* there are no more frames */
    FWR_TIMEOUT = 2,     /* the timeout expired; nothing changed, so the call may be repeated */
    FWR_CANCELLED = 3,   /* the pipeline was aborted, or the job cancelled */
    FWR_DROPPED = 4,     /* the job missed its deadline, lacked an input, or met slow sinks */
    FWR_ERR_USAGE = 16,  /* the call or its arguments are wrong */
    FWR_ERR_INPUT = 17,  /* an input is missing, unreadable or broken */
    FWR_ERR_OUTPUT = 18, /* an output cannot be written */
    FWR_ERR_UNSUPPORTED = 19, /* this build or this hardware cannot do it */
    FWR_ERR_MEMORY = 20,      /* memory or another resource ran out */
    FWR_ERR_DEVICE = 21,      /* the driver or a kernel failed */
    FWR_ERR_CALLBACK = 22,    /* the caller's own function reported a failure */
    FWR_ERR_DEADLOCK = 23,    /* the wait could never end, so it was refused */
    FWR_ERR_ABANDONED = 24,   /* the other side of a shared surface went away */
} fwr_status;

/* Why this thread's last call did not return FWR_OK (or returned NULL): what failed, on what, and
 * what to do. The library owns the text, which lasts until this thread's next call into the
 * library. Any thread; does not block. */
FWR_API const char *fwr_last_error(void);

/* The library's version, such as "0.1.0". Static text. Any thread; does not block. */
FWR_API const char *fwr_version(void);

/* A timeout in nanoseconds. The macros take fractions too, as in FWR_SECONDS(0.5). */
typedef int64_t fwr_timeout;

#define FWR_FOREVER ((fwr_timeout)-1)
#define FWR_NO_WAIT ((fwr_timeout)0)
#define FWR_MS(n) ((fwr_timeout)((n) * (fwr_timeout)1000000))
#define FWR_SECONDS(n) ((fwr_timeout)((n) * (fwr_timeout)1000000000))

typedef struct fwr_rational {
    int num, den;
} fwr_rational;

typedef enum fwr_log_level {
    FWR_LOG_WARNING = 1, /* the result is worse than asked for */
    FWR_LOG_NOTICE = 2,  /* a choice that the library made, in one line */
    FWR_LOG_DEBUG = 3,
} fwr_log_level;

/* Where messages go; the library itself never prints. `write` may be called from several threads at
 * once, with no lock held, and `line` has no newline. While it blocks, so does the stage or the
 * stall watchdog that called it. Errors are returned, not logged. */
typedef struct fwr_log {
    void (*write)(void *user, fwr_log_level level, const char *line);
    void *user;
} fwr_log;

#endif
