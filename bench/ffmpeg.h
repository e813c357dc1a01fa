/* Runs the `ffmpeg` on PATH. Lists of arguments end with NULL, and no shell sees them. */
#ifndef BENCH_FFMPEG_H
#define BENCH_FFMPEG_H

#include "picture.h"
#include "process.h"

/* Input options that decode on NVDEC into device frames, so that a fall back to software fails. A
 * few threads keep NVDEC busy, and the default of one for each core is slower. */
#define FFMPEG_ON_NVDEC "-threads", "3", "-hwaccel", "cuda", "-hwaccel_output_format", "cuda"

/* Skips the benchmark unless `ffmpeg LISTING`, such as -filters, names `feature`. */
void ffmpeg_need(const char *listing, const char *feature);

/* Runs it to completion, or in the background. It must succeed. */
void ffmpeg_run(const char *const *arguments);
process ffmpeg_start(const char *const *arguments);
void ffmpeg_finish(process p);

/* Reads the first frame that it makes, which must be of the picture's format and size. */
void ffmpeg_read(const char *const *arguments, const picture *into);

/* Checks the first frame that it makes. */
void ffmpeg_expect(const char *const *arguments, const picture *reference, tolerance allowed);

/* Runs it for `frames` frames into a null muxer, and returns its frames per second from its first
 * progress report to its last but one, which excludes start-up and exit. */
double ffmpeg_rate(const char *const *arguments, int frames);

#endif
