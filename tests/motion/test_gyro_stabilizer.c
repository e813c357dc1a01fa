/* Long logs, attitudes at which Euler's angles fail, and logs that make no sense. */
#include "camera/imu_axes.h"
#include "motion/gyro_stabilizer.h"
#include "motion/handheld.h"
#include "support/test.h"
#include "telemetry/formats.h"

enum {
    IMU_RATE = 100
};

static const fwr_imu_model nominal = {.axes = FWR_NO_ROTATION, .scale = 1};

static fwr_vec vector_at(double (*component)(double, int), double time) {
    return (fwr_vec){component(time, 0), component(time, 1), component(time, 2)};
}

static fwr_gyro_stabilizer *stabilizer_of(const handheld *camera, double bias, int seconds) {
    fwr_gyro_stabilizer *stabilizer;
    fwr_imu_log log = {0};

    handheld_log(camera, (imu){"RDF", .bias = bias});
    for (int i = 0; i <= seconds * IMU_RATE; i++) {
        const double time = (double)i / IMU_RATE;

        fwr_imu_add(&log.rates, time, vector_at(logged.rate, time));
        fwr_imu_add(&log.accelerations, time, vector_at(logged.acceleration, time));
    }
    assert_ok(fwr_gyro_stabilizer_create(&log, &nominal, seconds, false, &stabilizer));
    fwr_imu_log_free(&log);
    return stabilizer;
}

/* An axis of the steady picture, in the true world. */
static fwr_vec steady_axis(const fwr_gyro_stabilizer *s, const handheld *camera, double time,
                           fwr_vec axis) {
    const fwr_vec own = fwr_quat_rotate(fwr_gyro_stabilizer_at(s, time).view, axis);
    double seen[3];

    handheld_to_world(camera, time, (const double[]){own.x, own.y, own.z}, seen);
    return fwr_vec_of(seen);
}

static double degrees_between(fwr_vec a, fwr_vec b) {
    return fwr_vec_length(fwr_quat_log(fwr_quat_between(a, b))) / FWR_DEGREE;
}

static void unknown_bias_is_found_by_gravity_and_tilts_neither_end(void **state) {
    const handheld camera = {.shake = 10, .walks = true, .pan = 3};
    fwr_gyro_stabilizer *s = stabilizer_of(&camera, 1, 300);

    (void)state;
    for (int i = 0; i <= 3000; i++)
        assert_true(degrees_between(steady_axis(s, &camera, i / 10.0, FWR_UP), FWR_UP) < 0.5);
    fwr_gyro_stabilizer_destroy(s);
}

static void heading_keeps_up_with_many_turns(void **state) {
    const handheld camera = {.shake = 5, .pan = 100};
    fwr_gyro_stabilizer *s = stabilizer_of(&camera, 0, 30);

    (void)state;
    for (int time = 7; time <= 23; time++) {
        const fwr_vec ahead = fwr_quat_rotate(fwr_quat_yaw(100 * time * FWR_DEGREE), FWR_AXIS(2));

        assert_true(degrees_between(steady_axis(s, &camera, time, FWR_AXIS(2)), ahead) < 0.5);
    }
    fwr_gyro_stabilizer_destroy(s);
}

static void camera_that_looks_up_or_hangs_upside_down_is_steady(void **state) {
    static const double angles[][2] = {{90, 0}, {-90, 0}, {0, 180}, {0, 90}, {180, 0}, {90, 90}};

    (void)state;
    for (size_t i = 0; i < sizeof angles / sizeof *angles; i++) {
        const handheld camera = {.shake = 10, .pitch = angles[i][0], .roll = angles[i][1]};
        fwr_gyro_stabilizer *s = stabilizer_of(&camera, 0, 8);
        const fwr_vec first = steady_axis(s, &camera, 0, FWR_AXIS(2));

        for (int frame = 0; frame <= 200; frame++) {
            assert_true(degrees_between(steady_axis(s, &camera, frame / 25.0, FWR_UP), FWR_UP) <
                        0.5);
            assert_true(degrees_between(steady_axis(s, &camera, frame / 25.0, FWR_AXIS(2)), first) <
                        2);
        }
        fwr_gyro_stabilizer_destroy(s);
    }
}

/* At 500 attitudes a second, a year would take 500 GB. */
static void log_that_spans_a_year_is_levelled(void **state) {
    const double year = 365 * 86400.0;
    const fwr_vec up = fwr_vec_unit((fwr_vec){1, -3, 1});
    fwr_gyro_stabilizer *s;
    fwr_imu_log log = {0};

    (void)state;
    for (int day = 0; day <= 365; day++)
        fwr_imu_add(&log.accelerations, day * 86400.0, fwr_vec_scale(up, 9.8));
    assert_ok(fwr_gyro_stabilizer_create(&log, &nominal, year, false, &s));
    assert_true(degrees_between(fwr_quat_rotate(fwr_gyro_stabilizer_at(s, year / 5).view, FWR_UP),
                                up) < 0.01);
    fwr_gyro_stabilizer_destroy(s);
    fwr_imu_log_free(&log);
}

/* GRAV is the camera's own estimate of down, in its picture's axes. */
static void real_walk_is_levelled_as_its_gopro_has_it(void **state) {
    fwr_imu_log log = {0};
    fwr_gyro_stabilizer *s;
    fwr_telemetry *t;
    double axes[3][3], sum = 0;

    (void)state;
    assert_ok(fwr_telemetry_read(
        fwr_telemetry_params(.url = test_shared("samples/cameras/max-hero.mp4")), &t));
    assert_true(fwr_imu_axes(t, axes));
    for (size_t i = 0; i < 2 * t->series[FWR_SERIES_GYROSCOPE].count; i++) {
        const double *row =
            fwr_telemetry_row(t, i % 2 ? FWR_SERIES_GYROSCOPE : FWR_SERIES_ACCELEROMETER, i / 2);
        fwr_vec value = {0};

        for (int axis = 0; axis < 3; axis++)
            value = fwr_vec_add(value, fwr_vec_of(axes[axis]), row[1 + axis]);
        fwr_imu_add(i % 2 ? &log.rates : &log.accelerations, row[0], value);
    }
    assert_ok(fwr_gyro_stabilizer_create(&log, &nominal, 10.5, false, &s));

    const size_t frames = t->series[FWR_SERIES_GRAVITY].count;
    for (size_t i = 0; i < frames; i++) {
        const double *row = fwr_telemetry_row(t, FWR_SERIES_GRAVITY, i);

        sum += degrees_between(fwr_quat_rotate(fwr_gyro_stabilizer_at(s, row[0]).view, FWR_AXIS(1)),
                               fwr_vec_unit(fwr_vec_of(row + 1)));
    }
    print_message("%.2f° from GRAV on average\n", sum / (double)frames);
    assert_true(sum / (double)frames < 1);
    fwr_gyro_stabilizer_destroy(s);
    fwr_imu_log_free(&log);
    fwr_telemetry_destroy(t);
}

static double any_number(uint64_t *seed) {
    static const double odd[] = {0, NAN, INFINITY, -1e300, 1e-300, 9999, 1e9};
    const uint32_t r = test_random(seed);

    return r % 16 ? (r >> 8) % 2001 / 1000.0 - 0.5 : odd[r / 16 % (sizeof odd / sizeof *odd)];
}

static void any_log_gives_rotations(void **state) {
    (void)state;
    for (uint64_t round = 1; round <= 300; round++) {
        uint64_t seed = round;
        fwr_imu_log log = {0};
        fwr_gyro_stabilizer *s;

        for (int sensor = 0; sensor < 2; sensor++) {
            double time = any_number(&seed);

            for (uint32_t i = test_random(&seed) % 40; i > 0; i--) {
                const fwr_vec value = {any_number(&seed), any_number(&seed), any_number(&seed)};

                fwr_imu_add(sensor ? &log.rates : &log.accelerations, time, value);
                time += any_number(&seed) / 5;
            }
        }
        if (log.rates.size || log.accelerations.size) {
            assert_ok(fwr_gyro_stabilizer_create(&log, &nominal, 3, round % 2, &s));
            for (int time = -1; time < 5; time++) {
                const fwr_quat view = fwr_gyro_stabilizer_at(s, time).view;

                assert_true(fabs(hypot(view.w, fwr_vec_length(view.v)) - 1) < 1e-6);
            }
            fwr_gyro_stabilizer_destroy(s);
        }
        fwr_imu_log_free(&log);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknown_bias_is_found_by_gravity_and_tilts_neither_end),
        cmocka_unit_test(heading_keeps_up_with_many_turns),
        cmocka_unit_test(camera_that_looks_up_or_hangs_upside_down_is_steady),
        cmocka_unit_test(log_that_spans_a_year_is_levelled),
        cmocka_unit_test(real_walk_is_levelled_as_its_gopro_has_it),
        cmocka_unit_test(any_log_gives_rotations),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
