/* Carries HDR's static metadata from FFmpeg's side data, and back into encoders and containers. */
#ifndef FWR_MEDIA_METADATA_HDR_H
#define FWR_MEDIA_METADATA_HDR_H

#include "frame/video.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

/* Each replaces only what its source has. */
void fwr_hdr_read_stream(fwr_hdr_metadata *hdr, const AVStream *stream);
void fwr_hdr_read_frame(fwr_hdr_metadata *hdr, const AVFrame *frame);

/* Each writes only what is known. The encoder has its options, which prevail, and is not open. */
fwr_status fwr_hdr_write_stream(const fwr_hdr_metadata *hdr, AVStream *stream);
fwr_status fwr_hdr_write_encoder(const fwr_hdr_metadata *hdr, AVCodecContext *codec);
fwr_status fwr_hdr_write_frame(const fwr_hdr_metadata *hdr, AVFrame *frame);

#endif
