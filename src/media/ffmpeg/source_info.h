/* What an encoder may want from the file that its frames stem from: tags, and the sound.
 *
 * The decoder owns the recording, and outlives every later stage. The struct's fields are fixed
 * once the decoder is added. Call the functions between fwr_av_enter() and fwr_av_leave(). */
#ifndef FWR_MEDIA_FFMPEG_SOURCE_INFO_H
#define FWR_MEDIA_FFMPEG_SOURCE_INFO_H

#include <libavcodec/avcodec.h>

#include <stdbool.h>

typedef struct fwr_capture {
    /* "2024-05-17T14:03:09", then perhaps a fraction, then "Z" or "+02:00" if the zone is known,
     * which in EXIF it often is not. That of the first frame taken. "" if unknown. */
    char time[40];
    bool has_place, has_altitude;
    double latitude, longitude; /* degrees north and east */
    double altitude;            /* metres above the sea */
} fwr_capture;

typedef struct fwr_source_info {
    const char *name; /* the decoder's url, for messages */
    fwr_capture capture;

    /* How a player turns the picture, as in AV_PKT_DATA_DISPLAYMATRIX. */
    bool turned;
    int32_t display_matrix[9];

    const AVCodecParameters *audio; /* NULL if there is none */
    AVRational audio_time_base;
} fwr_source_info;

#endif
