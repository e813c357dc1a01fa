/* Looks a source up in the cache on disk, and compiles and stores it on a miss. */
#include "stages/kernel/compile.h"

#include "base/cache/cache.h"
#include "base/log.h"
#include "stages/kernel/cache_key.h"
#include "stages/kernel/nvrtc.h"

#include <string.h>

static const char cache_section[] = "kernels";

static bool make_key(const fwr_cuda_source *source, int capability, fwr_bytes *key) {
    fwr_nvrtc_add_to_key(key);
    fwr_bytes_add_field(key, &capability, sizeof capability);
    return fwr_cache_key_add_source(key, source);
}

/* A cached value is the PTX, a NUL, and the machine code. */
static bool read_cached(const fwr_bytes *key, fwr_code *code) {
    fwr_bytes value = {0};
    const bool found = fwr_cache_get(cache_section, key, &value) && strlen(value.data) < value.size;

    if (found) {
        const size_t length = strlen(value.data);

        fwr_bytes_add(&code->ptx, value.data, length);
        fwr_bytes_add(&code->binary, value.data + length + 1, value.size - length - 1);
    }
    fwr_bytes_free(&value);
    return found;
}

static void write_cached(const fwr_cuda_source *source, int capability, const fwr_bytes *key,
                         const fwr_code *code, const fwr_log *log) {
    fwr_bytes key_now = {0}, value = {0};

    fwr_bytes_add(&value, code->ptx.data, code->ptx.size + 1);
    fwr_bytes_add(&value, code->binary.data, code->binary.size);

    /* If a header was edited while the compiler ran, there is no telling which text it read. */
    if (make_key(source, capability, &key_now) && fwr_bytes_equal(key, &key_now) && !value.failed &&
        fwr_cache_put(cache_section, key, &value) != FWR_OK)
        fwr_notice(log,
                   "%s will be compiled at every start: %s; set FRAMEWEIR_CACHE to a folder that "
                   "can be written",
                   source->path, fwr_last_error());
    fwr_bytes_free(&value);
    fwr_bytes_free(&key_now);
}

static void log_lines(const fwr_log *log, const char *text) {
    while (text && *text) {
        const size_t length = strcspn(text, "\n");

        if (length)
            fwr_warn(log, "%.*s", (int)length, text);
        text += length + (text[length] != '\0');
    }
}

fwr_status fwr_compile(const fwr_cuda_source *source, int capability, const fwr_log *log,
                       fwr_code *code) {
    fwr_bytes key = {0}, warnings = {0};
    fwr_status status;

    FWR_TRY(fwr_nvrtc_load());

    const bool cacheable = make_key(source, capability, &key);
    if (cacheable && read_cached(&key, code)) {
        fwr_debug(log, "took %s from the cache", source->path);
        status = code->ptx.failed || code->binary.failed ? fwr_out_of_memory() : FWR_OK;
    } else if ((status = fwr_nvrtc_compile(source, capability, code, &warnings)) == FWR_OK) {
        log_lines(log, warnings.data);
        fwr_debug(log, "compiled %s%s", source->path,
                  cacheable
                      ? ""
                      : ", which is not cached since its includes are known only to the compiler");
        if (cacheable)
            write_cached(source, capability, &key, code, log);
    }
    fwr_bytes_free(&warnings);
    fwr_bytes_free(&key);
    return status;
}
