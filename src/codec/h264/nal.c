/* The parameter sets and the slice header of 7.3, and emulation prevention. */
#include "codec/h264/nal.h"

#include "base/arith.h"

#include <string.h>

/* Table 7-1 */
enum {
    NAL_SLICE = 1,
    NAL_IDR_SLICE = 5,
    NAL_SPS = 7,
    NAL_PPS = 8
};

enum {
    HIGH_PROFILE = 100,
    FRAME_NUM_BITS = 4,
    POC_LSB_BITS = 8,
    PIC_INIT_QP = 26,
    EXTENDED_SAR = 255,
    RAW_MB_BITS = 3072
};

/* The start of an RBSP: enough for any header. */
typedef struct bit_writer {
    uint8_t bytes[64];
    size_t count;
} bit_writer;

/* The descriptors of 7.2. */
static void u(bit_writer *w, int bits, uint32_t value) {
    for (; bits--; w->count++)
        w->bytes[w->count / 8] |= (uint8_t)((value >> bits & 1) << (7 - w->count % 8));
}

static void ue(bit_writer *w, int value) {
    int zeros = 0;

    while ((value + 1) >> (zeros + 1))
        zeros++;
    u(w, zeros, 0);
    u(w, zeros + 1, (uint32_t)value + 1);
}

static void se(bit_writer *w, int value) {
    ue(w, value > 0 ? 2 * value - 1 : -2 * value);
}

/* 7.4.1: two zero bytes may not be followed by a byte below 4. `zeros` counts those just written.
 */
static void add_escaped(fwr_bytes *to, const uint8_t *data, size_t size, int *zeros) {
    const uint8_t *unwritten = data, *end = data + size;

    while (data < end) {
        if (*zeros == 2 && *data <= 3) {
            fwr_bytes_add(to, unwritten, (size_t)(data - unwritten));
            fwr_bytes_add(to, "\3", 1);
            unwritten = data;
            *zeros = 0;
        }
        if (*data == 0) {
            ++*zeros;
            data++;
        } else {
            const uint8_t *zero = memchr(data, 0, (size_t)(end - data));

            data = zero ? zero : end;
            *zeros = 0;
        }
    }
    fwr_bytes_add(to, unwritten, (size_t)(end - unwritten));
}

static void write_nal(fwr_bytes *to, int ref_idc, int type, const bit_writer *head,
                      const uint8_t *data, size_t size) {
    const uint8_t start[] = {0, 0, 0, 1, (uint8_t)(ref_idc << 5 | type)};
    int zeros = 0;

    fwr_bytes_add(to, start, sizeof start);
    add_escaped(to, head->bytes, FWR_DIV_UP(head->count, 8), &zeros);
    if (size)
        add_escaped(to, data, size, &zeros);
}

/* Two B frames or more have one that is a reference. The sliding window then needs room for it, for
 * the last one, and for the P frames on both sides. */
int fwr_h264_reference_frames(const fwr_h264_params *params) {
    return params->b_frames < 2 ? 1 + params->b_frames : 4;
}

int fwr_h264_reorder_frames(const fwr_h264_params *params) {
    return FWR_MIN(params->b_frames, 2);
}

/* E.1.1 */
static void write_vui(bit_writer *w, const fwr_h264_params *p) {
    const bool square = p->sample_aspect.num == p->sample_aspect.den;

    u(w, 1, 1); /* aspect_ratio_info_present_flag */
    u(w, 8, square ? 1 : EXTENDED_SAR);
    if (!square) {
        u(w, 16, (uint32_t)p->sample_aspect.num);
        u(w, 16, (uint32_t)p->sample_aspect.den);
    }
    u(w, 1, 0); /* overscan_info_present_flag */
    u(w, 1, 1); /* video_signal_type_present_flag */
    u(w, 3, 5); /* video_format: unspecified */
    u(w, 1, p->full_range);
    u(w, 1, 1); /* colour_description_present_flag */
    u(w, 8, (uint32_t)p->colour_primaries);
    u(w, 8, (uint32_t)p->transfer_characteristics);
    u(w, 8, (uint32_t)p->matrix_coefficients);
    u(w, 1, 1); /* chroma_loc_info_present_flag, and both fields' types */
    ue(w, p->chroma_sample_loc_type);
    ue(w, p->chroma_sample_loc_type);
    u(w, 1, 1); /* timing_info_present_flag; a tick is a field */
    u(w, 32, (uint32_t)p->frame_rate.den);
    u(w, 32, 2 * (uint32_t)p->frame_rate.num);
    u(w, 4, 0); /* no fixed frame rate, HRD parameters or pic_struct */
    u(w, 1, 1); /* bitstream_restriction_flag */
    u(w, 1, 1); /* motion_vectors_over_pic_boundaries_flag */
    ue(w, 0);   /* max_bytes_per_pic_denom */
    ue(w, 0);   /* max_bits_per_mb_denom */
    ue(w, 11);  /* log2_max_mv_length_horizontal */
    ue(w, 11);  /* log2_max_mv_length_vertical */
    ue(w, fwr_h264_reorder_frames(p));
    ue(w, fwr_h264_reference_frames(p)); /* max_dec_frame_buffering */
}

/* 7.3.2.1.1 */
static void write_sps(bit_writer *w, const fwr_h264_params *p) {
    const int crop_right = -p->width & 15, crop_bottom = -p->height & 15;

    u(w, 8, HIGH_PROFILE);
    u(w, 8, 0); /* constraint flags */
    u(w, 8, (uint32_t)fwr_h264_level_for(p, fwr_h264_reference_frames(p))->idc);
    ue(w, 0);   /* seq_parameter_set_id */
    ue(w, 1);   /* chroma_format_idc: 4:2:0 */
    ue(w, 0);   /* bit_depth_luma_minus8 */
    ue(w, 0);   /* bit_depth_chroma_minus8 */
    u(w, 2, 0); /* no transform bypass or scaling matrix */
    ue(w, FRAME_NUM_BITS - 4);
    ue(w, 0); /* pic_order_cnt_type */
    ue(w, POC_LSB_BITS - 4);
    ue(w, fwr_h264_reference_frames(p));
    u(w, 1, 0); /* gaps_in_frame_num_value_allowed_flag */
    ue(w, FWR_DIV_UP(p->width, 16) - 1);
    ue(w, FWR_DIV_UP(p->height, 16) - 1);
    u(w, 1, 1); /* frame_mbs_only_flag */
    u(w, 1, 1); /* direct_8x8_inference_flag */
    u(w, 1, crop_right || crop_bottom);
    if (crop_right || crop_bottom) {
        ue(w, 0);
        ue(w, crop_right / 2);
        ue(w, 0);
        ue(w, crop_bottom / 2);
    }
    u(w, 1, 1); /* vui_parameters_present_flag */
    write_vui(w, p);
    u(w, 1, 1); /* rbsp_stop_one_bit */
}

/* 7.3.2.2 */
static void write_pps(bit_writer *w) {
    ue(w, 0);   /* pic_parameter_set_id */
    ue(w, 0);   /* seq_parameter_set_id */
    u(w, 1, 1); /* entropy_coding_mode_flag: CABAC */
    u(w, 1, 0); /* bottom_field_pic_order_in_frame_present_flag */
    ue(w, 0);   /* num_slice_groups_minus1 */
    ue(w, 0);   /* num_ref_idx_l0_default_active_minus1 */
    ue(w, 0);   /* num_ref_idx_l1_default_active_minus1 */
    u(w, 3, 0); /* no weighted prediction */
    se(w, PIC_INIT_QP - 26);
    se(w, 0); /* pic_init_qs_minus26 */
    se(w, FWR_H264_CHROMA_QP_OFFSET);
    u(w, 3, 0); /* no deblocking control, constrained intra prediction or redundant pictures */
    u(w, 1, 1); /* transform_8x8_mode_flag */
    u(w, 1, 0); /* pic_scaling_matrix_present_flag */
    se(w, FWR_H264_CHROMA_QP_OFFSET);
    u(w, 1, 1); /* rbsp_stop_one_bit */
}

void fwr_h264_write_parameter_sets(fwr_bytes *to, const fwr_h264_params *params) {
    bit_writer sps = {0}, pps = {0};

    write_sps(&sps, params);
    write_pps(&pps);
    write_nal(to, 3, NAL_SPS, &sps, NULL, 0);
    write_nal(to, 3, NAL_PPS, &pps, NULL, 0);
}

/* 7.3.3.1. The default lists of a B picture begin with its nearest neighbours. That of a P picture
 * begins with the last reference to be decoded, which may be a B picture. */
static void write_list_modification(bit_writer *w, const fwr_h264_picture_header *h) {
    const bool modified = h->type == FWR_H264_P && h->reference_distance > 1;

    u(w, 1, modified);
    if (modified) {
        ue(w, 0); /* modification_of_pic_nums_idc: subtract */
        ue(w, h->reference_distance - 1);
        ue(w, 3); /* end */
    }
    if (h->type == FWR_H264_B)
        u(w, 1, 0);
}

/* 7.3.3 */
void fwr_h264_write_slice(fwr_bytes *to, const fwr_h264_picture_header *h, int first_mb,
                          const uint8_t *data, size_t size) {
    const bool idr = h->type == FWR_H264_I;
    bit_writer w = {0};

    ue(&w, first_mb);
    ue(&w, 5 + (int)h->type); /* all the picture's slices have this type */
    ue(&w, 0);                /* pic_parameter_set_id */
    u(&w, FRAME_NUM_BITS, (uint32_t)h->frame_num);
    if (idr)
        ue(&w, h->idr_pic_id);
    u(&w, POC_LSB_BITS, 2 * (uint32_t)h->order);
    if (h->type == FWR_H264_B)
        u(&w, 1, 1); /* direct_spatial_mv_pred_flag */
    if (!idr) {
        u(&w, 1, 0); /* num_ref_idx_active_override_flag */
        write_list_modification(&w, h);
    }
    if (h->is_reference)
        u(&w, idr ? 2 : 1, 0); /* dec_ref_pic_marking(): the sliding window */
    if (!idr)
        ue(&w, 0); /* cabac_init_idc */
    se(&w, FWR_MIN(h->qp, FWR_H264_MAX_QP) - PIC_INIT_QP);
    u(&w, (int)(-w.count % 8), 0xff); /* cabac_alignment_one_bit */
    write_nal(to, idr ? 3 : 2 * h->is_reference, idr ? NAL_IDR_SLICE : NAL_SLICE, &w, data, size);
}

void fwr_h264_write_stuffing(fwr_bytes *to, int macroblocks, int64_t bins, int64_t bytes) {
    const int64_t needed = FWR_DIV_UP(3 * (32 * bins - (int64_t)RAW_MB_BITS * macroblocks), 1024);

    for (; bytes < needed; bytes += 3)
        fwr_bytes_add(to, "\0\0\3", 3);
}
