/* The deinterlacer's samples, and what becomes of interlaced files. */
#include "picture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double median(double a, double b, double c) {
    return fmax(fmin(a, b), fmin(fmax(a, b), c));
}

static void deinterlace_by_hand(const picture *from, picture *to) {
    for (int c = 0; c < picture_channels(from); c++) {
        const int rows = picture_rows(from, c);

        for (int y = 1; y < rows; y += 2) {
            for (int x = 0; x < picture_columns(from, c); x++)
                picture_set(to, c, x, y,
                            median(picture_get(from, c, x, y - 1), picture_get(from, c, x, y),
                                   picture_get(from, c, x, y + 1 < rows ? y + 1 : y - 1)));
        }
    }
}

static void second_field_takes_the_vertical_median_in_every_format(void **state) {
    static const int sizes[][2] = {{1, 1}, {2, 2}, {67, 9}, {130, 12}};

    (void)state;
    FOR_EACH_FORMAT(format) {
        for (int i = 0; i < 4; i++) {
            picture from = picture_noise(format, sizes[i][0], sizes[i][1], (fwr_color){0});
            picture expected = picture_blank(format, from.width, from.height, from.color);
            picture got = picture_filter(&from, (filter){.kind = DEINTERLACE});

            memcpy(expected.data, from.data, from.size);
            deinterlace_by_hand(&from, &expected);
            assert_pictures_near(&got, &expected, 0, "deinterlace");
            picture_free(&from);
            picture_free(&expected);
            picture_free(&got);
        }
    }
}

/* The top field is dark, and the bottom field bright. */
static const char *striped_clip(const char *order) {
    const char *path = test_scratch(test_text("%s.y4m", order));

    test_must_run("ffmpeg -y -v error -f lavfi -i 'nullsrc=s=64x32:r=25:d=0.12,format=yuv420p,"
                  "geq=lum=50+150*mod(Y\\,2):cb=128:cr=128,setfield=%s' -field_order %s '%s'",
                  order, order[0] == 't' ? "tt" : "bb", path);
    return path;
}

/* Returns whether the first frame is interlaced and top field first, and its rows 8 and 9. */
static const char *run(const char *input, const char *options, const char *name, int rows[2]) {
    const char *path = test_scratch(name);

    test_must_run("'%s' run --device %s '%s' %s --overwrite -o '%s'", test_built("frameweir"),
                  test_device_name(), input, options, path);
    for (int i = 0; i < 2; i++)
        rows[i] = (int)test_number_after(
            test_must_run("printf luma; ffmpeg -v error -i '%s' -frames:v 1 -vf "
                          "scale=out_range=tv,format=yuv420p,"
                          "extractplanes=y,crop=1:1:4:%d -f rawvideo - | od -An -tu1",
                          path, 8 + i),
            "luma");
    return test_must_run("ffprobe -v error -show_entries frame=interlaced_frame,top_field_first "
                         "-of default=nw=1 '%s'",
                         path);
}

static void unfiltered_video_keeps_its_fields_and_their_order(void **state) {
    static const char *const outputs[][2] = {
        {"--codec libx264", "h264.mp4"}, {"--codec ffv1", "ffv1.mkv"}, {"", "raw.y4m"}};
    int rows[2];

    (void)state;
    for (int top = 0; top < 2; top++) {
        const char *clip = striped_clip(top ? "tff" : "bff");

        for (int i = 0; i < 3; i++) {
            assert_contains(run(clip, outputs[i][0], outputs[i][1], rows),
                            test_text("interlaced_frame=1\ntop_field_first=%d", top));
            assert_in_range(rows[0], 45, 55);
            assert_in_range(rows[1], 195, 205);
        }
        assert_contains(test_must_run("ffprobe -v error -show_entries stream=field_order '%s'",
                                      test_scratch("h264.mp4")),
                        top ? "field_order=t" : "field_order=b");
    }
}

static void filters_and_progressive_encoders_get_the_first_field(void **state) {
    static const char *const outputs[][2] = {{"--filter scale=32x16", "scaled.y4m"},
                                             {"--filter flip=v", "flipped.y4m"},
                                             {"--filter format=i444", "converted.y4m"},
                                             {"--filter deinterlace", "asked.y4m"},
                                             {"--codec mjpeg", "mjpeg.mkv"}};
    int rows[2];

    (void)state;
    for (int i = 0; i < 5; i++) {
        const int top = i % 2, luma = top ? 50 : 200;

        assert_null(
            strstr(run(striped_clip(top ? "tff" : "bff"), outputs[i][0], outputs[i][1], rows),
                   "interlaced_frame=1"));
        assert_in_range(rows[0], luma - 5, luma + 5);
        assert_in_range(rows[1], luma - 5, luma + 5);
    }
}

/* Three frames of those stripes for each letter: progressive, top or bottom field first, or top
 * field first and of twice the height. */
static const char *changing_clip(const char *kinds) {
    const char *path = test_scratch(test_text("%s.ts", kinds));

    for (int i = 0; kinds[i]; i++)
        test_must_run(
            "ffmpeg -v error -f lavfi -i 'nullsrc=s=192x%d:r=25:d=0.12,format=yuv420p,"
            "geq=lum=50+150*mod(Y\\,2):cb=128:cr=128' -vf setfield=%s -c:v libx264 -qp 4 "
            "-bf 0 %s -output_ts_offset %g -mpegts_flags initial_discontinuity -f mpegts - >>'%s'",
            kinds[i] == 'T' ? 384 : 192,
            kinds[i] == 'p'   ? "prog"
            : kinds[i] == 'b' ? "bff"
                              : "tff",
            kinds[i] == 'p'   ? ""
            : kinds[i] == 'b' ? "-x264opts bff=1"
                              : "-x264opts tff=1",
            0.12 * i, path);
    return path;
}

static void each_frame_is_deinterlaced_as_it_is_tagged(void **state) {
    static const char *const cases[][2] = {{"ptbp", ""},
                                           {"pbT", "--filter flip"},
                                           {"tpbT", "--filter flip"},
                                           {"bpt", "--filter deinterlace=tagged"}};
    const char *path = test_scratch("changing.y4m");

    (void)state;
    for (int i = 0; i < 4; i++) {
        const char *kinds = cases[i][0];

        test_must_run("'%s' run --device %s '%s' %s --overwrite -o '%s'", test_built("frameweir"),
                      test_device_name(), changing_clip(kinds), cases[i][1], path);
        char *rows = (char *)test_must_run(
            "ffmpeg -v error -i '%s' -vf extractplanes=y,crop=1:2:4:8 -f rawvideo - | od -An -vtu1",
            path);
        for (size_t frame = 0; frame < 3 * strlen(kinds); frame++) {
            const char kind = kinds[frame / 3];
            const int top = kind == 'b' ? 200 : 50, bottom = kind == 'b' || kind == 'p' ? 200 : 50;

            assert_in_range(strtol(rows, &rows, 10), top - 5, top + 5);
            assert_in_range(strtol(rows, &rows, 10), bottom - 5, bottom + 5);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(second_field_takes_the_vertical_median_in_every_format),
        cmocka_unit_test(unfiltered_video_keeps_its_fields_and_their_order),
        cmocka_unit_test(filters_and_progressive_encoders_get_the_first_field),
        cmocka_unit_test(each_frame_is_deinterlaced_as_it_is_tagged),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
