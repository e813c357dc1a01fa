/* Overlays against a reference in doubles, and nadir patches against the stitcher's own geometry.
 */
#include "base/arith.h"
#include "cli/clips.h"
#include "cli/command.h"
#include "filters/picture.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STITCH "frameweir stitch $DEVICE --overwrite --camera equirect "

enum {
    BLACK = 16,
    WHITE = 235,
    SPHERE_HEIGHT = 180
};

static const fwr_color bt709 = {.matrix = FWR_BT709, .range = FWR_RANGE_LIMITED};
static const uint8_t orange[4] = {240, 120, 30, 255};

/* Netpbm's PAM is RGBA after a header. */
static const char *write_logo(const char *name, const picture *rgba) {
    FILE *file = fopen(test_scratch(name), "wb");

    assert_non_null(file);
    fprintf(file, "P7\nWIDTH %d\nHEIGHT %d\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\n",
            rgba->width, rgba->height);
    assert_int_equal(fwrite(rgba->data, 1, rgba->size, file), rgba->size);
    assert_int_equal(fclose(file), 0);
    return test_scratch(name);
}

static picture solid(int width, int height, const uint8_t rgba[4]) {
    const picture p = picture_blank(FWR_RGBA, width, height, (fwr_color){0});

    for (size_t i = 0; i < p.size; i++)
        p.data[i] = rgba[i % 4];
    return p;
}

static double alpha_at(const picture *p, int x, int y) {
    if (x < 0 || y < 0 || x >= p->width || y >= p->height)
        return 0;
    return picture_channels(p) < 4 ? 1 : picture_get(p, 3, x, y) / 255;
}

/* Porter and Duff's "over", on the pixels that share the sample. */
static double expected_sample(const picture *below, const picture *logo,
                              const fwr_overlay_params *at, double colour, int channel, int column,
                              int row) {
    const int shift_x = picture_shift_x(below, channel), shift_y = picture_shift_y(below, channel);
    const double old = picture_get(below, channel, column, row);
    double laid = 0, kept = 0;

    for (int y = row << shift_y; y < FWR_MIN((row + 1) << shift_y, below->height); y++) {
        for (int x = column << shift_x; x < FWR_MIN((column + 1) << shift_x, below->width); x++) {
            const double alpha = at->opacity * alpha_at(logo, x - at->x, y - at->y);

            laid += alpha;
            kept += alpha_at(below, x, y) * (1 - alpha);
        }
    }
    if (laid == 0)
        return old;
    return channel == 3 ? colour * (laid + kept) : (colour * laid + old * kept) / (laid + kept);
}

static void overlay_blends_into_every_format(void **state) {
    picture logo = solid(12, 9, orange), opaque = solid(2, 2, orange);
    uint64_t random = 1;
    (void)state;

    for (size_t i = 3; i < logo.size; i += 4)
        logo.data[i] = i % 3 ? (uint8_t)(test_random(&random) | 64) : 0;

    fwr_overlay_params *params =
        fwr_overlay_params(.file = write_logo("logo.pam", &logo), .opacity = 0.75);
    FOR_EACH_FORMAT(format) {
        picture below = picture_noise(format, 21, 15, bt709);
        picture expected = picture_noise(format, 21, 15, bt709);
        picture colour =
            picture_filter(&opaque, (filter){CONVERT, .format = format, .color = bt709});

        params->x = format % 2 ? 13 : -3;
        params->y = format % 3 ? -1 : 7;
        for (int c = 0; c < picture_channels(&below); c++) {
            for (int y = 0; y < picture_rows(&below, c); y++) {
                for (int x = 0; x < picture_columns(&below, c); x++)
                    picture_set(&expected, c, x, y,
                                expected_sample(&below, &logo, params,
                                                picture_get(&colour, c, 0, 0), c, x, y));
            }
        }

        /* The logo's 16 bits are rounded once more, and then divided by the alpha. */
        picture got = picture_filter(&below, (filter){OVERLAY, .overlay = params});
        assert_pictures_near(&got, &expected, picture_is_16_bit(&below) ? 4 : 1,
                             fwr_format_name(format));
        picture_free(&got);
        picture_free(&colour);
        picture_free(&expected);
        picture_free(&below);
    }
    picture_free(&opaque);
    picture_free(&logo);
}

static void scaled_overlay_has_no_fringe_of_its_hidden_colour(void **state) {
    picture logo = solid(32, 16, (uint8_t[]){0, 255, 0, 0});
    picture below = picture_blank(FWR_RGB24, 20, 10, (fwr_color){0});
    (void)state;

    memset(below.data, 0, below.size);
    for (size_t i = 0; i < logo.size; i += 8)
        memcpy(logo.data + i, (uint8_t[]){255, 0, 0, 255}, 4);

    picture got = picture_filter(
        &below,
        (filter){OVERLAY,
                 .overlay = fwr_overlay_params(.file = write_logo("stripes.pam", &logo), .width = 8,
                                               .x = 2, .y = 1, .anchor = FWR_ANCHOR_BOTTOM_RIGHT)});
    for (int y = 0; y < 10; y++) {
        for (int x = 0; x < 20; x++) {
            const bool inside = x >= 10 && x < 18 && y >= 5 && y < 9;

            assert_true(picture_get(&got, 1, x, y) == 0);
            assert_true(inside ? fabs(picture_get(&got, 0, x, y) - 128) < 12
                               : picture_get(&got, 0, x, y) == 0);
        }
    }
    picture_free(&got);
    picture_free(&below);
    picture_free(&logo);
}

/* ITU-R BT.2408 puts graphics at 58% of PQ and 75% of HLG. */
static void white_on_hdr_is_the_reference_white(void **state) {
    static const struct {
        int transfer;
        double signal;
    } cases[] = {{16, 0.58}, {18, 0.75}};
    (void)state;

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        picture below = picture_noise(FWR_P010, 4, 4,
                                      (fwr_color){.matrix = FWR_BT2020,
                                                  .range = FWR_RANGE_LIMITED,
                                                  .primaries = 9,
                                                  .transfer = cases[i].transfer});
        picture got = picture_filter(
            &below,
            (filter){OVERLAY, .overlay = fwr_overlay_params(.file = test_scratch("white.pam"))});

        assert_true(fabs((picture_get(&got, 0, 1, 1) - BLACK) / 219 - cases[i].signal) < 0.005);
        picture_free(&got);
        picture_free(&below);
    }
}

static void command_places_an_overlay_and_protects_its_file(void **state) {
    (void)state;
    must("frameweir run $DEVICE angles.y4m --filter "
         "overlay=white.pam:anchor=center:x=-10:size=-1x20 -o marked.y4m");

    const clip_picture got = clip_read("marked.y4m"), plain = clip_read("angles.y4m");
    for (int i = 0; i < got.width * got.height; i++) {
        const int x = i % got.width, y = i / got.width;

        assert_int_equal(got.luma[i],
                         x >= 160 && x < 180 && y >= 80 && y < 100 ? WHITE : plain.luma[i]);
    }

    assert_refused(2, "frameweir run $DEVICE angles.y4m --filter overlay=white.pam:x=360 -o x.mp4",
                   "lies outside");
    assert_refused(2,
                   "frameweir run angles.y4m --filter overlay=white.pam --overwrite -o white.pam",
                   "is an input");
    assert_refused(2, STITCH "angles.y4m --nadir white.pam:20 -o white.pam", "is an input");
    assert_refused(2, STITCH "angles.y4m --nadir blur:95 -o x.mp4", "1 to 80");
    must("head -c 2000 white.pam >cut.pam");
    assert_refused(1, STITCH "angles.y4m --nadir cut.pam -o x.mp4", "cut.pam");
}

/* The plain picture's luma is the angle from straight down, so it tells what must be covered. */
static void logo_covers_the_disc_under_the_camera_in_every_view(void **state) {
    static const char *const views[] = {
        "",
        "--yaw 170 --pitch -50 --roll 20",
        "--fov 200 --pitch -30",
        "--projection cubemap --size 150x100 --pitch -40 --yaw 45",
        "--projection stereographic --size 201x151 --pitch -70",
        "--keyframes dive.csv --size 160x90 --start 0.04",
    };
    (void)state;

    test_write_text("dive.csv", "time,yaw,pitch,fov\n0,0,0,40\n0.04,60,-65,130\n");
    for (int i = 0; i < FWR_COUNT(views); i++) {
        must(STITCH "angles.y4m %s -o plain.y4m && " STITCH
                    "angles.y4m %s --nadir white.pam:35 -o logo.y4m",
             views[i], views[i]);

        const clip_picture plain = clip_read("plain.y4m"), got = clip_read("logo.y4m");
        int covered = 0;
        for (int k = 0; k < got.width * got.height; k++) {
            const int angle = plain.luma[k] - BLACK;

            covered += angle <= 31;
            if (angle <= 31 || angle >= 36)
                assert_int_equal(got.luma[k], angle <= 31 ? WHITE : plain.luma[k]);
        }
        assert_true(covered > 100);
    }
}

static void logo_reads_rightly_when_looking_down(void **state) {
    picture logo = solid(64, 64, (uint8_t[]){0, 0, 0, 255});
    (void)state;

    for (int i = 0; i < 32 * 32 * 3; i++)
        picture_set(&logo, i % 3, i / 3 % 32, i / 3 / 32, 255);
    write_logo("corner.pam", &logo);
    picture_free(&logo);
    must(STITCH "angles.y4m --nadir corner.pam --projection rectilinear --pitch -90 --fov 40 "
                "--size 32x32 -o down.y4m");

    const clip_picture got = clip_read("down.y4m");
    for (int y = 8; y < 32; y += 16) {
        for (int x = 8; x < 32; x += 16)
            assert_int_equal(got.luma[y * 32 + x], x < 16 && y < 16 ? WHITE : BLACK);
    }
}

static void blur_hides_detail_and_is_the_same_in_every_view(void **state) {
    static const char *const views[] = {
        "--yaw 100 --pitch -80",
        "--projection cubemap --size 240x160 --pitch -40 --yaw 45",
        "--projection stereographic --size 200x200 --fov 200 --pitch -70 --roll 30",
        "--projection rectilinear --size 160x160 --fov 120 --pitch -80",
    };
    (void)state;

    must(STITCH "sectors.y4m --nadir blur:40 -o blurred.y4m");

    const clip_picture plain = clip_read("sectors.y4m"), got = clip_read("blurred.y4m");
    const int width = got.width;
    assert_memory_equal(got.luma, plain.luma, (size_t)width * 140);
    for (int i = width * 148; i < width * SPHERE_HEIGHT; i++)
        assert_true(abs(got.luma[i] - got.luma[i - width]) <= 4);
    assert_true(got.luma[152 * width + 45] > got.luma[152 * width + 225] + 60);

    for (int i = 0; i < FWR_COUNT(views); i++) {
        must(STITCH "blurred.y4m %s -o before.y4m && " STITCH
                    "sectors.y4m %s --nadir blur:40 -o after.y4m",
             views[i], views[i]);

        const clip_picture before = clip_read("before.y4m"), after = clip_read("after.y4m");
        const double psnr = test_psnr(before.luma, after.luma, (size_t)after.width * after.height);
        print_message("%s: %.1f dB\n", views[i], psnr);
        assert_true(psnr > 45);
    }
}

/* Two frames, with a degree to a pixel. */
static void write_sphere(const char *name, int (*luma)(int x, int degrees_from_below)) {
    const int width = 2 * SPHERE_HEIGHT, size = width * SPHERE_HEIGHT;
    FILE *file = fopen(test_scratch(name), "wb");

    assert_non_null(file);
    fprintf(file, "YUV4MPEG2 W%d H%d F25:1 Ip A1:1 C420mpeg2\n", width, SPHERE_HEIGHT);
    for (int frame = 0; frame < 2; frame++) {
        fputs("FRAME\n", file);
        for (int i = 0; i < size * 3 / 2; i++)
            fputc(i < size ? luma(i % width, SPHERE_HEIGHT - 1 - i / width) : 128, file);
    }
    assert_int_equal(fclose(file), 0);
}

static int angle_luma(int x, int degrees) {
    (void)x;
    return BLACK + degrees;
}

/* One quarter is bright, and there are rings around the nadir. */
static int sector_luma(int x, int degrees) {
    return (x < 90 ? 170 : 70) + (degrees < 30 && degrees / 3 % 2 ? 40 : 0);
}

static int make_inputs(void **state) {
    picture white = solid(128, 128, (uint8_t[]){255, 255, 255, 255});
    (void)state;

    write_logo("white.pam", &white);
    picture_free(&white);
    write_sphere("angles.y4m", angle_luma);
    write_sphere("sectors.y4m", sector_luma);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlay_blends_into_every_format),
        cmocka_unit_test(scaled_overlay_has_no_fringe_of_its_hidden_colour),
        cmocka_unit_test(white_on_hdr_is_the_reference_white),
        cmocka_unit_test(command_places_an_overlay_and_protects_its_file),
        cmocka_unit_test(logo_covers_the_disc_under_the_camera_in_every_view),
        cmocka_unit_test(logo_reads_rightly_when_looking_down),
        cmocka_unit_test(blur_hides_detail_and_is_the_same_in_every_view),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_inputs, NULL);
}
