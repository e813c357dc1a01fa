/* Sinks that write video files and stills. */
#ifndef FRAMEWEIR_ENCODER_H
#define FRAMEWEIR_ENCODER_H

#include <frameweir/pipeline.h>

typedef struct fwr_encoder_params {
    size_t struct_size;
    /* The file, whose extension picks the format; "-" is Y4M on standard output. In a still's name,
     * %d or %04d stands for the frame's number, from 1. Without it the first frame is written. */
    const char *url;
    /* A codec ("h264", "hevc", "ffv1") or one of FFmpeg's encoders ("libx264", "hevc_nvenc").
     * Default: H.264, or the format's own codec. On the CUDA device a codec goes to NVENC if that
     * opens, and the log says which encoder was chosen and why. */
    const char *codec;
    /* The encoder's options as "KEY=VALUE", ending with NULL. Default: constant quality. */
    const char *const *options;
    bool overwrite; /* replace an existing file; an input of the pipeline is never replaced */
} fwr_encoder_params;

#define fwr_encoder_params(...) FWR_PARAMS(fwr_encoder_params, __VA_ARGS__)

/* Adds a sink that encodes `source`, with the sound, capture time and place of the file that the
 * frames stem from. Nothing is written before fwr_pipeline_start() has succeeded, and the file is
 * complete when fwr_pipeline_wait() returns. The pipeline owns the port.
 * The building thread; blocks while the encoder opens. */
FWR_API fwr_port *fwr_add_encoder(fwr_pipeline *pipeline, fwr_port *source,
                                  const fwr_encoder_params *params);

/* The `index`th of the encoders that frameweir picks by itself, or NULL past the last. Static text.
 * Any thread; does not block. */
FWR_API const char *fwr_encoder_name(int index);

/* Opens FFmpeg's encoder of that name on `device` for a small picture, and closes it again. FWR_OK
 * if it really works there; otherwise fwr_last_error() says why not, in a few words. Keeps nothing.
 * Any thread; blocks while the encoder opens. */
FWR_API fwr_status fwr_encoder_probe(fwr_device *device, const char *name);

#endif
