/* The public check on a file that is about to be written. */
#include "base/error.h"
#include "base/os/path.h"
#include "base/params.h"
#include "base/redact.h"
#include "media/output/write_guard.h"

#include <frameweir/files.h>

#include <string.h>

fwr_status fwr_file_check_writable(const char *path, const fwr_writable_params *params) {
    fwr_writable_params p;

    FWR_TRY(FWR_READ_PARAMS(&p, params));
    FWR_TRY(FWR_CHECK_RESERVED(p.reserved));
    if (!path || !*path)
        return fwr_fail(FWR_ERR_USAGE, "fwr_file_check_writable() needs a path");

    const fwr_write_guard guard = {.inputs = p.inputs, .own_extension = p.own_extension};
    FWR_TRY(fwr_write_guard_check(&guard, path, p.overwrite));

    /* That message would quote the name, and a URL in a message is taken to end at white space. */
    const fwr_status status = fwr_check_write_access(path);
    if (status != FWR_OK && strpbrk(path, " \t") && fwr_resembles_url(path) &&
        !fwr_path_exists(path))
        return fwr_fail(status, "an output is neither a valid URL nor a file that can be created; "
                                "write a URL as SCHEME://HOST");
    return status;
}
