/* Prints a camera's model, its calibration, and a summary of each series of samples. */
#include "telemetry.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

static void print_text(const char *label, const char *text) {
    if (text[0])
        printf("%s: %s\n", label, text);
}

/* The library's names are also keys of JSON. */
static void print_name(const char *name) {
    for (; *name; name++)
        putchar(*name == '_' ? ' ' : *name);
    putchar(':');
}

static exit_status print_lens(const fwr_telemetry *telemetry, int lens) {
    fwr_lens_calibration *calibration = fwr_lens_calibration(.model = NULL);

    TRY(report_call(fwr_telemetry_describe_lens(telemetry, lens, calibration)));
    printf("lens %d: %s model\n", lens + 1, calibration->model);
    for (size_t i = 0; i < calibration->parameter_count; i++) {
        const fwr_lens_parameter *parameter = &calibration->parameters[i];

        fputs("  ", stdout);
        print_name(parameter->name);
        for (size_t k = 0; k < parameter->count; k++)
            printf("%s %.7g", k ? "," : "", parameter->values[k]);
        putchar('\n');
    }
    return EXIT_DONE;
}

static void print_fix(const char *label, const double *row) {
    const double latitude = row[1], longitude = row[2], altitude = row[3], utc = row[5];
    const time_t seconds = isnan(utc) ? 0 : (time_t)utc;
    char text[32];
    struct tm date;

    printf("  %s: %.6f, %.6f", label, latitude, longitude);
    if (!isnan(altitude))
        printf(", altitude %.1f m", altitude);
    if (seconds && gmtime_r(&seconds, &date) && strftime(text, sizeof text, "%FT%TZ", &date))
        printf(", at %s", text);
    putchar('\n');
}

static void print_series(fwr_series_kind kind, const fwr_series *series) {
    const double *first = series->rows, *last = first + (series->count - 1) * series->stride;

    print_name(series->name);
    if (series->count == 1)
        printf(" 1 sample, at %.3f s\n", first[0]);
    else
        printf(" %zu samples at %.5g Hz, from %.3f to %.3f s\n", series->count, series->rate,
               first[0], last[0]);
    if (kind == FWR_SERIES_GPS)
        print_fix("first", first);
    if (kind == FWR_SERIES_GPS && last != first)
        print_fix("last", last);
}

exit_status telemetry_print(const fwr_telemetry *telemetry, const fwr_telemetry_info *info) {
    fwr_series *series = fwr_series(.count = 0);

    print_text("camera", info->camera);
    print_text("projection", info->projection_name);
    print_text("serial number", info->serial_number);
    print_text("firmware", info->firmware);
    print_text("colour profile", info->color_profile);
    print_text("metadata", info->format);
    if (info->readout_time > 0)
        printf("readout time: %.2f ms\n", info->readout_time * 1000);
    print_text("IMU orientation", info->imu_orientation);
    for (int lens = 0; lens < info->lenses; lens++)
        TRY(print_lens(telemetry, lens));

    for (fwr_series_kind kind = 0; fwr_telemetry_describe_series(telemetry, kind, series) == FWR_OK;
         kind++) {
        if (series->count)
            print_series(kind, series);
    }
    return EXIT_DONE;
}
