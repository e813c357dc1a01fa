/* A piece of a file, in memory. */
#ifndef FWR_BASE_OS_RANGE_H
#define FWR_BASE_OS_RANGE_H

#include "base/bytes.h"
#include "base/os/reader.h"

/* Appends a range that lies within a seekable file. On failure the message is only the reason. */
fwr_status fwr_range_read(const fwr_reader *reader, int64_t position, int64_t size,
                          fwr_bytes *bytes);

#endif
