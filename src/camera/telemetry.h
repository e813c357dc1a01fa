/* The description that every parser of this folder fills.
 *
 * Parsers take any bytes, and never give up on a file: they note the first fault in `damage` and
 * keep what they can. fwr_telemetry_finish() then makes the promises of <frameweir/telemetry.h>
 * true, whatever they have added. */
#ifndef FWR_CAMERA_TELEMETRY_H
#define FWR_CAMERA_TELEMETRY_H

#include "base/error.h"

#include <frameweir/telemetry.h>

#define FWR_STANDARD_GRAVITY 9.80665             /* m/s² */
#define FWR_TELEMETRY_MEMORY ((size_t)512 << 20) /* the default `max_memory` */

enum {
    FWR_SERIES_KINDS = FWR_SERIES_GPS + 1,
    FWR_MAX_CALIBRATED_LENSES = 2,
    FWR_MAX_LENS_PARAMETERS = 10,
    FWR_DAMAGE_SIZE = 256,
};

/* The columns of FWR_SERIES_GPS. */
enum {
    FWR_GPS_LATITUDE = 1,
    FWR_GPS_LONGITUDE,
    FWR_GPS_ALTITUDE,
    FWR_GPS_SPEED,
    FWR_GPS_UTC,
};

typedef struct fwr_series_table {
    double *rows;
    size_t count, capacity;
} fwr_series_table;

typedef struct fwr_stored_lens {
    const char *model;
    size_t count;
    fwr_lens_parameter parameters[FWR_MAX_LENS_PARAMETERS];
} fwr_stored_lens;

typedef struct fwr_label {
    char text[96];
} fwr_label;

struct fwr_telemetry {
    const char *format;
    fwr_label make, model, serial_number, firmware, color_profile, imu_orientation;
    fwr_label camera; /* the make and the model together */
    fwr_recorded_projection projection;
    double readout_time;
    bool is_log;
    bool reversed_tracks; /* the first video track has the second of `lenses` */

    int lens_count;
    fwr_stored_lens lenses[FWR_MAX_CALIBRATED_LENSES];
    fwr_series_table series[FWR_SERIES_KINDS];

    size_t max_memory, memory; /* of the series */
    bool full;                 /* no more samples are taken, so a parser may stop */
    bool skips_motion;         /* its creator wants no samples of the motion sensors */
    bool out_of_memory;
    char damage[FWR_DAMAGE_SIZE];
};

/* With a `max_memory` of 0 it takes no samples, and only tells the camera and its calibration. */
fwr_status fwr_telemetry_create(size_t max_memory, fwr_telemetry **telemetry);

/* Drops samples that are out of order or no numbers. Fails only if memory ran out at any time. */
fwr_status fwr_telemetry_finish(fwr_telemetry *t);

/* Keeps the first of these: a clause such as "the trailer is cut short". */
void fwr_telemetry_note_damage(fwr_telemetry *t, const char *format, ...) FWR_PRINTF(2);

/* Sets a label that is still empty from at most `size` bytes. `text` may be NULL. */
void fwr_label_set(fwr_label *label, const void *text, size_t size);

/* Adds a parameter, unless it has no values, too many, or one that is not finite. */
void fwr_stored_lens_add(fwr_stored_lens *lens, const char *name, const double *values,
                         size_t count);

const char *fwr_series_name(fwr_series_kind kind);
size_t fwr_series_stride(fwr_series_kind kind);

/* Whether samples of that kind are still taken. If not, a parser need not decode them. */
bool fwr_telemetry_takes(const fwr_telemetry *t, fwr_series_kind kind);

/* Appends a row: the time, then the kind's columns. A GPS row without a fix has a NaN latitude. */
void fwr_telemetry_add(fwr_telemetry *t, fwr_series_kind kind, const double *row);

static inline double *fwr_telemetry_row(const fwr_telemetry *t, fwr_series_kind kind, size_t i) {
    return t->series[kind].rows + i * fwr_series_stride(kind);
}

#endif
