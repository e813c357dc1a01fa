/* Photographs with an EXIF orientation, and images at and past the limits. */
#include "cli/clips.h"
#include "cli/command.h"

#include <libavutil/crc.h>
#include <libavutil/intreadwrite.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RUN "frameweir run $DEVICE --overwrite "

/* 64x32, with the greys 0 and 1 in its upper quarters and 2 and 3 below, in steps of 64. */
static const char *photograph(int orientation) {
    const uint8_t exif[] = {0xff, 0xd8, 0xff, 0xe1, 0,   34,  'E',  'x',
                            'i',  'f',  0,    0,    'M', 'M', 0,    '*',
                            0,    0,    0,    8,    0,   1,   0x01, 0x12,
                            0,    3,    0,    0,    0,   1,   0,    (uint8_t)orientation,
                            0,    0,    0,    0,    0,   0};
    const char *name = test_text("photo%d.jpg", orientation);
    uint8_t greys[32][64];

    for (int y = 0; y < 32; y++)
        for (int x = 0; x < 64; x++)
            greys[y][x] = (uint8_t)(32 + 64 * (y / 16 * 2 + x / 32));
    test_write("greys", greys, sizeof greys);
    test_write(name, exif, sizeof exif);
    must("test -e stored.jpg || ffmpeg -v error -f rawvideo -pix_fmt gray -s 64x32 -i greys "
         "-pix_fmt yuvj422p stored.jpg; tail -c +3 stored.jpg >>%s",
         name);
    return name;
}

/* The size and the four quarters' greys, as "64x32 0123". */
static const char *layout_of(const char *y4m) {
    const clip_picture p = clip_read(y4m);
    char greys[5] = "";

    for (int i = 0; i < 4; i++)
        greys[i] = (char)('0' + p.luma[(1 + i / 2 * 2) * p.height / 4 * p.width +
                                       (1 + i % 2 * 2) * p.width / 4] /
                                    64);
    return test_text("%dx%d %s", p.width, p.height, greys);
}

static void all_eight_orientations_come_out_upright(void **state) {
    static const char *const upright[] = {"64x32 0123", "64x32 1032", "64x32 3210", "64x32 2301",
                                          "32x64 0213", "32x64 2031", "32x64 3120", "32x64 1302"};

    (void)state;
    for (int i = 0; i < 8; i++) {
        must(RUN "%s --filter format=i420 -o shown.y4m", photograph(i + 1));
        assert_string_equal(layout_of("shown.y4m"), upright[i]);
    }

    /* An orientation tag on rotated pixels would rotate them twice. */
    must(RUN "photo6.jpg -o once.jpg && " RUN "once.jpg --filter format=i420 -o shown.y4m");
    assert_string_equal(layout_of("shown.y4m"), upright[5]);
}

static void filters_see_the_upright_picture(void **state) {
    (void)state;
    must(RUN "%s --filter crop=32:32:0:32 --filter format=i420 -o lower.y4m", photograph(6));
    assert_string_equal(layout_of("lower.y4m"), "32x32 3131");
}

static void rig_takes_stills_as_they_are_stored(void **state) {
    (void)state;
    must("printf 'p f2 w64 h32 v360\\ni w64 h32 f4 v360 n\"%s\"\\n' >rig.pto", photograph(6));
    must("frameweir stitch $DEVICE --rig rig.pto -o verb.jpg && " RUN
         "verb.jpg --filter format=i420 -o verb.y4m");
    assert_string_equal(layout_of("verb.y4m"), "64x32 0123");
    must(RUN "photo6.jpg --filter stitch=rig.pto --filter format=i420 -o filter.y4m");
    assert_string_equal(layout_of("filter.y4m"), "64x32 0123");
}

static void sequence_is_rotated_as_its_first_still_with_a_notice(void **state) {
    (void)state;
    assert_contains(must(RUN "%s --then %s -o sequence.y4m", photograph(6), photograph(3)),
                    "photo3.jpg has another orientation");
    assert_int_equal(count_frames("sequence.y4m"), 2);
}

static void sides_of_16384_are_taken(void **state) {
    (void)state;
    for (int tall = 0; tall < 2; tall++) {
        clip_write("long.y4m", CLIP_NOISE, tall ? 16 : 16384, tall ? 16384 : 16, 1);
        must(RUN "long.y4m -o long.png && " RUN "long.png -o back.y4m");
        assert_string_equal(probe("back.y4m", "stream=width,height"),
                            probe("long.y4m", "stream=width,height"));
    }
}

/* A header of that size, and the start of its pixels. */
static void write_png(uint32_t width, uint32_t height) {
    uint8_t png[] = "\x89PNG\r\n\x1a\n\0\0\0\x0dIHDRwwwwhhhh\x08\x02\0\0\0cccc"
                    "\0\0\0\x04IDAT\x78\x9c\0\0\0\0\0\0\0\0\0\0IEND\0\0\0";

    AV_WB32(png + 16, width);
    AV_WB32(png + 20, height);
    AV_WB32(png + 29, ~av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), ~0U, png + 12, 17));
    test_write("huge.png", png, sizeof png);
}

static void larger_pictures_are_refused_by_their_headers(void **state) {
    static const uint32_t sizes[][2] = {
        {32770, 7000}, {16, 40000}, {20000, 20000}, {2000000, 2000000}};

    (void)state;
    for (int i = 0; i < 4; i++) {
        const char *size = test_text("is %ux%u", sizes[i][0], sizes[i][1]);

        write_png(sizes[i][0], sizes[i][1]);
        must("printf 'YUV4MPEG2 W%u H%u F25:1\\nFRAME\\n' >huge.y4m", sizes[i][0], sizes[i][1]);
        assert_refused(1, RUN "huge.png -o none.png", size, "32768 pixels a side");
        assert_refused(1, RUN "huge.y4m -o none.png", size, "32768 pixels a side");
        assert_refused(1, RUN "--live - <huge.y4m -o none.png", size, "32768 pixels a side");
    }
}

static void png_tiff_and_webp_are_rotated_too(void **state) {
    static const char *const names[] = {"rotated.png", "rotated.tif", "rotated.webp"};
    static const char *const encoders[] = {"png", "tiff", "libwebp"};

    (void)state;
    test_need_program("exiftool");
    photograph(1);
    for (int i = 0; i < 3; i++) {
        test_need_ffmpeg("encoder", encoders[i]);
        must("ffmpeg -v error -i stored.jpg -pix_fmt rgb24 %s", names[i]);
        must("exiftool -q -n -Orientation=6 %s && " RUN "%s --filter format=i420 -o shown.y4m",
             names[i], names[i]);
        assert_string_equal(layout_of("shown.y4m"), "32x64 2031");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_eight_orientations_come_out_upright),
        cmocka_unit_test(filters_see_the_upright_picture),
        cmocka_unit_test(rig_takes_stills_as_they_are_stored),
        cmocka_unit_test(sequence_is_rotated_as_its_first_still_with_a_notice),
        cmocka_unit_test(sides_of_16384_are_taken),
        cmocka_unit_test(larger_pictures_are_refused_by_their_headers),
        cmocka_unit_test(png_tiff_and_webp_are_rotated_too),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
