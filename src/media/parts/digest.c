/* Digests of memory and of files. */
#include "media/parts/digest.h"

#include "base/arith.h"
#include "base/os/range.h"

#include <libavutil/md5.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    PIECES = 16,
    PIECE = 1 << 16 /* bytes */
};

void fwr_digest(const void *data, size_t size, char digest[FWR_DIGEST_SIZE]) {
    uint8_t sum[16];

    av_md5_sum(sum, size ? data : "", size);
    for (size_t i = 0; i < sizeof sum; i++)
        snprintf(digest + 2 * i, 3, "%02x", sum[i]);
}

static fwr_status sample(const fwr_reader *reader, fwr_bytes *pieces) {
    const int64_t step = FWR_MAX((reader->size - PIECE) / (PIECES - 1), PIECE);

    for (int64_t i = 0; i < PIECES && i * step < reader->size; i++)
        FWR_TRY(fwr_range_read(reader, i * step, FWR_MIN(reader->size - i * step, PIECE), pieces));
    return FWR_OK;
}

fwr_status fwr_digest_add_file(fwr_bytes *bytes, const char *path) {
    char digest[FWR_DIGEST_SIZE];
    fwr_reader reader = {0};
    fwr_bytes pieces = {0};
    fwr_status status = fwr_reader_open(&reader, path);

    if (status == FWR_OK)
        status = sample(&reader, &pieces);
    if (status == FWR_OK) {
        fwr_digest(pieces.data, pieces.size, digest);
        fwr_bytes_print(bytes, "%" PRId64 " %s\n", reader.size, digest);
    }
    fwr_reader_close(&reader);
    fwr_bytes_free(&pieces);
    if (status == FWR_OK || status == FWR_ERR_MEMORY)
        return status;
    return fwr_fail(FWR_ERR_INPUT, "cannot read %s: %s", path, fwr_last_error());
}
