/* The format in which frames must reach an encoder. */
#ifndef FWR_MEDIA_ENCODE_INPUT_FORMAT_H
#define FWR_MEDIA_ENCODE_INPUT_FORMAT_H

#include "frame/format.h"

#include <libavcodec/avcodec.h>

/* An encoder that may be opened: one of FFmpeg's, or the library's own. */
typedef struct fwr_encoder_kind {
    const struct fwr_encoder_ops *ops; /* NULL for none */
    const char *name;
    enum AVCodecID codec;
    const AVCodec *av;                /* NULL unless it is FFmpeg's */
    const enum AVPixelFormat *pixels; /* that it takes, up to AV_PIX_FMT_NONE; NULL for any */
    bool semi_planar;                 /* it takes NV12 and P010 in place of planar 4:2:0 */
    bool signals_siting;              /* it can signal any chroma siting */
} fwr_encoder_kind;

typedef struct fwr_input_format {
    fwr_format format; /* what the pipeline delivers; a side may be 1 less than the source's */
    /* What the encoder is given. It has the colour of `format`, and its layout unless `repack`. */
    enum AVPixelFormat coded;
    bool repack;
} fwr_input_format;

typedef struct fwr_input_format_request {
    const fwr_encoder_kind *encoder;
    const fwr_format *source;
    enum AVPixelFormat requested; /* by the user, or AV_PIX_FMT_NONE */
    int depth;                    /* as in fwr_video */
    bool still;
    bool untagged;      /* the container states no colour matrix */
    bool limited_range; /* nor a range, so that readers assume this one */
} fwr_input_format_request;

/* Keeps the source's format wherever the encoder takes it and players will show it right. */
fwr_status fwr_input_format_choose(const fwr_input_format_request *request,
                                   fwr_input_format *input);

#endif
