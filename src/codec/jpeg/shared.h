/* JPEG decoders and encoders that all the pipelines of a device share, one for each format. To open
 * one takes as long as dozens of photographs, each of which is a pipeline in a batch.
 *
 * Any thread may call any function. */
#ifndef FWR_CODEC_JPEG_SHARED_H
#define FWR_CODEC_JPEG_SHARED_H

#include "codec/jpeg/encoder.h"

typedef struct fwr_shared_jpeg fwr_shared_jpeg;
typedef struct fwr_shared_codec fwr_shared_codec; /* a decoder or an encoder of such a set */

/* For a CUDA device that runs `pipelines` at a time. Nothing is loaded yet. */
fwr_status fwr_shared_jpeg_create(fwr_device *device, int pipelines, fwr_shared_jpeg **shared);
void fwr_shared_jpeg_destroy(fwr_shared_jpeg *shared);

/* The arguments are as for creating a decoder or an encoder. A new one opens on a thread of its
 * own, and tells the device's log how that went. NULL if there are too many formats. */
fwr_shared_codec *fwr_shared_jpeg_decoder(fwr_shared_jpeg *shared, const fwr_format *format,
                                          const uint8_t *sample, size_t size);
fwr_shared_codec *fwr_shared_jpeg_encoder(fwr_shared_jpeg *shared, const fwr_format *format,
                                          int qscale);

/* Waits until it has opened, or has failed to. The functions below need one that has. */
fwr_status fwr_shared_codec_wait(fwr_shared_codec *codec);

/* Whether it has failed to open by now. */
bool fwr_shared_codec_has_failed(fwr_shared_codec *codec);

/* As fwr_jpeg_decode(). */
fwr_status fwr_shared_codec_decode(fwr_shared_codec *codec, const uint8_t *file, size_t size,
                                   const fwr_image *image);

/* Waits for a channel of the encoder, which is the caller's until it releases it. */
fwr_jpeg_encoder *fwr_shared_codec_acquire(fwr_shared_codec *codec, int *channel);
void fwr_shared_codec_release(fwr_shared_codec *codec, int channel);

#endif
