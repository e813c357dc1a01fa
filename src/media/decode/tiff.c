/* Reads the Compression field of a TIFF file's first directory. */
#include "media/decode/tiff.h"

#include <libavutil/intreadwrite.h>

enum {
    HEADER_SIZE = 8,
    ENTRY_SIZE = 12, /* tag, type, count, value */
    TYPE_LONG = 4,
    TAG_COMPRESSION = 259,
    TAG_DNG_VERSION = 50706,
    COMPRESSION_OLD_JPEG = 6,
    COMPRESSION_JPEG = 7
};

static uint32_t read16(const uint8_t *file, size_t at) {
    return file[0] == 'I' ? AV_RL16(file + at) : AV_RB16(file + at);
}

static uint32_t read32(const uint8_t *file, size_t at) {
    return file[0] == 'I' ? AV_RL32(file + at) : AV_RB32(file + at);
}

bool fwr_tiff_is_jpeg(const uint8_t *file, size_t size) {
    if (size < HEADER_SIZE || read32(file, 4) > size - 2)
        return false;

    size_t at = read32(file, 4) + (size_t)2;
    uint32_t compression = 0;

    for (uint32_t left = read16(file, at - 2); left && size - at >= ENTRY_SIZE;
         left--, at += ENTRY_SIZE) {
        if (read16(file, at) == TAG_DNG_VERSION)
            return false;
        if (read16(file, at) == TAG_COMPRESSION)
            compression =
                read16(file, at + 2) == TYPE_LONG ? read32(file, at + 8) : read16(file, at + 8);
    }
    return compression == COMPRESSION_OLD_JPEG || compression == COMPRESSION_JPEG;
}
