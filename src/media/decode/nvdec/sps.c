/* The syntax is that of ITU-T H.264, clause 7.3.2.1.1, and H.265, clause 7.3.2.2.1. */
#include "media/decode/nvdec/sps.h"

#include "base/arith.h"

enum {
    CHROMA_420 = 1,
    CHROMA_444 = 3,
    MACROBLOCK = 16,
    MAX_CODE_ZEROS = 31,
    HEVC_PROFILE_BITS = 88,
    HEVC_LEVEL_BITS = 8,
    HEVC_SUB_LAYER_SLOTS = 8,
};

typedef struct bit_reader {
    const uint8_t *data;
    size_t position, size; /* in bits */
    bool failed;           /* zeros are read from then on */
} bit_reader;

static uint32_t read_bits(bit_reader *r, int count) {
    uint32_t value = 0;

    r->failed |= r->position + (size_t)count > r->size;
    for (; count > 0 && !r->failed; count--, r->position++)
        value = value << 1 | (r->data[r->position / 8] >> (7 - r->position % 8) & 1);
    return value;
}

/* ue(v). An se(v) has the same length. */
static uint32_t read_golomb(bit_reader *r) {
    int zeros = 0;

    while (!read_bits(r, 1) && !r->failed)
        r->failed = ++zeros > MAX_CODE_ZEROS;
    return r->failed ? 0 : (1U << zeros) - 1 + read_bits(r, zeros);
}

static void skip_golombs(bit_reader *r, uint32_t count) {
    for (; count && !r->failed; count--)
        read_golomb(r);
}

/* The offsets are left, right, top and bottom. */
static bool read_crop_origin(bit_reader *r) {
    uint32_t offsets[4] = {0};

    if (read_bits(r, 1)) {
        for (int i = 0; i < FWR_COUNT(offsets); i++)
            offsets[i] = read_golomb(r);
    }
    return offsets[0] || offsets[2];
}

static void read_chroma(bit_reader *r, fwr_sps *sps) {
    sps->chroma = read_golomb(r);
    if (sps->chroma == CHROMA_444)
        read_bits(r, 1); /* separate_colour_plane_flag */
}

static void read_depths(bit_reader *r, fwr_sps *sps) {
    sps->luma_depth = read_golomb(r) + 8;
    sps->chroma_depth = read_golomb(r) + 8;
}

/* A list ends early where its deltas sum to a scale of zero. */
static void skip_scaling_list(bit_reader *r, int size) {
    for (uint8_t scale = 8; size > 0 && scale; size--) {
        const uint32_t code = read_golomb(r);

        scale = (uint8_t)(code & 1 ? scale + code / 2 + 1 : scale - code / 2);
    }
}

static bool has_chroma_format(uint32_t profile) {
    static const uint8_t profiles[] = {44,  83,  86,  100, 110, 118, 122,
                                       128, 134, 135, 138, 139, 244};

    for (int i = 0; i < FWR_COUNT(profiles); i++) {
        if (profile == profiles[i])
            return true;
    }
    return false;
}

static void read_h264_high_profile(bit_reader *r, fwr_sps *sps) {
    read_chroma(r, sps);
    read_depths(r, sps);
    read_bits(r, 1); /* qpprime_y_zero_transform_bypass_flag */

    const int lists = !read_bits(r, 1) ? 0 : sps->chroma == CHROMA_444 ? 12 : 8;
    for (int i = 0; i < lists; i++) {
        if (read_bits(r, 1))
            skip_scaling_list(r, i < 6 ? 16 : 64);
    }
}

static void skip_h264_picture_order(bit_reader *r) {
    const uint32_t type = read_golomb(r);

    if (type == 0) {
        read_golomb(r);
    } else if (type == 1) {
        read_bits(r, 1);
        skip_golombs(r, 2);
        skip_golombs(r, read_golomb(r));
    }
}

static uint32_t read_macroblocks_as_pixels(bit_reader *r) {
    const uint32_t minus_1 = read_golomb(r);

    r->failed |= minus_1 > UINT16_MAX;
    return (minus_1 + 1) * MACROBLOCK;
}

static void read_h264(bit_reader *r, fwr_sps *sps) {
    read_bits(r, 8); /* the unit's header */

    const uint32_t profile = read_bits(r, 8);
    read_bits(r, 16); /* constraint flags and level_idc */
    read_golomb(r);   /* seq_parameter_set_id */
    if (has_chroma_format(profile))
        read_h264_high_profile(r, sps);
    read_golomb(r); /* log2_max_frame_num_minus4 */
    skip_h264_picture_order(r);
    read_golomb(r);  /* max_num_ref_frames */
    read_bits(r, 1); /* gaps_in_frame_num_value_allowed_flag */

    sps->width = read_macroblocks_as_pixels(r);
    sps->height = read_macroblocks_as_pixels(r);
    sps->fields = !read_bits(r, 1);
    if (sps->fields) {
        sps->height *= 2;
        read_bits(r, 1); /* mb_adaptive_frame_field_flag */
    }
    read_bits(r, 1); /* direct_8x8_inference_flag */
    sps->crop_origin = read_crop_origin(r);
}

static void skip_hevc_profiles(bit_reader *r, uint32_t sub_layers) {
    size_t bits = 0;

    r->position += HEVC_PROFILE_BITS + HEVC_LEVEL_BITS;
    for (uint32_t i = 0; sub_layers && i < HEVC_SUB_LAYER_SLOTS; i++) {
        const uint32_t present = read_bits(r, 2);

        if (i < sub_layers)
            bits += (present >> 1) * HEVC_PROFILE_BITS + (present & 1) * HEVC_LEVEL_BITS;
    }
    r->position += bits;
}

static void read_hevc(bit_reader *r, fwr_sps *sps) {
    const uint32_t layer = read_bits(r, 16) >> 3 & 63;

    r->failed |= layer != 0;
    skip_hevc_profiles(r, read_bits(r, 8) >> 1 & 7);
    read_golomb(r); /* sps_seq_parameter_set_id */
    read_chroma(r, sps);
    sps->width = read_golomb(r);
    sps->height = read_golomb(r);
    sps->crop_origin = read_crop_origin(r);
    read_depths(r, sps);
}

bool fwr_sps_read(bool hevc, const fwr_bytes *unit, fwr_sps *sps) {
    bit_reader r = {.data = (const uint8_t *)unit->data, .size = unit->size * 8};

    *sps = (fwr_sps){.chroma = CHROMA_420, .luma_depth = 8, .chroma_depth = 8};
    if (hevc)
        read_hevc(&r, sps);
    else
        read_h264(&r, sps);
    return !r.failed && sps->width <= INT16_MAX && sps->height <= INT16_MAX;
}
