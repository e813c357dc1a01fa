/* What an output takes from the input that its frames come from: metadata and audio parameters.
 *
 * The decoder owns it, and outlives every later stage. The fields are fixed once the decoder is
 * added, but for the GPS track, which is read for the first stage that needs it. */
#ifndef FWR_MEDIA_FFMPEG_SOURCE_INFO_H
#define FWR_MEDIA_FFMPEG_SOURCE_INFO_H

#include "camera/gps_track.h"

#include <libavcodec/avcodec.h>

#include <stdbool.h>

typedef struct fwr_capture {
    /* The first frame's time: "2024-05-17T14:03:09", an optional fraction, then "Z" or "+02:00" if
     * the time zone is known, which in EXIF it often is not. "" if unknown. */
    char time[40];
    bool has_location, has_altitude;
    double latitude, longitude; /* degrees north and east */
    double altitude;            /* metres above sea level */
} fwr_capture;

enum {
    FWR_MAX_CARRIED = 32,      /* audio and subtitle tracks that go from an input to an output */
    FWR_MAX_SA3D = 12 + 4 * 66 /* bytes: seventh order, and head-locked stereo */
};

/* The metadata of an audio or subtitle track. */
typedef struct fwr_track_info {
    AVDictionary *tags;
    int disposition;
    double stretch; /* a second of its samples is to last 1 + `stretch`, to correct drift */
    int sa3d_size;  /* 0 unless the audio is ambisonic */
    uint8_t sa3d[FWR_MAX_SA3D]; /* the body of its SA3D box */
} fwr_track_info;

typedef struct fwr_chapter {
    int64_t start, end; /* microseconds */
    AVDictionary *tags;
} fwr_chapter;

/* A video's descriptive metadata, in UTF-8. The time and the location are in fwr_capture. */
typedef struct fwr_tags {
    AVDictionary *file, *video;
    char timecode[32]; /* of the first frame; "" if there is none */
    fwr_chapter *chapters;
    int chapter_count;
} fwr_tags;

/* A file that a video carries, such as a font or cover art. */
typedef struct fwr_attachment {
    AVCodecParameters *codec; /* its extradata is the file; the type is video for cover art */
    AVDictionary *tags;       /* has "filename" and "mimetype" */
} fwr_attachment;

typedef struct fwr_attachments {
    fwr_attachment *items;
    int count;
} fwr_attachments;

typedef struct fwr_source_info {
    const char *name; /* the decoder's URL, for messages */
    fwr_capture capture;

    fwr_gps_track gps; /* of the whole recording, whatever the range */
    double gps_end;    /* of the range, in seconds on the track's timeline */
    bool gps_read;
    bool gps_by_capture_time; /* of photographs: its times are those of their EXIF, since 1970 */

    /* The rotation and flip that a player applies, as in AV_PKT_DATA_DISPLAYMATRIX. */
    bool has_display_matrix;
    int32_t display_matrix[9];

    /* That of the first still in the range; NULL if it has none. */
    const uint8_t *icc_profile;
    size_t icc_size;

    fwr_tags tags;
    fwr_attachments attachments;
    int unread_audio, unread_subtitles, unread_data; /* tracks that no output can get */

    const AVCodecParameters *audio; /* of the main track; NULL if there is none */
    AVRational audio_time_base;
} fwr_source_info;

#endif
