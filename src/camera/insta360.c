/* Reads Insta360's trailer. It is little-endian, and ends with a footer that has its size. Each
 * record is followed by its header, so they are found from the last to the first; newer cameras
 * leave gaps, and make the last record a directory of the others. */
#include "camera/insta360.h"

#include "base/arith.h"
#include "camera/byte_order.h"
#include "camera/insta360_calibration.h"
#include "camera/protobuf.h"

#include <insta360.pb-c.h>

#include <math.h>

#define MAGIC "8db42d694ccc418790edff439fe026bf"
#define MIN_UTC_MS 1e12 /* a smaller time is on the camera's own clock */

enum {
    FOOTER_SIZE = 72, /* padding, then u32 size, u32 version and the magic */
    SIZE_IN_FOOTER = 32,
    MAGIC_IN_FOOTER = 40,
    HEADER_SIZE = 6, /* u8 format, u8 id, u32 size */
    ENTRY_SIZE = 10, /* u8 id, u8 format, u32 size, u32 offset in the trailer */
    MAX_RECORDS = 1024,
    ROWS_PER_VIEW = 4096,
    REVERSED_TRACKS = 4,
};

typedef enum record_id {
    DIRECTORY = 0,
    METADATA = 1,
    IMU = 3,
    EXPOSURE = 4,
    FRAME_TIMES = 6,
    GPS = 7,
    RECORD_IDS,
} record_id;

typedef struct trailer {
    fwr_telemetry *t;
    fwr_byte_source records[RECORD_IDS]; /* of size 0 if absent */

    bool raw_imu;
    double tick;                  /* seconds */
    double first_frame;           /* seconds on the camera's clock */
    double imu_offset;            /* seconds */
    double gyro_unit, accel_unit; /* SI units in a step of a raw value */
    double first_frame_utc;       /* NaN if unknown */
} trailer;

static void keep_record(trailer *r, const fwr_byte_source *body, unsigned id, int64_t at,
                        int64_t size) {
    if (id < RECORD_IDS && !r->records[id].size)
        r->records[id] = (fwr_byte_source){body->view, body->user, body->start + at, size};
}

static void read_directory(trailer *r, const fwr_byte_source *body, int64_t at, int64_t size) {
    const size_t count = (size_t)FWR_MIN(size / ENTRY_SIZE, MAX_RECORDS);
    const uint8_t *entry = fwr_view_bytes(body, at, count * ENTRY_SIZE);

    for (size_t i = 0; entry && i < count; i++, entry += ENTRY_SIZE) {
        const int64_t length = (int64_t)fwr_read_le(entry + 2, 4);
        const int64_t offset = (int64_t)fwr_read_le(entry + 6, 4);

        if (offset + length > at)
            fwr_telemetry_note_damage(r->t, "record %d lies outside its Insta360 trailer",
                                      entry[0]);
        else
            keep_record(r, body, entry[0], offset, length);
    }
}

/* `body` is the trailer without its footer. */
static void find_records(trailer *r, const fwr_byte_source *body) {
    int64_t end = body->size;

    for (int i = 0; i < MAX_RECORDS && end >= HEADER_SIZE; i++) {
        const uint8_t *header = fwr_view_bytes(body, end - HEADER_SIZE, HEADER_SIZE);
        if (!header)
            return;

        const unsigned id = header[1];
        const int64_t size = (int64_t)fwr_read_le(header + 2, 4);
        end -= HEADER_SIZE + size;
        if (end < 0) {
            fwr_telemetry_note_damage(r->t, "record %u is larger than its Insta360 trailer", id);
        } else if (i == 0 && id == DIRECTORY) {
            read_directory(r, body, end, size);
            return;
        } else {
            keep_record(r, body, id, end, size);
        }
    }
}

/* Version 3 comes first, since the terms of version 6 are not established. */
static void read_calibration(fwr_telemetry *t, const Fwr__Insta360__Metadata *m) {
    const struct {
        const char *text;
        int version;
    } strings[] = {{m->calibration_v3, 3}, {m->calibration_v6, 6}, {m->calibration_v2, 2},
                   {m->calibration_v1, 1}, {m->factory_v3, 3},     {m->factory_v6, 6},
                   {m->factory_v2, 2},     {m->factory_v1, 1}};

    for (int i = 0; i < FWR_COUNT(strings) && !t->lens_count; i++) {
        if (strings[i].text && strings[i].text[0] &&
            !fwr_insta360_read_calibration(t, strings[i].text, strings[i].version))
            fwr_telemetry_note_damage(t, "its lens calibration of version %d is malformed",
                                      strings[i].version);
    }
    for (int i = 0; m->sensor_crop && i < t->lens_count; i++)
        fwr_stored_lens_add(&t->lenses[i], "sensor_crop",
                            (double[]){m->sensor_crop->width, m->sensor_crop->height}, 2);
}

static void read_clocks_and_ranges(trailer *r, const Fwr__Insta360__Metadata *m) {
    const Fwr__Insta360__ImuRange *range = m->imu_range;
    const double g = range && range->g ? range->g : 16;
    const double degrees = range && range->degrees_per_second ? range->degrees_per_second : 2000;
    const double utc_ms =
        (double)(m->frames && m->frames->first_utc_ms ? m->frames->first_utc_ms : m->first_gps_ms);

    r->raw_imu = m->raw_imu;
    r->tick = m->raw_imu ? 1e-6 : 1e-3;
    r->first_frame = (double)m->first_frame_time * r->tick;
    r->imu_offset = m->imu_offset_ms / 1000;
    r->accel_unit = g * FWR_STANDARD_GRAVITY / 32768;
    r->gyro_unit = degrees * M_PI / 180 / 32768;
    r->first_frame_utc = utc_ms > MIN_UTC_MS ? utc_ms / 1000 : NAN;
}

static bool read_metadata(trailer *r) {
    const fwr_byte_source *record = &r->records[METADATA];
    const uint8_t *bytes = record->size ? fwr_view_bytes(record, 0, (size_t)record->size) : NULL;
    fwr_protobuf_arena arena = {0};
    fwr_telemetry *t = r->t;
    const Fwr__Insta360__Metadata *m =
        bytes ? fwr_protobuf_unpack(&arena, t, &fwr__insta360__metadata__descriptor, bytes,
                                    (size_t)record->size)
              : NULL;

    if (m) {
        fwr_label_set(&t->model, m->model, SIZE_MAX);
        fwr_label_set(&t->serial_number, m->serial_number, SIZE_MAX);
        fwr_label_set(&t->firmware, m->firmware, SIZE_MAX);
        fwr_label_set(&t->color_profile, m->color_profile, SIZE_MAX);
        t->readout_time = m->readout_ms / 1000;
        t->reversed_tracks = m->stream_layout == REVERSED_TRACKS;
        read_calibration(t, m);
        read_clocks_and_ranges(r, m);
    } else {
        fwr_telemetry_note_damage(t, "the metadata record of its Insta360 trailer is %s",
                                  record->size ? "malformed" : "missing");
    }

    const bool read = m != NULL;
    fwr_protobuf_arena_free(&arena);
    return read;
}

static double time_of(const trailer *r, const uint8_t *row) {
    return (double)(int64_t)fwr_read_le(row, 8) * r->tick - r->first_frame;
}

/* The time, three accelerations, three rates: u16 around 32768, or f64 in g and rad/s. */
static void add_imu(trailer *r, const uint8_t *row) {
    double accel[4] = {time_of(r, row) - r->imu_offset}, gyro[4] = {accel[0]};

    for (int i = 0; i < 3; i++) {
        if (r->raw_imu) {
            accel[1 + i] = ((int)fwr_read_le(row + 8 + 2 * i, 2) - 32768) * r->accel_unit;
            gyro[1 + i] = ((int)fwr_read_le(row + 14 + 2 * i, 2) - 32768) * r->gyro_unit;
        } else {
            accel[1 + i] = fwr_read_le_float(row + 8 + 8 * i, 8) * FWR_STANDARD_GRAVITY;
            gyro[1 + i] = fwr_read_le_float(row + 32 + 8 * i, 8);
        }
    }
    fwr_telemetry_add(r->t, FWR_SERIES_ACCELEROMETER, accel);
    fwr_telemetry_add(r->t, FWR_SERIES_GYROSCOPE, gyro);
}

static void add_exposure(trailer *r, const uint8_t *row) {
    fwr_telemetry_add(r->t, FWR_SERIES_EXPOSURE,
                      (double[]){time_of(r, row), fwr_read_le_float(row + 8, 8)});
}

/* Milliseconds, whatever the unit of the other records. */
static double frame_time_of(const trailer *r, const uint8_t *row) {
    return (double)(int64_t)fwr_read_le(row, 8) / 1000 - r->first_frame;
}

static void add_frame_time(trailer *r, const uint8_t *row) {
    fwr_telemetry_add(r->t, FWR_SERIES_FRAME_TIME, (double[]){frame_time_of(r, row)});
}

/* A time-lapse has its frames' times in that record. Other videos leave unrelated ones there. */
static bool has_frame_times(const trailer *r) {
    const uint8_t *first = fwr_view_bytes(&r->records[FRAME_TIMES], 0, 8);

    return first && fabs(frame_time_of(r, first)) < 1;
}

/* u64 seconds, u16 ms, 'A' if valid, f64 latitude, N or S, f64 longitude, E or W, then f64 speed,
 * course and altitude. A fix is repeated until the next. */
static void add_fix(trailer *r, const uint8_t *row) {
    const double utc = (double)fwr_read_le(row, 8) + (double)fwr_read_le(row + 8, 2) / 1000;
    const double north = fwr_read_le_float(row + 11, 8), east = fwr_read_le_float(row + 20, 8);

    if (row[10] != 'A')
        return;
    if (isnan(r->first_frame_utc))
        r->first_frame_utc = utc;
    fwr_telemetry_add(r->t, FWR_SERIES_GPS,
                      (double[]){utc - r->first_frame_utc, row[19] == 'S' ? -fabs(north) : north,
                                 row[28] == 'E' ? east : -fabs(east),
                                 fwr_read_le_float(row + 45, 8), fwr_read_le_float(row + 29, 8),
                                 utc});
}

/* Bytes after the last whole row are no fault: the ONE R leaves one in its IMU record. */
static void read_rows(trailer *r, record_id id, int row_size,
                      void (*add)(trailer *r, const uint8_t *row)) {
    const int64_t count = r->records[id].size / row_size;

    for (int64_t first = 0; first < count && !r->t->full; first += ROWS_PER_VIEW) {
        const int64_t some = FWR_MIN(count - first, ROWS_PER_VIEW);
        const uint8_t *rows =
            fwr_view_bytes(&r->records[id], first * row_size, (size_t)(some * row_size));

        if (!rows)
            return;
        for (int64_t i = 0; i < some; i++)
            add(r, rows + i * row_size);
    }
}

bool fwr_insta360_read(fwr_telemetry *t, const fwr_byte_source *file) {
    const uint8_t *footer = fwr_view_bytes(file, file->size - FOOTER_SIZE, FOOTER_SIZE);
    trailer r = {.t = t, .first_frame_utc = NAN};

    if (!footer || memcmp(footer + MAGIC_IN_FOOTER, MAGIC, sizeof MAGIC - 1) != 0)
        return false;
    t->format = "Insta360";
    fwr_label_set(&t->make, "Insta360", SIZE_MAX);

    /* Records can be walked without the size; only a directory needs it. */
    int64_t size = (int64_t)fwr_read_le(footer + SIZE_IN_FOOTER, 4);
    if (size < FOOTER_SIZE || size > file->size) {
        fwr_telemetry_note_damage(t, "its Insta360 trailer claims %lld bytes, in a file of %lld",
                                  (long long)size, (long long)file->size);
        size = file->size;
    }
    find_records(&r, &(fwr_byte_source){file->view, file->user, file->start + file->size - size,
                                        size - FOOTER_SIZE});

    /* The small records go first, so that the cap on memory cuts only the IMU's. Without the
     * metadata, the camera's clock and the IMU's scale are unknown. */
    const bool has_metadata = read_metadata(&r);
    read_rows(&r, GPS, 53, add_fix);
    if (has_metadata) {
        read_rows(&r, EXPOSURE, 16, add_exposure);
        if (has_frame_times(&r))
            read_rows(&r, FRAME_TIMES, 8, add_frame_time);
        if (fwr_telemetry_takes(t, FWR_SERIES_GYROSCOPE))
            read_rows(&r, IMU, r.raw_imu ? 20 : 56, add_imu);
    }
    return true;
}
