/* Footage in each camera's format stitches upright from its factory calibration, and still does
 * when that is wrong. The lenses are rendered by inverting the published formulas numerically. */
#include "camera/footage.h"
#include "cli/command.h"
#include "rig/lens_fit.h"
#include "rig/lens_inverse.h"
#include "rig/model.h"
#include "telemetry/mp4.h"

#include <stdlib.h>
#include <string.h>

#define STITCH "frameweir stitch $DEVICE --overwrite --size 512x256 "
#define FIRST "VID_20270101_120000_00_001.insv"
#define SECOND "VID_20270101_120000_10_001.insv"

/* Levels, RMS; half a degree gives about 4. Without its calibration a lens is taken as equidistant,
 * which these are not by up to 2° between the axis and the seam, and the body as level. */
#define CALIBRATED 2.0
#define UPRIGHT 16.0

enum {
    SIDE = 352
};

typedef enum curve {
    UNIFIED,
    ODD_POWERS,
    ALL_POWERS
} curve;

/* In the pixels of its sensor, which has its middle at 0. */
typedef struct lens {
    curve curve;
    double focal, xi, k[5], p[2];
    double center[2];
    double half_fov;
    double window; /* the width that the picture shows */
    int width;     /* of the picture */
    struct {
        int axis;
        double degrees;
    } turns[4]; /* from the lens to the body, in order */
} lens;

static void project(const lens *l, double angle, double azimuth, double point[2]) {
    const double m = l->curve == UNIFIED ? sin(angle) / (cos(angle) + l->xi) : angle;
    const double x = m * cos(azimuth), y = m * sin(azimuth);
    double factor = l->curve == ALL_POWERS ? 0 : 1, power = l->curve == ALL_POWERS ? 1 : m * m;

    for (int i = 0; i < 5; i++) {
        factor += l->k[i] * power;
        power *= l->curve == ALL_POWERS ? m : m * m;
    }
    point[0] = l->focal * (x * factor + 2 * l->p[0] * x * y + l->p[1] * (m * m + 2 * x * x));
    point[1] = l->focal * (y * factor + l->p[0] * (m * m + 2 * y * y) + 2 * l->p[1] * x * y);
}

static bool lens_optics(const void *user, double x, double y, double ray[3]) {
    const lens *l = user;
    const double right = (x - l->width / 2.0) * l->window / l->width - l->center[0];
    const double down = (y - SIDE / 2.0) * l->window / l->width - l->center[1];
    const double edge = FWR_RADIANS(l->half_fov), radius = hypot(right, down);
    double azimuth = atan2(down, right), at[2];

    project(l, edge, azimuth, at);

    const double rim = hypot(at[0], at[1]);
    double angle = edge * radius / rim;
    for (int i = 0; i < 8 && radius < rim; i++) {
        project(l, angle, azimuth, at);
        angle += (radius - hypot(at[0], at[1])) * edge / rim;
        azimuth += atan2(at[0] * down - at[1] * right, at[0] * right + at[1] * down);
    }
    ray[0] = sin(angle) * cos(azimuth);
    ray[1] = sin(angle) * sin(azimuth);
    ray[2] = cos(angle);
    for (int i = 0; i < 4; i++)
        turn_ray(ray, l->turns[i].axis, l->turns[i].degrees);
    return radius < rim;
}

/* Writes 0.mp4 and 1.mp4, both.mp4 with a track for each, and wide.mp4 with them side by side. */
static void film(const lens *lenses, scene *shown) {
    test_need_ffmpeg("encoder", "libx264");
    for (int i = 0; i < 2; i++)
        footage_write(test_text("%d.y4m", i),
                      (footage){lenses[i].width, SIDE, shown, lens_optics, &lenses[i]});
    must("C='-c:v libx264 -preset ultrafast -qp 0' && ffmpeg -v error -y -i 0.y4m -i 1.y4m "
         "-filter_complex '[0][1]hstack[wide]' -map '[wide]' $C wide.mp4 -map 0 $C 0.mp4 "
         "-map 1 $C 1.mp4 -map 0 -map 1 $C both.mp4");
}

static double error_of(const char *arguments, const char *expected, double yaw) {
    assert_contains(must(STITCH "%s -o a.y4m", arguments), expected);

    const double error = footage_error("a.y4m", textured, yaw, 0, 0).rms;
    print_message("%s, '%s': %.2f levels\n", arguments, expected, error);
    return error;
}

#define assert_within(tolerance, arguments, expected) \
    assert_true(error_of(arguments, expected, 0) < (tolerance))

#define REFINED "refined the factory calibration"

/* The values that are published of a ONE X2, but for the third angles. */
static void insta360_lenses(lens lenses[2], double first_roll, double second_roll) {
    lenses[0] = (lens){UNIFIED,
                       2322.6,
                       1.72859,
                       {0.2279, -0.1489, -0.9684},
                       {-0.00185, 0.00116},
                       {8.9, 1.9},
                       100,
                       2880,
                       SIDE,
                       {{1, 0.157}, {0, -0.799}, {2, first_roll - 90}}};
    lenses[1] = (lens){UNIFIED,
                       2318.5,
                       1.72859,
                       {0.2436, -0.2279, -0.8443},
                       {0.00129, -0.00042},
                       {-4.9, 23.3},
                       100,
                       2880,
                       SIDE,
                       {{1, 0.368}, {0, 0.848}, {2, second_roll - 90}, {1, 180}}};
}

static const char *calibration_string(const lens *lenses, int version) {
    const char *text = "2";

    for (int i = 0; i < 2; i++) {
        const lens *l = &lenses[i];
        const char *pose =
            test_text("%g_%g_%g_%g_%g", l->center[0] + 1519.5 + 3040 * i, l->center[1] + 1519.5,
                      -l->turns[1].degrees, -l->turns[0].degrees, l->turns[2].degrees + 90);
        const char *unified = test_text("%s_%g_%g_%g_%s_0_0_0_%g_%g_%g", text, l->xi, l->focal,
                                        l->focal, pose, l->k[0], l->k[1], l->k[2]);
        double rim[2];

        project(l, FWR_RADIANS(100), 0, rim);
        text = version == 1   ? test_text("%s_%g_%s", text, rim[0], pose)
               : version == 2 ? test_text("%s_%g_%s_0_0_0_%g_%g_%g_%g_6080_3040_41", text, rim[0],
                                          pose, l->k[0], l->k[1], l->k[2], l->k[3])
               : version == 3 ? test_text("%s_%g_%g_6080_3040_41", unified, l->p[0], l->p[1])
                              : test_text("%s_%g_0_0_0_0_0_0_0_0_0_6080_3040_41", unified, l->k[3]);
    }
    return test_text("%s%s_1", text, version == 1 ? "_6080_3040" : "");
}

static void wrap_insta360(const char *name, const char *video, const char *model,
                          const lens *lenses, int version) {
    mp4_parts parts = {.video = test_scratch(video)};

    write_insta360(&parts.trailer,
                   (insta360_options){.model = model,
                                      .calibration = calibration_string(lenses, version),
                                      .version = version,
                                      .sensor_crop = 2880});
    write_mp4(name, &parts);
}

static void one_x2_is_turned_upright_from_its_pair_of_files(void **state) {
    lens lenses[2];

    (void)state;
    insta360_lenses(lenses, 178.977, 1.421);
    film(lenses, textured);
    wrap_insta360(FIRST, "0.mp4", "Insta360 ONE X2", lenses, 3);
    must("cp 1.mp4 " SECOND);
    assert_within(CALIBRATED, FIRST, REFINED);
    assert_within(CALIBRATED, "--align off " FIRST, "Insta360 ONE X2, with two fisheyes");
    assert_true(error_of(SECOND " " FIRST, REFINED, 180) < CALIBRATED);

    wrap_insta360("proxy.lrv", "wide.mp4", "Insta360 ONE X2", lenses, 3);
    assert_within(CALIBRATED, "proxy.lrv", REFINED);

    /* With angles that say nothing, the model tells that the lenses lie on their side. */
    lenses[0].turns[2].degrees = 40;
    wrap_insta360(FIRST, "0.mp4", "Insta360 ONE X2", lenses, 3);
    assert_within(UPRIGHT, FIRST, "lens 1's angles are not back to back");
}

static void photograph_is_stitched_by_its_trailer(void **state) {
    lens lenses[2];

    (void)state;
    insta360_lenses(lenses, 178.977, 1.421);
    film(lenses, textured);
    must("ffmpeg -v error -y -i wide.mp4 -vf " AS_FULL_RANGE " -q:v 1 -qmin 1 wide.jpg");

    fwr_bytes file = read_bytes(test_scratch("wide.jpg"));
    write_insta360(&file, (insta360_options){.model = "Insta360 ONE X2",
                                             .calibration = calibration_string(lenses, 3),
                                             .version = 3,
                                             .sensor_crop = 2880});
    test_write("IMG_20270101_120000_00_001.insp", file.data, file.size);
    fwr_bytes_free(&file);
    assert_within(CALIBRATED, "IMG_20270101_120000_00_001.insp", REFINED);
}

static void each_version_of_the_insta360_calibration_is_used(void **state) {
    static const struct {
        int version;
        curve curve;
        double focal, xi, k[5];
    } cases[] = {{1, ODD_POWERS, 848, 0, {0}},
                 {2, ALL_POWERS, 879, 0, {1, -0.152, 0.271, -0.112}},
                 {6, UNIFIED, 2328, 2, {0.2297, 1.602, -1.242, -3.170}}};

    (void)state;
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        lens lenses[2];

        insta360_lenses(lenses, 89.99, 88.58);
        for (lens *l = lenses; l < lenses + 2; l++) {
            l->curve = cases[c].curve;
            l->focal = cases[c].focal;
            l->xi = cases[c].xi;
            l->p[0] = l->p[1] = 0;
            memcpy(l->k, cases[c].k, sizeof l->k);
        }
        film(lenses, textured);
        wrap_insta360("x5.insv", "both.mp4", "Insta360 X5", lenses, cases[c].version);
        assert_within(CALIBRATED, "--align off x5.insv", "Insta360 X5");
        assert_within(CALIBRATED, "x5.insv", REFINED);
    }
}

static void reversed_tracks_get_each_their_own_calibration(void **state) {
    mp4_parts parts = {.video = test_scratch("both.mp4")};
    lens lenses[2];

    (void)state;
    insta360_lenses(lenses, 89.99, 88.58);
    film((const lens[]){lenses[1], lenses[0]}, textured);
    write_insta360(&parts.trailer, (insta360_options){.model = "Insta360 X5",
                                                      .calibration = calibration_string(lenses, 3),
                                                      .version = 3,
                                                      .sensor_crop = 2880,
                                                      .reversed = true});
    write_mp4("x5.insv", &parts);
    assert_within(CALIBRATED, "--align off x5.insv", "Insta360 X5");
    assert_within(CALIBRATED, "x5.insv", REFINED);
}

static void wrong_insta360_calibration_is_refined_or_dropped(void **state) {
    lens truth[2], stored[2];

    (void)state;
    insta360_lenses(truth, 90, 90);
    film(truth, textured);
    for (int fault = 0; fault < 7; fault++) {
        static const struct {
            const char *said;
            double tolerance;
        } expected[] = {{REFINED, CALIBRATED},
                        {REFINED, 2 * CALIBRATED},
                        {"dropping the factory angles", UPRIGHT / 2},
                        {"it misses the pictures by", UPRIGHT},
                        {"it does not fit the pictures", UPRIGHT},
                        {"lens 2's distortion is not a fisheye's", UPRIGHT},
                        {"lens 1's centre is far", UPRIGHT}};
        const double scale = fault == 0 ? 0.98 : fault == 3 ? 0.96 : fault == 4 ? 0.85 : 1;

        memcpy(stored, truth, sizeof stored);
        stored[0].focal *= scale;
        stored[1].focal *= scale;
        stored[0].center[0] += fault == 1 ? 45 : fault == 6 ? 700 : 0;
        stored[0].turns[2].degrees += fault == 2 ? 4 : 0;
        stored[1].k[2] *= fault == 5 ? 9 : 1;
        wrap_insta360("x4.insv", "both.mp4", "Insta360 X4", stored, 3);
        assert_within(expected[fault].tolerance, "x4.insv", expected[fault].said);
    }
}

static double blank(const double ray[3]) {
    (void)ray;
    return 120;
}

static void blank_footage_keeps_the_factory_calibration(void **state) {
    lens lenses[2];

    (void)state;
    insta360_lenses(lenses, 90, 90);
    film(lenses, blank);
    wrap_insta360("x4.insv", "both.mp4", "Insta360 X4", lenses, 3);
    assert_contains(must(STITCH "x4.insv -o a.y4m"), "keeping the factory calibration: ");
    assert_true(footage_error("a.y4m", blank, 0, 0, 0).worst < 2);
}

static void wrap_dji(const lens *lenses, double scale, int first_slot) {
    mp4_parts parts = {.video = test_scratch("both.mp4"), .type = "djmd", .packet_ms = 40};
    const double h = sqrt(0.5), c = cos(FWR_RADIANS(0.5)), s = sin(FWR_RADIANS(0.5));
    /* Body to lens. The back lens has a half turn about up first, and the front one 1° of roll
     * last. */
    const double quaternions[2][4] = {{0, 0, -h, h}, {c * h, c * h, -s * h, -s * h}};
    dji_lens slots[2];

    for (int i = 0; i < 2; i++) {
        dji_lens *slot = &slots[i != first_slot];

        *slot = (dji_lens){.focal = scale * lenses[i].focal,
                           .center = {1920 + lenses[i].center[0], 1920 + lenses[i].center[1]}};
        memcpy(slot->radial, lenses[i].k, sizeof slot->radial);
        memcpy(slot->quaternion, quaternions[i], sizeof slot->quaternion);
    }
    write_dji_calibration(&parts.track, slots);
    write_mp4("CAM_0001.OSV", &parts);
}

static void osmo_360_uses_all_five_terms(void **state) {
    const lens lenses[2] = {{ODD_POWERS,
                             1044,
                             0,
                             {0.062, -0.011, 0.009, -0.0062, 0.001},
                             {0},
                             {12, -9},
                             97.5,
                             3840,
                             SIDE,
                             {{1, 180}}},
                            {ODD_POWERS,
                             1048,
                             0,
                             {0.06, -0.01, 0.009, -0.0063, 0.001},
                             {0},
                             {-15, 6},
                             97.5,
                             3840,
                             SIDE,
                             {{2, 1}}}};

    (void)state;
    film(lenses, textured);
    for (int first_slot = 0; first_slot < 2; first_slot++) {
        wrap_dji(lenses, 1, first_slot);
        assert_within(CALIBRATED, "--align off CAM_0001.OSV", "DJI Osmo 360");
    }
    assert_within(CALIBRATED, "CAM_0001.OSV", REFINED);
    wrap_dji(lenses, 0.9, 0);
    assert_within(UPRIGHT, "CAM_0001.OSV", "dropping the factory calibration");
}

static void wrap_fusion(const lens *front, double scale) {
    double polynomial[5];

    for (int i = 0; i < 5; i++)
        polynomial[i] = scale * front->k[i];
    for (int i = 0; i < 2; i++) {
        mp4_parts parts = {.video = test_scratch(i ? "1.mp4" : "0.mp4")};
        fwr_bytes box = {0};

        write_fusion_header(&box, polynomial, (const double[]){0.6, 179.2, -0.7});
        put_box(&parts.user_data, "GPMF", &box);
        write_mp4(i ? "GPBK0001.MP4" : "GPFR0001.MP4", &parts);
    }
}

static void fusion_uses_its_polynomial(void **state) {
    lens lenses[2] = {
        {ALL_POWERS, 1, 0, {960, 10, -30, 50, -31}, {0}, {0}, 100, 3104, SIDE + 12, {{0, 0}}}};

    (void)state;
    lenses[1] = lenses[0];
    for (int axis = 0; axis < 3; axis++) {
        lenses[1].turns[axis].axis = axis;
        lenses[1].turns[axis].degrees = (const double[]){0.6, 179.2, -0.7}[axis];
    }
    film(lenses, textured);
    wrap_fusion(lenses, 1);
    assert_within(CALIBRATED, "--align off GPFR0001.MP4", "GoPro Fusion");
    assert_within(CALIBRATED, "GPBK0001.MP4", REFINED);

    /* This lens is twice as far from equidistant as the others. */
    wrap_fusion(lenses, 0.9);
    assert_within(2 * UPRIGHT, "GPFR0001.MP4", "dropping the factory calibration");
}

static void calibrate_writes_a_rig_for_hugin_from_the_unified_model(void **state) {
    lens lenses[2];

    (void)state;
    insta360_lenses(lenses, 178.977, 1.421);
    film(lenses, textured);
    wrap_insta360("x2.insv", "both.mp4", "Insta360 ONE X2", lenses, 3);
    assert_null(strstr(must("frameweir calibrate x2.insv -o x2.pto"), "cannot hold"));
    assert_within(CALIBRATED, "--rig x2.pto x2.insv", "wrote");

    /* Hugin finds a point of the panorama where the first lens shows it. */
    test_need_program("pano_trafo");
    const char *point = must("echo %g %g | pano_trafo -r x2.pto 0 | sed 's/ / y=/; s/^/x=/'",
                             1.25 * SIDE - 0.5, SIDE / 4.0 - 0.5);
    double ray[3], wanted[3];

    lens_optics(lenses, test_number_after(point, "x=") + 0.5, test_number_after(point, "y=") + 0.5,
                ray);
    equirect_optics((const int[]){2 * SIDE, SIDE}, 1.25 * SIDE, SIDE / 4.0, wanted);
    assert_true(ray[0] * wanted[0] + ray[1] * wanted[1] + ray[2] * wanted[2] >
                cos(FWR_RADIANS(0.3)));
}

static void real_calibration_of_a_one_r_suits_its_proxy(void **state) {
    (void)state;
    assert_contains(must(STITCH "'%s' --duration 0.04 -o a.y4m",
                         realpath(test_shared("samples/cameras/one-r.insv"), (char[4096]){0})),
                    "keeping the factory calibration");
}

/* The worst distance, in pixels, between a lens and its formula, up to its half field of view. It
 * also checks that each point leads back to its ray. */
static double distance_from_formula(fwr_lens *tried, const lens *formula) {
    const fwr_rig rig = {.lens_count = 1, .lenses = tried};
    const fwr_lens_inverse inverse = fwr_lens_inverse_of(tried);
    fwr_rig_model model;
    double worst = 0;

    assert_ok(fwr_rig_model_create(&rig, &(fwr_sampling){0}, 0, &model));
    for (int i = 0; i <= 500; i++) {
        const double angle = FWR_RADIANS(formula->half_fov) * i / 500, azimuth = 2.4 * i;
        const double ray[3] = {sin(angle) * cos(azimuth), sin(angle) * sin(azimuth), cos(angle)};
        double expected[2], back[3];
        fwr_xy p;

        project(formula, angle, azimuth, expected);
        assert_true(
            fwr_lens_project(model.lenses, (fwr_ray){3 * ray[0], 3 * ray[1], 3 * ray[2]}, &p));
        worst = fmax(worst, hypot(p.x - tried->width / 2.0 - expected[0],
                                  p.y - tried->height / 2.0 - expected[1]));
        assert_true(isfinite(fwr_lens_unproject(&inverse, p, back)));
        assert_true(hypot(hypot(back[0] - ray[0], back[1] - ray[1]), back[2] - ray[2]) < 1e-5);
    }
    fwr_rig_model_destroy(&model);
    print_message("%s: %.3f px\n", fwr_lens_type_name((int)tried->type), worst);
    return worst;
}

static void lens_models_follow_their_formulas_both_ways(void **state) {
    const lens odd = {.curve = ODD_POWERS,
                      .focal = 1044,
                      .k = {0.062, -0.011, 0.009, -0.0062, 0.001},
                      .half_fov = 97.5};
    const lens polynomial = {
        .curve = ALL_POWERS, .focal = 1, .k = {960, 10, -30, 50, -31}, .half_fov = 100};
    lens x2[2];

    (void)state;
    insta360_lenses(x2, 90, 90);
    for (const lens *l = x2; l; l = l == x2 ? &odd : NULL) {
        const int side = l == x2 ? 2880 : 3840;
        fwr_lens tried = {.width = side,
                          .height = side,
                          .type = l == x2 ? FWR_LENS_UNIFIED : FWR_LENS_KANNALA_BRANDT,
                          .terms = {.xi = l->xi, .tangential = {l->p[0], l->p[1]}}};

        memcpy(tried.terms.radial, l->k, sizeof l->k);
        fwr_lens_set_focal(&tried, l->focal / (1 + l->xi));
        assert_true(distance_from_formula(&tried, l) < 0.01);

        /* The best quartic misses these curves by up to 3 px, and the mean of the tangential terms
         * moves the centre by 3.4. */
        fwr_lens_fit_hugin(&tried);
        assert_true(distance_from_formula(&tried, l) < 6.4);
    }

    fwr_lens fitted = {.width = 3104, .height = 3000};
    fwr_lens_fit_polynomial(&fitted, polynomial.k, 5, FWR_RADIANS(100));
    assert_true(distance_from_formula(&fitted, &polynomial) < 0.5);
}

static void nothing_is_projected_past_the_fold_of_a_lens(void **state) {
    fwr_lens lenses[2] = {
        {.width = 2880, .height = 2880, .type = FWR_LENS_UNIFIED, .fov = 200, .terms.xi = 2},
        {.width = 2880,
         .height = 2880,
         .type = FWR_LENS_KANNALA_BRANDT,
         .fov = 200,
         .terms.radial = {-1 / (3 * FWR_RADIANS(120) * FWR_RADIANS(120))}}};
    const fwr_rig rig = {.lens_count = 2, .lenses = lenses};
    fwr_rig_model model;

    /* Both fold at 120°. */
    (void)state;
    assert_ok(fwr_rig_model_create(&rig, &(fwr_sampling){0}, 0, &model));
    for (int i = 0; i < 2; i++) {
        const fwr_lens_inverse inverse = fwr_lens_inverse_of(&lenses[i]);
        double ray[3];
        fwr_xy p;

        for (int degrees = 1; degrees < 180; degrees += 2)
            assert_int_equal(
                fwr_lens_project(&model.lenses[i],
                                 (fwr_ray){sin(FWR_RADIANS(degrees)), 0, cos(FWR_RADIANS(degrees))},
                                 &p),
                degrees < 120);
        assert_true(isinf(fwr_lens_unproject(&inverse, (fwr_xy){2880, 2880}, ray)));
        assert_true(isfinite(ray[0] + ray[1] + ray[2]));
    }
    fwr_rig_model_destroy(&model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lens_models_follow_their_formulas_both_ways),
        cmocka_unit_test(nothing_is_projected_past_the_fold_of_a_lens),
        cmocka_unit_test(one_x2_is_turned_upright_from_its_pair_of_files),
        cmocka_unit_test(photograph_is_stitched_by_its_trailer),
        cmocka_unit_test(each_version_of_the_insta360_calibration_is_used),
        cmocka_unit_test(reversed_tracks_get_each_their_own_calibration),
        cmocka_unit_test(wrong_insta360_calibration_is_refined_or_dropped),
        cmocka_unit_test(blank_footage_keeps_the_factory_calibration),
        cmocka_unit_test(osmo_360_uses_all_five_terms),
        cmocka_unit_test(fusion_uses_its_polynomial),
        cmocka_unit_test(calibrate_writes_a_rig_for_hugin_from_the_unified_model),
        cmocka_unit_test(real_calibration_of_a_one_r_suits_its_proxy),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
