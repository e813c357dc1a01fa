/* Keyframe files as people save them, and the path that the view takes through them. */
#include "api/keyframes/load.h"
#include "base/arith.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

#define HEADER "time,yaw,pitch,roll,fov\n"

static const char *logged;

static fwr_status load_bytes(const char *text, size_t size, fwr_view_path *path) {
    static const fwr_stage_ops ops;
    static const fwr_stage pushed = {.ops = &ops, .kind = FWR_STAGE_INPUT};
    const fwr_log log = {.write = test_append_line, .user = &logged};

    logged = "";
    *path = (fwr_view_path){0};
    return fwr_keyframes_load(test_write("keys.csv", text, size), FWR_PROJECTION_RECTILINEAR,
                              &pushed, &log, path);
}

static fwr_view view_at(const char *text, double time) {
    fwr_view view = {0};
    fwr_view_path path;

    assert_ok(load_bytes(text, strlen(text), &path));
    fwr_view_path_apply(&path, time, &view);
    fwr_view_path_free(&path);
    return view;
}

static void assert_view(const char *text, double time, fwr_view expected) {
    const fwr_view got = view_at(text, time);

    if (!(fabs(got.yaw - expected.yaw) + fabs(got.pitch - expected.pitch) +
              fabs(got.roll - expected.roll) + fabs(got.fov - expected.fov) <
          1e-9))
        fail_msg("%s\ngives %g, %g, %g and %g at %g s", text, got.yaw, got.pitch, got.roll, got.fov,
                 time);
}

static void every_spelling_gives_the_same_keyframes(void **state) {
    static const char *const files[] = {
        HEADER "0,0,0,0,90\n90.5,20.5,-10,4,60\n",
        "\xEF\xBB\xBFTime;YAW;Pitch;Roll;FOV\r\n0;0;0;0;90\r\n90,5;20,5;-10;4;60",
        "Trip, day "
        "1;;;;\n;;;;\ntime;yaw;pitch;roll;fov\n\n0;0;0;0;90\n;;;;\n1:30.5;20,5;-10;4;60\n",
        "sep=;\n;time (s);yaw "
        "[\xC2\xB0];pitch_deg;roll;fov\n;0;0;0;0;90\n;00:01:30,500;20,5;-10;4;60",
        "time\tyaw\tpitch\troll\tfov\r0\t0\t0\t0\t90\r90.500\t20.5\xB0\t\xE2\x88\x92"
        "10\t+4\t6E+01\r",
        "\"time\",\"yaw\",\"pitch\",\"roll\",\"fov\"\n0,0,0,0,90\n\"90,5\",\"20,5\",-10,4,60\n",
        "fov, roll, note, pitch, yaw, time\n# start\n90, 0, \"a, b\", 0, 0, 0\n60, 4, , -10, 20.5, "
        "90.5s, dog\n",
        "0,0,0,0,90\n90.5,20.5,-10,4,60\n",
        "0;0;0;0;90\n90,500;20,500;-10;4;60\n",
    };
    (void)state;

    for (int i = 0; i < FWR_COUNT(files); i++) {
        assert_view(files[i], 45.25, (fwr_view){10.25, -5, 2, 75});
        assert_view(files[i], 90.5, (fwr_view){20.5, -10, 4, 60});
    }
}

static void ambiguous_file_is_refused_with_its_line(void **state) {
    static const char *const cases[][2] = {
        {HEADER "0,0,0,0,90\n1,5,20,0,0,90\n", "line 3: it has 6 cells"},
        {HEADER "\n2,0\n\n2,5\n", "line 5: its time, 2 s, is not after the 2 s of line 3"},
        {HEADER "0,0\n\"1,200\",5\n", "line 3: '1,200' may have decimals or a thousands"},
        {"time;yaw\n0;0,5\n1.200;5\n", "line 3: '1.200' may have"},
        {"time;yaw\n1.200,5;5\n", "line 2: the time is '1.200,5'"},
        {HEADER "12:01:30 AM,5\n", "line 2: the time is"},
        {HEADER "00:00:01:12,5\n", "line 2: the time is"},
        {HEADER "1:75,5\n", "line 2: the time is"},
        {HEADER "-1,5\n", "line 2: the time is"},
        {HEADER ",5\n", "line 2: the time is ''"},
        {HEADER "1,nan\n", "line 2: the yaw is 'nan'"},
        {HEADER "0,0\n#N/A,5\n", "line 3: the time is '#N/A'"},
        {HEADER "1,0,0,0,200\n", "line 2: a rectilinear view cannot span 200"},
        {HEADER "1,0,0,0,0\n", "line 2: the fov is 0"},
        {"title\ntime (ms),yaw\n", "line 2: the column 'time (ms)' must be in seconds"},
        {"time,yaw_rad\n", "line 1: the column 'yaw_rad' must be in degrees"},
        {"time,yaw,Yaw\n", "line 1: two columns are named yaw"},
        {"0,10,20\n", "line 1: no header"},
        {"t,pitch2,yaw2,r,f\n0,1,2,3,90\n", "line 1: no header"},
        {HEADER, "has no keyframe"},
        {"\n\n", "is empty"},
    };
    fwr_view_path path;
    (void)state;

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        assert_status(load_bytes(cases[i][0], strlen(cases[i][0]), &path), FWR_ERR_INPUT);
        assert_contains(fwr_last_error(), cases[i][1]);
        fwr_view_path_free(&path);
    }
    assert_status(load_bytes("\xFF\xFEt\0i\0", 6, &path), FWR_ERR_INPUT);
    assert_contains(fwr_last_error(), "UTF-16");
}

static void misspelt_column_is_named(void **state) {
    (void)state;
    assert_view("time,yaw,ptich\n0,1,2\n", 0, (fwr_view){.yaw = 1});
    assert_contains(logged, "ignoring the column 'ptich'");
}

static void angles_go_the_short_way_round(void **state) {
    (void)state;
    assert_view(HEADER "0,350,0,-170\n2,10,0,170\n", 1, (fwr_view){360, 0, -180, 0});
    assert_view(HEADER "0,0,0,0\n2,180,0,-180\n", 1, (fwr_view){90, 0, -90, 0});
    assert_view(HEADER "0,0\n1,120\n2,240\n3,0\n", 3, (fwr_view){.yaw = 360});
    assert_string_equal(logged, "");
    assert_view(HEADER "0,0\n2,360\n", 1, (fwr_view){0});
    assert_contains(logged, "line 3: the yaw goes from 0° to 360° the short way round");
}

static void empty_cell_is_no_keyframe(void **state) {
    (void)state;
    assert_view(HEADER "0,0,,,40\n1,,7\n2,30,,,80\n", 1, (fwr_view){15, 7, 0, 60});
}

static void motion_is_smooth_and_never_overshoots(void **state) {
    static const char text[] = "time,yaw\n1,0\n2,10\n2.5,90\n5,90\n9,100\n10,20\n";
    static const double times[] = {0, 1, 2, 2.5, 5, 9, 10, 11},
                        yaws[] = {0, 0, 10, 90, 90, 100, 20, 20};
    const double step = 1e-6;
    fwr_view_path path;
    (void)state;

    assert_ok(load_bytes(text, strlen(text), &path));
    for (int i = 1; i < FWR_COUNT(times); i++) {
        const double before = (yaws[i] - fwr_curve_at(&path.yaw, times[i] - step)) / step;
        const double after = (fwr_curve_at(&path.yaw, times[i] + step) - yaws[i]) / step;

        assert_true(fabs(after - before) < 0.01);
        assert_true(times[i] == 2 ? after > 10 : fabs(after) < 0.01);
        for (int k = 0; k < 100; k++) {
            const double yaw =
                fwr_curve_at(&path.yaw, times[i - 1] + (times[i] - times[i - 1]) * k / 100);

            assert_true(yaw >= fmin(yaws[i - 1], yaws[i]) && yaw <= fmax(yaws[i - 1], yaws[i]));
        }
    }
    fwr_view_path_free(&path);
}

static void damaged_file_gives_finite_angles_or_a_message(void **state) {
    static const char clean[] =
        "a title\n" HEADER "0,1,2,3,90\n1:01.5,\"4,5\",-5\xC2\xB0,6,70\n99,0\n";
    static const char bytes[] = ",;\t\n\r\":.-e#( 0189\xC2\xE2";
    uint64_t random = 1;
    (void)state;

    for (int round = 0; round < 1000; round++) {
        char text[sizeof clean];
        fwr_view view = {0};
        fwr_view_path path;

        memcpy(text, clean, sizeof text);
        for (int i = 0; i <= round % 4; i++) {
            const size_t at = test_random(&random) % (sizeof text - 1);

            text[at] = bytes[test_random(&random) % (sizeof bytes - 1)];
        }
        if (load_bytes(text, sizeof text - 1 - (size_t)round % 9, &path) != FWR_OK)
            assert_contains(fwr_last_error(), "keys.csv");
        fwr_view_path_apply(&path, 30, &view);
        assert_true(isfinite(view.yaw + view.pitch + view.roll) && view.fov < 180);
        fwr_view_path_free(&path);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_keyframes),
        cmocka_unit_test(ambiguous_file_is_refused_with_its_line),
        cmocka_unit_test(misspelt_column_is_named),
        cmocka_unit_test(angles_go_the_short_way_round),
        cmocka_unit_test(empty_cell_is_no_keyframe),
        cmocka_unit_test(motion_is_smooth_and_never_overshoots),
        cmocka_unit_test(damaged_file_gives_finite_angles_or_a_message),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
