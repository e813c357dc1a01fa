/* The settings of each encoder: frameweir's defaults, and the user's options over them. */
#ifndef FWR_MEDIA_ENCODE_PRESETS_H
#define FWR_MEDIA_ENCODE_PRESETS_H

#include <frameweir/status.h>

#include <libavcodec/avcodec.h>

typedef struct fwr_preset {
    const char *encoder;
    const char *quality;  /* options that the user's rate control replaces */
    const char *settings; /* further options; both as KEY=VALUE:KEY=VALUE */
    const char *params;   /* the option that takes the library's own keys, "chromaloc" among them */
    bool in_place;        /* it has read a frame's pixels before it accepts the next */
    bool listed;          /* `frameweir info` lists it */
} fwr_preset;

/* In the order of preference among the encoders of a codec; NULL past the last. */
const fwr_preset *fwr_preset_at(int index);

/* Never NULL: an encoder that is not in the table gets a fallback. */
const fwr_preset *fwr_preset_of(const AVCodec *encoder);

/* The user's pix_fmt, or AV_PIX_FMT_NONE. */
fwr_status fwr_options_pix_fmt(const AVDictionary *options, enum AVPixelFormat *pixel);

typedef enum fwr_preset_use {
    FWR_PRESET_FILE,
    FWR_PRESET_LIVE,    /* each frame is output at once */
    FWR_PRESET_NETWORK, /* the same, with a bitrate cap */
} fwr_preset_use;

/* Sets up a context that has its size, rate and colour, and is not open yet. */
fwr_status fwr_preset_apply(AVCodecContext *codec, const AVDictionary *options, fwr_preset_use use);

#endif
