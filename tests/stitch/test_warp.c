/* Holds every sample of a warp to the lens model, on random rigs: tiles, cubics and shortlists are
 * short cuts that must change nothing. */
#include "rig/warp/lens_weight.h"
#include "stages/stitch/warp/stitcher.h"
#include "stitch/fixture.h"

#include <stdlib.h>

enum {
    RIGS = 40,
    MAX_LENSES = 5
};

static double between(uint64_t *seed, double low, double high) {
    return low + (high - low) * test_random(seed) / UINT32_MAX;
}

static const char *random_lens(uint64_t *seed, int index) {
    static const int types[] = {0, 2, 3, 4, 8, 10, 20, 21};
    static const int widest[] = {140, 360, 250, 360, 179, 280, 240, 340};
    static const char *const fields[] = {"y", "p", "r", "a", "b", "c", "d", "e", "g", "t"};
    static const double spans[] = {180, 90, 180, 0.03, 0.1, 0.05, 60, 60, 20, 20};
    const unsigned type = test_random(seed) % 8;
    const char *text =
        test_text("i w900 h700 f%d v%f", types[type], between(seed, 0.5, 1) * widest[type]);

    for (int i = 0; i < FWR_COUNT(fields); i++)
        text = test_text("%s %s%f", text, fields[i], between(seed, -spans[i], spans[i]));
    text = test_text("%s %s\n", text, test_random(seed) % 2 ? "S51,860,-40,730" : "");

    if (test_random(seed) % 3)
        return text;
    text = test_text("%sk i%d t%u p\"", text, index, test_random(seed) % 2);
    for (int i = 0; i < 10; i++)
        text = test_text("%s%.0f ", text, between(seed, -50, 900));
    return test_text("%s\"\n", text);
}

/* Turns alphas, each over those before it, into shares of the sample. */
static void to_shares(const uint8_t *alphas, int count, double *shares) {
    double left = 1;

    for (int i = count - 1; i >= 0; i--) {
        shares[i] = left * alphas[i] / FWR_OPAQUE;
        left -= shares[i];
    }
}

typedef struct tally {
    long samples, listed, blended, strays;
    double worst; /* pixels */
} tally;

static void check_sample(const fwr_geometry *geometry, const fwr_warp *warp, int index, int x,
                         int y, tally *sum) {
    const fwr_tile tile = fwr_tile_of(geometry->grid, index);
    const fwr_warp_grid *grid = &geometry->grid[tile.grid];
    const fwr_ray ray = fwr_geometry_ray(geometry, grid, (float)(tile.x + x), (float)(tile.y + y));
    uint8_t exact[MAX_LENSES] = {0}, stored[MAX_LENSES] = {0};
    fwr_sight sights[MAX_LENSES] = {0};
    fwr_xy points[MAX_LENSES] = {0};
    double shares[2][MAX_LENSES];

    for (int i = 0; i < geometry->lens_count; i++) {
        const bool drawn = fwr_lens_project(&geometry->lenses[i], ray, &points[i]);

        sights[i] = fwr_lens_sight(&geometry->lenses[i], geometry->mask_data, drawn, points[i]);
    }
    fwr_share_out(sights, geometry->lens_count, geometry->fade, exact);

    for (const fwr_layer *layer = fwr_warp_tile(warp, index); layer && layer->lens != FWR_NO_LENS;
         layer = fwr_layer_next(warp, layer)) {
        const uint8_t *alphas = fwr_warp_at(warp, layer->alphas);
        const fwr_xy place = fwr_layer_place(warp, layer, x, y);
        const fwr_xy point =
            fwr_area_clamp(&geometry->lenses[layer->lens].area[tile.grid], points[layer->lens]);

        stored[layer->lens] = layer->alphas ? alphas[y * FWR_TILE_WIDTH + x] : FWR_OPAQUE;
        sum->listed += layer->places != 0;
        sum->blended += stored[layer->lens] % FWR_OPAQUE != 0;
        if (exact[layer->lens])
            sum->worst =
                fmax(sum->worst, hypotf((place.x - grid->offset.x) / grid->scale.x - point.x,
                                        (place.y - grid->offset.y) / grid->scale.y - point.y));
    }

    to_shares(exact, geometry->lens_count, shares[0]);
    to_shares(stored, geometry->lens_count, shares[1]);
    for (int i = 0; i < geometry->lens_count; i++)
        sum->strays += fabs(shares[0][i] - shares[1][i]) > 0.05;
    sum->samples++;
}

static void check_scene(const fwr_geometry *geometry, tally *sum) {
    fwr_device *device = test_device();
    fwr_stitcher stitcher = {.stage.device = device, .geometry = *geometry};

    assert_ok(fwr_stitch_build(&stitcher));
    for (int index = 0; index < geometry->tile_count; index++) {
        const fwr_tile tile = fwr_tile_of(geometry->grid, index);

        /* A fifth of the samples, on a lattice that touches every row and column. */
        for (int y = 0; y < tile.height; y++) {
            for (int x = (2 * y + index) % 5; x < tile.width; x += 5)
                check_sample(geometry, stitcher.warp, index, x, y, sum);
        }
    }
    device->ops->free(device, FWR_MEMORY_DEVICE, stitcher.warp);
}

static void warp_gives_what_the_lens_model_gives(void **state) {
    const fwr_sampling chroma = {2, 2, {0.5F, 1}};
    tally sum = {0};
    uint64_t seed = 1;
    (void)state;

    for (int i = 0; i < RIGS; i++) {
        const int width = i % 4 == 3 ? 1800 : 700;
        const char *text = "p f2 w100 h50 v360\n";
        const long strays = sum.strays;
        fwr_geometry geometry;

        for (int lens = 0; lens <= i % MAX_LENSES; lens++)
            text = test_text("%s%s", text, random_lens(&seed, lens));

        fwr_rig *rig = rig_from(text);
        const double step = 2 * FWR_PI / width;
        assert_ok(fwr_geometry_create(
            &(fwr_geometry_params){.rig = rig,
                                   .window = {width, width / 2, -FWR_PI, -FWR_PI / 2, step, step,
                                              FWR_PROJECTION_EQUIRECT},
                                   .source_chroma = chroma,
                                   .picture_chroma = chroma,
                                   .feather = i % 3 != 0},
            &geometry));
        check_scene(&geometry, &sum);
        fwr_geometry_destroy(&geometry);
        fwr_rig_destroy(rig);

        /* A cubic's error may put a sample that is right on an edge on its other side. */
        if (sum.worst > 0.1 || sum.strays - strays > 20)
            fail_msg("%.3f px off, %ld samples from other lenses, %d wide:\n%s", sum.worst,
                     sum.strays - strays, width, text);
    }
    print_message("%ld samples within %.3f px; %ld listed, %ld blended, %ld strays\n", sum.samples,
                  sum.worst, sum.listed, sum.blended, sum.strays);
    assert_in_range(sum.listed, sum.samples / 100, sum.samples * 3 / 4);
    assert_true(sum.blended > sum.samples / 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(warp_gives_what_the_lens_model_gives),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
