/* Stitches samples of 16 bits, and lenses that are masked by their alpha. */
#include "base/arith.h"
#include "stitch/fixture.h"

#include <stdlib.h>

enum {
    SIDE = 160,
    WIDTH = 2 * SIDE,
    OPAQUE = 65535,
    GREY = 30001, /* between two codes of 8 bits, and of 10 */
    BLOCK = 8
};

static const fwr_blend blends[] = {FWR_BLEND_NONE, FWR_BLEND_FEATHER, FWR_BLEND_MULTIBAND,
                                   FWR_BLEND_FLOW};

/* They overlap from 60 to 120 degrees to either side. */
static const char back_to_back[] = "p f2 w320 h160 v360\n"
                                   "i w160 h160 f2 v240 y0 S0,160,0,160\n"
                                   "i w160 h160 f2 v240 y180 S0,160,0,160\n";

static uint16_t *samples_of(const picture *image) {
    return (uint16_t *)(void *)image->data;
}

static uint16_t *rgba_at(const picture *image, int x, int y) {
    return samples_of(image) + 4 * (y * image->format.width + x);
}

static picture filled(fwr_pixel_format pixel, int level) {
    const picture image = picture_create(SIDE, SIDE, pixel, NULL);

    for (size_t i = 0; i < image.size / 2; i++)
        samples_of(&image)[i] = (uint16_t)(pixel == FWR_RGBA64 && i % 4 == 3 ? OPAQUE : level);
    return image;
}

static void assert_near(int value, int expected, int tolerance) {
    if (abs(value - expected) > tolerance)
        fail_msg("a sample is %d, and not within %d of %d", value, tolerance, expected);
}

static void sixteen_bits_survive_every_blend(void **state) {
    static const fwr_pixel_format pixels[] = {FWR_YUV420P16, FWR_YUV422P16, FWR_YUV444P16,
                                              FWR_GRAY16, FWR_RGB48};
    fwr_rig *rig = rig_from(back_to_back);
    (void)state;

    for (int i = 0; i < FWR_COUNT(pixels) * FWR_COUNT(blends); i++) {
        picture lens = filled(pixels[i / FWR_COUNT(blends)], GREY);
        picture stitched =
            stitch_on(test_device(), &lens, 1,
                      fwr_stitch_params(.rig = rig, .blend = blends[i % FWR_COUNT(blends)]));

        assert_int_equal(stitched.format.pixel, lens.format.pixel);
        for (size_t at = 0; at < stitched.size / 2; at++)
            assert_near(samples_of(&stitched)[at], GREY, 4);
        picture_destroy(&lens);
        picture_destroy(&stitched);
    }
    fwr_rig_destroy(rig);
}

static void deep_chroma_keeps_its_resolution(void **state) {
    static const fwr_pixel_format pixels[] = {FWR_YUV422P16, FWR_YUV444P16, FWR_RGB48};
    fwr_rig *rig = rig_from("p f2 w256 h128 v360\ni w256 h128 f4 v360\n");
    (void)state;

    /* Each pixel maps to itself. Samples alternate along rows and columns by less than an 8-bit
     * level. */
    for (int i = 0; i < FWR_COUNT(pixels); i++) {
        picture lens = picture_create(256, 128, pixels[i], NULL);

        for (size_t at = 0; at < lens.size / 2; at++)
            samples_of(&lens)[at] = (uint16_t)(GREY + at % 2 * 90 + at / 128 % 7 * 20);

        picture stitched = stitch_on(test_device(), &lens, 1, fwr_stitch_params(.rig = rig));
        for (size_t at = 0; at < lens.size / 2; at++)
            assert_near(samples_of(&stitched)[at], samples_of(&lens)[at], 8);
        picture_destroy(&lens);
        picture_destroy(&stitched);
    }
    fwr_rig_destroy(rig);
}

/* Paints a rectangle red, and makes it transparent. */
static void hide(const picture *lens, int left, int top, int width, int height) {
    for (int i = 0; i < width * height; i++) {
        uint16_t *pixel = rgba_at(lens, left + i % width, top + i / width);

        pixel[0] = OPAQUE;
        pixel[1] = pixel[2] = pixel[3] = 0;
    }
}

static void hidden_pixels_never_show_and_other_lenses_fill_in(void **state) {
    fwr_rig *rig = rig_from(back_to_back);
    picture lenses[] = {filled(FWR_RGBA64, GREY), filled(FWR_RGBA64, GREY)};
    const fwr_stitch_params *cases[] = {
        fwr_stitch_params(.rig = rig, .blend = FWR_BLEND_NONE),
        fwr_stitch_params(.rig = rig, .blend = FWR_BLEND_FEATHER),
        fwr_stitch_params(.rig = rig),
        fwr_stitch_params(.rig = rig, .interpolation = FWR_INTERPOLATION_CUBIC),
        fwr_stitch_params(.rig = rig, .moving = true),
        fwr_stitch_params(.rig = rig, .width = 96),
    };
    (void)state;

    /* The middle, which only this lens sees; and from 72 degrees to the right across the seam. */
    hide(&lenses[0], SIDE / 2 - BLOCK, SIDE / 2 - BLOCK, 2 * BLOCK, 2 * BLOCK);
    hide(&lenses[0], 128, 40, SIDE - 128, 80);

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        picture stitched = stitch_on(test_device(), lenses, 2, cases[i]);
        const int width = stitched.format.width, height = stitched.format.height;

        assert_int_equal(rgba_at(&stitched, width / 2, height / 2)[3], 0);
        for (int at = 0; at < width * height; at++) {
            const uint16_t *pixel = rgba_at(&stitched, at % width, at / width);

            if (abs(at % width - width / 2) > width / 16)
                assert_near(pixel[3], OPAQUE, 1);
            /* At the very edge of the hole, luma and chroma may round to different sides. */
            for (int c = 0; c < 3; c++)
                assert_near(pixel[c], pixel[3] ? GREY : 0, pixel[3] == 1 ? GREY : 4);
        }
        picture_destroy(&stitched);
    }
    pictures_destroy(lenses, 2);
    fwr_rig_destroy(rig);
}

static void alpha_passes_through_the_rigs_photometry(void **state) {
    fwr_rig *rig = rig_from("p f2 w320 h160 v360\ni w160 h160 f3 v160 Eev1 Rt1\n");
    picture lens = filled(FWR_RGBA64, GREY);
    (void)state;

    for (int i = 0; i < SIDE * SIDE; i++)
        rgba_at(&lens, i % SIDE, i / SIDE)[3] = 12345;

    picture stitched = stitch_on(test_device(), &lens, 1, fwr_stitch_params(.rig = rig));
    assert_near(rgba_at(&stitched, WIDTH / 2, SIDE / 2)[1], 2 * GREY, 4);
    assert_near(rgba_at(&stitched, WIDTH / 2, SIDE / 2)[3], 12345, 1);
    assert_int_equal(rgba_at(&stitched, 0, SIDE / 2)[3], 0);
    picture_destroy(&lens);
    picture_destroy(&stitched);
    fwr_rig_destroy(rig);
}

static void opaque_picture_is_black_where_the_lens_is_hidden(void **state) {
    fwr_rig *rig = rig_from(back_to_back);
    picture lens = filled(FWR_RGBA64, GREY);
    (void)state;

    hide(&lens, SIDE / 2 - BLOCK, SIDE / 2 - BLOCK, 2 * BLOCK, 2 * BLOCK);
    picture stitched =
        stitch_on(test_device(), &lens, 1, fwr_stitch_params(.rig = rig, .format = FWR_RGB24));
    assert_int_equal(*picture_at(&stitched, 0, WIDTH / 2, SIDE / 2), 0);
    assert_int_equal(*picture_at(&stitched, 0, WIDTH / 2, SIDE / 4), 117);
    picture_destroy(&lens);
    picture_destroy(&stitched);
    fwr_rig_destroy(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sixteen_bits_survive_every_blend),
        cmocka_unit_test(deep_chroma_keeps_its_resolution),
        cmocka_unit_test(hidden_pixels_never_show_and_other_lenses_fill_in),
        cmocka_unit_test(alpha_passes_through_the_rigs_photometry),
        cmocka_unit_test(opaque_picture_is_black_where_the_lens_is_hidden),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
