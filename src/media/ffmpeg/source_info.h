/* What an output takes from the input that its frames come from: metadata and audio parameters.
 *
 * The decoder owns it, and outlives every later stage. The fields are fixed once the decoder is
 * added. */
#ifndef FWR_MEDIA_FFMPEG_SOURCE_INFO_H
#define FWR_MEDIA_FFMPEG_SOURCE_INFO_H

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

typedef struct fwr_source_info {
    const char *name; /* the decoder's URL, for messages */
    fwr_capture capture;

    /* The rotation and flip that a player applies, as in AV_PKT_DATA_DISPLAYMATRIX. */
    bool has_display_matrix;
    int32_t display_matrix[9];

    /* That of the first still in the range; NULL if it has none. */
    const uint8_t *icc_profile;
    size_t icc_size;

    const AVCodecParameters *audio; /* NULL if there is none */
    AVRational audio_time_base;
} fwr_source_info;

#endif
