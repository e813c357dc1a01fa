/* Small clips that the `ffmpeg` command makes, and what it decodes them to. */
#ifndef TESTS_DECODE_CLIPS_H
#define TESTS_DECODE_CLIPS_H

#include "support/test.h"

#define CLIP_FRAMES 60
#define MAX_FRAMES 256

/* Inputs of 2 s. No two frames are alike. */
#define PICTURE "-f lavfi -i testsrc2=s=320x192:r=30:d=2 "
#define AUDIO "-f lavfi -i sine=d=2:r=48000 "

/* GOPs of 15 frames, with a B-frame that others refer to between two that nothing does. */
#define X264_WITH(params)                             \
    "-c:v libx264 -preset veryfast -pix_fmt yuv420p " \
    "-x264-params keyint=15:scenecut=0:bframes=3:b-adapt=0" params " "
#define X264 X264_WITH("")
#define X265_WITH(params)                              \
    "-c:v libx265 -preset ultrafast -pix_fmt yuv420p " \
    "-x265-params log-level=none:keyint=15:min-keyint=15:scenecut=0" params " "

/* The path of a scratch file, which is made from these arguments unless it exists. Skips the test
 * if that needs an optional component of FFmpeg, which clips.c lists, and this one lacks it. */
const char *clip(const char *name, const char *arguments);

typedef struct checksums {
    int count;
    uint32_t of[MAX_FRAMES];
} checksums;

/* The checksum of a host image's samples, alike for NV12 and I420. */
uint32_t checksum_of(const fwr_image *image);

/* Those of the frames that `ffmpeg` decodes, in the pixel format of that name. */
checksums reference_checksums(const char *path, const char *format);

void assert_same_checksums(const checksums *got, const checksums *expected, int first, int count);

#endif
