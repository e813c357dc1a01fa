/* Sinks that write video files, stills and live streams. */
#ifndef FRAMEWEIR_ENCODER_H
#define FRAMEWEIR_ENCODER_H

#include <frameweir/pipeline.h>

typedef struct fwr_encoder_params {
    size_t struct_size;
    /* The file, whose extension picks the format; "-" is Y4M on standard output. In a still's name,
     * %d or %04d stands for the frame's number, from 1. Without it the first frame is written. With
     * `live`, also a URL that FFmpeg can open, or a playlist such as "live.m3u8". A ".gpx" file
     * gets the GPS track of the decoder's range, and no frames. */
    const char *url;
    /* A codec ("h264", "hevc", "ffv1") or an encoder ("h264_cuda", "libx264", "hevc_nvenc").
     * Default: H.264, or the format's own codec. On the CUDA device a codec goes to NVENC if that
     * opens, and H.264 otherwise to h264_cuda. The log says which encoder was chosen and why. */
    const char *codec;
    /* The encoder's options as "KEY=VALUE", ending with NULL. Default: constant quality. */
    const char *const *options;
    /* Replace an existing file, once the new one is complete; never an input of the pipeline, or a
     * file that is being written. After a failure or an abort the old file stays, and the log is
     * warned of the name under which the new one is kept. */
    bool overwrite;
    /* Low latency: the encoder and the muxer buffer no frames, a keyframe comes every two seconds,
     * and on a network the bitrate is capped. See fwr_set_drop() for a receiver that is too
     * slow. */
    bool live;
    /* If writing fails once the pipeline runs, the pipeline goes on, and this sink drops its
     * frames. A URL or a named pipe is reopened until that works. See fwr_encoder_status(). */
    bool optional;
    /* Also give the input's GPS location to a URL or a playlist. By default only files and pipes
     * get it. */
    bool send_location;
    /* After fwr_pipeline_stop() the new file counts as incomplete, and replaces no old one. */
    bool keep_if_stopped;
    /* A URL or a named pipe that has taken a frame is `optional` from then on. */
    bool reconnect;
    /* Ambisonic audio does not turn with the view, and so is copied as other audio is. By default
     * it is transcoded if a stitcher or a flip has turned the picture. */
    bool copy_ambisonics;
    /* Write no GPS position: no track, no location, none of a photograph's EXIF or XMP, and no
     * maker's note, text subtitles or attachments, which may hold one. */
    bool omit_location;
    /* One of FFmpeg's muxers ("mpegts", "matroska") or an extension ("mkv"). Default: by the
     * extension or the protocol. */
    const char *format;
    /* The muxer's and the protocol's options as "KEY=VALUE", ending with NULL. */
    const char *const *format_options;
    /* How long a URL or a pipe may accept no data before that is a failure. Default: 10 s if
     * `live`, else FWR_FOREVER. */
    fwr_timeout timeout;
    /* Takes the output in place of a file, under the rules for the functions of
     * <frameweir/kernel.h>. `format`, or else the extension of `url`, picks the format. A video
     * comes as it would through a pipe, so an MP4 is fragmented. Every frame of a still format is
     * one call. It may block, and an abort waits for it. After a failure it is not called again. */
    int (*write)(void *user, const void *data, size_t size);
    void *user;
} fwr_encoder_params;

#define fwr_encoder_params(...) FWR_PARAMS(fwr_encoder_params, __VA_ARGS__)

/* Adds a sink that encodes `source`, with the audio tracks, subtitles and metadata of the file that
 * the frames come from. Its GPS track becomes a CAMM track of an MP4 or MOV file, and each still's
 * position, time and heading. Nothing is written before fwr_pipeline_start() has succeeded, and the
 * file is complete when fwr_pipeline_wait() returns. A URL is connected to with the first frame.
 * The pipeline owns the port. The building thread; blocks while the encoder opens. */
FWR_API fwr_port *fwr_add_encoder(fwr_pipeline *pipeline, fwr_port *source,
                                  const fwr_encoder_params *params);

/* FWR_OK, or why the `optional` encoder at `port` is not writing, or was not when it ended, with
 * the message in fwr_last_error(). Any thread; does not block. */
FWR_API fwr_status fwr_encoder_status(const fwr_port *port);

/* The `index`th of the encoders that frameweir picks by itself, or NULL past the last. Static text.
 * Any thread; does not block. */
FWR_API const char *fwr_encoder_name(int index);

/* Opens FFmpeg's encoder of that name on `device` for a small picture, and closes it again. FWR_OK
 * if it really works there; otherwise fwr_last_error() says why not, in a few words. Keeps nothing.
 * Any thread; blocks while the encoder opens. */
FWR_API fwr_status fwr_encoder_probe(fwr_device *device, const char *name);

#endif
