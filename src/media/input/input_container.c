/* Presents the caller's memory or read function as an open file. */
#include "media/input/input_container.h"

#include "base/error.h"
#include "base/os/os_error.h"

#include <string.h>

fwr_status fwr_input_bytes_check(const fwr_input_bytes *source) {
    if (source->data && source->read)
        return fwr_fail(FWR_ERR_USAGE, "an input's bytes have both .data and .read; set one");
    if (source->size < 0 || (source->size && !fwr_input_bytes_are_set(source)))
        return fwr_fail(FWR_ERR_USAGE,
                        "an input's bytes need .data or .read, and a size that is not negative");
    return FWR_OK;
}

static int64_t read_memory(const void *context, int64_t position, void *bytes, size_t size) {
    memcpy(bytes, (const char *)((const fwr_input_bytes *)context)->data + position, size);
    return (int64_t)size;
}

static int64_t call_user(const void *context, int64_t position, void *bytes, size_t size) {
    const fwr_input_bytes *source = context;
    const int64_t got = source->read(source->user, position, bytes, size);

    return got < 0 || got > (int64_t)size ? -FWR_OS_IO_ERROR : got;
}

fwr_status fwr_input_container_open(const fwr_input_container *c, const char *path,
                                    fwr_infile *file) {
    const fwr_input_bytes *source = &c->bytes;

    if (!fwr_input_bytes_are_set(source))
        return fwr_infile_open(file, path);
    *file = (fwr_infile){.seekable = source->data || source->size,
                         .size = source->size,
                         .read = source->data ? read_memory : call_user,
                         .context = source};
    return FWR_OK;
}
