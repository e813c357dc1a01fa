/* Calibration on real photographs, from a field of view of 190 degrees alone, against the rigs that
 * were made in Hugin.
 *
 * Every other sector of each lens is held out: blacked out and masked before the fit. Both rigs are
 * then evaluated on those sectors of the originals only. */
#include "calibrate/synthetic.h"
#include "rig/calibrate/pyramid.h"

#include <stdlib.h>
#include <string.h>

enum {
    SECTORS = 24,
    TILES = 180, /* around the seam */
    TILE_SIDE = 24,
};

#define SECTOR (2 * FWR_PI / SECTORS)
#define SAMPLE (2 * FWR_PI / TILES / TILE_SIDE)

static fwr_image load(const char *name) {
    const char *path = test_shared(name);
    fwr_pipeline *pipeline = fwr_pipeline_create(test_device(), NULL);
    fwr_port *output =
        fwr_add_output(pipeline, fwr_add_decoder(pipeline, fwr_decoder_params(.url = path)),
                       fwr_output_params(.format = FWR_I420));
    fwr_port_info *video = fwr_port_info(.width = 0);

    assert_ok(fwr_pipeline_start(pipeline));
    assert_ok(fwr_port_describe(output, video));

    fwr_image image = {.data = {malloc(fwr_image_size(FWR_I420, video->width, video->height))}};
    assert_ok(fwr_pull_into(output, &image, FWR_SECONDS(100)));
    fwr_pipeline_destroy(pipeline);
    return image;
}

/* Sectors are centred on the axes, so the two lenses, which mirror each other, have the same. */
static bool is_held_out(const fwr_image *image, fwr_xy p) {
    const float angle = atan2f(p.y - image->height / 2.0F, p.x - image->width / 2.0F);

    return lround(angle / SECTOR) & 1;
}

static fwr_image hold_out(const fwr_image *image, fwr_rig *rig, int lens) {
    const size_t size = fwr_image_size(FWR_I420, image->width, image->height);
    const double cx = image->width / 2.0, cy = image->height / 2.0;
    uint8_t *luma = malloc(size);

    assert_non_null(luma);
    memcpy(luma, image->data[0], size);
    for (int y = 0; y < image->height; y++)
        for (int x = 0; x < image->width; x++)
            if (is_held_out(image, (fwr_xy){x + 0.5F, y + 0.5F}))
                luma[y * image->width + x] = 0;

    for (int i = 1; i < SECTORS; i += 2) {
        const double from = (i - 0.5) * SECTOR, to = (i + 0.5) * SECTOR;
        double points[3][2] = {{cx, cy},
                               {cx + 2 * cx * cos(from), cy + 2 * cx * sin(from)},
                               {cx + 2 * cx * cos(to), cy + 2 * cx * sin(to)}};

        assert_ok(
            fwr_rig_add_mask(rig, &(fwr_mask){.lens = lens, .point_count = 3, .points = points}));
    }
    return (fwr_image){
        .data = {luma}, .width = image->width, .height = image->height, .format = FWR_I420};
}

typedef struct sums {
    double count, a, b, aa, bb, ab;
} sums;

static void add(sums *s, double a, double b) {
    *s = (sums){s->count + 1, s->a + a, s->b + b, s->aa + a * a, s->bb + b * b, s->ab + a * b};
}

static double correlation(const sums *s) {
    return (s->count * s->ab - s->a * s->b) /
           sqrt((s->count * s->aa - s->a * s->a) * (s->count * s->bb - s->b * s->b) + 1);
}

/* False unless both rigs have the ray in held-out sectors of both lenses, and inside the crops. */
static bool look_up(const fwr_rig_model models[2], const fwr_image images[2], fwr_ray ray,
                    double seen[2][2]) {
    for (int i = 0; i < 4; i++) {
        const fwr_lens_model *lens = &models[i / 2].lenses[i % 2];
        const fwr_image *image = &images[i % 2];
        const fwr_raster luma = {image->data[0], image->width,  1,
                                 image->width,   image->height, {1, 1}};
        fwr_xy p;

        if (!fwr_lens_project(lens, ray, &p) || fwr_area_margin(lens->area, p) < 0 ||
            !is_held_out(image, p))
            return false;
        seen[i / 2][i % 2] = fwr_raster_sample(&luma, p);
    }
    return true;
}

/* The NCC of the lenses within 3 degrees of the seam, for each rig: over all of it, and as the mean
 * of tiles of 2 degrees, which only fine detail can raise. */
static void measure_correlation(const fwr_rig_model models[2], const fwr_image images[2],
                                double whole[2], double tiled[2]) {
    sums all[2] = {0};
    int tiles = 0;

    for (int tile = 0; tile < 3 * TILES; tile++) {
        sums own[2] = {0};

        for (int i = 0; i < TILE_SIDE * TILE_SIDE; i++) {
            const int along = tile / 3 * TILE_SIDE + i / TILE_SIDE;
            const double across = ((tile % 3 - 1.5) * TILE_SIDE + i % TILE_SIDE) * SAMPLE;
            const fwr_ray ray = {cos(across) * cos(along * SAMPLE),
                                 cos(across) * sin(along * SAMPLE), sin(across)};
            double seen[2][2];

            if (!look_up(models, images, ray, seen))
                continue;
            for (int rig = 0; rig < 2; rig++) {
                add(&own[rig], seen[rig][0], seen[rig][1]);
                add(&all[rig], seen[rig][0], seen[rig][1]);
            }
        }
        if (2 * own[0].count < TILE_SIDE * TILE_SIDE)
            continue;
        tiles++;
        for (int rig = 0; rig < 2; rig++)
            tiled[rig] += correlation(&own[rig]);
    }

    assert_true(tiles > 150);
    for (int rig = 0; rig < 2; rig++) {
        whole[rig] = correlation(&all[rig]);
        tiled[rig] /= tiles;
    }
}

static void compare_with_hugin(const char *front, const char *back, const char *given) {
    const fwr_image images[2] = {load(front), load(back)};
    double whole[2], tiled[2] = {0, 0};
    fwr_rig *ideal, *rigs[2];
    fwr_rig_model models[2];

    assert_ok(fwr_rig_dual_fisheye(fwr_dual_fisheye_params(.fov = 190, .width = images[0].width,
                                                           .height = images[0].height, .images = 2),
                                   &ideal));
    const fwr_image shown[2] = {hold_out(&images[0], ideal, 0), hold_out(&images[1], ideal, 1)};
    assert_ok(fwr_rig_calibrate(fwr_calibrate_params(.rig = ideal, .images = shown), rigs, NULL));
    assert_ok(fwr_rig_load(test_shared(given), NULL, &rigs[1]));

    for (int i = 0; i < 2; i++)
        assert_ok(fwr_rig_model_create(rigs[i], &(fwr_sampling){0}, 0, &models[i]));
    measure_correlation(models, images, whole, tiled);
    print_message("%s: correlation %.4f against %.4f; in tiles %.4f against %.4f\n", front,
                  whole[0], whole[1], tiled[0], tiled[1]);

    for (int i = 0; i < 2; i++) {
        fwr_rig_model_destroy(&models[i]);
        fwr_rig_destroy(rigs[i]);
        free(images[i].data[0]);
        free(shown[i].data[0]);
    }
    fwr_rig_destroy(ideal);
    assert_true(whole[0] >= whole[1]);
    assert_true(tiled[0] >= tiled[1]);
}

static void forest_correlates_as_well_as_with_its_rig(void **state) {
    (void)state;
    compare_with_hugin("samples/forest/front_1.jpg", "samples/forest/back_1.jpg",
                       "samples/forest/rig.pto");
}

static void sunlit_correlates_as_well_as_with_its_rig(void **state) {
    (void)state;
    compare_with_hugin("samples/sunlit/front.jpg", "samples/sunlit/back.jpg",
                       "samples/sunlit/rig.pto");
}

/* The camera stands on a bench. A fit to the bench has its lenses 5° from opposite. */
static void near_ground_does_not_tilt_a_pair_that_starts_too_narrow(void **state) {
    const fwr_image image = load("samples/square/dual.png"), images[2] = {image, image};
    (void)state;

    for (int fov = 185; fov <= 205; fov += 5) {
        fwr_rig *ideal, *rig;

        assert_ok(fwr_rig_dual_fisheye(
            fwr_dual_fisheye_params(.fov = fov, .width = image.width, .height = image.height),
            &ideal));
        assert_ok(
            fwr_rig_calibrate(fwr_calibrate_params(.rig = ideal, .images = images), &rig, NULL));
        print_message("from %d°, a pitch of %.2f°\n", fov, rig->lenses[1].pitch);
        assert_true(fabs(rig->lenses[1].pitch) < 1.5);
        fwr_rig_destroy(rig);
        fwr_rig_destroy(ideal);
    }
    free(image.data[0]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forest_correlates_as_well_as_with_its_rig),
        cmocka_unit_test(sunlit_correlates_as_well_as_with_its_rig),
        cmocka_unit_test(near_ground_does_not_tilt_a_pair_that_starts_too_narrow),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
