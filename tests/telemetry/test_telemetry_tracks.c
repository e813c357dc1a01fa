/* The metadata of GoPro, DJI and Ricoh, and CAMM. */
#include "memory.h"

#include "support/test.h"

#define GPS_EPOCH (315964800.0 - 18) /* 1980-01-06 and the leap seconds since, from 1970 */

static fwr_telemetry *parse_gpmf(gpmf_options options) {
    fwr_bytes track = {0};

    write_gpmf(&track, options);
    return parse(GPMF, &track);
}

static void assert_utc(const fwr_telemetry *t) {
    for (size_t i = 0; i < t->series[FWR_SERIES_GPS].count; i++) {
        const double *fix = fwr_telemetry_row(t, FWR_SERIES_GPS, i);

        assert_near(fix[FWR_GPS_UTC], FIRST_UTC + fix[0], 1e-5);
    }
}

static void gpmf_samples_are_timed_by_their_timestamps_or_else_their_packets(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        const gpmf_options options = {
            .packets = 3, .rate = 200, .timestamps = i & 1, .gps9 = i & 2};
        const double start = options.timestamps ? -0.004 : 0;
        fwr_telemetry *t = parse_gpmf(options);

        assert_string_equal(t->damage, "");
        assert_string_equal(t->model.text, "GoPro Max");
        assert_string_equal(t->imu_orientation.text, "XzY");
        assert_series(t, FWR_SERIES_GYROSCOPE, 600, start, 0.005);
        assert_series(t, FWR_SERIES_ACCELEROMETER, 600, start, 0.005);
        assert_series(t, FWR_SERIES_ORIENTATION, 75, 0, 0.04);
        assert_series(t, FWR_SERIES_EXPOSURE, 75, 0, 0.04);
        assert_series(t, FWR_SERIES_GPS, 30, 0, 0.1);
        assert_near(fwr_telemetry_row(t, FWR_SERIES_GPS, 7)[FWR_GPS_SPEED], SPEED, 0);
        assert_utc(t);
        fwr_telemetry_destroy(t);
    }
}

static void lost_gpmf_packet_leaves_a_gap_and_stretches_nothing(void **state) {
    (void)state;
    for (int lost = 2; lost <= 3; lost++) {
        fwr_telemetry *t = parse_gpmf(
            (gpmf_options){.packets = 4, .rate = 200, .timestamps = true, .lost_packet = lost});

        assert_int_equal(t->series[FWR_SERIES_GYROSCOPE].count, 600);
        assert_true_motion(t, FWR_SERIES_GYROSCOPE);
        fwr_telemetry_destroy(t);
    }
}

static void gpmf_positions_without_a_fix_are_left_out(void **state) {
    (void)state;
    for (int gps9 = 0; gps9 < 2; gps9++) {
        fwr_telemetry *t =
            parse_gpmf((gpmf_options){.packets = 3, .rate = 10, .gps9 = gps9, .no_fix_until = 2});

        assert_string_equal(t->damage, "");
        assert_series(t, FWR_SERIES_GPS, 10, 2, 0.1);
        fwr_telemetry_destroy(t);
    }
}

static void cut_gpmf_packet_leaves_the_earlier_ones(void **state) {
    fwr_bytes track = {0};

    (void)state;
    write_gpmf(&track, (gpmf_options){.packets = 3, .rate = 200});
    track.size -= 1000;

    fwr_telemetry *t = parse(GPMF, &track);
    assert_string_equal(t->damage, "the GPMF item DEVC is cut short");
    assert_series(t, FWR_SERIES_GYROSCOPE, 400, 0, 0.005);
    fwr_telemetry_destroy(t);
}

static void gopro_header_gives_the_camera_and_both_lenses(void **state) {
    fwr_bytes box = {0};

    (void)state;
    write_gopro_header(&box, "FUSION", "EACO", true);

    fwr_telemetry *t = parse(GOPRO_HEADER, &box);
    assert_string_equal(t->damage, "");
    assert_string_equal(t->model.text, "FUSION");
    assert_string_equal(t->serial_number.text, "C335");
    assert_int_equal(t->projection, FWR_RECORDED_EAC);
    assert_near(t->readout_time, READOUT_SECONDS, 1e-9);
    assert_string_equal(lens_parameter(t, 0, "polynomial"), "900,901,902,903,904");
    assert_string_equal(lens_parameter(t, 0, "size"), "1,2");
    assert_string_equal(lens_parameter(t, 0, "center_offset"), "");
    assert_string_equal(lens_parameter(t, 1, "polynomial"), "1000,1001,1002,1003,1004");
    assert_string_equal(lens_parameter(t, 1, "angles"), "3,4,5");
    assert_string_equal(lens_parameter(t, 1, "translation"), "0.006,0.007,0.008");
    fwr_telemetry_destroy(t);
}

static void dji_gives_its_calibration_and_attitudes_across_a_wrap_of_the_clock(void **state) {
    (void)state;
    for (int batches = 0; batches < 2; batches++) {
        fwr_bytes track = {0};

        write_dji(&track, "Osmo 360", 16, batches);

        fwr_telemetry *t = parse(DJI, &track);
        assert_string_equal(t->damage, "");
        assert_string_equal(t->serial_number.text, "9ABC");
        assert_string_equal(t->color_profile.text, "D-Log M");
        assert_near(t->readout_time, READOUT_SECONDS, 1e-9);
        assert_string_equal(lens_parameter(t, 0, "focal_length"), "101,102");
        assert_string_equal(lens_parameter(t, 1, "radial"), "205,206,207,208,215");
        assert_string_equal(lens_parameter(t, 1, "tangential"), "0.25,0.5");
        assert_string_equal(lens_parameter(t, 1, "size"), "210,211");
        assert_series(t, FWR_SERIES_ORIENTATION, batches ? 640 : 16, batches ? -0.003 : 0,
                      batches ? 0.001 : 0.04);
        assert_series(t, FWR_SERIES_FRAME_TIME, 16, 0, 0.04);
        assert_series(t, FWR_SERIES_EXPOSURE, 16, 0, 0.04);
        assert_series(t, FWR_SERIES_GPS, 3, 0.2, 0.2);
        fwr_telemetry_destroy(t);
    }
}

static void other_dji_product_is_named_but_not_read_with_the_wrong_schema(void **state) {
    fwr_bytes track = {0};

    (void)state;
    write_dji(&track, "Osmo 360 II", 3, true);

    fwr_telemetry *t = parse(DJI, &track);
    assert_string_equal(t->model.text, "Osmo 360 II");
    assert_string_equal(t->damage, "");
    assert_int_equal(t->lens_count, 0);
    assert_int_equal(t->memory, 0);
    fwr_telemetry_destroy(t);
}

static void dji_packet_that_unpacks_to_too_much_is_skipped(void **state) {
    fwr_bytes track = {0}, packet = {0};

    (void)state;
    write_dji(&track, "Osmo 360", 2, false);
    for (int i = 0; i < 1 << 20; i++)
        put_le(&packet, 0x001a, 2); /* an empty frame */
    put_packet(&track, &packet);

    fwr_telemetry *t = parse(DJI, &track);
    assert_string_equal(t->damage, "its packet of DJI metadata at 0.080 s is malformed");
    assert_series(t, FWR_SERIES_ORIENTATION, 2, 0, 0.04);
    fwr_telemetry_destroy(t);
}

static void camm_gives_every_series_whichever_epoch_its_fixes_count_from(void **state) {
    (void)state;
    for (int unix_time = 0; unix_time < 2; unix_time++) {
        fwr_bytes track = {0};

        write_camm(&track, 300, unix_time ? 0 : GPS_EPOCH);

        fwr_telemetry *t = parse(CAMM, &track);
        assert_string_equal(t->damage, "");
        assert_near(t->readout_time, READOUT_SECONDS, 1e-9);
        assert_series(t, FWR_SERIES_GYROSCOPE, 300, 0, 0.001);
        assert_series(t, FWR_SERIES_ACCELEROMETER, 300, 0, 0.001);
        assert_series(t, FWR_SERIES_ORIENTATION, 3, 0, 0.1);
        assert_series(t, FWR_SERIES_EXPOSURE, 3, 0, 0.1);
        assert_series(t, FWR_SERIES_GPS, 3, 0, 0.1);
        assert_near(fwr_telemetry_row(t, FWR_SERIES_GPS, 0)[FWR_GPS_SPEED], SPEED, 1e-6);
        assert_utc(t);
        fwr_telemetry_destroy(t);
    }
}

static void ricoh_tables_are_read_in_either_byte_order(void **state) {
    (void)state;
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        fwr_bytes boxes = {0}, box = {0};

        for (const char *letter = "ABGL"; *letter; letter++) {
            write_ricoh(&box, *letter, 20, big_endian);
            put_packet(&boxes, &box);
        }
        boxes.size -= 40;

        fwr_telemetry *t = parse(RICOH, &boxes);
        assert_string_equal(t->damage, "its RDTL box claims 20 samples, and holds 18");
        assert_series(t, FWR_SERIES_GYROSCOPE, 20, -0.05, 0.005);
        assert_series(t, FWR_SERIES_ACCELEROMETER, 20, -0.05, 0.005);
        assert_series(t, FWR_SERIES_FRAME_TIME, 20, 0, 0.04);
        assert_series(t, FWR_SERIES_GPS, 18, 0, 1);
        assert_utc(t);
        fwr_telemetry_destroy(t);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gpmf_samples_are_timed_by_their_timestamps_or_else_their_packets),
        cmocka_unit_test(lost_gpmf_packet_leaves_a_gap_and_stretches_nothing),
        cmocka_unit_test(gpmf_positions_without_a_fix_are_left_out),
        cmocka_unit_test(cut_gpmf_packet_leaves_the_earlier_ones),
        cmocka_unit_test(gopro_header_gives_the_camera_and_both_lenses),
        cmocka_unit_test(dji_gives_its_calibration_and_attitudes_across_a_wrap_of_the_clock),
        cmocka_unit_test(other_dji_product_is_named_but_not_read_with_the_wrong_schema),
        cmocka_unit_test(dji_packet_that_unpacks_to_too_much_is_skipped),
        cmocka_unit_test(camm_gives_every_series_whichever_epoch_its_fixes_count_from),
        cmocka_unit_test(ricoh_tables_are_read_in_either_byte_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
