/* What files keep on their way through the command: depth, chroma, alpha and colours. */
#include "support/test.h"

#include "base/arith.h"

#include <libavutil/frame.h>
#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>

#include <stdlib.h>
#include <string.h>

#define FFMPEG "ffmpeg -v error -nostdin -y "

static test_result run(const char *input, const char *options, const char *output) {
    return test_run("'%s' run --device %s '%s' %s -o '%s'", test_built("frameweir"),
                    test_device_name(), input, options, output);
}

static void must_run(const char *input, const char *options, const char *output) {
    const test_result result = run(input, options, output);

    if (result.status)
        fail_msg("%s", result.output);
}

/* A raw frame whose samples take any code, the lowest and the highest included. */
static const char *write_noise(const char *format, int width, int height) {
    const enum AVPixelFormat pixel = av_get_pix_fmt(format);
    const AVPixFmtDescriptor *desc = av_pix_fmt_desc_get(pixel);
    uint8_t *data[4];
    int strides[4];
    const int size = av_image_alloc(data, strides, width, height, pixel, 1);
    uint64_t seed = 1;

    assert_true(size > 0);
    memset(data[0], 0, (size_t)size);
    for (int c = 0; c < desc->nb_components; c++) {
        const int columns = AV_CEIL_RSHIFT(width, c == 1 || c == 2 ? desc->log2_chroma_w : 0);
        const int rows = AV_CEIL_RSHIFT(height, c == 1 || c == 2 ? desc->log2_chroma_h : 0);
        const uint32_t max = (1U << desc->comp[c].depth) - 1;

        for (int i = 0; i < columns * rows; i++) {
            const uint32_t code = i < 2 ? max * (uint32_t)i : test_random(&seed) & max;

            av_write_image_line2(&code, data, strides, desc, i % columns, i / columns, c, 1,
                                 sizeof code);
        }
    }

    const char *path = test_write("noise.raw", data[0], (size_t)size);
    av_free(data[0]);
    return path;
}

static void lossless_outputs_keep_the_format_and_every_sample(void **state) {
    static const struct {
        const char *format, *range, *extension;
        int width;
    } cases[] = {
        {"yuv422p10le", "tv", "mkv", 65},  {"yuv422p10le", "tv", "y4m", 64},
        {"yuv444p12le", "pc", "y4m", 65},  {"yuv420p10le", "pc", "mkv", 65},
        {"yuv420p16le", "tv", "mkv", 65},  {"yuva420p", "pc", "mkv", 65},
        {"yuva444p10le", "tv", "mkv", 65}, {"gray10le", "pc", "y4m", 65},
        {"gbrp10le", "pc", "mkv", 65},     {"gray16be", "pc", "png", 65},
        {"rgba64be", "pc", "png", 65},     {"rgb48le", "pc", "tif", 65},
    };
    (void)state;

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        const bool still = !strstr("mkv y4m", cases[i].extension);
        const char *noise = write_noise(cases[i].format, cases[i].width, 33);
        const char *input =
            test_scratch(test_text("in%d.%s", i, still ? cases[i].extension : "mkv"));
        const char *output = test_scratch(test_text("out%d.%s", i, cases[i].extension));

        test_must_run(FFMPEG "-f rawvideo -pix_fmt %s -s %dx33 -color_range %s -i '%s' "
                             "-color_range %s %s '%s'",
                      cases[i].format, cases[i].width, cases[i].range, noise, cases[i].range,
                      still ? "" : "-c:v ffv1", input);
        must_run(input,
                 test_text("--filter flip --filter flip %s",
                           strcmp(cases[i].extension, "mkv") ? "" : "--codec ffv1"),
                 output);
        if (test_run(FFMPEG "-i '%s' -f rawvideo - | cmp - '%s'", output, noise).status)
            fail_msg("%s has changed in .%s", cases[i].format, cases[i].extension);
    }
}

/* The first pixel of the file, as FFmpeg reads it. */
static void assert_rgba(const char *path, const int expected[4]) {
    const char *text = test_must_run(
        FFMPEG "-i '%s' -vf format=rgba,crop=1:1:0:0 -frames:v 1 -f rawvideo - | od -An -tu1",
        path);

    for (int c = 0; c < 4; c++) {
        char *end;

        assert_in_range(strtol(text, &end, 10), expected[c] - 4, expected[c] + 4);
        text = end;
    }
}

static void alpha_beside_yuv_reaches_a_png(void **state) {
    const char *input = test_scratch("alpha.mkv"), *output = test_scratch("alpha.png");
    (void)state;

    test_must_run(FFMPEG "-f lavfi -i color=0x20c04040:s=32x32,format=rgba -frames:v 1 -pix_fmt "
                         "yuva420p -c:v ffv1 '%s'",
                  input);
    must_run(input, "--filter scale=17x9", output);
    assert_rgba(output, (int[]){32, 192, 64, 64});
}

static void y4m_has_the_matrix_that_its_size_implies(void **state) {
    static const char *const cases[][3] = {{"bt709", "bt709", "64x36"},
                                           {"bt601", "smpte170m", "1280x36"}};
    (void)state;

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        const char *input = test_scratch(test_text("%s.mkv", cases[i][0]));
        const char *between = test_text("%s.y4m", input), *output = test_text("%s.png", input);

        test_must_run(FFMPEG
                      "-f lavfi -i color=0x20c040:s=%s,format=rgb24 -vf scale=out_color_matrix=%s "
                      "-colorspace %s -frames:v 1 -pix_fmt yuv420p -c:v ffv1 '%s'",
                      cases[i][2], cases[i][0], cases[i][1], input);
        must_run(input, "", between);
        must_run(between, "", output);
        assert_rgba(output, (int[]){32, 192, 64, 255});
    }
}

static void deep_y4m_of_odd_width_can_be_read(void **state) {
    const char *input = test_scratch("odd.mkv"), *output = test_scratch("odd.y4m");
    (void)state;

    test_must_run(FFMPEG "-f lavfi -i color=0x20c040:s=32x32,scale=17:9 -frames:v 2 -pix_fmt "
                         "yuv422p10le -c:v ffv1 '%s'",
                  input);
    must_run(input, "", output);
    assert_contains(test_must_run("ffprobe -v error -count_frames -show_entries "
                                  "stream=pix_fmt,nb_read_frames -of csv '%s'",
                                  output),
                    "yuv444p10le,2");
    assert_rgba(output, (int[]){32, 192, 64, 255});
}

/* A TIFF file of one strip, which is a JPEG file that follows the directory. */
static const char *write_jpeg_tiff(void) {
    const char *jpeg = test_scratch("strip.jpg"), *path = test_scratch("jpeg.tif");
    const int size = (int)strtol(
        test_must_run(FFMPEG "-f lavfi -i color=gray:s=16x16 -frames:v 1 '%s' && wc -c <'%s'", jpeg,
                      jpeg),
        NULL, 10);
    enum {
        FIELDS = 9,
        STRIP = 10 + 12 * FIELDS + 4
    };
    const int fields[FIELDS][2] = {{256, 16},    {257, 16}, {258, 8},  {259, 7},   {262, 1},
                                   {273, STRIP}, {277, 1},  {278, 16}, {279, size}};
    uint8_t header[STRIP] = {'I', 'I', 42, 0, 8, 0, 0, 0, FIELDS};

    for (int i = 0; i < FIELDS; i++) {
        const int tag = fields[i][0], value = fields[i][1];

        memcpy(header + 10 + 12 * i,
               (uint8_t[]){tag & 255, tag >> 8, 3, 0, 1, 0, 0, 0, value & 255, value >> 8}, 10);
    }
    test_must_run("cat '%s' '%s' >'%s'", test_write("header", header, sizeof header), jpeg, path);
    return path;
}

static void jpeg_compressed_tiff_is_refused(void **state) {
    const test_result result = run(write_jpeg_tiff(), "", test_scratch("tiff.png"));
    (void)state;

    assert_int_equal(result.status, 1);
    assert_contains(result.output, "jpeg.tif");
    assert_contains(result.output, "JPEG-compressed TIFF");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lossless_outputs_keep_the_format_and_every_sample),
        cmocka_unit_test(alpha_beside_yuv_reaches_a_png),
        cmocka_unit_test(y4m_has_the_matrix_that_its_size_implies),
        cmocka_unit_test(deep_y4m_of_odd_width_can_be_read),
        cmocka_unit_test(jpeg_compressed_tiff_is_refused),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
