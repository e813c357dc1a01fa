/* Encodes frames in GPU memory as baseline JPEG files, with nvJPEG. An encoder has channels that
 * work side by side, each for one thread at a time. */
#ifndef FWR_CODEC_JPEG_ENCODER_H
#define FWR_CODEC_JPEG_ENCODER_H

#include "device/device.h"

#define FWR_JPEG_MAX_QSCALE 31
#define FWR_JPEG_MAX_CHANNELS 3

typedef struct fwr_jpeg_encoder fwr_jpeg_encoder;

/* For a CUDA device. `format` is I420, I422 or I444. `qscale`, from 1, scales the quantisation
 * table as in FFmpeg. `*encoder` is set whenever there is something to destroy. A message is only a
 * short reason. */
fwr_status fwr_jpeg_encoder_create(fwr_device *device, const fwr_format *format, int qscale,
                                   fwr_jpeg_encoder **encoder);
void fwr_jpeg_encoder_destroy(fwr_jpeg_encoder *encoder);

/* Prepare. Has nvJPEG load its kernels, and allocate the buffers of that many channels. */
fwr_status fwr_jpeg_encoder_prepare(fwr_jpeg_encoder *encoder, int channels);

/* Returns once the image is encoded, with the size of its file. */
fwr_status fwr_jpeg_encode(fwr_jpeg_encoder *encoder, int channel, const fwr_image *image,
                           size_t *size);

/* Downloads the file that the channel encoded last. */
fwr_status fwr_jpeg_retrieve(fwr_jpeg_encoder *encoder, int channel, uint8_t *file, size_t size);

#endif
