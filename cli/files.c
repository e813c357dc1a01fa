/* Reports unusable paths as errors of the command line. */
#include "files.h"

#include <string.h>

fwr_os_error files_read_error(const char *path) {
    /* A name with a percent sign may be a pattern, which only the decoder can resolve. */
    if (fwr_path_is_standard(path) || strchr(path, '%'))
        return FWR_OS_OK;
    return fwr_path_access(path, FWR_MAY_READ);
}

/* Standard output may be redirected to a file that has a name too. */
static const char *resolve_standard(const char *path) {
    return fwr_path_is_standard(path) && fwr_is_regular_file("/dev/stdout") ? "/dev/stdout" : path;
}

exit_status files_check_distinct(const char *label, const char *path, const char *other_label,
                                 const char *other) {
    if (path && other && !fwr_path_is_null_device(path) &&
        fwr_paths_are_same(resolve_standard(path), resolve_standard(other)))
        return report_usage("%s and %s both write to %s; give each its own file", label,
                            other_label, fwr_path_is_standard(path) ? "standard output" : path);
    return EXIT_DONE;
}

exit_status files_check_writable(const char *path, const fwr_writable_params *params) {
    const fwr_status status = path ? fwr_file_check_writable(path, params) : FWR_OK;

    return status == FWR_ERR_USAGE ? report_usage("%s", fwr_last_error()) : report_call(status);
}
