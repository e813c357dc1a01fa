/* An H.264 encoder on CUDA cores: High profile, 8-bit 4:2:0, CABAC. The CPU device gives the same
 * bytes, slowly. docs/h264.md describes the design.
 *
 * One thread at a time may use an encoder. It never waits for anything but its own kernels. */
#ifndef FWR_CODEC_H264_ENCODER_H
#define FWR_CODEC_H264_ENCODER_H

#include "base/bytes.h"
#include "codec/h264/params.h"
#include "device/device.h"

typedef struct fwr_h264_encoder fwr_h264_encoder;

/* A GOP here is a P frame and the B frames before it. Several are coded side by side. How many
 * changes the speed and the memory, but not the bytes. */
typedef struct fwr_h264_footprint {
    int max_gops;
    size_t first_bytes, further_bytes; /* on the device: for one GOP, and for each more */
} fwr_h264_footprint;

fwr_h264_footprint fwr_h264_footprint_of(const fwr_h264_params *params);

/* Allocates and loads all that it needs. Destroy the result even after a failure. */
fwr_status fwr_h264_encoder_create(fwr_device *device, const fwr_h264_params *params, int gops,
                                   fwr_h264_encoder **encoder);
void fwr_h264_encoder_destroy(fwr_h264_encoder *encoder);

/* `image` is NV12 in device memory, or NULL to repeat the last frame. It must stay unchanged until
 * the next call of this, of flush or of destroy has returned; with `low_delay`, only until this one
 * has. Receive every packet before sending again. */
fwr_status fwr_h264_encoder_send(fwr_h264_encoder *encoder, const fwr_image *image, bool keyframe);

/* No more frames follow. */
fwr_status fwr_h264_encoder_flush(fwr_h264_encoder *encoder);

/* All of it is the encoder's, until the next call. */
typedef struct fwr_h264_packet {
    const uint8_t *data; /* an access unit, as in Annex B */
    size_t size;
    int64_t pts, dts; /* in frames */
    bool keyframe;
    fwr_image reconstruction; /* in device memory; see `deblock_all` */
} fwr_h264_packet;

/* FWR_END, with no message, if it can take a frame and has no packet ready. */
fwr_status fwr_h264_encoder_receive(fwr_h264_encoder *encoder, fwr_h264_packet *packet);

#endif
