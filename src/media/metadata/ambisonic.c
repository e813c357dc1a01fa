/* Finds a track's SA3D box, of which FFmpeg's demuxer keeps too little to write it again. */
#include "media/metadata/ambisonic.h"

#include "media/metadata/mp4_box.h"

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>

#include <string.h>

/* Offsets in the box's body. */
enum {
    VERSION = 0,
    TYPE = 1,
    ORDER = 2,
    ORDERING = 6,
    NORMALIZATION = 7,
    CHANNELS = 8,
    MAP = 12
};

enum {
    HEAD_LOCKED_STEREO = 0x80 /* a flag in the type, which is otherwise 0 for a full sphere */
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
    info->sa3d[TYPE] = channels > (order + 1) * (order + 1) ? HEAD_LOCKED_STEREO : 0;
    AV_WB32(info->sa3d + ORDER, order);
    AV_WB32(info->sa3d + CHANNELS, channels);
    for (ptrdiff_t i = 0; i < channels; i++)
        AV_WB32(info->sa3d + MAP + 4 * i, (uint32_t)i);
    info->sa3d_size = MAP + 4 * channels;
}

/* A GoPro MAX tags this track as AmbiX. Remuxing it with FFmpeg drops the box, but keeps the name.
 */
static bool is_gopro_ambisonic(const AVStream *stream) {
    const AVDictionaryEntry *name = av_dict_get(stream->metadata, "handler_name", NULL, 0);

    return name && av_stristr(name->value, "GoPro AMB") &&
           stream->codecpar->ch_layout.nb_channels == 4;
}

void fwr_ambisonic_read(fwr_track_info *info, const AVStream *stream, const fwr_infile *mp4) {
    const AVChannelLayout *layout = &stream->codecpar->ch_layout;

    if (mp4)
        read_box(info, mp4, stream->index);
    if (!fwr_ambisonic_has_channels(info, layout->nb_channels))
        info->sa3d_size = 0;
    if (!info->sa3d_size &&
        (layout->order == AV_CHANNEL_ORDER_AMBISONIC || is_gopro_ambisonic(stream)) &&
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

/* The RFC's examples read the map in two ways. For W, X, Y, Z it gives each component's channel, as
 * 0, 2, 3, 1. With head-locked stereo it gives each channel's component, as 4, 5, 0, 1, 2, 3 for L,
 * R, W, Y, Z, X. Each is followed where it applies. */
static bool read_map(const fwr_track_info *info, int components, fwr_sound_field *field) {
    const bool head_locked = field->channels > components;
    bool seen[FWR_MAX_AMBISONIC_COMPONENTS + 2] = {false};

    for (ptrdiff_t i = 0; i < field->channels; i++) {
        const uint32_t entry = AV_RB32(info->sa3d + MAP + 4 * i);

        if (entry >= (uint32_t)field->channels || seen[entry])
            return false;
        seen[entry] = true;
        if (head_locked)
            field->channel_of[entry] = (int)i;
        else
            field->channel_of[i] = (int)entry;
    }
    return true;
}

bool fwr_ambisonic_sound_field(const fwr_track_info *info, fwr_sound_field *field) {
    const uint8_t *box = info->sa3d;
    const uint32_t order = AV_RB32(box + ORDER), channels = AV_RB32(box + CHANNELS);

    if (!info->sa3d_size || box[VERSION] || box[TYPE] & ~HEAD_LOCKED_STEREO || box[ORDERING] ||
        box[NORMALIZATION] || order < 1 || order > FWR_MAX_AMBISONIC_ORDER)
        return false;

    /* Boxes that are older than the flag have head-locked stereo without it. */
    const uint32_t components = (order + 1) * (order + 1);
    if (channels != components && channels != components + 2)
        return false;
    *field = (fwr_sound_field){.order = (int)order, .channels = (int)channels};
    return read_map(info, (int)components, field);
}
