/* The levels of Annex A. */
#ifndef FWR_CODEC_H264_LEVEL_H
#define FWR_CODEC_H264_LEVEL_H

#include "codec/h264/params.h"

/* A row of Table A-1. */
typedef struct fwr_h264_level {
    int idc;
    int max_mbps, max_fs, max_dpb_mbs;
    int max_br, max_cpb; /* in units of 1250 bits for High profile */
    int max_vmv_r;       /* in whole samples, each way */
} fwr_h264_level;

/* The lowest that holds the stream, or else the highest. The bitrate counts where one is set. */
const fwr_h264_level *fwr_h264_level_for(const fwr_h264_params *params, int reference_frames);

#endif
