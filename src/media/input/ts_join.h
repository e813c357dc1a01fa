/* Tells two transport streams that were joined from one that lost packets. FFmpeg flags a packet as
 * corrupt for both, since the continuity counter jumps. */
#ifndef FWR_MEDIA_INPUT_TS_JOIN_H
#define FWR_MEDIA_INPUT_TS_JOIN_H

#include "media/input/demuxer_io.h"

/* Bytes from one TS packet to the next; 0 if the open file is no transport stream. */
int fwr_ts_packet_size(const fwr_demuxer_io *io);

/* For a seekable input: whether another stream begins with the keyframe at this position.
 * `gapless`: its DTS follows that of the frame before. */
bool fwr_ts_is_join(const fwr_demuxer_io *io, int64_t position, bool gapless);

#endif
