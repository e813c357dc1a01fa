/* Reads ranges of a file into one buffer, with a little more, since CAMM's packets are 16 bytes. */
#include "media/telemetry/file_view.h"

#include "base/arith.h"

enum {
    MIN_READ = 8192
};

static fwr_status fill(fwr_file_view *view, int64_t at, int64_t size) {
    view->buffer.size = 0;
    view->buffer_at = at;

    const fwr_status status = fwr_infile_read_range(
        &view->file, at, FWR_MIN(FWR_MAX(size, MIN_READ), view->file.size - at), &view->buffer);
    if (status == FWR_ERR_INPUT)
        return fwr_fail(status, "cannot read %s: %s; check its disk", view->path, fwr_last_error());
    return status;
}

static const uint8_t *view_range(void *user, int64_t at, size_t size) {
    fwr_file_view *view = user;
    const bool buffered = view->buffer.data && at >= view->buffer_at &&
                          at + (int64_t)size <= view->buffer_at + (int64_t)view->buffer.size;

    if (!buffered && view->error.status == FWR_OK)
        fwr_first_error_keep(&view->error, fill(view, at, (int64_t)size));
    if (view->error.status != FWR_OK)
        return NULL;
    return (const uint8_t *)view->buffer.data + (at - view->buffer_at);
}

fwr_status fwr_file_view_open(fwr_file_view *view, const char *path) {
    view->path = path;
    if (fwr_infile_open(&view->file, path) != FWR_OK)
        return fwr_fail(FWR_ERR_INPUT, "cannot open %s: %s; check its name and permissions", path,
                        fwr_last_error());
    view->whole = (fwr_byte_source){.view = view_range, .user = view, .size = view->file.size};
    return FWR_OK;
}

void fwr_file_view_close(fwr_file_view *view) {
    fwr_infile_close(&view->file);
    fwr_bytes_free(&view->buffer);
}
