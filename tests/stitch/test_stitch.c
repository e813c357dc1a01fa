/* Stitches images of a known panorama: seams, poles, views, crops and many lenses. */
#include "base/arith.h"
#include "stitch/globe.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char back_to_back[] = "p f2 w800 h400 v360\n"
                                   "i w400 h400 f2 v200 y0 p0 r0 S0,400,0,400\n"
                                   "i w400 h400 f2 v200 y178 p3 r-5 S0,400,0,400\n";

/* Every sample counts, so a line at the picture's sides or a hole at a pole fails this too. */
static void assert_shows_globe(const picture *images, int count, const fwr_stitch_params *params) {
    picture stitched = stitch_on(test_device(), images, count, params);
    picture globe = globe_panorama(&stitched, (pose){params->yaw, params->pitch, params->roll});

    assert_in_range(picture_distance(&stitched, &globe), 0, 3);
    if (test_psnr(stitched.data, globe.data, globe.size) <= 50)
        fail_msg("%dx%d has %.1f dB", globe.format.width, globe.format.height,
                 test_psnr(stitched.data, globe.data, globe.size));
    picture_destroy(&stitched);
    picture_destroy(&globe);
}

static void photograph_back_to_back(picture *images, int first_side, int second_side) {
    images[0] = picture_create(first_side, first_side, FWR_NV12, &(fwr_color){.matrix = FWR_BT709});
    images[1] = picture_create(second_side, second_side, FWR_NV12, &images[0].format.color);
    globe_photograph(&images[0], true, 200, (pose){0, 0, 0});
    globe_photograph(&images[1], true, 200, (pose){178, 3, -5});
}

static void two_fisheyes_give_the_panorama_from_every_view(void **state) {
    static const pose views[] = {{0, 0, 0}, {90, 0, 0}, {0, 90, 0}, {0, 0, 30}, {-130, -25, 200}};
    fwr_rig *rig = rig_from(back_to_back);
    picture images[2];
    (void)state;

    photograph_back_to_back(images, 400, 400);
    for (int i = 0; i < 2 * FWR_COUNT(views); i++)
        assert_shows_globe(images, 2,
                           fwr_stitch_params(.rig = rig, .width = 400,
                                             .blend = i % 2 ? FWR_BLEND_NONE : FWR_BLEND_FEATHER,
                                             .yaw = views[i / 2].yaw, .pitch = views[i / 2].pitch,
                                             .roll = views[i / 2].roll));
    pictures_destroy(images, 2);
    fwr_rig_destroy(rig);
}

static void inputs_and_output_may_have_any_size(void **state) {
    static const int sizes[][2] = {{1, 1},     {2, 1},     {3, 5},     {65, 33},
                                   {333, 167}, {641, 100}, {1090, 545}};
    fwr_rig *rig = rig_from(back_to_back);
    picture images[2];
    (void)state;

    photograph_back_to_back(images, 701, 333);
    for (int i = 0; i < FWR_COUNT(sizes); i++)
        assert_shows_globe(images, 2,
                           fwr_stitch_params(.rig = rig, .width = sizes[i][0],
                                             .height = sizes[i][1], .allow_aliasing = true));
    pictures_destroy(images, 2);
    fwr_rig_destroy(rig);
}

static void faces_of_a_cube_meet_without_a_crack(void **state) {
    static const pose faces[] = {{0, 0, 0},   {90, 0, 0}, {180, 0, 0},
                                 {-90, 0, 0}, {0, 90, 0}, {0, -90, 0}};
    const char *text = "p f2 w1000 h500 v360\n";
    picture images[6];
    (void)state;

    /* The crop is the face, so a bilinear read cannot come closer than half a pixel to its edge. */
    const double fov = 2 * atan(1.1) * 180 / M_PI;
    for (int i = 0; i < 6; i++) {
        text = test_text("%si w440 h440 f0 v%.9f y%g p%g r0 S20,420,20,420\n", text, fov,
                         faces[i].yaw, faces[i].pitch);
        images[i] = picture_create(440, 440, FWR_I420, NULL);
        globe_photograph(&images[i], false, fov, faces[i]);
    }

    fwr_rig *rig = rig_from(text);
    assert_shows_globe(images, 6, fwr_stitch_params(.rig = rig, .yaw = 7, .pitch = 11));
    pictures_destroy(images, 6);
    fwr_rig_destroy(rig);
}

static void sixty_four_lenses_may_overlap_at_will(void **state) {
    picture images[FWR_MAX_INPUTS];
    (void)state;

    /* First spread over the sphere; then all seeing nearly everything, from nearly one pose. */
    for (int crowded = 0; crowded < 2; crowded++) {
        const char *text = "p f2 w256 h128 v360\n";
        const int side = crowded ? 160 : 96, fov = crowded ? 240 : 100;

        for (int i = 0; i < FWR_MAX_INPUTS; i++) {
            const pose spread = {i * 137.5, asin((2 * i - 63) / 64.0) * 180 / M_PI, i * 5};
            const pose lens = crowded ? (pose){i ? i * 0.05 : 180, 0, i * 5} : spread;

            text = test_text("%si w%d h%d f2 v%d y%f p%f r%f S0,%d,0,%d\n", text, side, side, fov,
                             lens.yaw, lens.pitch, lens.roll, side, side);
            images[i] = picture_create(side, side, FWR_GRAY8, NULL);
            globe_photograph(&images[i], true, fov, lens);
        }

        fwr_rig *rig = rig_from(text);
        assert_shows_globe(images, FWR_MAX_INPUTS, fwr_stitch_params(.rig = rig));
        pictures_destroy(images, FWR_MAX_INPUTS);
        fwr_rig_destroy(rig);
    }
}

static void whole_sphere_as_a_lens_rotates_without_a_line_or_a_hole(void **state) {
    fwr_rig *rig = rig_from("p f2 w600 h300 v360\ni w1600 h800 f4 v360 y0 p0 r0\n");
    picture like = picture_create(1600, 800, FWR_I420, NULL);
    picture sphere = globe_panorama(&like, (pose){0, 0, 0});
    (void)state;

    assert_shows_globe(&sphere, 1, fwr_stitch_params(.rig = rig, .yaw = 100, .pitch = 50));
    picture_destroy(&like);
    picture_destroy(&sphere);
    fwr_rig_destroy(rig);
}

static picture stitch_flat(const char *text, const int *levels, int count, fwr_blend blend) {
    fwr_rig *rig = rig_from(text);
    picture images[2];

    for (int i = 0; i < count; i++) {
        images[i] = picture_create(400, 400, FWR_GRAY8, NULL);
        memset(images[i].data, levels[i], images[i].size);
    }

    const picture result =
        stitch_on(test_device(), images, count,
                  fwr_stitch_params(.rig = rig, .blend = blend, .exposure = FWR_EXPOSURE_OFF));
    pictures_destroy(images, count);
    fwr_rig_destroy(rig);
    return result;
}

static void seams_lie_in_the_middle_of_the_overlap(void **state) {
    static const char text[] = "p f2 w1440 h720 v360\n"
                               "i w400 h400 f2 v200 y0 p0 r0 S0,400,0,400\n"
                               "i w400 h400 f2 v200 y180 p0 r0 S0,400,0,400\n";
    static const int levels[] = {40, 240};
    picture cut = stitch_flat(text, levels, 2, FWR_BLEND_NONE);
    picture faded = stitch_flat(text, levels, 2, FWR_BLEND_FEATHER);
    const uint8_t *equator = picture_at(&faded, 0, 0, 360);
    (void)state;

    for (size_t i = 1440 * 4; i < cut.size - 1440 * 4; i++)
        assert_int_equal(cut.data[i], levels[i % 1440 < 360 || i % 1440 >= 1080]);

    /* Four pixels to a degree: the fade is 10° wide, and has no step. */
    assert_int_equal(equator[1080 - 21], 40);
    assert_in_range(equator[1080], 135, 150);
    assert_int_equal(equator[1080 + 20], 240);
    for (int x = 720; x + 1 < 1440; x++)
        assert_in_range(equator[x + 1] - equator[x], 0, 14);
    picture_destroy(&cut);
    picture_destroy(&faded);
}

static void what_no_lens_sees_is_black(void **state) {
    fwr_rig *rig = rig_from("p f2 w360 h180 v360\ni w200 h200 f2 v120 y0 p0 r0 S0,200,0,200\n");
    (void)state;

    for (fwr_range range = FWR_RANGE_LIMITED; range <= FWR_RANGE_FULL; range++) {
        picture image = picture_create(200, 200, FWR_NV12, &(fwr_color){.range = range});

        memset(image.data, 200, image.size);
        picture stitched = stitch_on(test_device(), &image, 1, fwr_stitch_params(.rig = rig));
        for (int channel = 0; channel < 3; channel++) {
            const int black = channel ? 128 : range == FWR_RANGE_FULL ? 0 : 16;

            for (int x = 0; x < 360; x++) {
                const int value = *picture_at(&stitched, channel, x >> !!channel, 90 >> !!channel);

                if (abs(x - 180) < 57 || abs(x - 180) > 62)
                    assert_int_equal(value, abs(x - 180) < 60 ? 200 : black);
            }
            assert_int_equal(*picture_at(&stitched, channel, 0, 0), black);
        }
        picture_destroy(&image);
        picture_destroy(&stitched);
    }
    fwr_rig_destroy(rig);
}

static bool in_circles(int x, int y) {
    return hypot(x % 201 + 0.5 - 100.5, y + 0.5 - 100.5) < 100.5;
}

static bool in_rectangle(int x, int y) {
    return x >= 31 && x < 171 && y >= 21 && y < 180;
}

/* A sample is 100 if all its pixels are inside, and 255 otherwise. */
static void mark_outside(const picture *image, bool (*inside)(int x, int y)) {
    memset(image->data, 100, image->size);
    for (int y = 0; y < image->format.height; y++) {
        for (int x = 0; x < image->format.width; x++) {
            for (int channel = 0; channel < 3 && !inside(x, y); channel++)
                *picture_at(image, channel, x >> !!channel, y >> !!channel) = 255;
        }
    }
}

static void nothing_is_read_from_outside_a_crop(void **state) {
    static const char *const rigs[] = {
        "i w402 h201 f2 v360 d-100.5 S0,201,0,201\ni w402 h201 f2 v360 y180 d100.5 S201,402,0,201",
        "i w402 h201 f2 v300 d-100.5 S0,201,0,201\ni w402 h201 f2 v300 y160 d100.5 S201,402,0,201",
        "i w402 h201 f3 v300 d-100.5 p20 r30 S31,171,21,180"};
    (void)state;

    for (int i = 0; i < 3 * FWR_COUNT(rigs); i++) {
        fwr_rig *rig = rig_from(test_text("p f2 w1200 h600 v360\n%s\n", rigs[i / 3]));
        picture image = picture_create(402, 201, i % 2 ? FWR_NV12 : FWR_I420,
                                       &(fwr_color){.siting = FWR_SITING_LEFT + i % 3});
        size_t shown = 0;

        mark_outside(&image, i / 3 < 2 ? in_circles : in_rectangle);
        picture stitched = stitch_on(test_device(), &image, 1, fwr_stitch_params(.rig = rig));
        for (size_t at = 0; at < stitched.size; at++) {
            const int black = at < (size_t)1200 * 600 ? 16 : 128;

            /* Lenses that span 180° leave nothing black. */
            if (stitched.data[at] != 100 && (i < 3 || stitched.data[at] != black))
                fail_msg("case %d: byte %zu is %d", i, at, stitched.data[at]);
            shown += stitched.data[at] == 100;
        }
        assert_true(shown > stitched.size / 10);
        picture_destroy(&image);
        picture_destroy(&stitched);
        fwr_rig_destroy(rig);
    }
}

static void absurd_lenses_give_their_pixels_or_black(void **state) {
    static const char *const fields[] = {
        "f2 v1e-9",          "f0 v179.9999",
        "f10 v359.999",      "f2 v720",
        "f4 v1e-9",          "f21 v200 a1e6 b-1e6",
        "f2 v200 c-1e6",     "f2 v200 d1e6 e-1e6",
        "f3 v200 g1e6 t1e6", "f2 v200 g400 t400",
        "f2 v200 S7,8,7,8",  "f3 v200 S7,8,7,8",
        "f8 v360 y1e6",      "f2 v200 S-1000000,1000000,-1000000,1000000"};
    static const int levels[] = {200};
    (void)state;

    for (int i = 0; i < FWR_COUNT(fields); i++) {
        picture stitched = stitch_flat(test_text("p f2 w200 h100 v360\ni w400 h400 %s\n"
                                                 "k i0 t%d p\"-1e6 0 9 9 9 9 0 1e6\"\n",
                                                 fields[i], i % 2),
                                       levels, 1, FWR_BLEND_FEATHER);

        for (size_t at = 0; at < stitched.size; at++)
            assert_int_equal(stitched.data[at] % 200, 0);
        picture_destroy(&stitched);
    }
}

/* At the picture's resolution, it would be less than a pixel high. */
static void thin_lens_is_not_shrunk_out_of_shape(void **state) {
    fwr_rig *rig = rig_from("p f2 w200 h100 v360\ni w2000 h8 f3 v170\n");
    picture p[2] = {picture_create(2000, 8, FWR_GRAY8, NULL)};

    (void)state;
    picture_fill(&p[0], 0, 200);
    p[1] =
        stitch_on(test_device(), p, 1, fwr_stitch_params(.rig = rig, .width = 200, .height = 101));
    assert_int_equal(*picture_at(&p[1], 0, 100, 50), 200);
    pictures_destroy(p, 2);
    fwr_rig_destroy(rig);
}

static void each_frame_is_stitched_from_its_own_images(void **state) {
    enum {
        FRAMES = 40,
        BEHIND = 2
    };
    fwr_rig *rig = rig_from(back_to_back);
    fwr_pipeline *pipeline = fwr_pipeline_create(test_device(), NULL);
    picture image = picture_create(400, 400, FWR_NV12, NULL);
    fwr_port *lenses[] = {add_input_like(pipeline, &image.format),
                          add_input_like(pipeline, &image.format)};
    fwr_port *output = fwr_add_output(
        pipeline, fwr_add_stitch(pipeline, lenses, 2, fwr_stitch_params(.rig = rig, FEATHERED)),
        NULL);
    (void)state;

    fwr_rig_destroy(rig);
    start_pipeline(pipeline);
    for (int frame = 0; frame < FRAMES + BEHIND; frame++) {
        for (int lens = 0; lens < 2 && frame < FRAMES; lens++) {
            memset(image.data, 100 * lens + frame, image.size);
            assert_ok(fwr_push(lenses[lens], &(fwr_image){.data = {image.data}}, FWR_SECONDS(100)));
        }
        if (frame < BEHIND)
            continue;

        picture stitched = pull_picture(output);
        assert_int_equal(*picture_at(&stitched, 0, 400, 200), frame - BEHIND);
        assert_int_equal(*picture_at(&stitched, 2, 0, 100), 100 + frame - BEHIND);
        picture_destroy(&stitched);
    }
    picture_destroy(&image);
    fwr_pipeline_destroy(pipeline);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_fisheyes_give_the_panorama_from_every_view),
        cmocka_unit_test(inputs_and_output_may_have_any_size),
        cmocka_unit_test(faces_of_a_cube_meet_without_a_crack),
        cmocka_unit_test(sixty_four_lenses_may_overlap_at_will),
        cmocka_unit_test(whole_sphere_as_a_lens_rotates_without_a_line_or_a_hole),
        cmocka_unit_test(seams_lie_in_the_middle_of_the_overlap),
        cmocka_unit_test(what_no_lens_sees_is_black),
        cmocka_unit_test(nothing_is_read_from_outside_a_crop),
        cmocka_unit_test(absurd_lenses_give_their_pixels_or_black),
        cmocka_unit_test(thin_lens_is_not_shrunk_out_of_shape),
        cmocka_unit_test(each_frame_is_stitched_from_its_own_images),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
