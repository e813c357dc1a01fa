/* Gyroflow's logs, as loggers write them and as people save them again. */
#include "memory.h"

#include "camera/csv.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TITLE "GYROFLOW IMU LOG\n"
#define HEAD TITLE "tscale,0.001\ngscale,0.5\nt,gx,gy,gz\n"

static fwr_telemetry *parse_text(const char *text) {
    return parse_within(GCSV, text, strlen(text), 1 << 20);
}

static void log_longer_than_one_view_gives_the_motion_in_si_units(void **state) {
    fwr_bytes file = {0};

    (void)state;
    write_gcsv(&file, 20000);

    fwr_telemetry *t = parse(GCSV, &file);
    assert_string_equal(t->damage, "");
    assert_string_equal(t->make.text, "Acme");
    assert_string_equal(t->model.text, "logger");
    assert_string_equal(t->imu_orientation.text, "YxZ");
    assert_near(t->readout_time, READOUT_SECONDS, 1e-12);
    assert_series(t, FWR_SERIES_GYROSCOPE, 20000, 0, 0.001);
    assert_series(t, FWR_SERIES_ACCELEROMETER, 20000, 0, 0.001);
    fwr_telemetry_destroy(t);
}

static void log_saved_another_way_gives_the_same_samples(void **state) {
    static const double expected[] = {0, 0.75, -1, 1.5, 0.002, 2, 2.5, -3};
    static const char *const logs[] = {
        HEAD "0,1.5,-2,3\n2,4,5,-6\n",
        HEAD "0,1.5,-2,3\n2,4,5,-6",
        HEAD "\n0, +1.50 ,-2e0,3.\n,,,\n2,4,5,-6\n\n",
        "\xEF\xBB\xBFGYROFLOW IMU LOG\r\ntscale,1E-03\r\ngscale,.5\r\nt,gx,gy,gz\r\n"
        "0,1.5,-2,3\r\n2,4,5,-6\r\n",
        "CAMERA IMU LOG\rtscale,0.001\rgscale,0.5\rTime,GX,GY,GZ\r0,1.5,-2,3\r2,4,5,-6\r",
        "GYROFLOW IMU LOG;;;\ntscale;0,001;;\ngscale;0,5;;\nt;gx;gy;gz\n0;1,5;-2;3\n2;4;5;-6\n",
        "sep=;\n" TITLE "tscale\t0.001\ngscale\t0.5\nt\tgx\tgy\tgz\n0\t1.5\t-2\t3\n2\t4\t5\t-6\n",
        "\"GYROFLOW IMU LOG\"\n\"note\",\"a, b\"\n\"tscale\",\"0.001\"\n\"gscale\",\"0.5\"\n"
        "\"t\",\"gx\",\"gy\",\"gz\"\n\"0\",\"1.5\",\"-2\",\"3\"\n\"2\",\"4\",\"5\",\"-6\"\n",
        TITLE "tscale,0.001\ngscale,0.5\nt;gx;gy;gz\n0;1.5;-2;3\n2;4;5;-6\n",
        TITLE "gscale,0.5\ntscale,0.001\ngz,mx,t,gy,gx\n3,9,0,-2,1.5\n-6,,2,5,4\n",
    };

    (void)state;
    for (size_t i = 0; i < sizeof logs / sizeof *logs; i++) {
        fwr_telemetry *t = parse_text(logs[i]);

        if (!t) {
            fail_msg("%s\n%s", fwr_last_error(), logs[i]);
            return;
        }
        assert_string_equal(t->damage, "");
        assert_int_equal(t->series[FWR_SERIES_GYROSCOPE].count, 2);
        assert_memory_equal(t->series[FWR_SERIES_GYROSCOPE].rows, expected, sizeof expected);
        assert_int_equal(t->series[FWR_SERIES_ACCELEROMETER].count, 0);
        fwr_telemetry_destroy(t);
    }
}

static void wrong_log_is_refused_with_its_line_and_the_cause(void **state) {
    const char *const cases[][2] = {
        {"", "has no line \"GYROFLOW IMU LOG\""},
        {"t,gx,gy,gz\n0,1,2,3\n", "has no line \"GYROFLOW IMU LOG\""},
        {"\xFF\xFEG", "UTF-16"},
        {TITLE "tscale,1\ngscale,1\n0,1,2,3\n", "has no line \"t,gx,gy,gz\""},
        {TITLE "tscale,1\nt,gx,gy,gz\n", "no gscale before line 3"},
        {TITLE "tscale,1\ngscale,1\nt,gx,gy,gz,ax,ay,az\n", "turns ax into g"},
        {TITLE "tscale,1\ngscale,1,5\n", "line 3: gscale has more than one value"},
        {TITLE "tscale,1\ngscale,1\nt,gx,gy,gz,ax\n", "line 4: there is no column ay"},
        {TITLE "tscale,1\ngscale,1\nt,gx,gy,gz,gx\n", "two columns are named gx"},
        {HEAD "0,1,5,2,3\n", "line 5: there are 5 values for 4 columns"},
        {HEAD "0,1,2\n1,1,2,3\n", "line 5: gz is \"\""},
        {HEAD "0,\"1,234\",2,3\n", "line 5: gx is \"1,234\""},
        {HEAD "0,1,nan,3\r\n", "line 5: gy is \"nan\""},
        {HEAD "0,1,\033[2J,3\n", "gy is \"?[2J\""},
        {HEAD "2,1,2,3\n1,1,2,3\n", "line 6: the time goes back from 0.002 s to 0.001 s"},
        {TITLE "tscale;0,001\ngscale;1\nt;gx;gy;gz\n0;1.234;2;3\n", "line 5: gx is \"1.234\""},
        {test_text(HEAD "%0*d\n", FWR_CSV_MAX_LINE, 0), "line 5: it is longer than"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_null(parse_text(cases[i][0]));
        assert_contains(fwr_last_error(), cases[i][1]);
    }
}

static void log_that_lost_its_power_keeps_its_whole_lines(void **state) {
    fwr_telemetry *t = parse_text(HEAD "0,1,2,3\n1,1,-");

    (void)state;
    assert_string_equal(t->damage, "its last line, 6, is cut short");
    assert_int_equal(t->series[FWR_SERIES_GYROSCOPE].count, 1);
    fwr_telemetry_destroy(t);
}

static void numbers_are_rounded_as_strtod_rounds_them(void **state) {
    uint64_t random = 1;

    (void)state;
    for (int i = 0; i < 20000; i++) {
        const double number = (int32_t)test_random(&random) / (1.0 + test_random(&random) % 99999);
        fwr_csv csv = {.separator = ','};
        char text[64];
        double value;

        const int length = snprintf(text, sizeof text, "%.*f", i % 18, number);
        assert_true(fwr_csv_number(&csv, (fwr_csv_cell){text, length}, &value));
        assert_near(value, strtod(text, NULL), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(log_longer_than_one_view_gives_the_motion_in_si_units),
        cmocka_unit_test(log_saved_another_way_gives_the_same_samples),
        cmocka_unit_test(wrong_log_is_refused_with_its_line_and_the_cause),
        cmocka_unit_test(log_that_lost_its_power_keeps_its_whole_lines),
        cmocka_unit_test(numbers_are_rounded_as_strtod_rounds_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
