/* Walks the boxes of an ISO base media file (ISO/IEC 14496-12, 4.2). */
#include "media/metadata/mp4_box.h"

#include "base/arith.h"

#include <libavutil/intreadwrite.h>

#include <string.h>

bool fwr_mp4_read(const fwr_infile *file, int64_t at, uint8_t *bytes, int size) {
    const atomic_bool interrupted = false;

    return fwr_infile_read(file, at, bytes, (size_t)size, &interrupted) == size;
}

/* Takes the child after `skip` of that type. NULL is any type. */
static bool enter(const fwr_infile *file, fwr_mp4_box *box, const char *type, int skip) {
    uint8_t header[16];

    while (box->end - box->at >= 8 && fwr_mp4_read(file, box->at, header, 8)) {
        const bool large = AV_RB32(header) == 1 && fwr_mp4_read(file, box->at, header, 16);
        const uint64_t size = large ? AV_RB64(header + 8) : AV_RB32(header);
        const unsigned header_size = large ? 16 : 8;

        if (size < header_size || size > (uint64_t)(box->end - box->at))
            break;
        if ((!type || !memcmp(header + 4, type, 4)) && !skip--) {
            *box = (fwr_mp4_box){box->at + header_size, box->at + (int64_t)size};
            return true;
        }
        box->at += (int64_t)size;
    }
    return false;
}

bool fwr_mp4_enter(const fwr_infile *file, fwr_mp4_box *box, size_t fields, const char *type) {
    box->at += (int64_t)fields;
    return enter(file, box, type, 0);
}

bool fwr_mp4_find_track(const fwr_infile *file, int track, fwr_mp4_box *box) {
    *box = (fwr_mp4_box){0, file->size};
    return enter(file, box, "moov", 0) && enter(file, box, "trak", track);
}

bool fwr_mp4_find_sample_entry(const fwr_infile *file, int track, fwr_mp4_box *entry) {
    static const char *const path[] = {"mdia", "minf", "stbl", "stsd"};

    if (!fwr_mp4_find_track(file, track, entry))
        return false;
    for (int i = 0; i < FWR_COUNT(path); i++) {
        if (!enter(file, entry, path[i], 0))
            return false;
    }
    return fwr_mp4_enter(file, entry, 8, NULL);
}

bool fwr_mp4_read_child(const fwr_infile *file, fwr_mp4_box box, size_t fields, const char *type,
                        uint8_t *bytes, int size) {
    return fwr_mp4_enter(file, &box, fields, type) && box.end - box.at >= size &&
           fwr_mp4_read(file, box.at, bytes, size);
}
