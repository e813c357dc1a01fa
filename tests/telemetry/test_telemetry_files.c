/* Whole files of each camera, through the public API and `frameweir info`. */
#include "memory.h"
#include "mp4.h"

#include "cli/command.h"
#include "support/clip_cache.h"

#include <string.h>

static fwr_telemetry *read_file(const char *path) {
    fwr_telemetry *t;

    assert_ok(fwr_telemetry_read(fwr_telemetry_params(.url = path), &t));
    return t;
}

static void assert_camera(const char *path, const char *camera, const char *projection) {
    fwr_telemetry_info *info = fwr_telemetry_info(.lenses = 0);
    fwr_telemetry *t = read_file(path);

    assert_ok(fwr_telemetry_describe(t, info));
    assert_string_equal(info->camera, camera);
    assert_string_equal(info->projection_name, projection);
    assert_string_equal(info->damage, "");
    fwr_telemetry_destroy(t);
}

static const char *insta360(const char *name, const char *video, insta360_options options) {
    mp4_parts parts = {.video = video};

    write_insta360(&parts.trailer, options);
    return write_mp4(name, &parts);
}

static const char *gopro(const char *video, const char *model, const char *projection) {
    mp4_parts parts = {.video = video, .type = "gpmd", .packet_ms = 1000};
    fwr_bytes box = {0};

    write_gopro_header(&box, model, projection, false);
    put_box(&parts.user_data, "GPMF", &box);
    write_gpmf(&parts.track, (gpmf_options){.packets = 2, .rate = 200});
    return write_mp4("gopro.mp4", &parts);
}

static const char *photograph(const char *name, const char *tags) {
    test_need_program("exiftool");
    must("exiftool -q %s -o %s '%s'", tags, name,
         test_ffmpeg_output("grey.jpg", "-f lavfi -i color=gray:s=64x32 -frames:v 1"));
    return test_scratch(name);
}

static void info_shows_the_camera_its_calibration_motion_and_gps(void **state) {
    (void)state;
    insta360("a.insv", grey_video(32, 32, 2), (insta360_options){.seconds = 2, .directory = true});

    const char *shown = must("frameweir info a.insv");
    assert_contains(shown, "size: 32x32\n");
    assert_contains(shown, "camera: Insta360 X4\nprojection: fisheye\nserial number: IAB123\n");
    assert_contains(shown, "readout time: 20.00 ms\nlens 1: unified model\n  xi: 1\n"
                           "  focal length: 2, 3\n");
    assert_contains(shown, "gyroscope: 2000 samples at 1000 Hz, from -0.100 to 1.899 s\n");
    assert_contains(shown, "  last: -33.499850, -70.250150, altitude 501.5 m, at "
                           "2027-01-01T12:00:01Z\n");

    must("frameweir info --json a.insv >a.json");
    assert_string_equal(json_value("a.json", "camera"), "\"Insta360 X4\"");
    assert_string_equal(json_value("a.json", "video.tracks"), "2");
    assert_string_equal(json_value("a.json", "video.frame_rate"), "[25, 1]");
    assert_contains(json_value("a.json", "lenses"), "\"focal_length\": [21.0, 22.0]");
    assert_string_equal(json_value("a.json", "series.gyroscope.count"), "2000");
    assert_contains(json_value("a.json", "series.gps.first"), ", 500.5, 5.0, 1798804800.5]");
}

static void text_from_a_file_stays_text(void **state) {
    (void)state;
    insta360("b.insv", grey_video(64, 32, 1),
             (insta360_options){.model = "Insta360 \033[2J\n\xff\xc2\x9b\"\\é"});
    assert_contains(must("frameweir info b.insv"), "camera: Insta360 ?[2J???\"\\é\n");
    assert_contains(must("frameweir info --json b.insv"), "\"Insta360 ?[2J???\\\"\\\\\\u00E9\"");
}

static void recording_that_lost_its_trailer_is_described_with_a_warning(void **state) {
    (void)state;
    insta360("cut.insv", grey_video(64, 32, 1), (insta360_options){.seconds = 1});

    const char *shown = must("truncate -s -1000 cut.insv && frameweir info cut.insv");
    assert_contains(shown, "warning: cut.insv: it has no Insta360 trailer, so it was cut short");
    assert_contains(shown, "size: 64x32\n");
    assert_contains(shown, "camera: Insta360\n");
    assert_contains(must("frameweir info --json cut.insv"), "\"damage\": \"it has no Insta360");
}

static void packets_of_a_track_have_their_times(void **state) {
    mp4_parts dji = {.video = grey_video(32, 32, 2), .type = "djmd", .packet_ms = 40};
    mp4_parts camm = {.video = grey_video(64, 32, 1), .type = "camm", .packet_ms = 1};

    (void)state;
    fwr_telemetry *t = read_file(gopro(grey_video(64, 36, 1), "GoPro Max", "GPRO"));
    assert_series(t, FWR_SERIES_GYROSCOPE, 400, 0, 0.005);
    fwr_telemetry_destroy(t);

    write_dji(&dji.track, "Osmo 360", 5, true);
    t = read_file(write_mp4("dji.mp4", &dji));
    assert_string_equal(t->camera.text, "DJI Osmo 360");
    assert_int_equal(t->projection, FWR_RECORDED_FISHEYE);
    assert_series(t, FWR_SERIES_ORIENTATION, 200, -0.003, 0.001);
    fwr_telemetry_destroy(t);

    write_camm(&camm.track, 1000, 0);
    t = read_file(write_mp4("camm.mp4", &camm));
    assert_string_equal(t->format, "CAMM");
    assert_series(t, FWR_SERIES_GYROSCOPE, 1000, 0, 0.001);
    assert_near(fwr_telemetry_row(t, FWR_SERIES_GPS, 0)[FWR_GPS_UTC], FIRST_UTC, 0);
    fwr_telemetry_destroy(t);
}

static void track_that_points_past_the_file_is_reported(void **state) {
    fwr_bytes file = read_bytes(gopro(grey_video(64, 36, 1), "GoPro Max", "GPRO"));
    char *track = memmem(file.data, file.size, "gpmd", 4);
    char *sizes = memmem(track, file.size - (size_t)(track - file.data), "stsz", 4);

    (void)state;
    sizes[21] = 0x20; /* adds 2 MB to the second packet */

    fwr_telemetry *t = read_file(test_write("past.mp4", file.data, file.size));
    assert_string_equal(t->damage, "its metadata track is cut short at 1.000 s");
    assert_series(t, FWR_SERIES_GYROSCOPE, 200, 0, 0.005);
    fwr_telemetry_destroy(t);
    fwr_bytes_free(&file);
}

static void mode_of_a_camera_decides_its_projection(void **state) {
    const char *wide = grey_video(64, 36, 1), *faces = grey_video(96, 32, 2);

    (void)state;
    assert_camera(gopro(faces, "GoPro Max", "EACO"), "GoPro Max", "equi-angular cubemap");
    assert_camera(gopro(grey_video(64, 32, 1), "GoPro Max", "EACO"), "GoPro Max", "");
    assert_camera(gopro(wide, "GoPro Max", "GPRO"), "GoPro Max", "flat");
    assert_camera(gopro(wide, "HERO8 Black", "GPRO"), "GoPro HERO8 Black", "");
    assert_camera(gopro(grey_video(32, 32, 1), "FUSION", "GPRO"), "GoPro FUSION", "fisheye");
    assert_camera(gopro(grey_video(64, 32, 1), "FUSION", "GPRO"), "GoPro FUSION", "");
    assert_camera(write_mp4("GS01.360", &(mp4_parts){.video = faces}), "GoPro MAX",
                  "equi-angular cubemap");
    assert_camera(insta360("wide.insv", wide, (insta360_options){0}), "Insta360 X4", "");
    assert_camera(faces, "", "");
}

static void theta_is_recognised_with_its_tables_until_it_is_a_sphere(void **state) {
    mp4_parts parts = {.video = grey_video(64, 32, 1)};
    fwr_bytes box = {0};

    (void)state;
    put_text_box(&parts.user_data, "@mak", "RICOH");
    put_text_box(&parts.user_data, "@mod", "RICOH THETA Z1");
    write_ricoh(&box, 'B', 50, false);
    put_box(&parts.user_data, "RDTB", &box);
    write_ricoh(&box, 'G', 5, false);
    put_box(&parts.user_data, "RDTG", &box);
    assert_camera(write_mp4("theta.mp4", &parts), "RICOH THETA Z1", "fisheye");
    assert_contains(must("frameweir info theta.mp4"),
                    "gyroscope: 50 samples at 200 Hz, from -0.050");

    assert_camera(photograph("theta.jpg", "-Make=RICOH -Model='RICOH THETA V' "
                                          "-XMP-GPano:ProjectionType=equirectangular"),
                  "RICOH THETA V", "");
}

static void photographs_are_recognised_by_exif_or_their_trailer(void **state) {
    fwr_bytes file = read_bytes(photograph("gear.jpg", "-Make=SAMSUNG -Model=SM-C200"));

    (void)state;
    assert_camera(test_scratch("gear.jpg"), "Samsung Gear 360 (SM-C200)", "fisheye");

    write_insta360(&file, (insta360_options){.seconds = 1});
    assert_camera(test_write("IMG.insp", file.data, file.size), "Insta360 X4", "fisheye");
    assert_contains(must("frameweir info IMG.insp"), "frames: 1\n");
    fwr_bytes_free(&file);
}

static void info_describes_a_log_whatever_its_name(void **state) {
    fwr_bytes file = {0};

    (void)state;
    write_gcsv(&file, 11);
    test_write("log.csv", file.data, file.size);
    fwr_bytes_free(&file);
    assert_contains(must("frameweir info log.csv"), "camera: Acme logger\n");
    assert_contains(must("frameweir info --json log.csv"), "\"count\": 11,");

    test_write_text("other.gcsv", "time,x,y,z\n");
    assert_refused(1, "frameweir info --json other.gcsv", "other.gcsv has no line");
    assert_refused(2, "frameweir info --json", "name one");
    assert_refused(2, "frameweir info --json rig.pto", "rig");
}

static void wrong_calls_are_refused(void **state) {
    fwr_telemetry *t = read_file(grey_video(64, 32, 1)), *none;

    (void)state;
    assert_status(fwr_telemetry_read(NULL, &none), FWR_ERR_USAGE);
    assert_status(fwr_telemetry_read(fwr_telemetry_params(.url = "gone.insv"), &none),
                  FWR_ERR_INPUT);
    assert_contains(fwr_last_error(), "gone.insv");
    assert_null(none);
    assert_status(fwr_telemetry_describe(NULL, fwr_telemetry_info(.lenses = 0)), FWR_ERR_USAGE);
    assert_status(fwr_telemetry_describe_lens(t, 0, fwr_lens_calibration(.model = NULL)),
                  FWR_ERR_USAGE);
    assert_status(fwr_telemetry_describe_series(t, FWR_SERIES_GPS + 1, fwr_series(.count = 0)),
                  FWR_END);
    fwr_telemetry_destroy(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(info_shows_the_camera_its_calibration_motion_and_gps),
        cmocka_unit_test(text_from_a_file_stays_text),
        cmocka_unit_test(recording_that_lost_its_trailer_is_described_with_a_warning),
        cmocka_unit_test(packets_of_a_track_have_their_times),
        cmocka_unit_test(track_that_points_past_the_file_is_reported),
        cmocka_unit_test(mode_of_a_camera_decides_its_projection),
        cmocka_unit_test(theta_is_recognised_with_its_tables_until_it_is_a_sphere),
        cmocka_unit_test(photographs_are_recognised_by_exif_or_their_trailer),
        cmocka_unit_test(info_describes_a_log_whatever_its_name),
        cmocka_unit_test(wrong_calls_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
