/* Batched decoding on nvJPEG's hardware back end, opened at run time. */
#ifndef BENCH_NVJPEG_BATCH_H
#define BENCH_NVJPEG_BATCH_H

#include "picture.h"

typedef struct jpeg_file {
    const uint8_t *data;
    size_t size;
} jpeg_file;

/* Skips the benchmark without nvJPEG or a hardware decoder. Call it after gpu_open(). */
void nvjpeg_batch_open(void);

/* Decodes at least `frames` stills to device memory, going round `files`, and returns the frames
 * per second. Checks what the last of `files` became, in the last batch, against `expected`, which
 * is I420 of the size that all stills have. The first call finds the fastest way to batch them. */
double nvjpeg_batch_rate(const jpeg_file *files, int file_count, int frames,
                         const picture *expected, tolerance allowed);

#endif
