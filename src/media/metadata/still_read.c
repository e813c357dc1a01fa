/* Walks the segments or chunks of a still. FFmpeg 5.1 exports neither EXIF nor XMP whole. */
#include "media/metadata/still_read.h"

#include "base/arith.h"
#include "media/metadata/exif.h"

#include <libavutil/intreadwrite.h>

#include <string.h>

enum {
    JPEG_APP1 = 0xe1,
    JPEG_SOS = 0xda,
    JPEG_FILL = 0xff,
};

typedef struct span {
    const uint8_t *data;
    size_t size;
} span;

typedef struct blocks {
    span tiff, xmp;
} blocks;

/* Removes the prefix, if the span has it. */
static bool take_prefix(span *s, const char *prefix, size_t size) {
    if (s->size < size || memcmp(s->data, prefix, size) != 0)
        return false;
    *s = (span){s->data + size, s->size - size};
    return true;
}

static blocks in_jpeg(const uint8_t *file, size_t size) {
    blocks found = {0};

    for (size_t at = 2; at + 4 <= size && file[at] == 0xff && file[at + 1] != JPEG_SOS;) {
        if (file[at + 1] == JPEG_FILL) {
            at++;
            continue;
        }

        const size_t length = AV_RB16(file + at + 2);
        if (file[at + 1] == JPEG_APP1 && length > 2 && at + 2 + length <= size) {
            span body = {file + at + 4, length - 2};

            if (!found.tiff.size && take_prefix(&body, FWR_EXIF_PREFIX, sizeof FWR_EXIF_PREFIX))
                found.tiff = body;
            else if (take_prefix(&body, FWR_JPEG_XMP_PREFIX, sizeof FWR_JPEG_XMP_PREFIX))
                found.xmp = body;
        }
        at += 2 + length;
    }
    return found;
}

static blocks in_png(const uint8_t *file, size_t size) {
    blocks found = {0};

    for (size_t at = 8; at + 12 <= size && at + 12 + AV_RB32(file + at) <= size;
         at += 12 + (size_t)AV_RB32(file + at)) {
        span chunk = {file + at + 4, 4 + (size_t)AV_RB32(file + at)};

        if (take_prefix(&chunk, "eXIf", 4))
            found.tiff = chunk;
        else if (take_prefix(&chunk, FWR_PNG_XMP_PREFIX, sizeof FWR_PNG_XMP_PREFIX))
            found.xmp = chunk;
    }
    return found;
}

static blocks in_webp(const uint8_t *file, size_t size) {
    blocks found = {0};

    for (size_t at = 12; at + 8 <= size && at + 8 + AV_RL32(file + at + 4) <= size;) {
        const span body = {file + at + 8, AV_RL32(file + at + 4)};

        if (!memcmp(file + at, "EXIF", 4))
            found.tiff = body;
        else if (!memcmp(file + at, "XMP ", 4))
            found.xmp = body;
        at += 8 + FWR_ROUND_UP(body.size, 2);
    }
    return found;
}

fwr_status fwr_still_read_metadata(const uint8_t *file, size_t size, fwr_side_data *data) {
    blocks found = {.tiff = {file, size}};

    if (size > 4 && !memcmp(file, "\xff\xd8", 2))
        found = in_jpeg(file, size);
    else if (size > 4 && !memcmp(file, "\x89PNG", 4))
        found = in_png(file, size);
    else if (size > 12 && !memcmp(file + 8, "WEBP", 4))
        found = in_webp(file, size);

    /* Some writers of PNG and WebP keep the prefix that EXIF has in a JPEG. */
    take_prefix(&found.tiff, FWR_EXIF_PREFIX, sizeof FWR_EXIF_PREFIX);
    if (found.xmp.size)
        fwr_bytes_add(&data->xmp, found.xmp.data, found.xmp.size);
    FWR_TRY(fwr_bytes_status(&data->xmp));
    return fwr_exif_from_tiff(found.tiff.data, found.tiff.size, data);
}
