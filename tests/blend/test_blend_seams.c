/* Seams go around near objects, anywhere on the sphere, and hold still. */
#include "base/arith.h"
#include "blend/ray_tracer.h"

#include <math.h>
#include <string.h>

enum {
    SIDE = 500,
    HEIGHT = 400
};

/* Lenses 3 cm apart, whose seam runs through the poles and along ±180°. */
static const camera lenses[] = {
    {.fov = 200, .yaw = -90, .reach = 0.015},
    {.fov = 200, .yaw = 90, .reach = 0.015, .loss = {{0.24, 0.3, 0.38}}}};

typedef struct set {
    world scene;
    fwr_rig *rig;
    picture images[2];
} set;

/* A ball of 8 cm, 1 m away. */
static set set_up(double longitude, double latitude) {
    set s = {.scene = {.ball = direction_of(longitude, latitude), .radius = 0.04},
             .rig = rig_from(rig_text(lenses, 2, SIDE, 2 * HEIGHT, NULL))};

    for (int i = 0; i < 2; i++)
        s.images[i] = render(&s.scene, &lenses[i], SIDE, FWR_NV12);
    return s;
}

static void strike(set *s) {
    pictures_destroy(s->images, 2);
    fwr_rig_destroy(s->rig);
}

/* What one lens alone shows, at its true brightness. */
static picture through_one(const set *s, int lens) {
    camera even = lenses[lens];

    even.loss = (rgb){0};
    fwr_rig *rig = rig_from(rig_text(&even, 1, SIDE, 2 * HEIGHT, NULL));
    picture image = render(&s->scene, &even, SIDE, FWR_NV12);
    const picture stitched = stitch_on(test_device(), &image, 1, fwr_stitch_params(.rig = rig));

    picture_destroy(&image);
    fwr_rig_destroy(rig);
    return stitched;
}

static void near_ball_comes_whole_from_one_lens(void **state) {
    /* Across ±180°, on a pole, and where a strip's columns start and end. */
    static const double places[][2] = {{180, 20}, {0, 90}, {0, 0}, {180, 0}};
    (void)state;

    for (int i = 0; i < FWR_COUNT(places); i++) {
        set s = set_up(places[i][0], places[i][1]);
        picture pictures[] = {
            through_one(&s, 0), through_one(&s, 1),
            stitch_on(test_device(), s.images, 2, fwr_stitch_params(.rig = s.rig, EVEN)),
            stitch_on(test_device(), s.images, 2,
                      fwr_stitch_params(.rig = s.rig, .blend = FWR_BLEND_FEATHER,
                                        .exposure = FWR_EXPOSURE_AUTO))};
        double errors[2];

        for (int k = 0; k < 2; k++)
            errors[k] = fmin(error_around(&pictures[2 + k], &pictures[0], s.scene.ball, 5),
                             error_around(&pictures[2 + k], &pictures[1], s.scene.ball, 5));
        print_message("at %g, %g: %.2f levels from one lens; feathered, %.2f\n", places[i][0],
                      places[i][1], errors[0], errors[1]);
        assert_true(errors[0] < errors[1] / 3);
        pictures_destroy(pictures, FWR_COUNT(pictures));
        strike(&s);
    }
}

static void still_scene_gives_the_same_picture_from_the_first_frame_on(void **state) {
    set s = set_up(0, 10);
    stitch_session t = session_start(s.images, 2, fwr_stitch_params(.rig = s.rig, EVEN));
    picture first = session_frame(&t, s.images);
    (void)state;

    for (int frame = 1; frame < 6; frame++) {
        picture next = session_frame(&t, s.images);

        assert_true(picture_distance(&first, &next) <= 1);
        assert_true(test_psnr(first.data, next.data, first.size) > 75);
        picture_destroy(&next);
    }
    session_end(&t);
    picture_destroy(&first);
    strike(&s);
}

/* The most by which the mean luma of a patch differs. Patches are about 7° each way. */
static double worst_patch(const picture *a, const picture *b) {
    enum {
        PATCH = 16
    };
    double worst = 0;

    for (int top = 0; top < HEIGHT; top += PATCH) {
        const int width = (int)(PATCH / sin((top + PATCH / 2.0) * M_PI / HEIGHT));

        for (int left = 0; left < 2 * HEIGHT; left += width) {
            double sum = 0;

            for (int i = 0; i < PATCH * width; i++) {
                const int at = (top + i / width) * 2 * HEIGHT + (left + i % width) % (2 * HEIGHT);

                sum += a->data[at] - b->data[at];
            }
            worst = fmax(worst, fabs(sum / (PATCH * width)));
        }
    }
    return worst;
}

/* The noise is a level up or down, as a codec leaves it; it moves the patches by itself too. */
static void noise_moves_neither_the_seam_nor_the_gains(void **state) {
    set s = set_up(0, 10);
    picture noisy[2], last = {0};
    stitch_session t = session_start(s.images, 2, fwr_stitch_params(.rig = s.rig, EVEN));
    uint64_t seed = 7;
    double worst = 0;
    (void)state;

    for (int i = 0; i < 2; i++)
        noisy[i] = picture_create(SIDE, SIDE, FWR_NV12, &s.images[i].format.color);
    for (int frame = 0; frame < 12; frame++) {
        for (size_t i = 0; i < 2 * noisy[0].size; i++)
            noisy[i % 2].data[i / 2] =
                (uint8_t)(s.images[i % 2].data[i / 2] + test_random(&seed) % 3 - 1);

        const picture next = session_frame(&t, noisy);
        if (frame > 0) {
            worst = fmax(worst, worst_patch(&last, &next));
            assert_true(error_around(&last, &next, s.scene.ball, 5) < 3);
        }
        picture_destroy(&last);
        last = next;
    }
    print_message("the worst patch moves by %.2f levels\n", worst);
    assert_true(worst < 0.5);

    session_end(&t);
    picture_destroy(&last);
    pictures_destroy(noisy, 2);
    strike(&s);
}

static void seam_gives_way_to_a_ball_that_arrives(void **state) {
    set empty = set_up(90, 0), s = set_up(0, -30);
    stitch_session t = session_start(s.images, 2, fwr_stitch_params(.rig = s.rig, EVEN));
    picture last = session_frame(&t, empty.images),
            alone[] = {through_one(&s, 0), through_one(&s, 1)};
    (void)state;

    for (int frame = 0; frame < 8; frame++) {
        picture_destroy(&last);
        last = session_frame(&t, s.images);
    }

    const double error = fmin(error_around(&last, &alone[0], s.scene.ball, 5),
                              error_around(&last, &alone[1], s.scene.ball, 5));
    print_message("after 8 frames, %.2f levels from one lens\n", error);
    assert_true(error < 5);

    session_end(&t);
    picture_destroy(&last);
    pictures_destroy(alone, 2);
    strike(&empty);
    strike(&s);
}

static void seam_never_takes_what_a_mask_leaves_out(void **state) {
    set s = set_up(90, 0);
    fwr_rig *rig = rig_from(test_text("%sk i0 t0 p\"430 200 499 190 499 300 445 310\"\n",
                                      rig_text(lenses, 2, SIDE, 2 * HEIGHT, NULL)));
    picture clean = stitch_on(test_device(), s.images, 2, fwr_stitch_params(.rig = rig, EVEN));
    (void)state;

    for (int y = 202; y < 300; y++) {
        const int left = 432 + 15 * (y - 200) / 110;

        memset(picture_at(&s.images[0], 0, left, y), 255, (size_t)(499 - left));
    }

    picture marked = stitch_on(test_device(), s.images, 2, fwr_stitch_params(.rig = rig, EVEN));
    assert_int_equal(picture_distance(&clean, &marked), 0);
    picture_destroy(&clean);
    picture_destroy(&marked);
    fwr_rig_destroy(rig);
    strike(&s);
}

static void device_agrees_with_the_plain_c_kernels(void **state) {
    set s = set_up(0, 40);
    fwr_device *plain = plain_device();
    picture ours = stitch_on(test_device(), s.images, 2, fwr_stitch_params(.rig = s.rig, EVEN));
    picture reference = stitch_on(plain, s.images, 2, fwr_stitch_params(.rig = s.rig, EVEN));
    const double psnr = test_psnr(ours.data, reference.data, ours.size);
    (void)state;

    print_message("%.1f dB, at most %d levels\n", psnr, picture_distance(&ours, &reference));
    assert_true(psnr >= 55);
    picture_destroy(&ours);
    picture_destroy(&reference);
    fwr_device_close(plain);
    strike(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(near_ball_comes_whole_from_one_lens),
        cmocka_unit_test(still_scene_gives_the_same_picture_from_the_first_frame_on),
        cmocka_unit_test(noise_moves_neither_the_seam_nor_the_gains),
        cmocka_unit_test(seam_gives_way_to_a_ball_that_arrives),
        cmocka_unit_test(seam_never_takes_what_a_mask_leaves_out),
        cmocka_unit_test(device_agrees_with_the_plain_c_kernels),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
