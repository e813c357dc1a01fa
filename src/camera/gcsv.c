/* Reads a .gcsv log: a title, lines of a key and its value, the columns' names, then the samples.
 * Multiplied by tscale, gscale and ascale, they are seconds, rad/s and g. */
#include "camera/gcsv.h"

#include "base/arith.h"
#include "camera/csv.h"

#include <math.h>
#include <string.h>

enum {
    T,
    GX,
    AX = GX + 3,
    COLUMNS = AX + 3,
    MAX_SHOWN = 40,    /* bytes of a cell in a message */
    DETECT_SIZE = 256, /* bytes */
};

static const char *const column_names[COLUMNS] = {"t", "gx", "gy", "gz", "ax", "ay", "az"};

static const struct {
    const char *key, *unit;
    int first_column;
} scales[] = {{"tscale", "seconds", T}, {"gscale", "rad/s", GX}, {"ascale", "g", AX}};

typedef struct parser {
    fwr_telemetry *t;
    const char *name;
    fwr_csv csv;
    double scales[FWR_COUNT(scales)]; /* 0 until stated */
    int cell_of[COLUMNS];             /* -1 if the log lacks the column */
    int columns;                      /* AX without an accelerometer, else COLUMNS */
    int cells;                        /* that have a name */
} parser;

static bool is_title(fwr_csv_cell cell) {
    return fwr_csv_is(cell, "gyroflow imu log") || fwr_csv_is(cell, "camera imu log");
}

bool fwr_gcsv_detect(const fwr_byte_source *file) {
    const fwr_byte_source head = {file->view, file->user, file->start,
                                  FWR_MIN(file->size, DETECT_SIZE)};
    fwr_csv csv = {.file = &head};

    while (fwr_csv_next(&csv)) {
        if (is_title(csv.cells[0]))
            return true;
    }
    return false;
}

/* A line may end before the cell. */
static fwr_csv_cell cell_at(const parser *p, int index) {
    return index < p->csv.count ? p->csv.cells[index] : (fwr_csv_cell){"", 0};
}

static fwr_status read_number(parser *p, int index, const char *what, double *value) {
    const fwr_csv_cell cell = cell_at(p, index);

    if (fwr_csv_number(&p->csv, cell, value))
        return FWR_OK;

    fwr_label shown = {""};
    fwr_label_set(&shown, cell.text, (size_t)FWR_MIN(cell.length, MAX_SHOWN));
    return fwr_fail(
        FWR_ERR_INPUT, "%s, line %lld: %s is \"%s\"; write a plain number such as -1234%c5 there",
        p->name, p->csv.line, what, shown.text, p->csv.decimal_mark ? p->csv.decimal_mark : '.');
}

/* A decimal comma between commas would split the number, and leave its whole part. */
static fwr_status read_setting(parser *p, const char *key, double *value) {
    if (p->csv.count > 2)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s, line %lld: %s has more than one value; give one, with a decimal point",
                        p->name, p->csv.line, key);
    return read_number(p, 1, key, value);
}

static fwr_status read_key(parser *p) {
    fwr_telemetry *t = p->t;
    const fwr_csv_cell key = cell_at(p, 0), value = cell_at(p, 1);
    const struct {
        const char *key;
        fwr_label *label;
    } labels[] = {{"id", &t->model},
                  {"vendor", &t->make},
                  {"fwversion", &t->firmware},
                  {"orientation", &t->imu_orientation}};

    for (int i = 0; i < FWR_COUNT(labels); i++) {
        if (fwr_csv_is(key, labels[i].key))
            fwr_label_set(labels[i].label, value.text, (size_t)value.length);
    }
    if (fwr_csv_is(key, "frame_readout_time") && value.length) {
        FWR_TRY(read_setting(p, "frame_readout_time", &t->readout_time));
        t->readout_time = fabs(t->readout_time) / 1000;
    }
    for (int i = 0; i < FWR_COUNT(scales); i++) {
        if (fwr_csv_is(key, scales[i].key))
            FWR_TRY(read_setting(p, scales[i].key, &p->scales[i]));
    }
    return FWR_OK;
}

static int column_named(fwr_csv_cell cell) {
    for (int column = 0; column < COLUMNS; column++) {
        if (fwr_csv_is(cell, column_names[column]))
            return column;
    }
    return fwr_csv_is(cell, "time") ? T : -1;
}

static bool names_columns(const parser *p) {
    int known = 0;

    for (int i = 0; i < p->csv.count; i++)
        known += column_named(p->csv.cells[i]) >= 0;
    return known >= 2;
}

static fwr_status read_columns(parser *p) {
    memset(p->cell_of, -1, sizeof p->cell_of);
    p->columns = AX;
    p->cells = p->csv.count;
    for (int i = 0; i < p->cells; i++) {
        const int column = column_named(p->csv.cells[i]);

        if (column < 0)
            continue;
        if (p->cell_of[column] >= 0)
            return fwr_fail(FWR_ERR_INPUT, "%s, line %lld: two columns are named %s; remove one",
                            p->name, p->csv.line, column_names[column]);
        p->cell_of[column] = i;
        p->columns = column >= AX ? COLUMNS : p->columns;
    }

    for (int column = 0; column < p->columns; column++) {
        if (p->cell_of[column] < 0)
            return fwr_fail(FWR_ERR_INPUT,
                            "%s, line %lld: there is no column %s; name t, gx, gy and gz, and for "
                            "an accelerometer ax, ay and az",
                            p->name, p->csv.line, column_names[column]);
    }
    for (int i = 0; i < FWR_COUNT(scales); i++) {
        if (scales[i].first_column < p->columns && p->scales[i] == 0)
            return fwr_fail(FWR_ERR_INPUT,
                            "%s has no %s before line %lld, or one of 0; add a line with the "
                            "factor that turns %s into %s",
                            p->name, scales[i].key, p->csv.line,
                            column_names[scales[i].first_column], scales[i].unit);
    }
    return FWR_OK;
}

static fwr_status read_header(parser *p) {
    const uint8_t *start = fwr_view_bytes(p->csv.file, 0, 2);
    bool titled = false;

    if (start && (start[0] >= 0xfe || !start[0] || !start[1]))
        return fwr_fail(FWR_ERR_INPUT, "%s is UTF-16 or not text; save it as UTF-8", p->name);
    while (fwr_csv_next(&p->csv)) {
        if (titled && names_columns(p))
            return read_columns(p);
        if (titled)
            FWR_TRY(read_key(p));
        titled |= is_title(p->csv.cells[0]);

        /* The header may have been typed above a table that a spreadsheet wrote. */
        p->csv.separator = 0;
    }
    return fwr_fail(FWR_ERR_INPUT, "%s has no line \"%s\"; add it %s", p->name,
                    titled ? "t,gx,gy,gz" : "GYROFLOW IMU LOG",
                    titled ? "above the samples, to name their columns"
                           : "at the top, if this is a log in Gyroflow's format");
}

static fwr_status read_values(parser *p, double values[COLUMNS]) {
    if (p->csv.count > p->cells)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s, line %lld: there are %d values for %d columns; name every column, and "
                        "write numbers with a decimal point",
                        p->name, p->csv.line, p->csv.count, p->cells);
    for (int column = 0; column < p->columns; column++)
        FWR_TRY(read_number(p, p->cell_of[column], column_names[column], &values[column]));
    return FWR_OK;
}

static fwr_status read_samples(parser *p) {
    const double rate = p->scales[1], force = p->scales[2] * FWR_STANDARD_GRAVITY;
    double last = -INFINITY, v[COLUMNS] = {0};

    while (!p->t->full && fwr_csv_next(&p->csv)) {
        const fwr_status status = read_values(p, v);
        const double time = v[T] * p->scales[0];

        if (status != FWR_OK && p->csv.unterminated && p->csv.count <= p->cells) {
            fwr_telemetry_note_damage(p->t, "its last line, %lld, is cut short", p->csv.line);
            break;
        }
        FWR_TRY(status);
        if (time < last)
            return fwr_fail(
                FWR_ERR_INPUT,
                "%s, line %lld: the time goes back from %g s to %g s; sort the samples, "
                "or split the log there",
                p->name, p->csv.line, last, time);
        last = time;
        fwr_telemetry_add(p->t, FWR_SERIES_GYROSCOPE,
                          (double[]){time, v[GX] * rate, v[GX + 1] * rate, v[GX + 2] * rate});
        if (p->columns > AX)
            fwr_telemetry_add(
                p->t, FWR_SERIES_ACCELEROMETER,
                (double[]){time, v[AX] * force, v[AX + 1] * force, v[AX + 2] * force});
    }
    return FWR_OK;
}

fwr_status fwr_gcsv_read(fwr_telemetry *t, const fwr_byte_source *file, const char *name) {
    parser p = {.t = t, .name = name, .csv.file = file};

    t->format = "gcsv";
    t->is_log = true;

    fwr_status status = read_header(&p);
    if (status == FWR_OK)
        status = read_samples(&p);
    if (p.csv.too_long)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s, line %lld: it is longer than %d bytes; give a log with a line for "
                        "each sample",
                        name, p.csv.line, FWR_CSV_MAX_LINE);
    return status;
}
