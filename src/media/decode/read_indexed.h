/* The frame reader for an indexed input: frame-accurate random access, for the least decoding.
 *
 * A run is a series of packets that starts at a random access point (RAP). The reader continues its
 * run while that leads to the requested frame, and else starts another. Within a run, an unwanted
 * frame is skipped if nothing refers to it, and is otherwise decoded but never mapped.
 *
 * A decoder outputs a frame only after it has seen some later packets. Those are taken from the
 * frames that will be wanted next; if there are none, the decoder is drained.
 *
 * A frame that cannot be decoded is replaced by the next that can. Such frames at the start are
 * removed from the index's range by read_first(). */
#ifndef FWR_MEDIA_DECODE_READ_INDEXED_H
#define FWR_MEDIA_DECODE_READ_INDEXED_H

#include "media/decode/frame_reader.h"

extern const fwr_frame_reader_ops fwr_indexed_reader_ops;

#endif
