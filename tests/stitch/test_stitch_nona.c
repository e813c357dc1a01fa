/* Compares stitched pictures with what Hugin's nona renders from the same rig. */
#include "base/arith.h"
#include "stitch/fixture.h"
#include "stitch/oracle.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FOREST_WIDTH = 5120,
    FOREST_HEIGHT = 2560,
    /* Every third row is compared, which keeps the oracle's answer small. */
    ROW_STEP = 3,
    FOREST_SAMPLES = FOREST_WIDTH * FWR_DIV_UP(FOREST_HEIGHT, ROW_STEP),

    MASKED_WIDTH = 1200,
    MASKED_HEIGHT = 600,
    MASKED_SAMPLES = MASKED_WIDTH * MASKED_HEIGHT
};

/* Gives the two layers of `rig.pto` as RGBA, one after the other. */
static const char render[] = "nona -z NONE -m TIFF_m -o layer rig.pto && "
                             "ffmpeg -v error -y -i layer%04d.tif -f rawvideo -pix_fmt rgba answer";

/* The luma, as JPEG defines it, where just one layer has a pixel; zero elsewhere. */
static void keep_lone_luma(const char *answer, size_t answer_size, void *bytes, size_t size) {
    const size_t layer = (size_t)4 * FOREST_WIDTH * FOREST_HEIGHT;

    assert_int_equal(answer_size, 2 * layer);
    for (size_t i = 0; i < size; i++) {
        const uint8_t *first = (const uint8_t *)answer +
                               4 * (i / FOREST_WIDTH * ROW_STEP * FOREST_WIDTH + i % FOREST_WIDTH);
        const uint8_t *rgb = first[3] ? first : first + layer;
        const long luma = lround(0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2]);

        ((uint8_t *)bytes)[i] = !first[3] == !first[layer + 3] ? 0 : (uint8_t)FWR_MAX(luma, 1);
    }
}

static picture stitch_forest(fwr_device *device) {
    return stitch_files(device, test_shared("samples/forest/rig.pto"),
                        fwr_stitch_params(.width = FOREST_WIDTH, FEATHERED));
}

static void forest_is_as_nona_renders_it_outside_the_overlaps(void **state) {
    static uint8_t theirs[FOREST_SAMPLES], ours[FOREST_SAMPLES];
    const char *folder = test_shared("samples/forest");
    size_t count = 0;
    (void)state;

    test_must_run("cd '%s' && cat front_1.jpg >'%s' && cat back_1.jpg >'%s' && "
                  "sed 's/^p f2 w3200 h1600/p f2 w%d h%d/; s/^m i0/m i5/' rig.pto >'%s'",
                  folder, test_scratch("front_1.jpg"), test_scratch("back_1.jpg"), FOREST_WIDTH,
                  FOREST_HEIGHT, test_scratch("rig.pto"));
    oracle_ask(&(oracle_question){.program = "nona",
                                  .command = render,
                                  .inputs = {test_scratch("rig.pto"), test_scratch("front_1.jpg"),
                                             test_scratch("back_1.jpg")},
                                  .digest = keep_lone_luma,
                                  .size = sizeof theirs},
               theirs);

    picture stitched = stitch_forest(test_device());
    assert_int_equal(stitched.format.height, FOREST_HEIGHT);
    assert_int_equal(stitched.format.color.range, FWR_RANGE_FULL);
    for (int i = 0; i < FOREST_SAMPLES; i++) {
        if (!theirs[i])
            continue;
        ours[count] = *picture_at(&stitched, 0, i % FOREST_WIDTH, i / FOREST_WIDTH * ROW_STEP);
        theirs[count++] = theirs[i];
    }
    picture_destroy(&stitched);

    const double psnr = test_psnr(ours, theirs, count);
    print_message("%.1f dB from nona, on %zu samples\n", psnr, count);
    assert_true(count > FOREST_SAMPLES / 2);
    assert_true(psnr >= 38);
}

static void forest_is_as_the_plain_c_kernels_stitch_it(void **state) {
    test_shared("samples/forest");

    fwr_device *plain = plain_device();
    picture ours = stitch_forest(test_device()), reference = stitch_forest(plain);
    (void)state;

    assert_int_equal(ours.size, reference.size);
    const double psnr = test_psnr(ours.data, reference.data, ours.size);
    print_message("%.1f dB from plain C, at most %d levels\n", psnr,
                  picture_distance(&ours, &reference));
    assert_true(psnr >= 45);
    picture_destroy(&ours);
    picture_destroy(&reference);
    fwr_device_close(plain);
}

/* Its overlap is narrow and full of fine detail, so a small fault in matching moves much of it. */
static void forests_flow_is_that_of_the_plain_c_kernels(void **state) {
    const char *rig = test_shared("samples/forest/rig.pto");
    const fwr_stitch_params params = *fwr_stitch_params(.width = FOREST_WIDTH);
    fwr_device *plain = plain_device();
    picture ours = stitch_files(test_device(), rig, &params);
    picture reference = stitch_files(plain, rig, &params);
    (void)state;

    const double psnr = test_psnr(ours.data, reference.data, ours.size);
    print_message("with flow, %.1f dB from plain C\n", psnr);
    assert_true(psnr >= 40);
    picture_destroy(&ours);
    picture_destroy(&reference);
    fwr_device_close(plain);
}

/* A bit for each layer that has the pixel. */
static void keep_coverage(const char *answer, size_t answer_size, void *bytes, size_t size) {
    assert_int_equal(answer_size, size * 2 * 4);
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (answer[4 * i + 3] ? 1 : 0) | (answer[4 * (size + i) + 3] ? 2 : 0);
}

/* Whether nona's coverage is the same for some pixels around. */
static bool is_settled(const uint8_t *coverage, int x, int y, int around) {
    for (int dy = -around; dy <= around; dy++) {
        for (int dx = -around; dx <= around; dx++) {
            if (coverage[(y + dy) * MASKED_WIDTH + (x + dx + MASKED_WIDTH) % MASKED_WIDTH] !=
                coverage[y * MASKED_WIDTH + x])
                return false;
        }
    }
    return true;
}

static void crops_and_masks_leave_what_they_leave_in_nona(void **state) {
    /* Lens 0 has a concave mask, and a star whose outline winds twice around its middle. Lens 1
     * includes a piece of the overlap, on the side where lens 0 is the better. */
    static const char text[] = "p f2 w1200 h600 v360 n\"TIFF_m\"\nm i5\n"
                               "i w1600 h1600 f2 v230 y0 p0 r0 S40,1560,0,1600 n\"grey.pgm\"\n"
                               "i w1600 h1600 f3 v230 y180 p0 r20 S30,1580,200,1500 n\"grey.pgm\"\n"
                               "k i0 t0 p\"1000 500 1700 450 1700 900 1300 650 1050 950\"\n"
                               "k i0 t0 p\"600 400 776 943 315 607 885 607 424 943\"\n"
                               "k i1 t1 p\"1380 900 1560 880 1500 1100 1330 1080\"\n";
    static const int levels[] = {0, 100, 200};
    static uint8_t coverage[MASKED_SAMPLES];
    picture images[2];
    (void)state;

    test_must_run("{ echo P5 1600 1600 255; head -c 2560000 /dev/zero; } >'%s'",
                  test_scratch("grey.pgm"));
    oracle_ask(&(oracle_question){.program = "nona",
                                  .command = render,
                                  .inputs = {test_write("rig.pto", text, strlen(text))},
                                  .digest = keep_coverage,
                                  .size = sizeof coverage},
               coverage);

    fwr_rig *rig = rig_from(text);
    for (int i = 0; i < 2; i++) {
        images[i] = picture_create(1600, 1600, FWR_GRAY8, NULL);
        memset(images[i].data, levels[i + 1], images[i].size);
    }
    for (int turn = 0; turn < 3; turn++) {
        /* Lenses that are scaled down to the picture end 2 of their pixels sooner, and those are
         * larger. */
        const bool scaled = turn == 2;
        const fwr_blend blend = turn ? FWR_BLEND_FEATHER : FWR_BLEND_NONE;
        picture stitched =
            stitch_on(test_device(), images, 2,
                      fwr_stitch_params(.rig = rig, .blend = blend, .exposure = FWR_EXPOSURE_OFF,
                                        .allow_aliasing = !scaled));
        int seen[4] = {0};

        for (int i = 60 * MASKED_WIDTH; i < MASKED_SAMPLES - 60 * MASKED_WIDTH; i++) {
            const int value = stitched.data[i], x = i % MASKED_WIDTH, y = i / MASKED_WIDTH;
            const bool right = coverage[i] == 3 ? value >= levels[1] : value == levels[coverage[i]];

            if (!right && is_settled(coverage, x, y, scaled ? 7 : 3))
                fail_msg("pixel %d, %d is %d, where nona has the layers %d", x, y, value,
                         coverage[i]);
            seen[coverage[i]]++;
        }
        for (int i = 0; i < 4; i++)
            assert_true(seen[i] > 5000);
        picture_destroy(&stitched);
    }
    pictures_destroy(images, 2);
    fwr_rig_destroy(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forest_is_as_nona_renders_it_outside_the_overlaps),
        cmocka_unit_test(forest_is_as_the_plain_c_kernels_stitch_it),
        cmocka_unit_test(forests_flow_is_that_of_the_plain_c_kernels),
        cmocka_unit_test(crops_and_masks_leave_what_they_leave_in_nona),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
