/* Turns ambisonic audio with the picture's view, on its way from a transcoder's FIFO to its
 * encoder. */
#ifndef FWR_MEDIA_OUTPUT_AUDIO_ROTATE_H
#define FWR_MEDIA_OUTPUT_AUDIO_ROTATE_H

#include "media/ambisonics/sound_field.h"
#include "media/output/view_history.h"

#include <libavcodec/avcodec.h>
#include <libavutil/audio_fifo.h>

/* Of the FIFO that it reads. */
#define FWR_AUDIO_ROTATOR_FORMAT AV_SAMPLE_FMT_DBL

typedef struct fwr_audio_rotator fwr_audio_rotator;

/* For frames of up to `frame_size` samples in the encoder's format, which has all the field's
 * channels or else is stereo. `views` outlives it; if that is NULL, nothing turns. Close it even
 * after a failure. */
fwr_status fwr_audio_rotator_open(const fwr_sound_field *field, const fwr_view_history *views,
                                  const AVCodecContext *encoder, int frame_size,
                                  fwr_audio_rotator **rotator);
void fwr_audio_rotator_close(fwr_audio_rotator *rotator); /* NULL is ignored */

/* Whether the views are known up to that timestamp, in samples. */
bool fwr_audio_rotator_is_ready(const fwr_audio_rotator *rotator, int64_t end);

/* Fills `frame`, which has its buffers, size and timestamp, from `fifo`. Returns FFmpeg's code. */
int fwr_audio_rotator_read(fwr_audio_rotator *rotator, AVAudioFifo *fifo, AVFrame *frame);

/* The largest sample that was clipped, where full scale is 1; 0 if none was. */
double fwr_audio_rotator_clipped_peak(const fwr_audio_rotator *rotator);

#endif
