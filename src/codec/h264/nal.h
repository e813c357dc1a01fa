/* Writes NAL units in the byte stream format of Annex B. */
#ifndef FWR_CODEC_H264_NAL_H
#define FWR_CODEC_H264_NAL_H

#include "base/bytes.h"
#include "codec/h264/job.h"
#include "codec/h264/level.h"

/* What all slices of a picture say of it. */
typedef struct fwr_h264_picture_header {
    fwr_h264_slice_type type; /* every I picture is an IDR picture */
    bool is_reference;
    int frame_num, order; /* both from 0 at the IDR picture; `order` is that of display */
    int idr_pic_id;
    int reference_distance; /* for a P picture: how far back in frame_num its reference is */
    int qp;                 /* the effective one */
} fwr_h264_picture_header;

/* max_num_ref_frames and max_num_reorder_frames, for the encoder's pattern of B frames. */
int fwr_h264_reference_frames(const fwr_h264_params *params);
int fwr_h264_reorder_frames(const fwr_h264_params *params);

void fwr_h264_write_parameter_sets(fwr_bytes *to, const fwr_h264_params *params);

/* `data` is slice_data() with its trailing bits. */
void fwr_h264_write_slice(fwr_bytes *to, const fwr_h264_picture_header *header, int first_mb,
                          const uint8_t *data, size_t size);

/* Appends to a picture's last slice the cabac_zero_words that its bins need (9.3.4.6). `bytes` are
 * those of its slices. */
void fwr_h264_write_stuffing(fwr_bytes *to, int macroblocks, int64_t bins, int64_t bytes);

#endif
