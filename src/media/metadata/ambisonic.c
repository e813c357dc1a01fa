/* Finds a track's SA3D box, of which FFmpeg's demuxer keeps too little to write it again. */
#include "media/metadata/ambisonic.h"

#include "media/metadata/mp4_box.h"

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

static void read_box(fwr_track_info *info, const fwr_infile *file, int track) {
    fwr_mp4_box box;
    uint8_t version[2];

    if (fwr_mp4_find_sample_entry(file, track, &box) &&
        fwr_mp4_read(file, box.at + 8, version, 2) &&
        fwr_mp4_enter(file, &box, fwr_audio_entry_fields(AV_RB16(version)), "SA3D") &&
        box.end - box.at <= FWR_MAX_SA3D &&
        fwr_mp4_read(file, box.at, info->sa3d, (int)(box.end - box.at)))
        info->sa3d_size = (int)(box.end - box.at);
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
