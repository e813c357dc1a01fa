/* The frame reader for a live stream: decodes what a receiver queues, and picks each job's frame.
 *
 * By itself a stream gives every frame as it comes, and drops those that are late. A steady stream,
 * and each in a frame sync group, has a constant frame rate: for each tick of the reference's rate
 * it gives the frame nearest that time, or else repeats its last. */
#ifndef FWR_MEDIA_DECODE_READ_LIVE_H
#define FWR_MEDIA_DECODE_READ_LIVE_H

#include "media/decode/frame_reader.h"

extern const fwr_frame_reader_ops fwr_live_reader_ops;

#endif
