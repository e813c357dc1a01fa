/* Transcodes audio, and on the way may rotate it. Call everything between fwr_av_enter() and
 * fwr_av_leave(). */
#ifndef FWR_MEDIA_OUTPUT_AUDIO_TRANSCODE_H
#define FWR_MEDIA_OUTPUT_AUDIO_TRANSCODE_H

#include "media/ffmpeg/container.h"
#include "media/ffmpeg/source_info.h"
#include "media/output/audio_rotate.h"

#include <libavcodec/avcodec.h>
#include <libavutil/audio_fifo.h>

typedef struct fwr_audio_encoding {
    enum AVCodecID codec;
    /* If not NULL, the track's sound field turns with these. They outlive the transcoder. */
    const fwr_view_history *views;
    bool stereo; /* the sound field is decoded to that, after it has turned */
} fwr_audio_encoding;

/* Starts zeroed. Its owner may read `encoder` and `rotator`. */
typedef struct fwr_audio_transcoder {
    AVCodecContext *decoder, *encoder;
    struct SwrContext *resampler;
    AVAudioFifo *fifo;
    enum AVSampleFormat fifo_format;
    AVChannelLayout fifo_layout; /* a default one, or the encoder's, so it owns nothing */
    fwr_audio_rotator *rotator;  /* between the FIFO and the encoder; may be NULL */
    AVFrame *decoded, *samples;
    int64_t next_pts; /* of the first sample in `fifo` */
    int64_t encode_from;
    double stretch; /* see fwr_track_info */
    bool discrete;  /* the channels are no speakers, and must not be mixed or reordered */
    bool ambisonic, ambix;
    bool source_ended;
} fwr_audio_transcoder;

/* FWR_ERR_UNSUPPORTED, with a short reason, if FFmpeg cannot do it. Close it even after a
 * failure. */
fwr_status fwr_audio_transcoder_open(fwr_audio_transcoder *self, const AVCodecParameters *audio,
                                     const fwr_track_info *info, AVRational time_base,
                                     const fwr_container *container,
                                     const fwr_audio_encoding *encoding);
void fwr_audio_transcoder_close(fwr_audio_transcoder *self);

/* See fwr_audio_output_skip(). */
void fwr_audio_transcoder_skip(fwr_audio_transcoder *self, int64_t timestamp);

/* Only after fwr_audio_transcoder_receive() has asked for it. NULL ends the stream. A corrupt
 * packet leaves a gap, and is not an error. */
fwr_status fwr_audio_transcoder_send(fwr_audio_transcoder *self, const AVPacket *packet);

/* FWR_TIMEOUT, with no message, if it needs a packet first. FWR_END after the last, and while it
 * needs the view of a later frame. */
fwr_status fwr_audio_transcoder_receive(fwr_audio_transcoder *self, AVPacket *packet);

#endif
