/* Holds the mesh to the model that it interpolates, on random rigs: cells and layers are short cuts
 * that must change nothing. */
#include "stages/stitch/describe.h"
#include "stages/stitch/memory.h"
#include "stages/stitch/runner.h"
#include "stages/stitch/warp/tile.h"
#include "stitch/fixture.h"

#include <stdlib.h>

enum {
    RIGS = 40,
    MAX_LENSES = 6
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

typedef struct tally {
    long samples, traced, blended, strays;
    double worst; /* pixels */
} tally;

static fwr_vertex interpolate(const fwr_vertex *layer, int cell, fwr_xy within) {
    fwr_vertex sum = {0};

    for (int i = 0; i < 4; i++) {
        const fwr_vertex *corner = &layer[fwr_cell_corner(cell, i)];
        const float weight = (i % 2 ? within.x : 1 - within.x) * (i / 2 ? within.y : 1 - within.y);

        sum.point = (fwr_xy){sum.point.x + weight * corner->point.x,
                             sum.point.y + weight * corner->point.y};
        sum.score += weight * corner->score;
    }
    return sum;
}

/* Turns each lens's score into its share of the sample, and returns the greatest. */
static float share_out(float *scores, float fade) {
    float best = 0, total = 0, greatest = 0;

    for (int i = 0; i < MAX_LENSES; i++)
        best = fmaxf(best, scores[i]);
    for (int i = 0; i < MAX_LENSES; i++)
        total += scores[i] = best > 0 ? fwr_lens_weight(scores[i], fwr_least_score(best, fade)) : 0;
    for (int i = 0; total > 0 && i < MAX_LENSES; i++)
        greatest = fmaxf(greatest, scores[i] /= total);
    return total > 0 ? greatest : 1;
}

static void check_sample(const fwr_stitch_args *a, int index, int x, int y, tally *sum) {
    const fwr_stitch_plan *plan = &a->plan;
    const fwr_tile *tile = &a->mesh.tiles[index];
    const fwr_tile_area area = fwr_tile_area_of(plan, index);
    const int side = 1 << plan->cell_shift, cell = y / side * FWR_TILE_COLUMNS + x / side;
    const fwr_ray ray = fwr_geometry_ray(&a->geometry, 0, area.x + x + 0.5F, area.y + y + 0.5F);
    float exact[MAX_LENSES] = {0}, meshed[MAX_LENSES] = {0};
    fwr_hit hits[MAX_LENSES] = {0};

    for (int i = 0; i < plan->rig.lens_count; i++) {
        const fwr_per_ray claims = {fwr_best_claim(&plan->rig, ray)};
        fwr_hits traced;

        fwr_trace(a, i, &(fwr_rays){{ray.x}, {ray.y}, {ray.z}}, claims, 1, &traced);
        hits[i] = fwr_get_hit(plan, &traced, 0);
        exact[i] = hits[i].score;
        assert_true(exact[i] <= 0 || tile->candidates >> i & 1);
    }
    sum->samples++;
    sum->traced += tile->cells[cell] == FWR_TRACED_CELL;
    if (tile->cells[cell] == FWR_TRACED_CELL)
        return;

    for (int layer = 0; layer < tile->layer_count; layer++) {
        const fwr_hit *hit = &hits[tile->lenses[layer]];
        const fwr_vertex v =
            interpolate(a->mesh.vertices + fwr_layer_start(plan, index, layer), cell,
                        (fwr_xy){(x % side + 0.5F) / side, (y % side + 0.5F) / side});

        if (!(tile->cells[cell] >> layer & 1))
            continue;
        meshed[tile->lenses[layer]] = v.score;
        assert_true(hit->margin > -FWR_MESH_TOLERANCE);
        sum->worst = fmax(sum->worst, hypotf(v.point.x - hit->point.x, v.point.y - hit->point.y));
    }

    share_out(exact, plan->fade);
    sum->blended += share_out(meshed, plan->fade) < 1;
    for (int i = 0; i < MAX_LENSES; i++) {
        if (fabsf(exact[i] - meshed[i]) > 0.1F) {
            sum->strays++;
            break;
        }
    }
}

static void check_scene(const fwr_stitch_desc *desc, tally *sum) {
    fwr_device *device = test_device();
    fwr_stitch_memory memory = {0};
    fwr_stitch_plan plan = {0};

    assert_ok(fwr_stitch_plan_create(desc, &desc->source->format, &plan));
    assert_ok(fwr_stitch_memory_create(device, &plan, 1, &memory));

    fwr_stitch_args args = {.geometry = fwr_geometry_of(&desc->window, 0, 0, 0, 1)};
    fwr_stitch_memory_bind(&memory, 0, &args);
    fwr_stitch_cpu_run_pass(device, &(fwr_pass){FWR_PASS_mesh, 0, plan.tile_count}, &args);
    for (int index = 0; index < plan.tile_count; index++) {
        const fwr_tile_area area = fwr_tile_area_of(&plan, index);

        /* A fifth of the samples, on a lattice that touches every row and column. */
        for (int y = 0; y < area.height; y++) {
            for (int x = (2 * y + index) % 5; x < area.width; x += 5)
                check_sample(&args, index, x, y, sum);
        }
    }
    device->ops->free(device, FWR_MEMORY_DEVICE, memory.block);
    fwr_stitch_plan_destroy(&plan);
}

static void mesh_gives_what_the_lens_model_gives(void **state) {
    fwr_video source = {.format = {900, 700, FWR_NV12, {0}}};
    tally sum = {0};
    uint64_t seed = 1;
    (void)state;

    assert_ok(fwr_format_complete(&source.format));
    for (int i = 0; i < RIGS; i++) {
        const int width = i % 4 == 3 ? 2600 : 1200;
        const double step = 2 * FWR_PI / width;
        const char *text = "p f2 w100 h50 v360\n";
        const tally before = sum;

        for (int lens = 0; lens <= i % MAX_LENSES; lens++)
            text = test_text("%s%s", text, random_lens(&seed, lens));

        fwr_rig *rig = rig_from(text);
        check_scene(&(fwr_stitch_desc){.rig = rig,
                                       .window = {width, width / 2, -FWR_PI, -FWR_PI / 2, step,
                                                  step, FWR_PROJECTION_EQUIRECT},
                                       .source = &source,
                                       .pixel = FWR_NV12,
                                       .blend = i % 5 < 2 ? FWR_BLEND_NONE : FWR_BLEND_FEATHER},
                    &sum);
        fwr_rig_destroy(rig);

        /* Scores are interpolated too, which moves a seam by a part of a pixel. */
        if (sum.worst > 0.22 || sum.strays - before.strays > (sum.samples - before.samples) / 500)
            fail_msg("%.3f px off, %ld samples from other lenses, %d wide:\n%s", sum.worst,
                     sum.strays - before.strays, width, text);
    }
    print_message("%ld samples within %.3f px; %ld traced, %ld blended, %ld strays\n", sum.samples,
                  sum.worst, sum.traced, sum.blended, sum.strays);
    assert_in_range(sum.traced, sum.samples / 100, sum.samples / 2);
    assert_true(sum.blended > sum.samples / 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mesh_gives_what_the_lens_model_gives),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
