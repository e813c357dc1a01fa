/* Reads the format of a sequence from its SPS. NVDEC's parser cannot be relied on for that: it may
 * pass over an SPS that is beyond its limits with no callback, and may report a crop on the left or
 * at the top as one on the opposite side. */
#ifndef FWR_MEDIA_DECODE_NVDEC_SPS_H
#define FWR_MEDIA_DECODE_NVDEC_SPS_H

#include "base/bytes.h"

typedef struct fwr_sps {
    uint32_t width, height; /* as coded */
    uint32_t chroma;        /* chroma_format_idc, whose values NVDEC shares */
    uint32_t luma_depth, chroma_depth;
    bool fields;      /* H.264's pictures may be interlaced */
    bool crop_origin; /* it is cropped on the left or at the top */
} fwr_sps;

/* `unit` has its header, and no emulation prevention bytes. False if it is cut short or corrupt, or
 * belongs to an upper layer of HEVC. */
bool fwr_sps_read(bool hevc, const fwr_bytes *unit, fwr_sps *sps);

#endif
