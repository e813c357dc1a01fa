/* Writes stills to their files: one on the caller's thread, or those of a sequence on several
 * threads, since one thread creates and fills files more slowly than a GPU encodes them. */
#ifndef FWR_MEDIA_OUTPUT_STILL_WRITER_H
#define FWR_MEDIA_OUTPUT_STILL_WRITER_H

#include "base/os/outfile.h"
#include "media/metadata/still_write.h"

/* Writes all of an open file and closes it, or discards it. */
fwr_status fwr_still_commit(fwr_outfile *file, const AVPacket *packet,
                            const fwr_still_metadata *metadata);

/* One thread at a time may use it. */
typedef struct fwr_still_writer fwr_still_writer;

/* `overwrite` is as for fwr_outfile_open(). `*writer` is set whenever there is one to finish. */
fwr_status fwr_still_writer_create(bool overwrite, fwr_still_writer **writer);

/* Has a thread write a regular file, and waits only while all are busy. If that is FWR_OK, it has
 * taken the contents of `packet` and `metadata`. A failure may be that of an earlier still. */
fwr_status fwr_still_writer_submit(fwr_still_writer *writer, const char *path, AVPacket *packet,
                                   fwr_still_metadata *metadata);

/* Waits for all the files, frees the writer, and gives the first failure. NULL is ignored. */
fwr_status fwr_still_writer_finish(fwr_still_writer *writer);

#endif
