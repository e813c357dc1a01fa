/* Frames from videos, stills, pipes, and live streams and cameras. */
#ifndef FRAMEWEIR_DECODER_H
#define FRAMEWEIR_DECODER_H

#include <frameweir/address.h>
#include <frameweir/pipeline.h>

/* The bytes of an input that is no file: in memory, or behind a function. Its layout is fixed. What
 * it points to is not copied, and must last as long as the input is in use. */
typedef struct fwr_input_bytes {
    const void *data;
    /* Bytes. With `read`, zero means a stream, which is read once from its start like a pipe. */
    int64_t size;
    /* In place of `data`: copies up to `size` bytes from `position` on, and returns their number; 0
     * at the end, and negative on failure. Unless it is a stream, several threads may call it at
     * once. It runs with no lock held, and an abort waits for it. */
    int64_t (*read)(void *user, int64_t position, void *buffer, size_t size);
    void *user;
} fwr_input_bytes;

typedef struct fwr_decoder_params {
    size_t struct_size;
    /* A video or a still; a folder of numbered stills; a pattern such as "shot%04d.png", if no file
     * has that very name; a named pipe; or "-" for Y4M on standard input. With `live`, also a URL
     * such as "rtsp://...", a camera such as "/dev/video0", or any format on "-". */
    const char *url;
    /* Seconds. Takes the frames from `start` to before `start` + `duration`, exactly, and the audio
     * with them. Timestamps count from there, or from the start of the file. Default: all. */
    double start, duration;
    fwr_rational frame_rate; /* of stills, and of streams that state none; default 30/1 */
    /* The most NVDEC or nvJPEG decoders that work on this file in parallel. Default: one for each
     * of the GPU's engines, or fewer for a short file. */
    int max_decoders;
    bool software; /* decode on the CPU even where NVDEC or nvJPEG could */
    /* Decode only the frames that fwr_request() asks for, in any order; frame 0 is at `start`. */
    bool on_demand;
    char reserved_1[2];
    /* The reference input: an earlier decoder of the pipeline, whose frame count, timestamps and
     * range this one is to have. For each reference frame, this one gives its own that is nearest
     * in time. Leave `start` and `duration` zero. */
    fwr_port *follow;
    /* Seconds. When this file began, on the clock that a reference input shares with its secondary
     * inputs, and on which `start` counts. Negative if it began before that clock's zero. */
    double offset;
    int track;     /* which of the file's largest video tracks, from 0 */
    bool in_parts; /* index all its frames first, so that the job can be cut into parts */
    /* Frames come in real time. A stream is read as it arrives, and reconnected if it is lost; a
     * file is paced by its timestamps. Set it only for a `url` that the user gave. */
    bool live;
    /* Live: constant frame rate; the last frame is repeated while the stream stalls. Streams that
     * are synchronised with `follow` always do so. */
    bool steady;
    char reserved_2;
    /* The files that continue `url`, for a recording that the camera split, ending with NULL. They
     * are concatenated, and must agree in container, codec, size and audio format. */
    const char *const *then;
    const char *format;         /* live: FFmpeg's name of the format or device; default: probed */
    const char *const *options; /* live: FFmpeg's for the input, as "KEY=VALUE", ending with NULL */
    fwr_timeout timeout;        /* live: a stream with no data for this long is lost; default 5 s */
    /* Live: how long to try to reconnect a lost stream; default for ever. Then it ends if its
     * sender closed it, and else fails. */
    fwr_timeout reconnect_for;
    /* Live: a frame that has waited this long for a free buffer is dropped; default 0.2 s. */
    fwr_timeout max_delay;
    /* A second of this file lasts 1 + `drift` seconds on the clock of `offset`: 1e-4 if its
     * camera's clock is slow by 100 ppm. Within 0.01 of 0. It decides which frames are paired. */
    double drift;
    /* A GPX file, whose track replaces the input's own. It is matched by the time of the input's
     * own fixes, or else by its capture time; a video with neither begins with it. Each photograph
     * is matched by its own capture time. Not with `follow`, or for a live stream. */
    const char *gpx;
    double gpx_offset; /* seconds to add to the input's time, to get that of the GPX file */
    /* Sampling: set one of these to take the first frame, and then one every so many seconds of the
     * video, or each time that its GPS track is so many metres from the last. Frames keep their
     * timestamps and the audio. Of a file with an index, only what they need is decoded. Decoders
     * that follow this one give the matching frames. */
    double every_seconds, every_metres;
    /* In place of sampling: frames are left out or repeated to give this constant rate, which
     * keeps the duration and the audio. A live stream's are not repeated. Not for a camera. */
    fwr_rational output_rate;
    /* With sampling: the sharpest frame within a quarter of a second of each, and a quarter of the
     * way to the next. Adding the decoder then decodes all of those. Only for files. */
    bool sharpest;
    char reserved_3[7];
    /* Read these in place of a file. `url` is then optional: it names the input in messages, and
     * its extension hints at the format. Not with `live`, `then` or `in_parts`. */
    fwr_input_bytes bytes;
    /* On demand: keep this many decoded frames, up to 1024, so that a step back inside a GOP
     * decodes nothing. `max_decoders` then defaults to 1, as each decoder has a cache. Default:
     * none. */
    int cache_frames;
    int reserved_4;
} fwr_decoder_params;

#define fwr_decoder_params(...) FWR_PARAMS(fwr_decoder_params, __VA_ARGS__)

/* Adds a source that reads a file. NVDEC's frames stay in device memory; what it refuses is decoded
 * in software, with a notice. Pictures come as they are stored, not rotated.
 * The building thread; blocks while it opens the file and decodes the first frame. For a pipe or a
 * stream, fwr_pipeline_abort() on another thread ends that wait. */
FWR_API fwr_port *fwr_add_decoder(fwr_pipeline *pipeline, const fwr_decoder_params *params);

/* Copies a decoder's first frame into the caller's `image` in host memory, converted to that
 * image's format if it has one. The frame is not consumed, so a stream can be calibrated on before
 * it is stitched. Keeps nothing. The building thread, before the start; blocks while it copies. */
FWR_API fwr_status fwr_decoder_peek(fwr_pipeline *pipeline, fwr_port *decoder, fwr_image *image);

/* The number of a decoder's frame that is displayed `seconds` after the zero of its timestamps, for
 * fwr_request(). FWR_END from the end of the last frame on. For a file without an index, the number
 * follows from the frame rate. Any thread; does not block. */
FWR_API fwr_status fwr_decoder_frame_at(const fwr_port *decoder, double seconds, int64_t *index);

/* FWR_ERR_INPUT, with a message that names it, if a decoder's input has proved cut short or
 * damaged. The pipeline does not fail for that, but gives the frames that can be decoded, so ask
 * once it has ended. The losses of a live stream do not count. A part that is finished already
 * gives the answer of the run that made it. Any thread, after building; does not block. */
FWR_API fwr_status fwr_pipeline_input_status(const fwr_pipeline *pipeline);

/* Finds by cross-correlating their audio how many seconds after the file `first` the file `other`
 * began; negative if before. It compares the first two minutes of each, and gives FWR_ERR_INPUT if
 * one has no audio or no match is clear. Keeps nothing. Any thread; blocks while it decodes that
 * audio. */
FWR_API fwr_status fwr_file_find_offset(const char *first, const char *other, double *offset);

typedef struct fwr_file_info {
    size_t struct_size;
    char container[32], codec[32]; /* FFmpeg's names */
    char stored_format[32];        /* FFmpeg's name for the pixels in the file */
    char sound_codec[32];          /* "" without audio */
    char capture_time[40];         /* ISO 8601, with a zone if the file has one; "" if unknown */
    int width, height;
    fwr_pixel_format format; /* what a software decoder's port has */
    fwr_color color;
    int rotation; /* degrees clockwise by which a player rotates the picture */
    fwr_rational frame_rate;
    int sound_channels, sound_rate;
    bool spherical;         /* the video's metadata says that it is equirectangular */
    bool has_place;         /* it has a GPS location */
    bool frame_count_exact; /* the frames were counted */
    char reserved_1;
    double latitude, longitude; /* degrees north and east */
    double duration;            /* seconds; 0 if unknown */
    int64_t frame_count;        /* an estimate unless `frame_count_exact`; 0 if unknown */
    int tracks;                 /* of video, of this size: 2 if each of two lenses has its own */
    int reserved_2;
} fwr_file_info;

#define fwr_file_info(...) FWR_PARAMS(fwr_file_info, __VA_ARGS__)

/* Fills `info`, whose `struct_size` the caller has set, for any `url` that a decoder takes. Keeps
 * nothing. Any thread; blocks while it opens the file and decodes the first frame. */
FWR_API fwr_status fwr_file_describe(const char *url, fwr_file_info *info);

/* The same for the input of a decoder that has been added, which may be a stream; `format` is then
 * its port's. Any thread; does not block. */
FWR_API fwr_status fwr_decoder_describe(const fwr_port *decoder, fwr_file_info *info);

/* Rotates frames to their display orientation, by a still's EXIF orientation or a video's rotation,
 * for outputs and your own stages. Scale, crop, flip, rotate and encoders see to that themselves.
 * Returns `source` if there is nothing to do. The pipeline owns the port. The building thread; does
 * not block. */
FWR_API fwr_port *fwr_add_upright(fwr_pipeline *pipeline, fwr_port *source);

typedef struct fwr_decoder_support {
    size_t struct_size;
    const char *name; /* such as "hevc 10-bit"; static text */
    bool software, nvdec;
    char reason[254]; /* why NVDEC does not decode it; "" on the CPU device */
} fwr_decoder_support;

#define fwr_decoder_support(...) FWR_PARAMS(fwr_decoder_support, __VA_ARGS__)

/* Tries the `index`th of the common codecs on a small picture, and fills `support`, whose
 * `struct_size` the caller has set. FWR_END past the last. Any thread; blocks on the driver. */
FWR_API fwr_status fwr_decoder_probe(fwr_device *device, int index, fwr_decoder_support *support);

#endif
