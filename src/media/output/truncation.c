/* Compares a file's size with what its top-level boxes or elements declare, or looks for its end
 * marker. */
#include "media/output/truncation.h"

#include "base/os/file.h"
#include "camera/byte_order.h"

enum {
    HEADER_SIZE = 16
};

/* What lies beyond the end reads as zeros. */
static void read_header(const fwr_infile *file, int64_t at, uint8_t header[HEADER_SIZE]) {
    const atomic_bool never = false;

    memset(header, 0, HEADER_SIZE);
    fwr_infile_read(file, at, header, HEADER_SIZE, &never);
}

static bool has_at(const fwr_infile *file, int64_t at, const char *marker) {
    uint8_t bytes[HEADER_SIZE];

    read_header(file, at, bytes);
    return memcmp(bytes, marker, strlen(marker)) == 0;
}

/* A box of size 1 has its real size in 64 bits, and one of size 0 reaches to the end. */
static bool mp4_is_whole(const fwr_infile *file) {
    uint8_t header[HEADER_SIZE];
    bool indexed = false;

    for (int64_t at = 0; at < file->size;) {
        const uint64_t left = (uint64_t)(file->size - at);

        read_header(file, at, header);

        const uint64_t field = fwr_read_be(header, 4);
        const uint64_t size = field == 1 ? fwr_read_be(header + 8, 8) : field ? field : left;
        if (size < 8 || size > left)
            return false;
        indexed |= memcmp(header + 4, "moov", 4) == 0;
        at += (int64_t)size;
    }
    return indexed;
}

/* The EBML header and the Segment each have an ID of 4 bytes, and then a size whose first set bit
 * marks its length. A size of all ones is unknown, as in a stream. */
static fwr_truncation matroska_truncation(const fwr_infile *file) {
    uint8_t header[HEADER_SIZE];
    int64_t at = 0;

    for (int element = 0; element < 2 && at <= file->size; element++) {
        int length = 1;

        read_header(file, at, header);
        while (length < 8 && !(header[4] >> (8 - length)))
            length++;

        const uint64_t ones = (UINT64_C(1) << 7 * length) - 1;
        const uint64_t size = fwr_read_be(header + 4, length) & ones;
        if (size == ones)
            return FWR_TRUNCATION_UNKNOWN;
        at += 4 + length + (int64_t)size;
    }
    return at > file->size ? FWR_TRUNCATED : FWR_NOT_TRUNCATED;
}

static fwr_truncation truncation_of(const fwr_infile *file) {
    bool whole;

    if (has_at(file, 0, "\x1a\x45\xdf\xa3"))
        return matroska_truncation(file);
    if (has_at(file, 4, "ftyp"))
        whole = mp4_is_whole(file);
    else if (has_at(file, 0, "\xff\xd8"))
        whole = has_at(file, file->size - 2, "\xff\xd9");
    else if (has_at(file, 0, "\x89PNG"))
        whole = has_at(file, file->size - 8, "IEND");
    else
        return FWR_TRUNCATION_UNKNOWN;
    return whole ? FWR_NOT_TRUNCATED : FWR_TRUNCATED;
}

fwr_truncation fwr_file_truncation(const char *path) {
    fwr_infile file = {0};
    const fwr_truncation result = fwr_infile_open(&file, path) == FWR_OK && file.seekable
                                      ? truncation_of(&file)
                                      : FWR_TRUNCATION_UNKNOWN;

    fwr_infile_close(&file);
    return result;
}
