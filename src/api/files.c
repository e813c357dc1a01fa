/* The public calls that check and write an application's own files. */
#include "base/error.h"
#include "base/os/path.h"
#include "base/params.h"
#include "base/redact.h"
#include "media/decode/stage.h"
#include "media/output/write_guard.h"
#include "pipeline/build/builder.h"

#include <frameweir/files.h>

#include <stdlib.h>
#include <string.h>

struct fwr_reserved_file {
    fwr_outfile file;
};

static fwr_status check(const char *path, const fwr_writable_params *p) {
    fwr_write_guard guard = {.inputs = p->inputs, .own_extension = p->own_extension};
    const fwr_stage *stage;

    FWR_TRY(FWR_CHECK_RESERVED(p->reserved));
    for (int i = 0; p->pipeline && (stage = fwr_graph_stage(p->pipeline, i)); i++) {
        const fwr_source_info *source = fwr_stage_source_info(stage);

        if (source)
            guard.sources[guard.source_count++] = source;
    }
    FWR_TRY(fwr_write_guard_check(&guard, path, p->overwrite));

    /* That message would quote the name, and a URL in a message is taken to end at white space. */
    const fwr_status status = fwr_check_write_access(path);
    if (status != FWR_OK && strpbrk(path, " \t") && fwr_resembles_url(path) &&
        !fwr_path_exists(path))
        return fwr_fail(status, "an output is neither a valid URL nor a file that can be created; "
                                "write a URL as SCHEME://HOST");
    return status;
}

fwr_status fwr_file_check_writable(const char *path, const fwr_writable_params *params) {
    fwr_writable_params p;

    FWR_TRY(FWR_READ_PARAMS(&p, params));
    if (!path || !*path)
        return fwr_fail(FWR_ERR_USAGE, "fwr_file_check_writable() needs a path");
    return check(path, &p);
}

fwr_status fwr_file_write(const char *path, const void *data, size_t size,
                          const fwr_writable_params *params) {
    fwr_writable_params p;

    FWR_TRY(FWR_READ_PARAMS(&p, params));
    if (!path || !*path || !data || !size)
        return fwr_fail(FWR_ERR_USAGE, "fwr_file_write() needs a path and data");
    FWR_TRY(check(path, &p));
    return fwr_outfile_save(path, p.overwrite, data, size);
}

fwr_status fwr_file_reserve(const char *path, const fwr_writable_params *params,
                            fwr_reserved_file **file) {
    fwr_writable_params p;

    FWR_TRY(FWR_READ_PARAMS(&p, params));
    if (!path || !*path || !file)
        return fwr_fail(FWR_ERR_USAGE, "fwr_file_reserve() needs a path and a place for the file");
    FWR_TRY(check(path, &p));

    fwr_reserved_file *reserved = calloc(1, sizeof *reserved);
    if (!reserved)
        return fwr_out_of_memory();

    const fwr_status status = fwr_outfile_open(&reserved->file, path, p.overwrite);
    if (status == FWR_OK)
        *file = reserved;
    else
        free(reserved);
    return status;
}

fwr_status fwr_file_commit(fwr_reserved_file *file, const void *data, size_t size) {
    const fwr_status status =
        file && data && size ? fwr_outfile_commit(&file->file, data, size)
                             : fwr_fail(FWR_ERR_USAGE, "fwr_file_commit() needs a file and data");

    fwr_file_discard(file);
    return status;
}

void fwr_file_discard(fwr_reserved_file *file) {
    if (file)
        fwr_outfile_discard(&file->file);
    free(file);
}
