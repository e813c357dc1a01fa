/* Runs the H.264 encoder on frames in memory, and keeps all that it gives. */
#ifndef TESTS_H264_STREAM_H
#define TESTS_H264_STREAM_H

#include "scene.h"

#include "codec/h264/encoder.h"
#include "support/test.h"

/* Frames are NV12 with no padding, one after the other. */
typedef struct clip {
    int width, height, frames;
    uint8_t *pixels;
} clip;

clip clip_of(const scene *s, int width, int height, int frames);
size_t clip_frame_bytes(const clip *c);

typedef struct coded_picture {
    int64_t pts, dts, bits;
    int64_t sent; /* frames, when it came out */
    bool keyframe;
} coded_picture;

typedef struct stream {
    fwr_bytes bytes;
    coded_picture *pictures; /* in coding order */
    clip reconstruction;
} stream;

/* It fills in the size, the count, the aspect ratio, and whatever of the frame rate and the GOP
 * size is zero. */
stream stream_encode(fwr_device *device, const clip *source, fwr_h264_params params, int gops);
void stream_free(stream *s);

/* The first frame that FFmpeg's decoder does not make the same as the reconstruction, or -1. */
int stream_first_mismatch(const stream *s);

#endif
