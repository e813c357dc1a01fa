/* One of FFmpeg's decoders, on NVDEC or in software. Packets go in, and frames come out. */
#ifndef FWR_MEDIA_DECODE_VIDEO_DECODER_H
#define FWR_MEDIA_DECODE_VIDEO_DECODER_H

#include "media/input/source.h"

typedef struct fwr_video_decoder {
    fwr_log log; /* first, so that the codec's `opaque` leads here */
    fwr_source *footage;
    AVCodecContext *codec;
    int threads; /* for software */

    /* These are set while NVDEC is, or may still be, in use. */
    AVBufferRef *cuda;
    fwr_stream *stream; /* on which its surfaces become ready */
    bool nvdec_ran;
    char refusal[200]; /* why NVDEC gave the work to software; "" if it did not */

    /* A flush would destroy and create NVDEC, which is slow and waits for the whole context. */
    bool costly_flush;

    bool draining;
    bool delivered; /* a frame came out since the last flush, so errors now mean damage */
    uint32_t sequence_header;
    AVPacket *waiting; /* has data while the pictures before a new sequence header drain */
} fwr_video_decoder;

/* Tries NVDEC if `device` is not NULL. Whether it takes the stream shows with the first packets.
 * `decoder` is zeroed, must not move, and must be closed even after a failure. */
fwr_status fwr_video_decoder_open(fwr_video_decoder *decoder, fwr_source *footage,
                                  fwr_device *device, int threads);
void fwr_video_decoder_close(fwr_video_decoder *decoder);

/* Starts again, for the footage's `video` as it is now. Frames that were received stay valid. */
fwr_status fwr_video_decoder_reopen(fwr_video_decoder *decoder);

/* Whether FFmpeg could use NVDEC for the codec at all. */
bool fwr_nvdec_suits(enum AVCodecID codec);

/* Only when fwr_video_decoder_receive() has asked for it. NULL drains the decoder, which then
 * needs a flush. A broken packet is no failure. */
fwr_status fwr_video_decoder_send(fwr_video_decoder *decoder, const AVPacket *packet);

/* Replaces `frame` with the next one. FWR_TIMEOUT, with no message, if it needs a packet first;
 * FWR_END once it is drained. */
fwr_status fwr_video_decoder_receive(fwr_video_decoder *decoder, AVFrame *frame);

/* Empties a frame that was received, which unmaps its surface. */
void fwr_video_decoder_release(fwr_video_decoder *decoder, AVFrame *frame);

void fwr_video_decoder_flush(fwr_video_decoder *decoder);

#endif
