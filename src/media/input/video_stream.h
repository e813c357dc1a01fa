/* The description of an input's video stream. Constant once its first frame is decoded. */
#ifndef FWR_MEDIA_INPUT_VIDEO_STREAM_H
#define FWR_MEDIA_INPUT_VIDEO_STREAM_H

#include "base/os/file.h"
#include "frame/video.h"
#include "media/ffmpeg/nal.h"

#include <libavformat/avformat.h>

typedef struct fwr_video_stream {
    AVCodecParameters *codecpar; /* of the first file or connection */
    fwr_nal_syntax syntax;
    bool side_alpha; /* WebM's: each VP8 or VP9 packet has the alpha plane as side data */
    AVRational pixel_aspect;
    fwr_hdr_metadata hdr; /* the container's */

    /* Of the first decoded frame, whatever a stream changes to later. */
    enum AVCodecID codec;
    enum AVPixelFormat stored_format;

    /* The fraction of a full equirectangular image that is cropped on each side. */
    bool spherical;
    double crop_left, crop_top, crop_right, crop_bottom;

    bool cubemap;
    int cubemap_padding;
    fwr_pose pose;
    fwr_stereo stereo;
} fwr_video_stream;

/* Copies the codec parameters. `video` is zeroed, and must be freed even after a failure. */
fwr_status fwr_video_stream_init(fwr_video_stream *video, const AVStream *stream);
void fwr_video_stream_free(fwr_video_stream *video);

/* Reads the pixel aspect ratio, the HDR metadata, the spherical mapping and the stereo layout. */
void fwr_video_stream_read_geometry(fwr_video_stream *video, AVFormatContext *format,
                                    AVStream *stream, const fwr_infile *mp4);

/* Where frames of this format lie in the full sphere; zeroed if the video is not spherical. */
fwr_sphere fwr_video_stream_sphere(const fwr_video_stream *video, const fwr_format *format);

#endif
