/* Finds a track's SA3D box, of which FFmpeg's demuxer keeps too little to write it again. */
#include "media/metadata/ambisonic.h"

#include "base/arith.h"

#include <libavutil/intreadwrite.h>

#include <string.h>

/* Offsets in the box's body, which starts with a version and a type. */
enum {
    ORDER = 2,
    ORDERING = 6,
    NORMALIZATION = 7,
    CHANNELS = 8,
    MAP = 12
};

typedef struct byte_range {
    int64_t at, end;
} byte_range;

static bool read_at(const fwr_infile *file, int64_t at, uint8_t *bytes, int size) {
    const atomic_bool interrupted = false;

    return fwr_infile_read(file, at, bytes, (size_t)size, &interrupted) == size;
}

/* Narrows the range to the body of a child box, after `skip` of that type. NULL is any type. */
static bool enter(const fwr_infile *file, byte_range *range, const char *type, int skip) {
    uint8_t header[16];

    while (range->end - range->at >= 8 && read_at(file, range->at, header, 8)) {
        const bool large = AV_RB32(header) == 1 && read_at(file, range->at, header, 16);
        const uint64_t size = large ? AV_RB64(header + 8) : AV_RB32(header);
        const unsigned header_size = large ? 16 : 8;

        if (size < header_size || size > (uint64_t)(range->end - range->at))
            break;
        if ((!type || !memcmp(header + 4, type, 4)) && !skip--) {
            *range = (byte_range){range->at + header_size, range->at + (int64_t)size};
            return true;
        }
        range->at += (int64_t)size;
    }
    return false;
}

static void read_box(fwr_track_info *info, const fwr_infile *file, int track) {
    static const char *const path[] = {"moov", "trak", "mdia", "minf", "stbl", "stsd"};
    byte_range range = {0, file->size};
    uint8_t version[2];

    for (int i = 0; i < FWR_COUNT(path); i++) {
        if (!enter(file, &range, path[i], i == 1 ? track : 0))
            return;
    }
    range.at += 8;
    if (!enter(file, &range, NULL, 0) || !read_at(file, range.at + 8, version, 2))
        return;
    range.at += (int64_t)fwr_audio_entry_fields(AV_RB16(version));
    if (enter(file, &range, "SA3D", 0) && range.end - range.at <= FWR_MAX_SA3D &&
        read_at(file, range.at, info->sa3d, (int)(range.end - range.at)))
        info->sa3d_size = (int)(range.end - range.at);
}

static void describe_ambix(fwr_track_info *info, int channels) {
    int order = 0;

    while ((order + 2) * (order + 2) <= channels)
        order++;
    memset(info->sa3d, 0, sizeof info->sa3d);
    info->sa3d[1] = channels > (order + 1) * (order + 1) ? 0x80 : 0; /* head-locked stereo */
    AV_WB32(info->sa3d + ORDER, order);
    AV_WB32(info->sa3d + CHANNELS, channels);
    for (ptrdiff_t i = 0; i < channels; i++)
        AV_WB32(info->sa3d + MAP + 4 * i, (uint32_t)i);
    info->sa3d_size = MAP + 4 * channels;
}

void fwr_ambisonic_read(fwr_track_info *info, const AVStream *stream, const fwr_infile *mp4) {
    const AVChannelLayout *layout = &stream->codecpar->ch_layout;

    if (mp4)
        read_box(info, mp4, stream->index);
    if (!fwr_ambisonic_has_channels(info, layout->nb_channels))
        info->sa3d_size = 0;
    if (!info->sa3d_size && layout->order == AV_CHANNEL_ORDER_AMBISONIC &&
        layout->nb_channels <= (FWR_MAX_SA3D - MAP) / 4)
        describe_ambix(info, layout->nb_channels);
}

bool fwr_ambisonic_has_channels(const fwr_track_info *info, int channels) {
    return info->sa3d_size >= MAP + 4 * (int64_t)channels &&
           AV_RB32(info->sa3d + CHANNELS) == (uint32_t)channels;
}

bool fwr_ambisonic_is_ambix(const fwr_track_info *info) {
    for (int at = MAP; at + 4 <= info->sa3d_size; at += 4) {
        if (AV_RB32(info->sa3d + at) != (uint32_t)(at - MAP) / 4)
            return false;
    }
    return info->sa3d_size && !info->sa3d[ORDERING] && !info->sa3d[NORMALIZATION];
}
