/* The memory of one picture in flight, and the kernels that code it. */
#ifndef FWR_CODEC_H264_SLOT_H
#define FWR_CODEC_H264_SLOT_H

#include "codec/h264/dispatch.h"
#include "codec/h264/nal.h"

/* Starts zeroed. On the CPU device it has no stream and no fences, and every call is synchronous.
 */
typedef struct fwr_h264_slot {
    const fwr_h264_dispatcher *dispatcher;
    fwr_h264_job job;
    fwr_stream *stream; /* on which it was submitted */
    fwr_fence *analysed, *reconstructed, *coded;
} fwr_h264_slot;

/* Sets the sizes in `job`, which is the pattern of every slot's. */
void fwr_h264_job_init(fwr_h264_job *job, const fwr_h264_params *params);

/* In bytes, which keep the alignment of a device's blocks. Host memory must be pinned. */
typedef struct fwr_h264_slot_size {
    size_t device, host;
} fwr_h264_slot_size;

fwr_h264_slot_size fwr_h264_slot_size_of(const fwr_h264_job *job);

/* The memory stays the caller's. Destroy the slot even after a failure. */
fwr_status fwr_h264_slot_create(fwr_h264_slot *slot, const fwr_h264_dispatcher *dispatcher,
                                const fwr_h264_job *job, void *on_device, void *on_host);
void fwr_h264_slot_destroy(fwr_h264_slot *slot);

/* Copies NV12 `image` in, and measures its complexity against the frame in `previous`. All frames
 * must be analysed on one stream. `*job.complexity` is valid, and `image` free, at `analysed`. */
fwr_status fwr_h264_slot_analyse(fwr_h264_slot *slot, fwr_stream *stream, const fwr_image *image,
                                 const fwr_h264_slot *previous);

/* Queues all but the entropy coding of a frame that has been analysed, behind the reconstruction of
 * its references, which must have been submitted. */
fwr_status fwr_h264_slot_submit(fwr_h264_slot *slot, fwr_stream *stream,
                                const fwr_h264_picture_header *header,
                                fwr_h264_slot *const references[2], bool deblock);

/* For up to FWR_H264_MAX_JOBS pictures that were submitted on one stream. */
fwr_status fwr_h264_slots_entropy_code(fwr_h264_slot *const *slots, int count);

/* Waits for the picture, and appends its slices. `gathered` is scratch memory. */
fwr_status fwr_h264_slot_collect(fwr_h264_slot *slot, const fwr_h264_picture_header *header,
                                 fwr_bytes *gathered, fwr_bytes *to);

/* These take one of the slot's fences. Polling gives FWR_TIMEOUT until it is reached. */
fwr_status fwr_h264_slot_poll(const fwr_h264_slot *slot, fwr_fence *fence);
fwr_status fwr_h264_slot_wait(const fwr_h264_slot *slot, fwr_fence *fence);

#endif
