/* How lenses are read: without aliasing, by a cubic, at ten bits, and never outside a crop. */
#include "base/arith.h"
#include "stitch/fixture.h"

#include <math.h>
#include <stdlib.h>

/* One lens has the whole sphere, so that what is drawn on it is the panorama. */
static fwr_rig *sphere_rig(int width) {
    return rig_from(test_text("p f2 w%d h%d v360\ni w%d h%d f4 v360 y0 p0 r0\n", width, width / 2,
                              width, width / 2));
}

static double wave(double x, double period) {
    return 128 + 100 * sin(2 * M_PI * x / period);
}

static picture stripes(int width, double period) {
    const picture image = picture_create(width, width / 2, FWR_GRAY8, NULL);

    for (size_t i = 0; i < image.size; i++)
        image.data[i] = i < (size_t)width ? (uint8_t)lround(wave((double)i + 0.5, period))
                                          : image.data[i - (size_t)width];
    return image;
}

/* The amplitude of the waves around the middle of the picture, which it destroys. */
static double amplitude_of(picture image) {
    const int width = image.format.width, count = width / 4, row = image.format.height / 2;
    double sum = 0;

    for (int x = (width - count) / 2; x < (width + count) / 2; x++)
        sum += pow(*picture_at(&image, 0, x, row) - 128.0, 2);
    picture_destroy(&image);
    return sqrt(2 * sum / count);
}

static void small_pictures_lose_what_is_too_fine_and_keep_the_rest(void **state) {
    /* Each has a quarter of the lens's resolution at its centre, but the last has a tenth. */
    const fwr_stitch_params cases[] = {
        *fwr_stitch_params(.width = 512),
        *fwr_stitch_params(.projection = FWR_PROJECTION_RECTILINEAR, .width = 164),
        *fwr_stitch_params(.projection = FWR_PROJECTION_RECTILINEAR, .width = 164, .moving = true),
        *fwr_stitch_params(.projection = FWR_PROJECTION_STEREOGRAPHIC, .width = 466, .height = 64,
                           .fov = 220, .interpolation = FWR_INTERPOLATION_CUBIC),
        *fwr_stitch_params(.width = 204),
    };
    fwr_rig *rig = sphere_rig(2048);
    picture fine = stripes(2048, 4.6), broad = stripes(2048, 128);
    (void)state;

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        fwr_stitch_params params = cases[i];

        params.rig = rig;
        const double left = amplitude_of(stitch_on(test_device(), &fine, 1, &params));
        const double kept = amplitude_of(stitch_on(test_device(), &broad, 1, &params));

        params.allow_aliasing = true;
        const double aliased = amplitude_of(stitch_on(test_device(), &fine, 1, &params));

        print_message("case %d: of 100, fine waves leave %.1f (%.1f unfiltered), broad ones %.1f\n",
                      i, left, aliased, kept);
        assert_true(left < 8 && aliased > 70 && kept > 90);
    }
    picture_destroy(&fine);
    picture_destroy(&broad);
    fwr_rig_destroy(rig);
}

static void cubic_reads_are_truer_to_fine_waves(void **state) {
    fwr_rig *rig = sphere_rig(256);
    picture image = stripes(256, 6);
    double worst[2] = {0};
    (void)state;

    for (fwr_interpolation kind = 0; kind <= FWR_INTERPOLATION_CUBIC; kind++) {
        picture stitched =
            stitch_on(test_device(), &image, 1,
                      fwr_stitch_params(.rig = rig, .width = 700, .interpolation = kind));

        for (int x = 10; x < 690; x++)
            worst[kind] = fmax(worst[kind], fabs(*picture_at(&stitched, 0, x, 100) -
                                                 wave((x + 0.5) * 256 / 700, 6)));
        picture_destroy(&stitched);
    }
    print_message("waves of 6 pixels are off by %.1f if linear, %.1f if cubic\n", worst[0],
                  worst[1]);
    assert_true(worst[0] > 10 && worst[1] < 4);
    picture_destroy(&image);
    fwr_rig_destroy(rig);
}

/* A ramp down the picture, with another slope in each channel. */
static double ramp(int channel, double share) {
    return 500 + (channel == 0 ? 61 : channel == 1 ? -37 : 23) * share;
}

static uint16_t *deep_at(const picture *image, int channel, int x, int y) {
    const size_t width = (size_t)image->format.width;
    uint16_t *luma = (void *)image->data;

    return channel ? luma + (image->format.height + y) * width + 2 * x + channel - 1
                   : luma + y * width + x;
}

static void assert_deep_ramp(const picture *image, const fwr_stitch_params *params) {
    picture stitched = stitch_on(test_device(), image, 1, params);
    double worst = 0;

    assert_int_equal(stitched.format.pixel, FWR_P010);
    for (int channel = 0; channel < 3; channel++) {
        for (int y = 0; y < picture_height(&stitched, channel); y++) {
            const double share =
                picture_coordinate(&stitched.format, channel, 1, y) / stitched.format.height;

            for (int x = 0; x < picture_width(&stitched, channel); x++) {
                const int sample = *deep_at(&stitched, channel, x, y);

                assert_int_equal(sample % 64, 0);
                worst = fmax(worst, fabs(sample / 64.0 - ramp(channel, share)));
            }
        }
    }
    /* The input and the picture are each rounded. By way of 8 bits it would be 2 or more. */
    if (worst > 1.05)
        fail_msg("%d wide: off by %.2f", stitched.format.width, worst);
    picture_destroy(&stitched);
}

static void ten_bits_stay_ten(void **state) {
    fwr_rig *rig = sphere_rig(800);
    picture image = picture_create(800, 400, FWR_P010, NULL);
    (void)state;

    for (int channel = 0; channel < 3; channel++) {
        for (int y = 0; y < picture_height(&image, channel); y++) {
            const long level =
                lround(ramp(channel, picture_coordinate(&image.format, channel, 1, y) / 400));

            for (int x = 0; x < picture_width(&image, channel); x++)
                *deep_at(&image, channel, x, y) = (uint16_t)(level << 6);
        }
    }
    assert_deep_ramp(&image, fwr_stitch_params(.rig = rig, .format = FWR_P010, .yaw = 33));
    assert_deep_ramp(&image, fwr_stitch_params(.rig = rig, .format = FWR_P010, .width = 300,
                                               .interpolation = FWR_INTERPOLATION_CUBIC));
    assert_deep_ramp(
        &image, fwr_stitch_params(.rig = rig, .format = FWR_P010, .width = 500, .moving = true));
    picture_destroy(&image);
    fwr_rig_destroy(rig);
}

/* Lenses of just 180° are used up to their very edges. Outside them all is white. */
static void wider_reads_stay_inside_the_crop(void **state) {
    const fwr_stitch_params cases[] = {
        *fwr_stitch_params(.interpolation = FWR_INTERPOLATION_CUBIC, .width = 900),
        *fwr_stitch_params(.width = 500),
        *fwr_stitch_params(.width = 100),
        *fwr_stitch_params(.projection = FWR_PROJECTION_RECTILINEAR, .width = 96, .yaw = 90,
                           .moving = true),
    };
    fwr_rig *rig = rig_from("p f2 w1024 h512 v360\n"
                            "i w1024 h512 f2 v360 y0 p0 r0 d-256 S0,512,0,512\n"
                            "i w1024 h512 f2 v360 y180 p0 r0 d256 S512,1024,0,512\n");
    picture image = picture_create(1024, 512, FWR_I420, NULL);
    (void)state;

    for (int channel = 0; channel < 3; channel++) {
        for (int y = 0; y < picture_height(&image, channel); y++) {
            for (int x = 0; x < picture_width(&image, channel); x++) {
                const double radius =
                    hypot(fmod(picture_coordinate(&image.format, channel, 0, x), 512) - 256,
                          picture_coordinate(&image.format, channel, 1, y) - 256);

                *picture_at(&image, channel, x, y) = radius < 256 ? 100 : 235;
            }
        }
    }
    for (int i = 0; i < FWR_COUNT(cases); i++) {
        fwr_stitch_params params = cases[i];
        int worst = 0;

        params.rig = rig;
        params.blend = FWR_BLEND_FEATHER;

        picture stitched = stitch_on(test_device(), &image, 1, &params);
        for (size_t at = 0; at < stitched.size; at++)
            worst = FWR_MAX(worst, abs(stitched.data[at] - 100));
        if (worst > 1)
            fail_msg("case %d is off by %d", i, worst);
        picture_destroy(&stitched);
    }
    picture_destroy(&image);
    fwr_rig_destroy(rig);
}

/* On noise, so that any sample that is read from the wrong place shows. */
static void device_agrees_with_plain_c(void **state) {
    static const fwr_pixel_format pixels[] = {FWR_NV12, FWR_I420, FWR_I422, FWR_P010};
    const fwr_stitch_params cases[] = {
        *fwr_stitch_params(.interpolation = FWR_INTERPOLATION_CUBIC, .width = 333, .pitch = 20),
        *fwr_stitch_params(.moving = true, .projection = FWR_PROJECTION_CUBEMAP, .width = 270),
        *fwr_stitch_params(.moving = true, .projection = FWR_PROJECTION_RECTILINEAR, .width = 75,
                           .fov = 110, .yaw = 70),
        /* In some cells neighbouring samples share their loads, and in others they cannot. */
        *fwr_stitch_params(.width = 290, .roll = 45, .allow_aliasing = true),
    };
    fwr_rig *rig = rig_from("p f2 w320 h160 v360\n"
                            "i w161 h161 f2 v200 y0 p0 r0 S0,161,0,161\n"
                            "i w161 h161 f3 v150 y170 p9 r30\n");
    fwr_device *plain = plain_device();
    (void)state;

    for (int i = 0; i < FWR_COUNT(pixels) * FWR_COUNT(cases); i++) {
        picture noise = picture_create(161, 161, pixels[i % FWR_COUNT(pixels)], NULL);
        fwr_stitch_params params = cases[i / FWR_COUNT(pixels)];
        const size_t step = noise.format.pixel == FWR_P010 ? 2 : 1;

        picture_fill_noise(&noise, (uint64_t)i + 1);
        params.rig = rig;
        params.format = noise.format.pixel;
        params.blend = FWR_BLEND_FEATHER;
        params.exposure = FWR_EXPOSURE_OFF;

        picture ours = stitch_on(test_device(), &noise, 1, &params);
        picture theirs = stitch_on(plain, &noise, 1, &params);
        double sum = 0;
        for (size_t at = step - 1; at < ours.size; at += step)
            sum += pow(ours.data[at] - theirs.data[at], 2);

        const double error = sqrt(sum * (double)step / (double)ours.size);
        print_message("case %d is %.2f levels from plain C\n", i, error);
        /* Texture units round a place to 1/256 of a sample, which on noise is a third of a level.
         */
        assert_true(error < (test_on_cuda() ? 0.5 : 0.12));
        picture_destroy(&ours);
        picture_destroy(&theirs);
        picture_destroy(&noise);
    }
    fwr_device_close(plain);
    fwr_rig_destroy(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_pictures_lose_what_is_too_fine_and_keep_the_rest),
        cmocka_unit_test(cubic_reads_are_truer_to_fine_waves),
        cmocka_unit_test(device_agrees_with_plain_c),
        cmocka_unit_test(ten_bits_stay_ten),
        cmocka_unit_test(wider_reads_stay_inside_the_crop),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
