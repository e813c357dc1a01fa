/* A device's NVDEC decoders, which all its pipelines and clip loaders share.
 *
 * A decoder that is given back stays open for the next stream that fits it. One thread opens and
 * closes them, since the driver does that one at a time anyway. It opens one only while somebody
 * waits, and a waiter takes whichever comes first, a new decoder or one that is given back. So
 * short work gets by with those that exist, and long work gains one about every 60 ms. Thread-safe.
 */
#ifndef FWR_MEDIA_DECODE_NVDEC_POOL_H
#define FWR_MEDIA_DECODE_NVDEC_POOL_H

#include "media/decode/nvdec/session.h"

struct AVCodecContext;

/* For a CUDA device, which then owns the pool. Loads and starts nothing yet. */
fwr_status fwr_nvdec_pool_create(fwr_device *device);

/* Whether the device has a pool, and the driver a library for it. */
bool fwr_nvdec_pool_is_usable(const fwr_device *device);

/* What the GPU can decode; zeros if the driver does not say. Asks it only once for each kind. */
fwr_cuvid_caps fwr_nvdec_pool_caps(fwr_device *device, fwr_nvdec_kind kind);

/* FWR_ERR_UNSUPPORTED if the GPU does not decode that kind at that size. */
fwr_status fwr_nvdec_pool_check(fwr_device *device, const fwr_nvdec_shape *shape);

/* In a parser's sequence callback: lends a decoder that is configured for `shape`. Never waits for
 * another borrower. FWR_CANCELLED once `interrupted`, which may be NULL, is set. */
fwr_status fwr_nvdec_pool_acquire(fwr_device *device, const fwr_nvdec_shape *shape,
                                  const atomic_bool *interrupted, fwr_nvdec_session **session);

/* With nothing mapped. Does not block. */
void fwr_nvdec_pool_release(fwr_nvdec_session *session);

/* Frees a codec on FFmpeg's own NVDEC hwaccel, in the background unless too many wait for that. */
void fwr_nvdec_pool_free_codec(fwr_device *device, struct AVCodecContext **codec);

/* Adds to the frame sizes, in pixels, of the inputs that want NVDEC all the time, and returns the
 * sum. By that they share the engines. */
int64_t fwr_nvdec_pool_add_load(fwr_device *device, int64_t pixels);

typedef struct fwr_nvdec_counts {
    int opened, closed;
    int reused, reconfigured; /* loans with no change of size, and with one */
    int idle;
} fwr_nvdec_counts;

fwr_nvdec_counts fwr_nvdec_pool_counts(fwr_device *device);

#endif
