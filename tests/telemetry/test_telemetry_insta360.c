/* Insta360's trailer, whole and damaged. */
#include "memory.h"

#include "camera/byte_order.h"
#include "support/test.h"

enum {
    FOOTER = 72,
    HEADER = 6,
};

static fwr_bytes trailer(insta360_options options) {
    fwr_bytes file = {0};

    fwr_bytes_print(&file, "%0500d", 0); /* stands for the video */
    write_insta360(&file, options);
    return file;
}

static fwr_telemetry *parse_trailer(insta360_options options) {
    fwr_bytes file = trailer(options);

    return parse(INSTA360, &file);
}

static void set_u32(fwr_bytes *file, size_t at, uint32_t value) {
    for (size_t i = 0; i < 4; i++)
        file->data[at + i] = (char)(value >> 8 * i);
}

/* The position of the header of the record that is `back` records before the last. */
static size_t header_at(const fwr_bytes *file, int back) {
    size_t at = file->size - FOOTER - HEADER;

    while (back--)
        at -= fwr_read_le((const uint8_t *)file->data + at + 2, 4) + HEADER;
    return at;
}

static void every_layout_gives_the_motion_in_si_units_from_the_first_frame(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        fwr_telemetry *t =
            parse_trailer((insta360_options){.seconds = 5, .doubles = i & 1, .directory = i & 2});

        assert_string_equal(t->damage, "");
        assert_string_equal(t->model.text, "Insta360 X4");
        assert_string_equal(t->serial_number.text, "IAB123");
        assert_string_equal(t->firmware.text, "v1.2.3");
        assert_string_equal(t->color_profile.text, "I_Log");
        assert_near(t->readout_time, READOUT_SECONDS, 1e-12);
        assert_series(t, FWR_SERIES_GYROSCOPE, 5000, -0.1, 0.001);
        assert_series(t, FWR_SERIES_ACCELEROMETER, 5000, -0.1, 0.001);
        assert_series(t, FWR_SERIES_EXPOSURE, 125, 0, 0.04);
        assert_series(t, FWR_SERIES_GPS, 5, 0.5, 1);
        assert_near(fwr_telemetry_row(t, FWR_SERIES_GPS, 1)[FWR_GPS_SPEED], SPEED, 0);
        assert_near(fwr_telemetry_row(t, FWR_SERIES_GPS, 1)[FWR_GPS_UTC], FIRST_UTC + 1.5, 1e-6);
        assert_int_equal(t->series[FWR_SERIES_FRAME_TIME].count, 0);
        fwr_telemetry_destroy(t);
    }
}

static void time_lapse_has_the_time_of_each_frame(void **state) {
    fwr_telemetry *t = parse_trailer((insta360_options){.seconds = 1, .time_lapse = true});

    (void)state;
    assert_series(t, FWR_SERIES_FRAME_TIME, 25, 0, 0.5);
    fwr_telemetry_destroy(t);
}

static void each_version_of_the_calibration_is_split_into_its_parameters(void **state) {
    static const struct {
        int version;
        const char *model, *center, *name, *values, *size;
    } cases[] = {
        {1, "circle", "8,9", "angles", "10,11,12", "13,14"},
        {2, "polynomial", "18,19", "polynomial", "26,27,28,29", "30,31"},
        {3, "unified", "23,24", "tangential", "34,35", "36,37"},
        {6, "unified", "31,32", "translation", "36,37,38", "52,53"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        fwr_telemetry *t = parse_trailer((insta360_options){.version = cases[i].version});

        assert_int_equal(t->lens_count, 2);
        assert_string_equal(t->lenses[1].model, cases[i].model);
        assert_string_equal(lens_parameter(t, 1, "center"), cases[i].center);
        assert_string_equal(lens_parameter(t, 1, cases[i].name), cases[i].values);
        assert_string_equal(lens_parameter(t, 1, "size"), cases[i].size);
        fwr_telemetry_destroy(t);
    }
}

static void malformed_calibration_falls_back_to_another_copy(void **state) {
    static const char *const wrong[] = {"2_1_2_3", "two", "2_1_nan", "9_1_2", "2_"};

    (void)state;
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        fwr_telemetry *t = parse_trailer((insta360_options){.calibration = wrong[i]});

        assert_string_equal(t->damage, "its lens calibration of version 3 is malformed");
        assert_string_equal(lens_parameter(t, 0, "radius"), "1");
        fwr_telemetry_destroy(t);
    }
}

static void records_are_found_despite_a_wrong_size_in_the_footer(void **state) {
    fwr_bytes file = trailer((insta360_options){.seconds = 1});

    (void)state;
    set_u32(&file, file.size - 40, UINT32_MAX);

    fwr_telemetry *t = parse(INSTA360, &file);
    assert_contains(t->damage, "trailer claims 4294967295 bytes");
    assert_series(t, FWR_SERIES_GYROSCOPE, 1000, -0.1, 0.001);
    fwr_telemetry_destroy(t);
}

static void record_that_claims_too_much_leaves_those_after_it(void **state) {
    fwr_bytes file = trailer((insta360_options){.seconds = 1});

    (void)state;
    set_u32(&file, header_at(&file, 1) + 2, UINT32_MAX);

    fwr_telemetry *t = parse(INSTA360, &file);
    assert_string_equal(t->damage, "record 3 is larger than its Insta360 trailer");
    assert_int_equal(t->lens_count, 2);
    assert_int_equal(t->memory, 0);
    fwr_telemetry_destroy(t);
}

static void wrong_entry_of_the_directory_leaves_the_others(void **state) {
    fwr_bytes file = trailer((insta360_options){.seconds = 1, .directory = true});

    (void)state;
    set_u32(&file, header_at(&file, 0) - 100 + 6, UINT32_MAX); /* the first of ten: GPS */

    fwr_telemetry *t = parse(INSTA360, &file);
    assert_string_equal(t->damage, "record 7 lies outside its Insta360 trailer");
    assert_int_equal(t->series[FWR_SERIES_GPS].count, 0);
    assert_series(t, FWR_SERIES_GYROSCOPE, 1000, -0.1, 0.001);
    fwr_telemetry_destroy(t);
}

static void malformed_metadata_leaves_the_gps_track(void **state) {
    fwr_bytes file = trailer((insta360_options){.seconds = 2});

    (void)state;
    set_u32(&file, header_at(&file, 1) + HEADER, UINT32_MAX);

    fwr_telemetry *t = parse(INSTA360, &file);
    assert_contains(t->damage, "metadata record of its Insta360 trailer is malformed");
    assert_int_equal(t->series[FWR_SERIES_GYROSCOPE].count, 0);
    assert_int_equal(t->series[FWR_SERIES_GPS].count, 2);
    fwr_telemetry_destroy(t);
}

static void one_wrong_time_costs_one_sample(void **state) {
    static const uint32_t wrong[] = {0, 400000000}; /* before and after all the others */

    (void)state;
    for (int i = 0; i < 2; i++) {
        fwr_bytes file = trailer((insta360_options){.seconds = 1});

        set_u32(&file, header_at(&file, 1) - 500 * 20, wrong[i]);

        fwr_telemetry *t = parse(INSTA360, &file);
        assert_string_equal(t->damage,
                            "1 of its gyroscope samples is out of order or out of range");
        assert_int_equal(t->series[FWR_SERIES_GYROSCOPE].count, 999);
        assert_true_motion(t, FWR_SERIES_GYROSCOPE);
        fwr_telemetry_destroy(t);
    }
}

static void cap_on_memory_keeps_the_start_of_the_motion_and_all_else(void **state) {
    fwr_bytes file = trailer((insta360_options){.seconds = 30});
    fwr_telemetry *t = parse_within(INSTA360, file.data, file.size, 1 << 20);

    (void)state;
    assert_string_equal(t->damage, "its samples need more than the limit of 1 MB");
    assert_in_range(t->memory, 1 << 19, 1 << 20);
    assert_in_range(t->series[FWR_SERIES_GYROSCOPE].count, 12000, 16384);
    assert_true_motion(t, FWR_SERIES_GYROSCOPE);
    assert_series(t, FWR_SERIES_GPS, 30, 0.5, 1);
    fwr_telemetry_destroy(t);
    fwr_bytes_free(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_gives_the_motion_in_si_units_from_the_first_frame),
        cmocka_unit_test(time_lapse_has_the_time_of_each_frame),
        cmocka_unit_test(each_version_of_the_calibration_is_split_into_its_parameters),
        cmocka_unit_test(malformed_calibration_falls_back_to_another_copy),
        cmocka_unit_test(records_are_found_despite_a_wrong_size_in_the_footer),
        cmocka_unit_test(record_that_claims_too_much_leaves_those_after_it),
        cmocka_unit_test(wrong_entry_of_the_directory_leaves_the_others),
        cmocka_unit_test(malformed_metadata_leaves_the_gps_track),
        cmocka_unit_test(one_wrong_time_costs_one_sample),
        cmocka_unit_test(cap_on_memory_keeps_the_start_of_the_motion_and_all_else),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
