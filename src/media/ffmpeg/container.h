/* The container format that an output's name selects, and what that format supports. */
#ifndef FWR_MEDIA_FFMPEG_CONTAINER_H
#define FWR_MEDIA_FFMPEG_CONTAINER_H

#include "frame/video.h"

#include <libavformat/avformat.h>

typedef struct fwr_container {
    const AVOutputFormat *format;
    char extension[32];                      /* with its dot, or the muxer's name */
    enum AVCodecID video_codec, audio_codec; /* defaults; AV_CODEC_ID_NONE for no audio */
    bool still;                              /* a file per picture */
    bool mp4;                                /* MP4, MOV or another ISO base media format */
    bool supports_spherical;
    bool states_matrix;  /* of colour, for a codec that cannot */
    bool is_url;         /* a network URL, not a path */
    bool omits_location; /* no GPS location may be written */
} fwr_container;

/* `format` is the name of a muxer or an extension, or NULL to guess from `url`. URLs and playlists
 * need `live`. */
fwr_status fwr_container_find(const char *url, const char *format, bool live,
                              fwr_container *container);

/* Whether these name a GPX file, which is no container. */
bool fwr_is_gpx_output(const char *url, const char *format);

/* Whether players can be expected to play the codec from this format. */
bool fwr_container_supports(const fwr_container *container, enum AVCodecID codec);
bool fwr_container_supports_audio(const fwr_container *container, const AVCodecParameters *audio);

/* An optional horizontal flip, then a clockwise rotation. */
typedef struct fwr_orientation {
    bool mirror;
    int degrees;
} fwr_orientation;

/* The display matrix that still applies to the frames, or NULL. */
const int32_t *fwr_display_matrix(const fwr_video *video);

/* What must be applied to the pixels, because the format has no display matrix that players
 * honour. */
fwr_orientation fwr_container_orientation(const fwr_container *container, const fwr_video *video);

#endif
