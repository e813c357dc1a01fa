/* The back end for the library's own PNG encoder, which writes stills. */
#ifndef FWR_MEDIA_ENCODE_PNG_H
#define FWR_MEDIA_ENCODE_PNG_H

#include "media/encode/video_encoder.h"

/* It does not open with any option but compression_level. */
extern const fwr_encoder_kind fwr_png_encoder_kind;

#endif
