/* Reads a range of a file into memory. */
#include "base/os/range.h"

#include <string.h>

fwr_status fwr_range_read(const fwr_reader *reader, int64_t position, int64_t size,
                          fwr_bytes *bytes) {
    const atomic_bool never = false;
    char *room = fwr_bytes_extend(bytes, (size_t)size);

    FWR_TRY(fwr_bytes_status(bytes));

    const int64_t got = fwr_reader_read(reader, position, room, (size_t)size, &never);
    if (got == size)
        return FWR_OK;
    return fwr_fail(FWR_ERR_INPUT, "%s",
                    got < 0 ? strerror((int)-got) : "another program has shortened it");
}
