/* Flow removes parallax, steadily, with any number of lenses; and flare changes no colour. */
#include "base/arith.h"
#include "blend/ray_tracer.h"

#include <math.h>
#include <string.h>

#define PLAIN_CUT .blend = FWR_BLEND_NONE, .exposure = FWR_EXPOSURE_OFF

enum {
    SIDE = 560,
    HEIGHT = 500
};

/* 3 cm apart. */
static const camera pair[] = {{.fov = 200, .reach = 0.015},
                              {.fov = 200, .yaw = 180, .reach = 0.015}};

static fwr_rig *pair_rig(void) {
    return rig_from(rig_text(pair, 2, SIDE, 2 * HEIGHT, NULL));
}

/* A head of 20 cm. */
static world head_at(double longitude, double latitude, double metres) {
    const vector d = direction_of(longitude, latitude);

    return (world){.ball = {d.x * metres, d.y * metres, d.z * metres}, .radius = 0.1};
}

/* The error around the ball, as a percentage of a plain cut's. */
static double score_of(const world *scene, const picture *images, int count, const fwr_rig *rig,
                       picture stitched) {
    picture p[] = {
        stitched, render(scene, &(camera){0}, HEIGHT, FWR_NV12),
        stitch_on(test_device(), images, count, fwr_stitch_params(.rig = rig, PLAIN_CUT))};
    const double score = 100 * error_around(&p[0], &p[1], scene->ball, 14) /
                         error_around(&p[2], &p[1], scene->ball, 14);

    pictures_destroy(p, FWR_COUNT(p));
    return score;
}

static double score_alone(const world *scene, const camera *lenses, int count, int side,
                          fwr_blend blend) {
    fwr_rig *rig = rig_from(rig_text(lenses, count, side, 2 * HEIGHT, NULL));
    picture images[6];

    for (int i = 0; i < count; i++)
        images[i] = render(scene, &lenses[i], side, FWR_NV12);

    const double score = score_of(
        scene, images, count, rig,
        stitch_on(test_device(), images, count, fwr_stitch_params(.rig = rig, .blend = blend)));
    pictures_destroy(images, count);
    fwr_rig_destroy(rig);
    return score;
}

static void default_halves_the_error_of_a_near_head(void **state) {
    /* Also on a pole, and where a seam's columns start and end. */
    const world scenes[] = {head_at(90, 0, 0.3), head_at(-92, 0, 0.5), head_at(0, 90, 0.5),
                            head_at(90, -40, 1)};
    (void)state;

    for (int i = 0; i < FWR_COUNT(scenes); i++) {
        const double flow = score_alone(&scenes[i], pair, 2, SIDE, FWR_BLEND_AUTO);

        print_message("case %d: %.0f%% of a plain cut's error\n", i, flow);
        assert_true(flow < 50);
    }
    assert_true(score_alone(&scenes[1], pair, 2, SIDE, FWR_BLEND_MULTIBAND) > 90);
}

static void six_lenses_meet_on_a_near_head(void **state) {
    camera lenses[] = {{.yaw = 0},   {.yaw = 90},   {.yaw = 180},
                       {.yaw = -90}, {.pitch = 90}, {.pitch = -90}};
    const world scenes[] = {head_at(45, 0, 0.5), head_at(180, 45, 0.5)};
    (void)state;

    for (int i = 0; i < FWR_COUNT(lenses); i++)
        lenses[i].fov = 125, lenses[i].reach = 0.02;

    /* A seam's lenses meet midway between them, which is not the rig's centre. */
    for (int i = 0; i < FWR_COUNT(scenes); i++) {
        const double flow = score_alone(&scenes[i], lenses, 6, 400, FWR_BLEND_FLOW);

        print_message("case %d: %.0f%% of a plain cut's error\n", i, flow);
        assert_true(flow < 70);
    }
}

/* At 60 degrees a second. */
static void head_that_crosses_the_seam_is_stitched_as_well_as_at_rest(void **state) {
    fwr_rig *rig = pair_rig();
    stitch_session t = {0};
    double worst = -100;
    (void)state;

    for (int frame = 0; frame < 12; frame++) {
        const world scene = head_at(78 + 2 * frame, 10 + 0.5 * frame, 0.5);
        picture images[] = {render(&scene, &pair[0], SIDE, FWR_NV12),
                            render(&scene, &pair[1], SIDE, FWR_NV12)};

        if (frame == 0)
            t = session_start(images, 2, fwr_stitch_params(.rig = rig));
        worst =
            fmax(worst,
                 score_of(&scene, images, 2, rig, session_frame(&t, images)) -
                     score_of(&scene, images, 2, rig,
                              stitch_on(test_device(), images, 2, fwr_stitch_params(.rig = rig))));
        pictures_destroy(images, 2);
    }
    print_message("at worst %.1f points more than at rest\n", worst);
    assert_true(worst < 10);
    session_end(&t);
    fwr_rig_destroy(rig);
}

typedef struct change {
    double pixels, levels;
} change;

/* The greatest shift across a seam, and change of level, that least squares find in a patch. */
static change change_between(const picture *a, const picture *b) {
    enum {
        PATCH = 50
    };
    change worst = {0, 0};

    for (int n = 0; n < 2 * HEIGHT / PATCH * (HEIGHT / PATCH - 2); n++) {
        const int left = n % (2 * HEIGHT / PATCH) * PATCH,
                  top = (n / (2 * HEIGHT / PATCH) + 1) * PATCH;
        double slopes = 0, squares = 0, differences = 0, products = 0;

        for (int i = 0; i < PATCH * PATCH; i++) {
            const int at = (top + i / PATCH) * 2 * HEIGHT + left + i % PATCH;
            const double slope =
                (a->data[at + 1] + b->data[at + 1] - a->data[at - 1] - b->data[at - 1]) / 4.0;
            const double difference = b->data[at] - a->data[at];

            slopes += slope, squares += slope * slope;
            differences += difference, products += slope * difference;
        }

        const double spread = squares - slopes * slopes / (PATCH * PATCH);
        if (spread > 3 * PATCH * PATCH)
            worst.pixels = fmax(worst.pixels,
                                fabs(products - slopes * differences / (PATCH * PATCH)) / spread);
        worst.levels = fmax(worst.levels, fabs(differences) / (PATCH * PATCH));
    }
    return worst;
}

static void still_scene_with_noise_holds_still(void **state) {
    const world scene = head_at(90, 0, 0.5);
    fwr_rig *rig = pair_rig();
    picture clean[2], noisy[2], last = {0};
    change worst = {0, 0};
    uint64_t seed = 3;
    (void)state;

    for (int i = 0; i < 2; i++) {
        clean[i] = render(&scene, &pair[i], SIDE, FWR_NV12);
        noisy[i] = picture_create(SIDE, SIDE, FWR_NV12, &clean[i].format.color);
    }

    stitch_session t = session_start(clean, 2, fwr_stitch_params(.rig = rig));
    for (int frame = 0; frame < 15; frame++) {
        for (size_t i = 0; i < 2 * noisy[0].size; i++)
            noisy[i % 2].data[i / 2] =
                (uint8_t)(clean[i % 2].data[i / 2] + test_random(&seed) % 5 - 2);

        const picture next = session_frame(&t, noisy);
        if (frame > 0) {
            const change now = change_between(&last, &next);

            worst = (change){fmax(worst.pixels, now.pixels), fmax(worst.levels, now.levels)};
        }
        picture_destroy(&last);
        last = next;
    }
    print_message("the worst patch moves by %.3f px and %.2f levels\n", worst.pixels, worst.levels);
    assert_true(worst.pixels > 0 && worst.pixels < 0.1 && worst.levels < 0.5);

    session_end(&t);
    picture_destroy(&last);
    pictures_destroy(clean, 2);
    pictures_destroy(noisy, 2);
    fwr_rig_destroy(rig);
}

/* Nothing in the world is darker than level 50, and the outer half degree of each lens is black. */
static void object_too_near_to_match_shows_no_rim(void **state) {
    const world scene = head_at(90, 0, 0.16);
    fwr_rig *rig = pair_rig();
    picture p[3];
    (void)state;

    for (int i = 0; i < 2; i++) {
        p[i] = render(&scene, &pair[i], SIDE, FWR_GRAY8);
        for (int at = 0; at < SIDE * SIDE; at++) {
            const int x = at % SIDE, y = at / SIDE;

            if (hypot(x + 0.5 - SIDE / 2.0, y + 0.5 - SIDE / 2.0) > SIDE / 2.0 * 0.995)
                p[i].data[at] = 0;
        }
    }
    p[2] = stitch_on(test_device(), p, 2, fwr_stitch_params(.rig = rig));
    for (size_t at = 0; at < p[2].size; at++)
        assert_in_range(p[2].data[at], 40, 255);
    pictures_destroy(p, FWR_COUNT(p));
    fwr_rig_destroy(rig);
}

static rgb ground_of(const picture *panorama, int left) {
    rgb mean = {0};

    for (int i = 0; i < 40 * 40; i++) {
        for (int c = 0; c < 3; c++)
            mean.c[c] +=
                pixel_at(panorama, left + i % 40, HEIGHT * 6 / 10 + i / 40).c[c] / (40 * 40);
    }
    return mean;
}

static void flare_under_a_blue_sky_leaves_grey_grey(void **state) {
    const world scene = {.outdoors = true};
    camera lenses[] = {pair[0], pair[1]};
    fwr_rig *rig = pair_rig();
    (void)state;

    lenses[0].veil = 0.06;
    picture p[4] = {render(&scene, &lenses[0], SIDE, FWR_RGB24),
                    render(&scene, &lenses[1], SIDE, FWR_RGB24),
                    render(&scene, &(camera){0}, HEIGHT, FWR_RGB24)};
    p[3] = stitch_on(test_device(), p, 2, fwr_stitch_params(.rig = rig));

    const rgb ours = ground_of(&p[3], 0), truth = ground_of(&p[2], 0);
    const double step = worst_step(&p[3], &p[2], 30, 150);
    print_message("grey %.1f is %.1f, %.1f, %.1f; a step of %.1f\n", truth.c[0], ours.c[0],
                  ours.c[1], ours.c[2], step);
    for (int c = 0; c < 3; c++)
        assert_true(fabs(ours.c[c] - truth.c[c]) < 2);
    assert_true(step < 4);
    pictures_destroy(p, FWR_COUNT(p));
    fwr_rig_destroy(rig);
}

static picture stitch_with_shutter(const picture *images, const fwr_rolling_shutter *shutter) {
    fwr_rig *rig = pair_rig();
    fwr_pipeline *pipeline = fwr_pipeline_create(test_device(), NULL);
    fwr_port *lenses[] = {add_input_like(pipeline, &images[0].format),
                          add_input_like(pipeline, &images[1].format)};
    fwr_port *stitcher = fwr_add_stitch(pipeline, lenses, 2,
                                        fwr_stitch_params(.rig = rig, .moving = true, .yaw = 40));
    fwr_port *output = fwr_add_output(pipeline, stitcher, NULL);
    fwr_frame *frame;

    start_pipeline(pipeline);
    assert_ok(fwr_borrow(lenses[0], FWR_SECONDS(100), &frame));
    assert_ok(fwr_frame_fill(frame, &(fwr_image){.data = {images[0].data}}));
    assert_status(fwr_frame_set_rolling_shutter(frame, stitcher, &(fwr_rolling_shutter){15, 15, 0}),
                  FWR_ERR_USAGE);
    assert_status(fwr_frame_set_rolling_shutter(frame, stitcher, &(fwr_rolling_shutter){0, NAN, 0}),
                  FWR_ERR_USAGE);
    assert_ok(fwr_frame_set_rolling_shutter(frame, stitcher, shutter));
    assert_ok(fwr_frame_set_view(frame, stitcher, &(fwr_view){0}));
    assert_ok(fwr_submit(frame));
    assert_ok(fwr_push(lenses[1], &(fwr_image){.data = {images[1].data}}, FWR_SECONDS(100)));

    const picture stitched = pull_picture(output);
    fwr_pipeline_destroy(pipeline);
    fwr_rig_destroy(rig);
    return stitched;
}

static void rolling_shutter_is_removed(void **state) {
    const fwr_rolling_shutter turn = {5, -3, 4};
    camera lenses[] = {pair[0], pair[1]};
    picture p[5];
    (void)state;

    for (int i = 0; i < 2; i++) {
        lenses[i].turn = turn;
        p[i] = render(&(world){0}, &lenses[i], SIDE, FWR_NV12);
    }
    p[2] = render(&(world){0}, &(camera){0}, HEIGHT, FWR_NV12);
    p[3] = stitch_with_shutter(p, &turn);
    p[4] = stitch_with_shutter(p, &(fwr_rolling_shutter){0});

    const double removed = error_around(&p[3], &p[2], (vector){0}, 180),
                 left = error_around(&p[4], &p[2], (vector){0}, 180);
    print_message("%.2f levels off, and %.2f if it is left\n", removed, left);
    assert_true(removed < 1.5 && left > 5);
    pictures_destroy(p, FWR_COUNT(p));
}

static void device_agrees_with_the_plain_c_kernels(void **state) {
    const world scene = head_at(90, 20, 0.5);
    fwr_device *plain = plain_device();
    fwr_rig *rig = pair_rig();
    picture p[4] = {render(&scene, &pair[0], SIDE, FWR_NV12),
                    render(&scene, &pair[1], SIDE, FWR_NV12)};
    (void)state;

    p[2] = stitch_on(test_device(), p, 2, fwr_stitch_params(.rig = rig));
    p[3] = stitch_on(plain, p, 2, fwr_stitch_params(.rig = rig));

    const double psnr = test_psnr(p[2].data, p[3].data, p[2].size);
    print_message("%.1f dB\n", psnr);
    assert_true(psnr >= 50);
    pictures_destroy(p, FWR_COUNT(p));
    fwr_rig_destroy(rig);
    fwr_device_close(plain);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(default_halves_the_error_of_a_near_head),
        cmocka_unit_test(six_lenses_meet_on_a_near_head),
        cmocka_unit_test(head_that_crosses_the_seam_is_stitched_as_well_as_at_rest),
        cmocka_unit_test(still_scene_with_noise_holds_still),
        cmocka_unit_test(object_too_near_to_match_shows_no_rim),
        cmocka_unit_test(flare_under_a_blue_sky_leaves_grey_grey),
        cmocka_unit_test(rolling_shutter_is_removed),
        cmocka_unit_test(device_agrees_with_the_plain_c_kernels),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
