/* Decodes sound and encodes it again, with a container's own codec.
 * Call everything between fwr_av_enter() and fwr_av_leave(). */
#ifndef FWR_MEDIA_OUTPUT_AUDIO_TRANSCODE_H
#define FWR_MEDIA_OUTPUT_AUDIO_TRANSCODE_H

#include "media/ffmpeg/container.h"

#include <libavcodec/avcodec.h>
#include <libavutil/audio_fifo.h>

/* Starts zeroed. Its owner may read `encoder`. */
typedef struct fwr_sound_recoder {
    AVCodecContext *decoder, *encoder;
    struct SwrContext *resampler;
    AVAudioFifo *waiting;
    AVFrame *decoded, *samples;
    int64_t next_pts; /* of the first sample that waits */
    int64_t needed_from;
    bool source_ended;
} fwr_sound_recoder;

/* FWR_ERR_UNSUPPORTED, with the reason in a few words, if FFmpeg cannot do it. Close it even after
 * a failure. */
fwr_status fwr_sound_recoder_open(fwr_sound_recoder *self, const AVCodecParameters *sound,
                                  AVRational time_base, const fwr_container *container);
void fwr_sound_recoder_close(fwr_sound_recoder *self);

/* See fwr_output_sound_skip(). */
void fwr_sound_recoder_skip(fwr_sound_recoder *self, int64_t stamp);

/* Only when fwr_sound_recoder_receive() has asked for it. NULL ends the sound. A damaged packet
 * leaves a hole, and is no failure. */
fwr_status fwr_sound_recoder_send(fwr_sound_recoder *self, const AVPacket *packet);

/* FWR_TIMEOUT, with no message, if it needs a packet first; FWR_END after the last. */
fwr_status fwr_sound_recoder_receive(fwr_sound_recoder *self, AVPacket *packet);

#endif
