/* The layout of ambisonic audio, as the SA3D box of Google's Spatial Audio RFC gives it. */
#ifndef FWR_MEDIA_METADATA_AMBISONIC_H
#define FWR_MEDIA_METADATA_AMBISONIC_H

#include "base/os/file.h"
#include "media/ambisonics/sound_field.h"
#include "media/ffmpeg/source_info.h"

#include <libavformat/avformat.h>

/* Sets `sa3d` if the stream is ambisonic. `mp4` is its file if that is a seekable MP4 or MOV, and
 * else NULL. */
void fwr_ambisonic_read(fwr_track_info *info, const AVStream *stream, const fwr_infile *mp4);

/* Whether it is ambisonic with this many channels. */
bool fwr_ambisonic_has_channels(const fwr_track_info *info, int channels);

/* Whether it is AmbiX, the only layout that Opus can signal: ACN order and SN3D, with no map. */
bool fwr_ambisonic_is_ambix(const fwr_track_info *info);

/* False unless it is a full sphere of order 1 or more in ACN and SN3D, with a valid channel map. */
bool fwr_ambisonic_sound_field(const fwr_track_info *info, fwr_sound_field *field);

#endif
