/* One of NVDEC's decoders, with its surfaces. It knows no stream: any parser may feed it pictures
 * of its shape. One thread at a time may use it, whatever context is current there. */
#ifndef FWR_MEDIA_DECODE_NVDEC_SESSION_H
#define FWR_MEDIA_DECODE_NVDEC_SESSION_H

#include "device/device.h"
#include "media/decode/nvdec/cuvid.h"

#include <sys/queue.h>

/* What a decoder is created for, and can never change. */
typedef struct fwr_nvdec_kind {
    int codec, chroma, depth;
} fwr_nvdec_kind;

typedef struct fwr_nvdec_shape {
    fwr_nvdec_kind kind;
    int width, height; /* as coded */
    int surfaces;
} fwr_nvdec_shape;

typedef struct fwr_nvdec_session {
    fwr_device *device;
    const fwr_cuvid *cuvid;
    void *handle;
    fwr_nvdec_shape most; /* that it can be reconfigured for */
    int width, height;
    int last_surface; /* that was decoded into; -1 if none */
    bool broken;      /* a call failed, so it is not to be used again */

    /* The pool's. */
    TAILQ_ENTRY(fwr_nvdec_session) link;
    int64_t idle_since;
} fwr_nvdec_session;

/* A decoded picture, copied to an output surface. Its planes are `height` rows apart. */
typedef struct fwr_nvdec_mapping {
    uint8_t *data;
    int pitch;
    bool damaged;
} fwr_nvdec_mapping;

/* Whether a decoder that was created for `most` can serve `shape`. */
bool fwr_nvdec_shape_fits(const fwr_nvdec_shape *shape, const fwr_nvdec_shape *most);

/* The device memory of such a decoder, roughly. */
size_t fwr_nvdec_shape_bytes(const fwr_nvdec_shape *shape);

/* Opening takes about 60 ms, and closing up to 200. */
fwr_status fwr_nvdec_session_open(fwr_device *device, const fwr_nvdec_shape *shape,
                                  const fwr_nvdec_shape *most, fwr_nvdec_session **session);
void fwr_nvdec_session_close(fwr_nvdec_session *session);

/* Only in a parser's sequence callback, for a shape that fits, and with nothing mapped. */
fwr_status fwr_nvdec_session_reconfigure(fwr_nvdec_session *session, const fwr_nvdec_shape *shape);

/* Queues the picture. */
fwr_status fwr_nvdec_session_decode(fwr_nvdec_session *session, fwr_cuvid_picture *picture);

/* Waits until the surface is decoded. The copy becomes ready on `stream`. Two may be mapped. */
fwr_status fwr_nvdec_session_map(fwr_nvdec_session *session, int surface, fwr_stream *stream,
                                 fwr_nvdec_mapping *mapping);
void fwr_nvdec_session_unmap(fwr_nvdec_session *session, const uint8_t *data);

#endif
