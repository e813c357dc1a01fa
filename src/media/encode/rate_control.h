/* Makes the user's rate control options mean the same on every encoder. */
#ifndef FWR_MEDIA_ENCODE_RATE_CONTROL_H
#define FWR_MEDIA_ENCODE_RATE_CONTROL_H

#include <libavcodec/avcodec.h>

#include <stdbool.h>

/* Whether `options` replace the default quality. */
bool fwr_sets_rate_control(const AVDictionary *options);

/* Sets the bitrate, its cap and the VBV buffer of a stream on a network. */
void fwr_rate_control_cap(AVCodecContext *codec);

/* Adds to `options`, of which fwr_sets_rate_control() holds, what the encoder needs to honour them,
 * and renames those that it knows by another name. `network` is for a stream that must keep a cap.
 * Returns an AVERROR code. */
int fwr_rate_control_complete(const AVCodecContext *codec, bool network, AVDictionary **options);

#endif
