/* Decodes JPEG files of one size and layout into GPU memory, with nvJPEG: on the GPU's JPEG engines
 * if they take such files, and otherwise on its CUDA cores. Several threads share one decoder. */
#ifndef FWR_CODEC_JPEG_DECODER_H
#define FWR_CODEC_JPEG_DECODER_H

#include "device/device.h"

#define FWR_JPEG_MAX_CALLERS 24
#define FWR_JPEG_CALLER_FRAMES 3 /* of device memory that nvJPEG allocates for each, roughly */

typedef struct fwr_jpeg_decoder fwr_jpeg_decoder;
typedef struct fwr_jpeg_caller fwr_jpeg_caller; /* one thread's part of a decoder, which owns it */

/* For files like `sample`, which is copied, and which fwr_jpeg_inspect() has found to be of
 * `format`. `*decoder` is set whenever there is something to destroy. A message is only a short
 * reason.
 *
 * `pads` is for files that come irregularly: a short batch is filled with repeats of its first
 * file, since nvJPEG must be initialised again for each change of size. */
fwr_status fwr_jpeg_decoder_create(fwr_device *device, const fwr_format *format,
                                   const uint8_t *sample, size_t size, bool pads,
                                   fwr_jpeg_decoder **decoder);
void fwr_jpeg_decoder_destroy(fwr_jpeg_decoder *decoder);

/* How many threads keep the JPEG engines busy; 0 on CUDA cores, where each thread helps. */
int fwr_jpeg_decoder_wanted_callers(const fwr_jpeg_decoder *decoder);

/* Prepare. Once for each thread that will decode; the calls may overlap. It may decode the sample
 * into `scratch`, which they can share. */
fwr_status fwr_jpeg_decoder_add_caller(fwr_jpeg_decoder *decoder, const fwr_image *scratch,
                                       fwr_jpeg_caller **caller);

/* Before the caller reads its file. Batches are made in the order of the numbers, since frames
 * leave in that order. Others wait until fwr_jpeg_decode() or fwr_jpeg_withdraw() follows. */
void fwr_jpeg_announce(fwr_jpeg_caller *caller, int64_t number);
void fwr_jpeg_withdraw(fwr_jpeg_caller *caller);

/* For a file of the decoder's format; the image is complete on return. FWR_ERR_UNSUPPORTED if
 * nvJPEG refuses the file, or one that was decoded along with it. */
fwr_status fwr_jpeg_decode(fwr_jpeg_caller *caller, const uint8_t *file, size_t size,
                           const fwr_image *image);

#endif
