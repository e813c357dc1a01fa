/* A video decoder: NVDEC with its own parser, or else one of FFmpeg's, on NVDEC or in software.
 * Packets go in, and frames come out.
 *
 * A decoder belongs to a device, not to an input: it can be detached from one input and reopened
 * for another, and keeps its CUDA stream meanwhile. One thread at a time may use it. */
#ifndef FWR_MEDIA_DECODE_VIDEO_DECODER_H
#define FWR_MEDIA_DECODE_VIDEO_DECODER_H

#include "device/device.h"
#include "media/decode/context.h"
#include "media/decode/nvdec/parser.h"
#include "media/ffmpeg/nal.h"

#include <libavcodec/avcodec.h>

typedef struct fwr_video_decoder_params {
    fwr_decode_context context;
    const AVCodecParameters *codecpar; /* copied */
    fwr_nal_syntax syntax;
    AVRational time_base; /* of the packets */
    int threads;          /* for software decoding */
    bool shared;          /* the threads are for as many decoders, each of which has one */
    bool low_delay;       /* gives up throughput for latency */
    bool side_alpha;      /* as in fwr_video_stream */
    /* Each packet is an image file, whose size is checked as it is decoded. The caller reports a
     * packet that gives no frame. */
    bool stills;
    /* Each packet is one frame, and each series of them starts at a random access point. Only then
     * can NVDEC's parser, and so the device's pool, be used. */
    bool indexed;
    const atomic_bool *interrupted; /* ends the wait for a decoder of that pool; may be NULL */
} fwr_video_decoder_params;

typedef struct fwr_video_decoder {
    fwr_log codec_log;  /* first, so that the codec's `opaque` leads here */
    fwr_device *device; /* NULL if it only ever decodes in software */

    /* These are set while NVDEC is, or may still be, in use. */
    AVBufferRef *hw_device;
    fwr_stream *stream; /* on which its surfaces become ready */

    /* The rest is about the current input. */
    fwr_video_decoder_params params; /* whose `codecpar` is the copy below */
    AVCodecParameters *codecpar;
    /* Packets go to `codec` if there is one. A parser that it has replaced may still have frames.
     */
    fwr_nvdec_parser *parser;
    AVCodecContext *codec;
    bool nvdec_ran;
    char fallback_reason[200]; /* why it decodes in software instead of on NVDEC; else "" */

    /* With FFmpeg's hwaccel, a flush would destroy and recreate NVDEC, which is slow and
     * synchronises the CUDA context. */
    bool costly_flush;

    bool draining;
    bool has_output; /* a frame came out since the last flush, so errors now mean damage */
    uint32_t sps_checksum;
    AVPacket *pending; /* has data while the frames before a new SPS drain */
} fwr_video_decoder;

/* Tries NVDEC if `device` is not NULL; whether that takes the stream shows with the first packets.
 * `decoder` is zeroed, must not move, and must be closed even after a failure. */
fwr_status fwr_video_decoder_open(fwr_video_decoder *decoder, fwr_device *device,
                                  const fwr_video_decoder_params *params);
void fwr_video_decoder_close(fwr_video_decoder *decoder);

/* Ends the work for the current input, whose context may then go away. Release its frames first.
 * The decoder can then only be reopened or closed. */
void fwr_video_decoder_detach(fwr_video_decoder *decoder);

/* Detaches an opened decoder, and starts on another input as a new decoder would. `params` does
 * not point into the decoder. */
fwr_status fwr_video_decoder_reopen(fwr_video_decoder *decoder,
                                    const fwr_video_decoder_params *params);

/* Restarts for new codec parameters of the same input. Frames that were received stay valid, and a
 * fallback to software stays in force. */
fwr_status fwr_video_decoder_reconfigure(fwr_video_decoder *decoder,
                                         const AVCodecParameters *codecpar);

/* After a frame on NVDEC: the pixel format that software would give, and the decoder's memory. */
enum AVPixelFormat fwr_video_decoder_stored_format(const fwr_video_decoder *decoder);
size_t fwr_video_decoder_device_bytes(const fwr_video_decoder *decoder, size_t frame_bytes);

/* Whether FFmpeg could use NVDEC for the codec at all. */
bool fwr_nvdec_supports(enum AVCodecID codec);

/* Only when fwr_video_decoder_receive() has asked for a packet. NULL drains the decoder, which then
 * needs a flush. A corrupt packet is no failure. */
fwr_status fwr_video_decoder_send(fwr_video_decoder *decoder, const AVPacket *packet);

/* Before draining: the frames that the caller still wants are known to follow a random access
 * point. FFmpeg's H.264 decoder may otherwise withhold those just after a recovery point. Until the
 * flush. */
void fwr_video_decoder_set_recovered(fwr_video_decoder *decoder);

/* Replaces `frame` with the next one. FWR_TIMEOUT, with no message, if it needs a packet first;
 * FWR_END once it is drained. */
fwr_status fwr_video_decoder_receive(fwr_video_decoder *decoder, AVFrame *frame);

/* Unreferences a frame that was received, which unmaps its surface. */
void fwr_video_decoder_release(fwr_video_decoder *decoder, AVFrame *frame);

void fwr_video_decoder_flush(fwr_video_decoder *decoder);

#endif
