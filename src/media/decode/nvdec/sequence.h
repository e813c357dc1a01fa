/* The properties that FFmpeg would give the frames of a coded video sequence: their cropped size,
 * colour tags, chroma siting and HDR metadata. NVDEC's parser tells only some of them. */
#ifndef FWR_MEDIA_DECODE_NVDEC_SEQUENCE_H
#define FWR_MEDIA_DECODE_NVDEC_SEQUENCE_H

#include "base/bytes.h"

#include <libavcodec/avcodec.h>

/* From the sequence's first packet, as it is stored and in Annex B with its parameter sets. Sets
 * the size, the software format and the properties of the empty `frame`, but decodes no pixels. */
fwr_status fwr_sequence_describe(const AVCodecParameters *codecpar, const AVPacket *packet,
                                 const fwr_bytes *annex_b, AVFrame *frame);

#endif
