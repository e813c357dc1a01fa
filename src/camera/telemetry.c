/* Collects what the parsers find, within a cap on memory, and removes what cannot be true. */
#include "camera/telemetry.h"

#include "base/arith.h"

#include <frameweir/address.h>

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_TIME 1e8        /* seconds either side of the first frame: three years */
#define MIN_INTERVAL 1e-9   /* seconds between samples */
#define MAX_UTC 4e9         /* seconds since 1970 */
#define MAX_READOUT_TIME 10 /* seconds */
#define MIN_GROWTH 256      /* rows */

static const struct {
    const char *name;
    size_t stride;
    bool is_motion;
} kinds[FWR_SERIES_KINDS] = {
    [FWR_SERIES_GYROSCOPE] = {"gyroscope", 4, true},
    [FWR_SERIES_ACCELEROMETER] = {"accelerometer", 4, true},
    [FWR_SERIES_GRAVITY] = {"gravity", 4, true},
    [FWR_SERIES_ORIENTATION] = {"orientation", 5, true},
    [FWR_SERIES_IMAGE_ORIENTATION] = {"image_orientation", 5, true},
    [FWR_SERIES_EXPOSURE] = {"exposure", 2, false},
    [FWR_SERIES_FRAME_TIME] = {"frame_time", 1, false},
    [FWR_SERIES_GPS] = {"gps", FWR_GPS_UTC + 1, false},
};

const char *fwr_series_name(fwr_series_kind kind) {
    return kinds[kind].name;
}

size_t fwr_series_stride(fwr_series_kind kind) {
    return kinds[kind].stride;
}

fwr_status fwr_telemetry_create(size_t max_memory, fwr_telemetry **telemetry) {
    *telemetry = calloc(1, sizeof **telemetry);
    if (!*telemetry)
        return fwr_out_of_memory();

    (*telemetry)->format = "";
    (*telemetry)->max_memory = max_memory;
    (*telemetry)->full = max_memory == 0;
    return FWR_OK;
}

void fwr_telemetry_destroy(fwr_telemetry *t) {
    for (int kind = 0; t && kind < FWR_SERIES_KINDS; kind++)
        free(t->series[kind].rows);
    free(t);
}

void fwr_telemetry_note_damage(fwr_telemetry *t, const char *format, ...) {
    va_list args;

    if (t->damage[0])
        return;
    va_start(args, format);
    vsnprintf(t->damage, sizeof t->damage, format, args);
    va_end(args);
    fwr_make_printable(t->damage, false);
}

void fwr_label_set(fwr_label *label, const void *text, size_t size) {
    if (label->text[0] || !text)
        return;

    size_t length = strnlen(text, FWR_MIN(size, sizeof label->text - 1));
    while (length && ((const char *)text)[length - 1] == ' ')
        length--;
    memcpy(label->text, text, length);
    label->text[length] = '\0';
    fwr_make_printable(label->text, false);
}

static bool are_finite(const double *values, size_t count) {
    bool finite = true;

    for (size_t i = 0; i < count; i++)
        finite &= isfinite(values[i]) != 0;
    return finite;
}

void fwr_stored_lens_add(fwr_stored_lens *lens, const char *name, const double *values,
                         size_t count) {
    fwr_lens_parameter parameter = {.name = name, .count = count};

    if (lens->count == FWR_MAX_LENS_PARAMETERS || count == 0 ||
        count > (size_t)FWR_COUNT(parameter.values) || !are_finite(values, count))
        return;
    memcpy(parameter.values, values, count * sizeof *values);
    lens->parameters[lens->count++] = parameter;
}

/* One series takes at most half of what is left, so that those that grow with it get their share.
 */
static bool grow(fwr_telemetry *t, fwr_series_table *table, size_t row_size) {
    const size_t room = (t->max_memory - t->memory) / row_size;
    const size_t more = FWR_MIN(FWR_MAX(table->capacity / 2, MIN_GROWTH), (room + 1) / 2);
    double *rows = more ? realloc(table->rows, (table->capacity + more) * row_size) : NULL;

    if (!more)
        fwr_telemetry_note_damage(t, "its samples need more than the limit of %.4g MB",
                                  (double)t->max_memory / (1 << 20));
    if (!rows) {
        t->full = true;
        t->out_of_memory |= more > 0;
        return false;
    }
    table->rows = rows;
    table->capacity += more;
    t->memory += more * row_size;
    return true;
}

bool fwr_telemetry_takes(const fwr_telemetry *t, fwr_series_kind kind) {
    return !t->full && !(t->skips_motion && kinds[kind].is_motion);
}

void fwr_telemetry_add(fwr_telemetry *t, fwr_series_kind kind, const double *row) {
    fwr_series_table *table = &t->series[kind];
    const size_t stride = kinds[kind].stride;

    if (!fwr_telemetry_takes(t, kind) ||
        (table->count == table->capacity && !grow(t, table, stride * sizeof *row)))
        return;
    memcpy(table->rows + table->count++ * stride, row, stride * sizeof *row);
}

static bool is_valid_fix(double *row) {
    for (int column = FWR_GPS_ALTITUDE; column <= FWR_GPS_SPEED; column++)
        row[column] = isfinite(row[column]) ? row[column] : NAN;
    if (!(row[FWR_GPS_UTC] > 0 && row[FWR_GPS_UTC] < MAX_UTC))
        row[FWR_GPS_UTC] = NAN;
    return fabs(row[FWR_GPS_LATITUDE]) <= 90 && fabs(row[FWR_GPS_LONGITUDE]) <= 180;
}

/* Returns how many rows were wrong. A repeated time or a missing fix is dropped, but not wrong. */
static size_t clean(fwr_series_table *table, fwr_series_kind kind) {
    const size_t stride = kinds[kind].stride;
    size_t kept = 0, wrong = 0;

    for (size_t i = 0; i < table->count; i++) {
        double *row = table->rows + i * stride;
        const double last = kept > 0 ? table->rows[(kept - 1) * stride] : -INFINITY;
        const double before = kept > 1 ? table->rows[(kept - 2) * stride] : -INFINITY;
        const double next = i + 1 < table->count ? row[stride] : INFINITY;

        if ((kind == FWR_SERIES_GPS && isnan(row[FWR_GPS_LATITUDE])) ||
            fabs(row[0] - last) < MIN_INTERVAL)
            continue;

        const bool valid = fabs(row[0]) < MAX_TIME &&
                           (kind == FWR_SERIES_GPS ? is_valid_fix(row) : are_finite(row, stride));
        wrong += !valid || row[0] < last;

        /* One time that jumped ahead would otherwise rule out all that follow. */
        if (valid && row[0] < last && next < last && row[0] > before + MIN_INTERVAL)
            kept--;
        else if (!valid || row[0] < last)
            continue;
        if (kept != i)
            memcpy(table->rows + kept * stride, row, stride * sizeof *row);
        kept++;
    }
    table->count = kept;
    return wrong;
}

fwr_status fwr_telemetry_finish(fwr_telemetry *t) {
    for (int kind = 0; kind < FWR_SERIES_KINDS; kind++) {
        const size_t wrong = clean(&t->series[kind], (fwr_series_kind)kind);

        if (wrong)
            fwr_telemetry_note_damage(t, "%zu of its %s samples %s out of order or out of range",
                                      wrong, kinds[kind].name, wrong == 1 ? "is" : "are");
    }
    if (!(t->readout_time > 0 && t->readout_time < MAX_READOUT_TIME))
        t->readout_time = 0;
    return t->out_of_memory ? fwr_out_of_memory() : FWR_OK;
}
