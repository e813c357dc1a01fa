/* The public check on a file that is about to be written. */
#include "base/error.h"
#include "base/params.h"
#include "media/output/write_guard.h"

#include <frameweir/files.h>

fwr_status fwr_file_check_writable(const char *path, const fwr_writable_params *params) {
    fwr_writable_params p;

    FWR_TRY(FWR_READ_PARAMS(&p, params));
    FWR_TRY(FWR_CHECK_RESERVED(p.reserved));
    if (!path || !*path)
        return fwr_fail(FWR_ERR_USAGE, "fwr_file_check_writable() needs a path");

    const fwr_write_guard guard = {.inputs = p.inputs, .own_extension = p.own_extension};
    FWR_TRY(fwr_write_guard_check(&guard, path, p.overwrite));
    return fwr_check_write_access(path);
}
