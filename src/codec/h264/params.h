/* What an H.264 encoder is opened with. */
#ifndef FWR_CODEC_H264_PARAMS_H
#define FWR_CODEC_H264_PARAMS_H

#include <frameweir/image.h>

enum {
    FWR_H264_MAX_SIDE = 16384,
    FWR_H264_MAX_B_FRAMES = 16,
    FWR_H264_MIN_QP = 1,
    FWR_H264_MAX_QP = 51,
    /* Under a cap the QP may go higher in effect: decisions are then weighed as if it did, until no
     * residual is left. */
    FWR_H264_MAX_EFFECTIVE_QP = 72
};

typedef struct fwr_h264_params {
    int width, height; /* even */
    fwr_rational frame_rate;
    int64_t frame_count; /* 0 if unknown; a hint, for the bitrate and for memory */

    /* For the VUI, as Tables E-3 to E-5 and Figure E-1 number them. */
    int colour_primaries, transfer_characteristics, matrix_coefficients, chroma_sample_loc_type;
    bool full_range;
    fwr_rational sample_aspect; /* each part up to 65535 */

    int qp;              /* of P frames, unless there is a `bitrate` */
    int64_t bitrate;     /* the average to meet, in bits a second; or 0 */
    int64_t max_bitrate; /* at which a decoder's buffer of `buffer_size` bits fills; or 0 */
    int64_t buffer_size;

    int gop_size;   /* the most frames from one IDR frame to the next */
    int b_frames;   /* between two P frames */
    bool low_delay; /* each frame's packet is ready before the next is sent; needs no B frames */
    bool repeat_headers; /* each IDR frame begins with the parameter sets */
    bool deblock_all;    /* also frames that nothing refers to, to compare them with a decoder's */
} fwr_h264_params;

#endif
