/* The readers against ExifTool, sample for sample: on the files of real cameras, and on CAMM. */
#include "memory.h"
#include "mp4.h"

#include "camera/byte_order.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>

typedef struct numbers {
    double *values;
    size_t count;
} numbers;

static fwr_telemetry *read_file(const char *path) {
    fwr_telemetry *t;

    assert_ok(fwr_telemetry_read(fwr_telemetry_params(.url = path), &t));
    assert_string_equal(t->damage, "");
    return t;
}

/* A line "TAG: VALUE" for each value, in the order of the file. */
static const char *exiftool(const char *path) {
    test_need_program("exiftool");
    return test_must_run("exiftool -e -ee -n -a -u -b -X -G3 '%s' | "
                         "sed -n 's/^ *<[^:]*:\\([A-Za-z_0-9]*\\)>\\(.*\\)<.*/\\1: \\2/p'",
                         path);
}

/* All numbers of all lines with that tag. The caller frees them. */
static numbers numbers_of(const char *dump, const char *tag) {
    const char *label = test_text("\n%s: ", tag);
    numbers all = {malloc(strlen(dump) * sizeof(double)), 0};

    for (const char *at = dump; all.values && (at = strstr(at, label));) {
        char *end;

        for (at += strlen(label); *at != '\n'; at = end) {
            all.values[all.count++] = strtod(at, &end);
            assert_ptr_not_equal(end, at);
        }
    }
    return all;
}

/* ExifTool's numbers, times `unit`, must be those of `width` columns from `column` on. */
static void assert_agrees(const fwr_telemetry *t, fwr_series_kind kind, size_t column, size_t width,
                          const char *dump, const char *tag, double unit) {
    const numbers theirs = numbers_of(dump, tag);

    assert_true(theirs.count > 0);
    assert_int_equal(t->series[kind].count * width, theirs.count);
    for (size_t i = 0; i < theirs.count; i++)
        assert_near(fwr_telemetry_row(t, kind, i / width)[column + i % width],
                    theirs.values[i] * unit, 1e-9);
    free(theirs.values);
}

static void assert_positions_agree(const fwr_telemetry *t, const char *dump) {
    assert_agrees(t, FWR_SERIES_GPS, FWR_GPS_LATITUDE, 1, dump, "GPSLatitude", 1);
    assert_agrees(t, FWR_SERIES_GPS, FWR_GPS_LONGITUDE, 1, dump, "GPSLongitude", 1);
    assert_agrees(t, FWR_SERIES_GPS, FWR_GPS_ALTITUDE, 1, dump, "GPSAltitude", 1);
}

static void assert_first_utc_agrees(const fwr_telemetry *t, const char *dump) {
    const double utc = fwr_telemetry_row(t, FWR_SERIES_GPS, 0)[FWR_GPS_UTC];

    assert_contains(dump, test_must_run("date -u -d @%.0f '+GPSDateTime: %%Y:%%m:%%d %%T' | "
                                        "tr -d '\\n'",
                                        floor(utc)));
}

static void assert_gpmf_agrees(const fwr_telemetry *t, const char *dump) {
    assert_contains(dump, test_text("\nDeviceName: %s\n", t->model.text));
    assert_agrees(t, FWR_SERIES_GYROSCOPE, 1, 3, dump, "Gyroscope", 1);
    assert_agrees(t, FWR_SERIES_ACCELEROMETER, 1, 3, dump, "Accelerometer", 1);
    assert_agrees(t, FWR_SERIES_EXPOSURE, 1, 1, dump, "ExposureTimes", 1);
    assert_positions_agree(t, dump);
    assert_first_utc_agrees(t, dump);
}

/* Older releases of ExifTool know some streams only by their keys. */
static const char *named(const char *dump, const char *tag, const char *old_tag) {
    return strstr(dump, old_tag) ? old_tag : tag;
}

static void gopro_max_agrees_with_exiftool(void **state) {
    const char *path = test_shared("samples/cameras/max-hero.mp4"), *dump = exiftool(path);
    fwr_telemetry *t = read_file(path);

    (void)state;
    assert_gpmf_agrees(t, dump);
    assert_agrees(t, FWR_SERIES_ORIENTATION, 1, 4, dump,
                  named(dump, "CameraOrientation", "GoPro_CORI"), 1);
    assert_agrees(t, FWR_SERIES_IMAGE_ORIENTATION, 1, 4, dump,
                  named(dump, "ImageOrientation", "GoPro_IORI"), 1);
    assert_agrees(t, FWR_SERIES_GRAVITY, 1, 3, dump, named(dump, "GravityVector", "GoPro_GRAV"), 1);
    assert_contains(dump, test_text("\nCameraSerialNumber: %s\n", t->serial_number.text));
    assert_contains(dump, test_text("\nFirmwareVersion: %s\n", t->firmware.text));
    assert_near(t->readout_time * 1000, test_number_after(dump, "SensorReadoutTime: "), 1e-9);
    assert_int_equal(t->projection, FWR_RECORDED_FLAT);

    /* A packet's first stream is the accelerometer's, and its fourth the exposure's. */
    const numbers stamps = numbers_of(dump, "TimeStamp");
    assert_near(*fwr_telemetry_row(t, FWR_SERIES_ACCELEROMETER, 0),
                stamps.values[0] - stamps.values[3], 1e-9);
    free(stamps.values);
    fwr_telemetry_destroy(t);
}

/* ExifTool reads GPMF only in a track. */
static void gopro_fusion_agrees_with_exiftool(void **state) {
    const char *path = test_shared("samples/cameras/fusion.gpmf");
    mp4_parts parts = {.video = grey_video(32, 32, 1), .type = "gpmd", .packet_ms = 1001};
    fwr_bytes packet = read_bytes(path);

    (void)state;
    put_packet(&parts.track, &packet);

    const char *dump = exiftool(write_mp4("fusion.mp4", &parts));
    fwr_telemetry *t = read_file(path);
    assert_string_equal(t->camera.text, "GoPro Fusion");
    assert_gpmf_agrees(t, dump);
    fwr_telemetry_destroy(t);
}

static void decrement_u32(uint8_t *bytes) {
    const uint64_t value = fwr_read_le(bytes, 4) - 1;

    for (int i = 0; i < 4; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
}

/* ExifTool skips the IMU's record for the spare byte at its end, so it gets a copy without that. */
static const char *without_spare_byte(const char *path) {
    fwr_bytes file = read_bytes(path);
    uint8_t *end = (uint8_t *)file.data + file.size, *header = end - 78;

    while (header[1] != 3)
        header -= fwr_read_le(header + 2, 4) + 6;
    decrement_u32(header + 2);
    decrement_u32(end - 40);
    memmove(header - 1, header, (size_t)(end - header));
    path = test_write("whole-rows.insv", file.data, file.size - 1);
    fwr_bytes_free(&file);
    return path;
}

static void insta360_one_r_agrees_with_exiftool(void **state) {
    const char *path = test_shared("samples/cameras/one-r.insv");
    const char *dump = exiftool(without_spare_byte(path));
    fwr_telemetry *t = read_file(path);

    (void)state;
    assert_contains(dump, test_text("\nModel: %s\n", t->camera.text));
    assert_contains(dump, test_text("\nSerialNumber: %s\n", t->serial_number.text));
    assert_contains(dump, test_text("\nFirmware: %s\n", t->firmware.text));

    /* Each lens has its radius, centre and angles in the string, and the size follows both. */
    const numbers stored = numbers_of(dump, "Parameters");
    for (int lens = 0; lens < 2; lens++) {
        const double *v = stored.values + 1 + 6 * lens;

        assert_string_equal(lens_parameter(t, lens, "radius"), test_text("%g", v[0]));
        assert_string_equal(lens_parameter(t, lens, "center"), test_text("%g,%g", v[1], v[2]));
        assert_string_equal(lens_parameter(t, lens, "angles"),
                            test_text("%g,%g,%g", v[3], v[4], v[5]));
    }
    free(stored.values);

    /* ExifTool gives thousandths of the raw steps, whose full scale is 2000 °/s and 32 g here. */
    assert_agrees(t, FWR_SERIES_GYROSCOPE, 1, 3, dump, "AngularVelocity",
                  1000 * 2000 * M_PI / 180 / 32768);
    assert_agrees(t, FWR_SERIES_ACCELEROMETER, 1, 3, dump, "Accelerometer",
                  1000 * 32 * 9.80665 / 32768);
    assert_agrees(t, FWR_SERIES_EXPOSURE, 1, 1, dump, "ExposureTime", 1);

    /* In ms: the IMU's and then the exposures'. The metadata has the first frame at 309468.418 ms,
     * and the IMU 1.5 ms late. */
    const numbers times = numbers_of(dump, "TimeCode");
    const size_t imu = t->series[FWR_SERIES_GYROSCOPE].count;
    for (size_t i = 0; i < times.count; i++)
        assert_near(i < imu ? *fwr_telemetry_row(t, FWR_SERIES_GYROSCOPE, i) + 0.0015
                            : *fwr_telemetry_row(t, FWR_SERIES_EXPOSURE, i - imu),
                    (times.values[i] - 309468.418) / 1000, 1e-9);
    free(times.values);

    /* The file repeats its one fix. */
    assert_int_equal(t->series[FWR_SERIES_GPS].count, 1);
    assert_near(fwr_telemetry_row(t, FWR_SERIES_GPS, 0)[FWR_GPS_ALTITUDE],
                test_number_after(dump, "GPSAltitude: "), 1e-9);
    assert_first_utc_agrees(t, dump);
    fwr_telemetry_destroy(t);
}

static void generated_camm_agrees_with_exiftool(void **state) {
    mp4_parts parts = {.video = grey_video(64, 32, 1), .type = "camm", .packet_ms = 1};

    (void)state;
    write_camm(&parts.track, 201, 0);

    const char *path = write_mp4("camm.mp4", &parts), *dump = exiftool(path);
    fwr_telemetry *t = read_file(path);
    assert_agrees(t, FWR_SERIES_GYROSCOPE, 1, 3, dump, "AngularVelocity", 1);
    assert_agrees(t, FWR_SERIES_GYROSCOPE, 0, 1, dump, "SampleTime", 1);
    assert_agrees(t, FWR_SERIES_ACCELEROMETER, 1, 3, dump, "Acceleration", 1);
    assert_positions_agree(t, dump);
    assert_first_utc_agrees(t, dump);
    fwr_telemetry_destroy(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gopro_max_agrees_with_exiftool),
        cmocka_unit_test(gopro_fusion_agrees_with_exiftool),
        cmocka_unit_test(insta360_one_r_agrees_with_exiftool),
        cmocka_unit_test(generated_camm_agrees_with_exiftool),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
