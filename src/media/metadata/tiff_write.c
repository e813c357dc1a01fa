/* EXIF is a TIFF structure with no picture. It goes first, so that its offsets stay true, those in
 * a maker's note too. A new first directory then merges its entries with the encoder's. */
#include "media/metadata/tiff_write.h"

#include "base/arith.h"
#include "media/metadata/exif.h"

#include <libavutil/intreadwrite.h>
#include <libexif/exif-format.h>
#include <libexif/exif-tag.h>

#include <stdlib.h>
#include <string.h>

/* The size of a directory entry, and the offsets of its fields. */
enum {
    ENTRY_SIZE = 12,
    TYPE = 2,
    COUNT = 4,
    VALUE = 8
};

typedef struct directory {
    const uint8_t *entries;
    size_t count;
} directory;

static directory first_directory(const uint8_t *tiff) {
    const uint8_t *at = tiff + AV_RL32(tiff + 4);

    return (directory){at + 2, AV_RL16(at)};
}

static const uint8_t *find(directory d, int tag) {
    for (size_t i = 0; i < d.count; i++) {
        if (AV_RL16(d.entries + i * ENTRY_SIZE) == tag)
            return d.entries + i * ENTRY_SIZE;
    }
    return NULL;
}

static int by_tag(const void *a, const void *b) {
    return AV_RL16(a) - AV_RL16(b);
}

/* The offset of the zeroed space, which starts on a word as TIFF requires. */
static size_t reserve(fwr_bytes *to, size_t size) {
    const size_t at = FWR_ROUND_UP(to->size, 2), added = at - to->size + FWR_ROUND_UP(size, 2);
    char *space = fwr_bytes_extend(to, added);

    if (space)
        memset(space, 0, added);
    return at;
}

/* Moves an entry of the encoder's by `shift`. Several strip offsets get a new table at `table`. */
static void relocate(uint8_t *entry, const uint8_t *file, uint8_t *prefix, size_t table,
                     size_t shift) {
    const size_t count = AV_RL32(entry + COUNT), value = AV_RL32(entry + VALUE);
    const bool strips = AV_RL16(entry) == EXIF_TAG_STRIP_OFFSETS;

    if (strips && count > 1) {
        for (size_t i = 0; i < count; i++)
            AV_WL32(prefix + table + 4 * i, AV_RL32(file + value + 4 * i) + shift);
        AV_WL32(entry + VALUE, table);
    } else if (strips || count * exif_format_get_size(AV_RL16(entry + TYPE)) > 4) {
        AV_WL32(entry + VALUE, value + shift);
    }
}

static fwr_status merge(const uint8_t *file, const fwr_bytes *exif, const fwr_bytes *xmp,
                        fwr_bytes *prefix) {
    const uint8_t *tags = (const uint8_t *)exif->data + sizeof FWR_EXIF_PREFIX;
    const directory own = first_directory(file), added = first_directory(tags);
    const uint8_t *strips = find(own, EXIF_TAG_STRIP_OFFSETS);

    fwr_bytes_add(prefix, tags, exif->size - sizeof FWR_EXIF_PREFIX);

    const size_t packet = reserve(prefix, xmp->size);
    const size_t table = reserve(prefix, strips ? 4 * (size_t)AV_RL32(strips + COUNT) : 0);
    const size_t merged = reserve(prefix, 2 + (own.count + added.count + 1) * ENTRY_SIZE + 4);
    FWR_TRY(fwr_bytes_status(prefix));

    uint8_t *data = (uint8_t *)prefix->data, *entries = data + merged + 2, *next = entries;
    memcpy(entries, added.entries, added.count * ENTRY_SIZE);
    next += added.count * ENTRY_SIZE;
    for (size_t i = 0; i < own.count; i++) {
        if (find(added, AV_RL16(own.entries + i * ENTRY_SIZE)))
            continue;
        memcpy(next, own.entries + i * ENTRY_SIZE, ENTRY_SIZE);
        relocate(next, file, data, table, prefix->size);
        next += ENTRY_SIZE;
    }
    if (xmp->size) {
        memcpy(data + packet, xmp->data, xmp->size);
        AV_WL16(next, EXIF_TAG_XML_PACKET);
        AV_WL16(next + TYPE, EXIF_FORMAT_BYTE);
        AV_WL32(next + COUNT, xmp->size);
        AV_WL32(next + VALUE, packet);
        next += ENTRY_SIZE;
    }

    const size_t count = (size_t)(next - entries) / ENTRY_SIZE;
    qsort(entries, count, ENTRY_SIZE, by_tag);
    AV_WL16(data + merged, count);
    AV_WL32(data + 4, merged);
    return FWR_OK;
}

fwr_status fwr_tiff_make_prefix(const uint8_t *file, const fwr_bytes *exif, const fwr_bytes *xmp,
                                fwr_bytes *prefix) {
    fwr_bytes tags = {0};

    if (!exif->size && !xmp->size)
        return FWR_OK;

    /* FFmpeg writes little-endian files. */
    fwr_status status = fwr_exif_to_little_endian(exif, &tags);
    if (status == FWR_OK)
        status = merge(file, &tags, xmp, prefix);
    fwr_bytes_free(&tags);
    return status;
}
