/* The arithmetic of turning a sound field: harmonics, interpolation, and the SA3D box. */
#include "ambisonics/harmonics.h"
#include "support/test.h"

#include "base/arith.h"
#include "media/metadata/ambisonic.h"
#include "media/output/view_history.h"
#include "rig/ray.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static fwr_view_matrix matrix_of(fwr_view view) {
    const fwr_rotation_double rotation = fwr_rotation_from_euler(view.yaw, view.pitch, view.roll);
    fwr_view_matrix matrix;

    memcpy(matrix.row, rotation.row, sizeof matrix.row);
    return matrix;
}

static double random_angle(uint64_t *seed, double limit) {
    return (test_random(seed) / 2147483648.0 - 1) * limit;
}

static fwr_view random_view(uint64_t *seed) {
    fwr_view view = {.yaw = random_angle(seed, 180)};

    view.pitch = random_angle(seed, 180);
    view.roll = random_angle(seed, 180);
    return view;
}

/* The largest error in any component, after a sound from `source` is turned by `view`. */
static double rotation_error(int order, const fwr_view_matrix *view, direction source,
                             direction expected) {
    fwr_sound_field field = {.order = order, .channels = (order + 1) * (order + 1)};
    fwr_sound_field_rotation rotation;
    double sample[FWR_MAX_AMBISONIC_COMPONENTS], worst = 0;

    for (int i = 0; i < field.channels; i++) {
        field.channel_of[i] = i;
        sample[i] = harmonic(i, source);
    }
    fwr_sound_field_rotation_of(view, order, &rotation);
    fwr_sound_field_rotate(&field, &rotation, &rotation, sample, 1);
    for (int i = 0; i < field.channels; i++) {
        assert_true(isfinite(sample[i]));
        worst = fmax(worst, fabs(sample[i] - harmonic(i, expected)));
    }
    return worst;
}

static void each_order_gives_the_harmonics_of_the_rotated_direction(void **state) {
    uint64_t seed = 1;
    double worst = 0;
    (void)state;

    for (int i = 0; i < 700; i++) {
        const fwr_view view = random_view(&seed), place = random_view(&seed);
        const fwr_view_matrix matrix = matrix_of(view);
        const direction source = direction_at(place.yaw, place.pitch / 2);

        worst = fmax(worst, rotation_error(1 + i % FWR_MAX_AMBISONIC_ORDER, &matrix, source,
                                           seen_from(view, source)));
    }
    printf("largest error: %.1e\n", worst);
    assert_true(worst < 1e-10);
}

static void a_reflection_mirrors_the_sound(void **state) {
    const fwr_view_matrix flip = {{{-1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    (void)state;

    assert_true(rotation_error(3, &flip, direction_at(50, 20), direction_at(-50, 20)) < 1e-10);
}

static void assert_is_view(fwr_view_matrix got, fwr_view view) {
    const fwr_view_matrix expected = matrix_of(view);

    for (int i = 0; i < 9; i++)
        assert_true(fabs(got.row[i / 3][i % 3] - expected.row[i / 3][i % 3]) < 1e-9);
}

static void interpolation_takes_the_shortest_way_at_constant_speed(void **state) {
    static const struct {
        fwr_view from, quarter, to;
    } cases[] = {{{.yaw = 170}, {.yaw = 175}, {.yaw = -170}},
                 {{.yaw = 10}, {.yaw = -34.9}, {.yaw = -169.6}},
                 {{.yaw = 30, .pitch = 60}, {.yaw = 30, .pitch = 100}, {.yaw = 30, .pitch = 220}},
                 {{20, 40, 0, 0}, {20, 40, -44, 0}, {20, 40, -176, 0}},
                 {{5, 6, 7, 0}, {5, 6, 7, 0}, {5, 6, 7, 0}}};
    (void)state;

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        const fwr_view_matrix from = matrix_of(cases[i].from), to = matrix_of(cases[i].to);

        assert_is_view(fwr_view_matrix_slerp(&from, &to, 0.25), cases[i].quarter);
    }
}

static void interpolation_reaches_any_view_and_half_a_turn(void **state) {
    uint64_t seed = 2;
    (void)state;

    for (int i = 0; i < 200; i++) {
        const fwr_view first = random_view(&seed);
        const fwr_view second =
            i % 2 ? random_view(&seed) : (fwr_view){first.yaw + 180, first.pitch, first.roll, 0};
        const fwr_view_matrix from = matrix_of(first), to = matrix_of(second);

        assert_is_view(fwr_view_matrix_slerp(&from, &to, 1), second);
    }
}

static void history_has_the_latest_views_and_holds_its_ends(void **state) {
    const fwr_video video = {.time_base = {1, 10}, .view_moves = true};
    fwr_view_history *history = calloc(1, sizeof *history);
    (void)state;

    assert_non_null(history);
    history->video = &video;
    assert_false(fwr_view_history_reaches(history, 0));
    for (int i = 0; i <= 5000; i++)
        fwr_view_history_add(history,
                             &(fwr_frame){.image.pts = i, .view = matrix_of((fwr_view){.yaw = i})});
    fwr_view_history_add(history, &(fwr_frame){.image.pts = 4000});

    assert_is_view(fwr_view_history_at(history, 400.05), (fwr_view){.yaw = 4000.5});
    assert_is_view(fwr_view_history_at(history, 600), (fwr_view){.yaw = 5000});
    assert_is_view(fwr_view_history_at(history, 0),
                   (fwr_view){.yaw = 5001 - FWR_VIEW_HISTORY_FRAMES});
    assert_true(fwr_view_history_reaches(history, 500));
    assert_false(fwr_view_history_reaches(history, 500.01));
    free(history);
}

static void a_box_with_any_undefined_value_describes_no_sound_field(void **state) {
    /* The version, type, order, ordering, normalisation and channels, and the map. */
    static const uint8_t changes[][2] = {{0, 1}, {1, 1}, {2, 255}, {5, 0},  {5, 2},  {5, 8},
                                         {6, 1}, {7, 1}, {11, 3},  {12, 1}, {19, 0}, {27, 4}};
    const fwr_track_info ambix = {.sa3d_size = 28,
                                  .sa3d = {[5] = 1, [11] = 4, [19] = 1, [23] = 2, [27] = 3}};
    fwr_sound_field field;
    (void)state;

    assert_true(fwr_ambisonic_sound_field(&ambix, &field));
    for (int i = 0; i < FWR_COUNT(changes); i++) {
        fwr_track_info changed = ambix;

        changed.sa3d[changes[i][0]] = changes[i][1];
        assert_false(fwr_ambisonic_sound_field(&changed, &field));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_order_gives_the_harmonics_of_the_rotated_direction),
        cmocka_unit_test(a_reflection_mirrors_the_sound),
        cmocka_unit_test(interpolation_takes_the_shortest_way_at_constant_speed),
        cmocka_unit_test(interpolation_reaches_any_view_and_half_a_turn),
        cmocka_unit_test(history_has_the_latest_views_and_holds_its_ends),
        cmocka_unit_test(a_box_with_any_undefined_value_describes_no_sound_field),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
