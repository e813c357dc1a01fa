/* Reports unusable paths as errors of the command line. */
#include "files.h"

#include <string.h>

fwr_os_error files_read_error(const char *path) {
    /* A name with a percent sign may be a pattern, which only the decoder can resolve. */
    if (fwr_path_is_standard(path) || strchr(path, '%'))
        return FWR_OS_OK;
    return fwr_path_access(path, FWR_MAY_READ);
}

exit_status files_check_distinct(const char *label, const char *path, const char *other_label,
                                 const char *other) {
    if (path && other && !fwr_path_is_null_device(path) && fwr_paths_are_same(path, other))
        return report_usage("%s and %s both write to %s; give each its own file", label,
                            other_label, fwr_path_is_standard(path) ? "standard output" : path);
    return EXIT_DONE;
}

exit_status files_check_writable(const char *path, const word_list *inputs,
                                 const char *own_extension, bool overwrite) {
    if (!path || fwr_path_is_standard(path))
        return EXIT_DONE;

    const fwr_status status = fwr_file_check_writable(
        path, fwr_writable_params(.inputs = inputs->items, .own_extension = own_extension,
                                  .overwrite = overwrite));
    return status == FWR_ERR_USAGE ? report_usage("%s", fwr_last_error()) : report_call(status);
}
