/* Checks and writes files by the rules that keep encoders from losing data. */
#ifndef FRAMEWEIR_FILES_H
#define FRAMEWEIR_FILES_H

#include <frameweir/pipeline.h>

typedef struct fwr_writable_params {
    size_t struct_size;
    /* The paths that the caller will read, ending with NULL; "-" is standard input. None of them
     * may be written, under any name or link. */
    const char *const *inputs;
    /* For a file that is not media, its usual extension, such as ".json". An existing file with
     * another extension is then refused if an input may stand for it: its folder, a pattern in its
     * folder, or any playlist. Default: no such check, since an encoder makes an exact one. */
    const char *own_extension;
    bool overwrite; /* an existing file that is no input may be replaced */
    char reserved[7];
    /* If set, no file that one of its decoders reads may be written either. */
    fwr_pipeline *pipeline;
} fwr_writable_params;

#define fwr_writable_params(...) FWR_PARAMS(fwr_writable_params, __VA_ARGS__)

/* Checks that `path` can be written without losing data, by the rules that encoders and fwr_join()
 * apply when they start. Call it to fail before slow work, and for files that the application
 * writes itself. `path` is one file, not a pattern or a URL; "-" is standard output. `params` may
 * be NULL.
 *
 * FWR_ERR_USAGE if it is an input. FWR_ERR_OUTPUT if it is an existing regular file and `overwrite`
 * is not set, if it is a folder, or if its folder or the permission is missing. Nothing is created
 * or locked, so a later write may still fail.
 * Keeps nothing. Any thread; blocks on the file system. */
FWR_API fwr_status fwr_file_check_writable(const char *path, const fwr_writable_params *params);

/* Makes that check, and writes `size` bytes, at least one, as the whole of the file. It is locked
 * meanwhile. An old file is replaced only by a complete new one, and a failure leaves no new file.
 * Keeps nothing. Any thread; blocks on the file. */
FWR_API fwr_status fwr_file_write(const char *path, const void *data, size_t size,
                                  const fwr_writable_params *params);

/* A file that is locked now and written later, such as the report of a long job. */
typedef struct fwr_reserved_file fwr_reserved_file;

/* Makes that check, and locks the file against other writers until one of the next two calls. A new
 * file exists meanwhile, and is empty; an old one is unchanged. FWR_ERR_OUTPUT if it is locked.
 * Keeps nothing of its arguments. Any thread; blocks on the file system. */
FWR_API fwr_status fwr_file_reserve(const char *path, const fwr_writable_params *params,
                                    fwr_reserved_file **file);

/* Writes the file as fwr_file_write() does, and frees `file`, even on failure.
 * Any thread; blocks on the file. */
FWR_API fwr_status fwr_file_commit(fwr_reserved_file *file, const void *data, size_t size);

/* Leaves the path as it was before fwr_file_reserve(), and frees `file`. NULL is ignored.
 * Any thread; blocks on the file system. */
FWR_API void fwr_file_discard(fwr_reserved_file *file);

#endif
