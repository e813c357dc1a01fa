/* Digests of memory and of files. */
#include "media/parts/digest.h"

#include "base/arith.h"
#include "base/os/file.h"

#include <libavutil/md5.h>
#include <libavutil/mem.h>
#include <libavutil/murmur3.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    CHUNKS = 16,
    CHUNK_SIZE = 1 << 16 /* bytes */
};

void fwr_digest(const void *data, size_t size, char digest[FWR_DIGEST_SIZE]) {
    uint8_t sum[16];

    av_md5_sum(sum, size ? data : "", size);
    for (size_t i = 0; i < sizeof sum; i++)
        snprintf(digest + 2 * i, 3, "%02x", sum[i]);
}

static fwr_status read_chunks(const fwr_infile *reader, fwr_bytes *chunks) {
    const int64_t step = FWR_MAX((reader->size - CHUNK_SIZE) / (CHUNKS - 1), CHUNK_SIZE);

    for (int64_t i = 0; i < CHUNKS && i * step < reader->size; i++)
        FWR_TRY(fwr_infile_read_range(reader, i * step,
                                      FWR_MIN(reader->size - i * step, CHUNK_SIZE), chunks));
    return FWR_OK;
}

static fwr_status name_failure(fwr_status status, const char *path) {
    if (status == FWR_OK || status == FWR_ERR_MEMORY)
        return status;
    return fwr_fail(FWR_ERR_INPUT, "cannot read %s: %s", path, fwr_last_error());
}

fwr_status fwr_digest_add_file(fwr_bytes *bytes, const char *path) {
    char digest[FWR_DIGEST_SIZE];
    fwr_infile reader = {0};
    fwr_bytes chunks = {0};
    fwr_status status = fwr_infile_open(&reader, path);

    if (status == FWR_OK)
        status = read_chunks(&reader, &chunks);
    if (status == FWR_OK) {
        fwr_digest(chunks.data, chunks.size, digest);
        fwr_bytes_print(bytes, "%" PRId64 " %s\n", reader.size, digest);
    }
    fwr_infile_close(&reader);
    fwr_bytes_free(&chunks);
    return name_failure(status, path);
}

fwr_status fwr_digest_add_size(fwr_bytes *bytes, const char *path) {
    fwr_infile reader = {0};
    const fwr_status status = fwr_infile_open(&reader, path);

    if (status == FWR_OK)
        fwr_bytes_print(bytes, "%" PRId64 "\n", reader.size);
    fwr_infile_close(&reader);
    return name_failure(status, path);
}

/* MurmurHash3 keeps up with a fast disk, which MD5 does not. */
fwr_status fwr_digest_add_whole_file(fwr_bytes *bytes, const char *path) {
    struct AVMurMur3 *hash = av_murmur3_alloc();
    fwr_infile reader = {0};
    fwr_bytes chunk = {0};
    uint8_t sum[16];

    if (!hash)
        return fwr_out_of_memory();
    av_murmur3_init(hash);

    fwr_status status = fwr_infile_open(&reader, path);
    for (int64_t at = 0; status == FWR_OK && at < reader.size; at += CHUNK_SIZE) {
        chunk.size = 0;
        status = fwr_infile_read_range(&reader, at, FWR_MIN(reader.size - at, CHUNK_SIZE), &chunk);
        if (status == FWR_OK)
            av_murmur3_update(hash, (const uint8_t *)chunk.data, chunk.size);
    }
    av_murmur3_final(hash, sum);
    fwr_bytes_add(bytes, sum, sizeof sum);

    av_free(hash);
    fwr_infile_close(&reader);
    fwr_bytes_free(&chunk);
    return name_failure(status, path);
}
