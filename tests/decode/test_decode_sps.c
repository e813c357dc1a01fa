/* The branches of an SPS that x264 and x265 do not write. */
#include "base/arith.h"
#include "media/decode/nvdec/sps.h"
#include "support/test.h"

#define ZEROS_44 "00000000000 00000000000 00000000000 00000000000 "
#define HEVC_PROFILE ZEROS_44 ZEROS_44

/* High 10, with two scaling lists and the picture order count of type 1. */
#define H264_UP_TO_CROP                                                  \
    "01100111 01101110 00000000 00101000 1 " /* header to id */          \
    "010 011 011 0 1 "                       /* 4:2:0 in 10 bits */      \
    "1 00100 000010101 "                     /* +2 and -10 end a list */ \
    "1 1111111111111111 000000 "             /* one of full length */    \
    "1 010 0 011 010 011 00100 00101 "       /* a cycle of two */        \
    "010 0 00100 011 1 1 "                   /* 4 by 3 macroblocks */

/* Three sub-layers, of which the first has a profile and a level, and the second a level. */
#define HEVC_AFTER_HEADER                                                  \
    "0000 010 1 " HEVC_PROFILE "01011101 11 01 000000000000 " HEVC_PROFILE \
    "00111100 00111100 1 00100 0 " /* 4:4:4 */                             \
    "0000001000001 00000110001 "   /* 64 by 48 */

static bool read_sps(bool hevc, const char *bits, fwr_sps *sps) {
    uint8_t data[64] = {0};
    size_t count = 0;

    for (; *bits; bits++) {
        assert_true(count / 8 < sizeof data);
        if (*bits == '1')
            data[count / 8] |= (uint8_t)(0x80 >> count % 8);
        count += *bits != ' ';
    }
    return fwr_sps_read(hevc, &(fwr_bytes){.data = (char *)data, .size = FWR_DIV_UP(count, 8)},
                        sps);
}

static void assert_format(const fwr_sps *sps, uint32_t chroma, uint32_t depth, bool crop_origin) {
    assert_int_equal(sps->width, 64);
    assert_int_equal(sps->height, 48);
    assert_int_equal(sps->chroma, chroma);
    assert_int_equal(sps->luma_depth, depth);
    assert_int_equal(sps->chroma_depth, depth);
    assert_int_equal(sps->crop_origin, crop_origin);
    assert_false(sps->fields);
}

static void h264_is_read_past_scaling_lists_and_picture_order_cycles(void **state) {
    fwr_sps sps;
    (void)state;

    assert_true(read_sps(false, H264_UP_TO_CROP "1 1 010 1 011", &sps));
    assert_format(&sps, 1, 10, false);
    assert_true(read_sps(false, H264_UP_TO_CROP "1 1 1 010 1", &sps));
    assert_format(&sps, 1, 10, true);
}

static void hevc_is_read_past_its_sub_layers(void **state) {
    fwr_sps sps;
    (void)state;

    assert_true(read_sps(true, "01000010 00000001 " HEVC_AFTER_HEADER "1 011 1 1 1 1 1", &sps));
    assert_format(&sps, 3, 8, true);
}

static void sps_that_is_cut_short_or_of_an_upper_layer_is_refused(void **state) {
    fwr_sps sps;
    (void)state;

    assert_false(read_sps(false, H264_UP_TO_CROP "1 1", &sps));
    assert_false(read_sps(true, "01000010 00000001 0000 000 1", &sps));
    assert_false(read_sps(true, "01000010 00001001 " HEVC_AFTER_HEADER "0 1 1", &sps));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(h264_is_read_past_scaling_lists_and_picture_order_cycles),
        cmocka_unit_test(hevc_is_read_past_its_sub_layers),
        cmocka_unit_test(sps_that_is_cut_short_or_of_an_upper_layer_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
