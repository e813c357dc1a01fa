/* The GPS track on its way from a camera or a logger to videos, GPX files and stills. */
#include "cli/command.h"
#include "support/clip_cache.h"
#include "telemetry/mp4.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define RUN "frameweir run --device cpu "
#define STITCH "frameweir stitch --device cpu "
#define DEGREE_TOLERANCE 1e-7 /* a centimetre */

/* Of the cameras' motion: as many degrees north as west, at 33.5° south, on WGS 84. */
#define COURSE 320.05

#define assert_near(got, expected, tolerance) check_near(got, expected, tolerance, #got, __LINE__)

static void check_near(double got, double expected, double tolerance, const char *what, int line) {
    if (!(fabs(got - expected) <= tolerance))
        fail_msg("line %d: %s is %.9f, not %.9f", line, what, got, expected);
}

/* Four seconds at 25 frames/s. */
static const char *clip(const char *name, const char *options) {
    return test_ffmpeg_output(name, test_text("-f lavfi -i testsrc2=s=128x64:r=25:d=4 -c:v libx264 "
                                              "-preset ultrafast -g 25 -pix_fmt yuv420p %s",
                                              options));
}

/* The cameras' motion from 2 s before the first frame, every 2 s. Its clock is `late`. */
static void write_gpx(const char *name, int late) {
    const char *text = "<gpx><trk><trkseg>";

    for (int time = -2; time <= 10; time += 2)
        text = test_text("%s<trkpt lat='%.8f' lon='%.8f'><ele>%f</ele>"
                         "<time>2027-01-01T%02d:%02d:%02dZ</time></trkpt>",
                         text, true_latitude(time), true_longitude(time), true_altitude(time),
                         12 + late - (time < 0), time < 0 ? 59 : 0, (time + 60) % 60);
    test_write_text(name, test_text("%s</trkseg></trk></gpx>", text));
}

static int make_inputs(void **state) {
    const char *video = clip("plain.mp4", "-metadata creation_time=2027-01-01T12:00:00Z");
    mp4_parts gopro = {video, .type = "gpmd", .packet_ms = 1000};
    mp4_parts late = gopro, insta360 = {.video = video}, lapse = insta360;
    mp4_parts dji = {video, .type = "djmd", .packet_ms = 40};
    (void)state;

    write_gpmf(&gopro.track, (gpmf_options){.packets = 4, .rate = 10});
    write_mp4("gopro.mp4", &gopro);
    write_gpmf(&late.track, (gpmf_options){.packets = 4, .rate = 10, .no_fix_until = 2});
    write_mp4("late.mp4", &late);
    write_insta360(&insta360.trailer, (insta360_options){.seconds = 4});
    write_mp4("insta360.mp4", &insta360);
    write_dji(&dji.track, "Osmo 360", 100, false);
    write_mp4("dji.mp4", &dji);
    write_insta360(&lapse.trailer, (insta360_options){.seconds = 4, .time_lapse = true});
    write_mp4("lapse.mp4", &lapse);
    write_gpx("phone.gpx", 0);
    return 0;
}

typedef struct track {
    double rows[100][6]; /* the columns of FWR_SERIES_GPS */
    size_t count;
} track;

static track track_of(const char *name) {
    fwr_series *series = fwr_series(.count = 0);
    fwr_telemetry *telemetry;
    track t;

    assert_ok(fwr_telemetry_read(fwr_telemetry_params(.url = test_scratch(name)), &telemetry));
    assert_ok(fwr_telemetry_describe_series(telemetry, FWR_SERIES_GPS, series));
    assert_in_range(series->count, 0, 100);
    t.count = series->count;
    for (size_t i = 0; i < t.count; i++)
        memcpy(t.rows[i], series->rows + i * series->stride, sizeof *t.rows);
    fwr_telemetry_destroy(telemetry);
    return t;
}

/* The file begins `start` seconds into the motion, and shows it `speed` times as fast. */
static track expect_motion(const char *name, double start, double speed) {
    const track t = track_of(name);

    assert_true(t.count >= 2);
    for (size_t i = 0; i < t.count; i++) {
        const double *row = t.rows[i], time = start + row[0] * speed;

        assert_near(row[1], true_latitude(time), 2 * DEGREE_TOLERANCE);
        assert_near(row[2], true_longitude(time), 2 * DEGREE_TOLERANCE);
        assert_near(row[3], true_altitude(time), 0.01);
        assert_near(row[5], FIRST_UTC + time, 0.005);
    }
    return t;
}

/* The file dates its first second of fixes 23:45:14.000, and its second 23:45:16.470. */
static void stale_time_of_a_gopros_first_fixes_is_corrected(void **state) {
    char *sample = realpath(test_shared("samples/cameras/max-hero.mp4"), NULL);
    const double minute = 1574120700; /* 2019-11-18T23:45Z */
    (void)state;

    must(RUN "'%s' --duration 3 --filter scale=64x36 -o hero.mp4", sample);
    free(sample);

    const track t = track_of("hero.mp4");
    assert_true(t.count > 50);
    for (size_t i = 0; i < t.count; i++)
        assert_near(t.rows[i][5] - minute, 15.47 + t.rows[i][0], 0.1);
}

static void track_of_each_maker_becomes_camm(void **state) {
    static const char *const names[] = {"gopro.mp4", "insta360.mp4", "dji.mp4", "late.mp4"};
    (void)state;

    for (int i = 0; i < 4; i++) {
        must(RUN "%s -o camm%d.mp4", names[i], i);
        assert_int_equal(expect_motion(test_text("camm%d.mp4", i), 0, 1).count,
                         track_of(names[i]).count);
    }
    assert_near(track_of("camm3.mp4").rows[0][0], 2, 1e-3);
    assert_contains(probe("camm0.mp4", "stream=codec_tag_string"), "=camm");
    must(RUN "camm0.mp4 -o again.mov");
    assert_int_equal(expect_motion("again.mov", 0, 1).count, 40);
}

/* Its frames were taken half a second apart. */
static void time_lapse_keeps_each_fix_with_its_frame(void **state) {
    (void)state;
    must(RUN "lapse.mp4 -o lapse-out.mp4");
    assert_int_equal(expect_motion("lapse-out.mp4", 0, 12.5).count, 4);

    mp4_parts gopro = {test_scratch("plain.mp4"), .type = "gpmd", .packet_ms = 40};
    write_gpmf_time_lapse(&gopro.track, 100, 0.5);
    write_mp4("gopro-lapse.mp4", &gopro);
    must(RUN "gopro-lapse.mp4 --duration 2 -o gopro-lapse-out.mp4");
    assert_in_range(expect_motion("gopro-lapse-out.mp4", 0, 12.5).count, 50, 51);
}

/* The fixes are at 1.5 and 2.5 s. */
static void range_between_two_fixes_gets_interpolated_ends(void **state) {
    (void)state;
    must(RUN "insta360.mp4 --start 1.6 --duration 0.4 -o cut.mp4 -o cut.gpx");

    const track t = expect_motion("cut.mp4", 1.6, 1);
    assert_int_equal(t.count, 2);
    assert_near(t.rows[0][0], 0, 1e-4);
    assert_near(t.rows[1][0], 0.4, 1e-4);
    assert_contains(must("cat cut.gpx"),
                    "<trkseg>\n<trkpt lat=\"-33.49984000\" lon=\"-70.25016000\"><ele>501.600</ele>"
                    "<time>2027-01-01T12:00:01.600000Z</time></trkpt>\n"
                    "<trkpt lat=\"-33.49980000\" lon=\"-70.25020000\"><ele>502.000</ele>"
                    "<time>2027-01-01T12:00:02Z</time></trkpt>\n</trkseg>");
}

static void track_runs_through_files_and_parts(void **state) {
    (void)state;
    must(RUN "plain.mp4 --gpx phone.gpx --start 2 -o second.mp4 && " RUN
             "plain.mp4 --gpx phone.gpx --duration 2 -o first.mp4 && " RUN
             "first.mp4 --then second.mp4 -o both.mp4");

    const track both = expect_motion("both.mp4", 0, 1);
    assert_near(both.rows[both.count - 1][0], 4, 1e-3);

    must("for k in 1 2; do " RUN "gopro.mp4 --start 0.24 --part $k/2 -o p$k.mp4 || exit; done; "
         "frameweir join p1.mp4 p2.mp4 -o joined.mp4 && " RUN
         "gopro.mp4 --start 0.24 -o whole.mp4");
    expect_motion("p2.mp4", 2, 1);

    const track joined = track_of("joined.mp4"), whole = expect_motion("whole.mp4", 0.24, 1);
    assert_int_equal(joined.count, whole.count);
    assert_memory_equal(joined.rows, whole.rows, whole.count * sizeof *whole.rows);
}

static const char *tags_of(const char *files) {
    test_need_program("exiftool");
    return must("exiftool -n -S -Composite:GPSL*itude -GPS:GPSImgDirection -GPSTimeStamp "
                "-PoseHeadingDegrees -SubSecDateTimeOriginal %s",
                files);
}

static void expect_still(const char *tags, const char *name, double time, double heading) {
    tags = strstr(tags, name);
    assert_non_null(tags);
    assert_near(test_number_after(tags, "GPSLatitude:"), true_latitude(time), DEGREE_TOLERANCE);
    assert_near(test_number_after(tags, "GPSLongitude:"), true_longitude(time), DEGREE_TOLERANCE);
    assert_near(test_number_after(tags, "GPSTimeStamp: 12:00:"), time, 1e-3);
    assert_near(test_number_after(tags, "Original: 2027:01:01 12:00:"), time, 1e-3);
    assert_near(test_number_after(tags, "GPSImgDirection:"), heading, 0.05);
}

static void each_still_has_its_position_time_and_heading(void **state) {
    (void)state;
    must(RUN "insta360.mp4 --every 1.2s -o s%%d.jpg -o s%%d.png -o s%%d.tif && " STITCH
             "plain.mp4 --camera equirect --gpx phone.gpx --yaw 90 --start 3 -o turned.jpg");
    assert_contains(must(RUN "late.mp4 --every 2.4s -o late%%d.jpg"), "time of 1 of 2 stills");

    const char *tags = tags_of("s1.jpg s2.jpg s3.png s4.tif turned.jpg late2.jpg late1.jpg");
    expect_still(tags, "s1.jpg", 0, COURSE);
    expect_still(tags, "s2.jpg", 1.2, COURSE);
    expect_still(tags, "s3.png", 2.4, COURSE);
    expect_still(tags, "s4.tif", 3.6, COURSE);
    expect_still(tags, "turned.jpg", 3, COURSE + 90 - 360);
    assert_near(test_number_after(tags, "PoseHeadingDegrees:"), COURSE + 90 - 360, 0.05);
    expect_still(tags, "late2.jpg", 2.4, COURSE);
    assert_null(strstr(strstr(tags, "late1.jpg"), "GPS"));
}

static void outside_track_is_matched_by_time(void **state) {
    (void)state;
    write_gpx("utc.gpx", -2);
    assert_refused(1, RUN "plain.mp4 --gpx utc.gpx -o x.mp4", "runs from 2027-01-01T09:59:58Z",
                   "--gpx-offset: -2:00:02");
    must(RUN "plain.mp4 --gpx utc.gpx --gpx-offset -2:00:00 --start 1 -o shifted.mp4");
    assert_near(track_of("shifted.mp4").rows[0][1], true_latitude(1), DEGREE_TOLERANCE);

    clip("timeless.mp4", "");
    assert_contains(must(RUN "timeless.mp4 --gpx phone.gpx -o timed.mp4"), "taken to begin with");
    expect_motion("timed.mp4", -2, 1);

    assert_refused(2, RUN "plain.mp4 --gpx phone.gpx --overwrite -o phone.gpx", "is an input");
    assert_refused(1, RUN "plain.mp4 -o none.gpx", "plain.mp4 has no GPS track");
}

static void photographs_are_matched_by_their_own_times(void **state) {
    (void)state;
    must("mkdir photos && " RUN "plain.mp4 --every 3s -o photos/%%d.jpg && " RUN
         "photos --gpx phone.gpx -o tagged%%d.jpg");

    const char *tags = tags_of("tagged1.jpg tagged2.jpg");
    expect_still(tags, "tagged1.jpg", 0, COURSE);
    expect_still(tags, "tagged2.jpg", 3, COURSE);
}

static void no_gps_leaves_every_position_out(void **state) {
    (void)state;
    test_need_program("exiftool");
    clip("located.mp4", "-metadata location=-33.5-070.25/");
    must(RUN "located.mp4 --gpx phone.gpx --duration 0.2 -o with.mp4 -o with.jpg && "
             "exiftool -q -overwrite_original -XMP:GPSLatitude=33.5 -XMP:Title=kept "
             "-XMP:LocationCreatedGPSLongitude=70.25 with.jpg");
    must(RUN "with.mp4 --no-gps -o no.mp4 -o no.mkv -o no.png && " RUN
             "with.jpg --no-gps -o no.jpg && " RUN "with.mp4 --no-gps --part 1/1 -o part.mp4 && "
             "frameweir join part.mp4 -o no.mov");

#define POSITIONS "exiftool -ee -a -S -n %s | grep -c -i -E 'gps|33[.]5|70[.]25'"
    assert_true(test_number_after(must("echo count; " POSITIONS, "with.mp4 with.jpg"), "count") >
                9);
    assert_string_equal(shell(POSITIONS, "no.* part.mp4").output, "0\n");
    assert_int_equal(shell("grep -q -E '33[.][45]|70[.]25' part.mp4").status, 1);
    must("grep -q kept no.jpg");
}

static void stream_gets_no_position_and_matroska_a_notice(void **state) {
    (void)state;
    must("mkdir hls && " RUN "--live gopro.mp4 --duration 0.2 -o hls/live.m3u8 "
         "--format-option hls_segment_type=fmp4 && test -s hls/init.mp4");
    assert_int_equal(shell("grep -r -q -E 'camm|loci|xyz' hls").status, 1);
    assert_contains(must(RUN "gopro.mp4 --duration 0.2 -o lost.mkv"),
                    "the GPS track, which .mkv cannot hold");
}

static void batch_writes_a_missing_track_again(void **state) {
    (void)state;
    must("mkdir card && cp gopro.mp4 card && B='" RUN "card -o tracks/{name}.gpx' && $B && "
         "mv tracks/gopro.gpx batch.gpx && $B && cmp tracks/gopro.gpx batch.gpx");
    assert_string_equal(must("grep -c '<trkpt' batch.gpx"), "40\n");
}

/* The motion covers 14.47 m a second, so the marks are 0.346 s apart. */
static void commands_of_the_manual_work(void **state) {
    (void)state;
    must("mkdir manual && cp phone.gpx manual && " STITCH
         "plain.mp4 --camera equirect --gpx phone.gpx -o manual/walk.mp4 && cd manual && "
         "sh -e '%s'",
         test_built("tests/gps/street.sh"));
    expect_motion("manual/street.mp4", 0, 1);
    expect_motion("manual/street-5fps.mp4", 0, 1);
    expect_motion("manual/logged.mp4", 0, 1);
    assert_int_equal(count_frames("manual/street-5fps.mp4"), 20);
    assert_int_equal(track_of("manual/private.mp4").count, 0);
    assert_contains(must("cat manual/street.gpx"), "lat=\"-33.49980000\"");
    assert_string_equal(must("ls manual/stills | tail -1"), "00012.jpg\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(track_of_each_maker_becomes_camm),
        cmocka_unit_test(stale_time_of_a_gopros_first_fixes_is_corrected),
        cmocka_unit_test(time_lapse_keeps_each_fix_with_its_frame),
        cmocka_unit_test(range_between_two_fixes_gets_interpolated_ends),
        cmocka_unit_test(track_runs_through_files_and_parts),
        cmocka_unit_test(each_still_has_its_position_time_and_heading),
        cmocka_unit_test(outside_track_is_matched_by_time),
        cmocka_unit_test(photographs_are_matched_by_their_own_times),
        cmocka_unit_test(no_gps_leaves_every_position_out),
        cmocka_unit_test(stream_gets_no_position_and_matroska_a_notice),
        cmocka_unit_test(batch_writes_a_missing_track_again),
        cmocka_unit_test(commands_of_the_manual_work),
    };

    if (test_run("command -v ffmpeg").status != 0)
        test_skip_program("ffmpeg is not installed");
    return cmocka_run_group_tests(tests, make_inputs, NULL);
}
