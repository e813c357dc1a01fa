/* GPX as loggers write it, and the geometry of a track. */
#include "media/metadata/gpx.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

#define NOON 1798804800.0 /* 2027-01-01T12:00:00Z */
#define POINT(lat, lon, time) "<trkpt lat='" lat "' lon='" lon "'><time>" time "</time></trkpt>\n"
#define GPX(points) "<gpx><trk><trkseg>\n" points "</trkseg></trk></gpx>"
#define FIRST POINT("48.5", "-2.25", "2027-01-01T12:00:00Z")
#define SECOND POINT("48.6", "-2.5", "2027-01-01T12:00:01.5Z")

#define assert_near(got, expected, tolerance) assert_true(fabs((got) - (expected)) <= (tolerance))

static const char *logged;

static fwr_status read_bytes(const char *data, size_t size, fwr_gps_track *track) {
    logged = "";
    *track = (fwr_gps_track){0};
    return fwr_gpx_read(test_write("track.gpx", data, size),
                        &(fwr_log){.write = test_append_line, .user = (void *)&logged}, track);
}

static void expect_two_points(const char *data, size_t size) {
    fwr_gps_track track;

    assert_ok(read_bytes(data, size, &track));
    assert_int_equal(fwr_gps_count(&track), 2);

    const fwr_gps_fix *f = fwr_gps_fixes(&track);
    assert_true(f[0].latitude == 48.5 && f[0].longitude == -2.25 && f[0].utc == NOON);
    assert_true(f[1].latitude == 48.6 && f[1].longitude == -2.5 && f[1].utc == NOON + 1.5);
    fwr_bytes_free(&track.fixes);
}

static void every_spelling_gives_the_same_track(void **state) {
    static const char *const files[] = {
        GPX(FIRST SECOND),
        "\xef\xbb\xbf" GPX(FIRST SECOND),
        "<?xml version='1.0' encoding='windows-1252'?>\r\n<gpx><name>Caf\xe9</name><trk>" FIRST
            SECOND "</trk></gpx>",
        GPX(SECOND "</trkseg></trk><trk><trkseg>" FIRST FIRST),
        GPX(POINT(" +48.5 ", "-225e-2", "\n 2027-01-01T14:00:00+02:00\n")
                POINT("48.6", "-2.5", "2027-01-01 12:00:01.500")),
        GPX(FIRST POINT("0", "0", "2027-01-01T12:00:01Z") POINT("1", "1", "") SECOND),
        "<g:gpx><g:metadata><g:time>x</g:time></g:metadata><g:wpt lat='1' lon='1'/>" FIRST
        "<g:trkpt lon='-2.5' lat='48.6'><g:ele/><g:time><![CDATA[2027-01-01T12:00:01.5Z]]></g:time>"
        "<extensions><x:time>9</x:time></extensions></g:trkpt></g:gpx>",
    };
    static const char plain[] = GPX(FIRST SECOND);
    char wide[2 * sizeof plain] = "\xff\xfe";
    (void)state;

    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        expect_two_points(files[i], strlen(files[i]));
    for (size_t i = 0; plain[i]; i++)
        wide[2 + 2 * i] = plain[i];
    expect_two_points(wide, sizeof wide);
}

static void file_that_is_cut_short_gives_its_points_and_a_warning(void **state) {
    static const char file[] = "<gpx><trk><trkseg>\n" FIRST SECOND "<trkpt lat='4";
    (void)state;

    expect_two_points(file, strlen(file));
    assert_contains(logged, "is cut short at line 4");
}

static void wrong_file_is_refused_with_its_cause(void **state) {
    static const char *const cases[][2] = {
        {GPX(FIRST POINT("48,6", "2", "")),
         "line 3: a track point's lat is '48,6'; write a decimal"},
        {GPX(POINT("91", "2", "")), "lat is '91'"},
        {GPX(POINT("48", "2 E", "")), "lon is '2 E'"},
        {GPX(POINT("48", "2", "01/02/2027 12:00")), "line 2: a track point's time is '01/02/2027"},
        {GPX(POINT("48", "2", "2027-01-01 02:00:00 PM")), "write ISO 8601"},
        {GPX(POINT("48", "2", "")), "no track point with a time"},
        {"<gpx><rte><rtept lat='1' lon='1'/></rte></gpx>", "not a route"},
        {"", "is empty"},
        {"<kml/>", "not GPX"},
        {"lat,lon\n", "line 1: it is not valid XML"},
    };
    (void)state;

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        fwr_gps_track track;

        assert_status(read_bytes(cases[i][0], strlen(cases[i][0]), &track), FWR_ERR_INPUT);
        assert_contains(fwr_last_error(), cases[i][1]);
        fwr_bytes_free(&track.fixes);
    }
}

static void add(fwr_gps_track *track, double time, double latitude, double longitude) {
    fwr_gps_track_add(track, &(fwr_gps_fix){time, latitude, longitude, NAN, NAN, NAN, NOON + time});
}

/* On the equator of WGS 84, a degree of longitude has 111319.49 m and one of latitude 110574.39. */
static void track_crosses_the_antimeridian(void **state) {
    fwr_gps_track track = {0};
    fwr_gps_fix fix;
    (void)state;

    add(&track, 0, 0, 179.9995);
    add(&track, 10, 0, -179.9995);
    add(&track, 20, 0.001, -179.9995);
    fwr_gps_track_finish(&track);
    assert_true(fwr_gps_track_at(&track, 7.5, &fix));
    assert_near(fix.longitude, -179.99975, 1e-9);
    assert_near(fix.course, 90, 1e-6);
    assert_near(fwr_gps_fixes(&track)[0].speed, 11.131949, 1e-5);
    assert_near(fwr_gps_fixes(&track)[1].speed, 11.057439, 1e-4);
    fwr_bytes_free(&track.fixes);
}

static void no_position_is_made_up_in_a_gap_or_outside(void **state) {
    fwr_gps_track track = {0};
    fwr_bytes text = {0};
    fwr_gps_fix fix;
    (void)state;

    add(&track, 0, 10, 10);
    add(&track, 1, 10.0001, 10);
    add(&track, 601, 10.1, 10);
    add(&track, 1201, 10.1001, 10);
    fwr_gps_track_finish(&track);
    assert_true(fwr_gps_track_at(&track, -0.5, &fix));
    assert_near(fix.latitude, 9.99995, 1e-9);
    assert_false(fwr_gps_track_at(&track, -1.5, &fix));
    assert_false(fwr_gps_track_at(&track, 300, &fix));
    assert_near(fix.utc, NOON + 300, 1e-3);
    assert_true(fwr_gps_track_at(&track, 900, &fix));

    assert_ok(fwr_gpx_write(&track, &text));
    assert_contains(text.data, "12:00:01Z</time></trkpt>\n</trkseg>\n<trkseg>\n");
    fwr_bytes_free(&text);
    fwr_bytes_free(&track.fixes);
}

/* It goes east at 2 m/s for 10 s, stands for 100 s in a metre of noise, and goes on for 5 s. */
static void standing_still_adds_no_marks(void **state) {
    static const double expected[] = {0, 3, 6, 9, 112};
    fwr_gps_track track = {0};
    fwr_bytes times = {0};
    (void)state;

    for (int time = 0; time < 115; time++) {
        const double metres = 2 * (time < 10 ? time : time < 110 ? 10 : time - 100);

        add(&track, time, time > 10 && time < 110 ? time % 2 * 9e-6 : 0, 1 + metres / 111319.49);
    }
    assert_ok(fwr_gps_track_mark_distances(&track, 0, 115, 6, 0.02, &times));
    assert_int_equal(times.size, sizeof expected);
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
        assert_near(((double *)(void *)times.data)[i], expected[i], 1e-3);
    fwr_bytes_free(&times);
    fwr_bytes_free(&track.fixes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_track),
        cmocka_unit_test(file_that_is_cut_short_gives_its_points_and_a_warning),
        cmocka_unit_test(wrong_file_is_refused_with_its_cause),
        cmocka_unit_test(track_crosses_the_antimeridian),
        cmocka_unit_test(no_position_is_made_up_in_a_gap_or_outside),
        cmocka_unit_test(standing_still_adds_no_marks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
