/* A PNG encoder that compresses the strips of one picture in parallel. Its output does not depend
 * on the number of threads. One thread at a time may use it. */
#ifndef FWR_CODEC_PNG_ENCODER_H
#define FWR_CODEC_PNG_ENCODER_H

#include "base/bytes.h"
#include "base/thread_pool/thread_pool.h"
#include "frame/format.h"

typedef struct fwr_png_params {
    fwr_format format; /* grey, RGB or RGBA, of 8 or 16 bits */
    fwr_rational pixel_aspect;
    int level; /* zlib's, from 0 to 9 */
    fwr_thread_pool *thread_pool;
} fwr_png_params;

typedef struct fwr_png_encoder fwr_png_encoder;

/* `*encoder` is set whenever there is something to destroy. */
fwr_status fwr_png_encoder_create(const fwr_png_params *params, fwr_png_encoder **encoder);
void fwr_png_encoder_destroy(fwr_png_encoder *encoder);

/* Compresses an image in host memory, and gives the size of its file. `icc_profile` may be NULL. */
fwr_status fwr_png_encode(fwr_png_encoder *encoder, const fwr_image *image,
                          const fwr_bytes *icc_profile, size_t *size);

/* Copies out the file that was encoded last. */
void fwr_png_retrieve(fwr_png_encoder *encoder, uint8_t *file);

#endif
