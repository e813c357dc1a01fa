/* The EXIF and XMP of a still, which FFmpeg's encoders leave out. */
#ifndef FWR_MEDIA_METADATA_STILL_WRITE_H
#define FWR_MEDIA_METADATA_STILL_WRITE_H

#include "base/bytes.h"
#include "frame/video.h"

#include <libavcodec/avcodec.h>

/* Starts zeroed, and the caller frees `bytes` even after a failure. */
typedef struct fwr_still_metadata {
    size_t at; /* the offset in the encoder's packet at which to insert `bytes` */
    fwr_bytes bytes;
    bool xmp_left_out; /* the photograph's own, as too large for the format */
    bool off_track;    /* the input's GPS track has no position for it */
} fwr_still_metadata;

/* Whether it is an ICC profile for grey pixels, or else for RGB ones. */
bool fwr_icc_profile_fits(const fwr_bytes *profile, bool grey);

/* True for JPEG, PNG and TIFF. */
bool fwr_still_holds_metadata(enum AVCodecID codec);

/* Builds the metadata for a packet, if its codec holds any. If the packet has an
 * `opaque_ref`, that is the fwr_side_data of a photograph, whose own metadata is kept. A frame of a
 * video gets the position and time of the GPS track, and a heading by its `view`; without a track,
 * the recording's location, and its time plus the packet's timestamp. */
fwr_status fwr_still_metadata_make(enum AVCodecID codec, const fwr_video *video,
                                   const AVPacket *packet, const fwr_view_matrix *view,
                                   bool omits_location, fwr_still_metadata *metadata);

#endif
