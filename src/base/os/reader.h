/* A file or a pipe that is read piece by piece. */
#ifndef FWR_BASE_OS_READER_H
#define FWR_BASE_OS_READER_H

#include <frameweir/status.h>

#include <stdatomic.h>

/* Tells a file from all others, whatever its names. */
typedef struct fwr_file_id {
    uint64_t device, number;
} fwr_file_id;

/* False if there is nothing at `path`. */
bool fwr_file_identify(const char *path, fwr_file_id *id);

typedef enum fwr_file_kind {
    FWR_FILE_OTHER, /* an ordinary file, a folder, or nothing */
    FWR_FILE_PIPE,  /* or anything else that can be read only once */
    FWR_FILE_CAMERA,
} fwr_file_kind;

fwr_file_kind fwr_file_kind_of(const char *path);

/* Starts zeroed and closed. */
typedef struct fwr_reader {
    int fd;
    bool open;
    bool seekable; /* else `size` is zero, and it is read once from its start */
    bool terminal;
    int64_t size; /* when it was opened */
    fwr_file_id id;
} fwr_reader;

/* A NULL `path` is standard input. On failure the message is only the system's reason. */
fwr_status fwr_reader_open(fwr_reader *reader, const char *path);
void fwr_reader_close(fwr_reader *reader);

/* Whether a read would return at once. For a pipe, it waits a moment for that. */
bool fwr_reader_is_ready(const fwr_reader *reader);

/* Reads `size` bytes at `position`, or fewer at the end. A pipe gives its next bytes, as many as it
 * has. Returns their number, or minus errno: -EINTR once `interrupted` is set. */
int64_t fwr_reader_read(const fwr_reader *reader, int64_t position, void *bytes, size_t size,
                        const atomic_bool *interrupted);

#endif
