/* Reads Ricoh's tables. Each begins with u32 count, u16 rate, u16 size of a row, a byte-order mark
 * and six spare bytes. */
#include "camera/ricoh.h"

#include "camera/byte_order.h"
#include "camera/gps_time.h"

enum {
    HEADER_SIZE = 16,
    BYTE_ORDER_MARK = 0x0123, /* as read in little-endian order, if that is the table's */
};

typedef struct table {
    const fwr_byte_source *box;
    uint64_t (*read)(const uint8_t *bytes, int size);
    int row_size;
    int64_t count;
} table;

/* Older models have rows of other sizes, which are not documented; such a table is empty here. */
static table open_table(fwr_telemetry *t, const fwr_byte_source *box, const char *name,
                        int row_size) {
    const uint8_t *header = fwr_view_bytes(box, 0, HEADER_SIZE);
    table result = {.box = box, .read = fwr_read_le, .row_size = row_size};

    if (!header)
        return result;
    if (fwr_read_le(header + 8, 2) != BYTE_ORDER_MARK)
        result.read = fwr_read_be;
    if (result.read(header + 6, 2) != (uint64_t)row_size)
        return result;

    const int64_t room = (box->size - HEADER_SIZE) / row_size;
    result.count = (int64_t)result.read(header, 4);
    if (result.count > room) {
        fwr_telemetry_note_damage(t, "its %s box claims %lld samples, and holds %lld", name,
                                  (long long)result.count, (long long)room);
        result.count = room;
    }
    if (!t->format[0])
        t->format = "Ricoh";
    return result;
}

/* NULL past the last. */
static const uint8_t *row_of(const table *from, int64_t i) {
    return i < from->count
               ? fwr_view_bytes(from->box, HEADER_SIZE + i * from->row_size, (size_t)from->row_size)
               : NULL;
}

static double float_of(const table *from, const uint8_t *bytes, int size) {
    return fwr_float_of_bits(from->read(bytes, size), size);
}

/* A row ends with u64 nanoseconds. In the IMU's, four f32 come before that, the last one spare.
 * If `clock` is NaN, the first row sets it. */
static void read_timed(fwr_telemetry *t, fwr_series_kind kind, table from, double *clock) {
    const uint8_t *row;

    if (t->series[kind].count)
        return;
    for (int64_t i = 0; !t->full && (row = row_of(&from, i)); i++) {
        const double now = (double)from.read(row + from.row_size - 8, 8) / 1e9;
        double values[4] = {0};

        *clock = isnan(*clock) ? now : *clock;
        values[0] = now - *clock;
        for (size_t axis = 0; axis + 1 < fwr_series_stride(kind); axis++)
            values[1 + axis] = float_of(&from, row + 4 * axis, 4);
        fwr_telemetry_add(t, kind, values);
    }
}

/* f64 GPS time, latitude, longitude and altitude. The first fix is taken for the first frame's. */
static void read_fixes(fwr_telemetry *t, table from, double created) {
    const uint8_t *row;
    double first = 0;

    if (t->series[FWR_SERIES_GPS].count)
        return;
    for (int64_t i = 0; !t->full && (row = row_of(&from, i)); i++) {
        const double now = float_of(&from, row, 8);

        first = i ? first : now;
        fwr_telemetry_add(t, FWR_SERIES_GPS,
                          (double[]){now - first, float_of(&from, row + 8, 8),
                                     float_of(&from, row + 16, 8), float_of(&from, row + 24, 8),
                                     NAN, fwr_utc_of_gps_time(now, created)});
    }
}

void fwr_ricoh_read(fwr_telemetry *t, const fwr_ricoh_boxes *boxes, double created) {
    double clock = NAN;

    read_fixes(t, open_table(t, &boxes->gps, "RDTL", 32), created);
    read_timed(t, FWR_SERIES_FRAME_TIME, open_table(t, &boxes->frame_times, "RDTG", 8), &clock);
    read_timed(t, FWR_SERIES_GYROSCOPE, open_table(t, &boxes->gyroscope, "RDTB", 24), &clock);
    read_timed(t, FWR_SERIES_ACCELEROMETER, open_table(t, &boxes->accelerometer, "RDTA", 24),
               &clock);
}
