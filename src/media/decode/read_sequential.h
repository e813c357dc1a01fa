/* The frame reader for a file or a pipe with no index. Frames are counted as they are decoded. It
 * reaches a later frame by decoding those before it, and an earlier one by starting over. */
#ifndef FWR_MEDIA_DECODE_READ_SEQUENTIAL_H
#define FWR_MEDIA_DECODE_READ_SEQUENTIAL_H

#include "media/decode/frame_reader.h"

extern const fwr_frame_reader_ops fwr_sequential_reader_ops;

#endif
