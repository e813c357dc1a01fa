/* Decodes progressive H.264 and HEVC with NVDEC's own parser, on a decoder from the device's pool.
 *
 * FFmpeg's hwaccel ties a decoder to one stream, and recreates it at a flush. Here all the state of
 * a stream is in the parser, which is cheap and is made anew at each flush, so a decoder that is
 * reused gives what a new one would. One thread at a time may use a parser. */
#ifndef FWR_MEDIA_DECODE_NVDEC_PARSER_H
#define FWR_MEDIA_DECODE_NVDEC_PARSER_H

#include "device/device.h"

#include <libavcodec/avcodec.h>

typedef struct fwr_nvdec_parser fwr_nvdec_parser;

/* All is borrowed for as long as the parser lives. */
typedef struct fwr_nvdec_parser_params {
    fwr_device *device;
    const AVCodecParameters *codecpar;
    AVBufferRef *hw_device;
    fwr_stream *stream;             /* that of `hw_device`, on which frames become ready */
    const atomic_bool *interrupted; /* ends the wait for a decoder; may be NULL */
} fwr_nvdec_parser_params;

/* Whether it is worth a try. */
bool fwr_nvdec_parser_supports(const fwr_device *device, const AVCodecParameters *video);

/* Close the parser even after a failure. Frames that were received outlive it. */
fwr_status fwr_nvdec_parser_open(const fwr_nvdec_parser_params *params, fwr_nvdec_parser **parser);
void fwr_nvdec_parser_close(fwr_nvdec_parser **parser);

/* Only when no frame is ready. A packet is one frame, which gets its PTS, and is not output if it
 * has AV_PKT_FLAG_DISCARD. NULL drains the parser, which then needs a flush.
 *
 * FWR_ERR_INPUT for a corrupt packet. FWR_ERR_UNSUPPORTED for one that begins a sequence that this
 * cannot decode, and for a keyframe that gives no picture; the earlier frames are then ready, and
 * nothing more may be sent. */
fwr_status fwr_nvdec_parser_send(fwr_nvdec_parser *parser, const AVPacket *packet);

/* Moves the next frame into the empty `frame`, as FFmpeg's hwaccel would give it. FWR_TIMEOUT, with
 * no message, if none is ready. Unreference each before the next call. */
fwr_status fwr_nvdec_parser_receive(fwr_nvdec_parser *parser, AVFrame *frame);

void fwr_nvdec_parser_flush(fwr_nvdec_parser *parser);

/* Of the current sequence: the pixel format that software would give, and the decoder's memory. */
enum AVPixelFormat fwr_nvdec_parser_stored_format(const fwr_nvdec_parser *parser);
size_t fwr_nvdec_parser_device_bytes(const fwr_nvdec_parser *parser);

#endif
