/* Reads CAMM. A record is little-endian: two reserved bytes, a u16 type, and that type's fields. */
#include "camera/camm.h"

#include "base/arith.h"
#include "camera/byte_order.h"
#include "camera/gps_time.h"

enum {
    HEADER_SIZE = 4
};

typedef enum record_type {
    ANGLE_AXIS = 0,
    EXPOSURE = 1,
    GYRO = 2,
    ACCELERATION = 3,
    POSITION = 4,
    MINIMAL_GPS = 5,
    GPS = 6,
    MAGNETIC_FIELD = 7,
} record_type;

static const size_t body_sizes[] = {
    [ANGLE_AXIS] = 12, [EXPOSURE] = 8,     [GYRO] = 12, [ACCELERATION] = 12,
    [POSITION] = 12,   [MINIMAL_GPS] = 24, [GPS] = 56,  [MAGNETIC_FIELD] = 12,
};

static double f32(const uint8_t *body, int at) {
    return fwr_read_le_float(body + at, 4);
}

static double f64(const uint8_t *body, int at) {
    return fwr_read_le_float(body + at, 8);
}

static void add_angle_axis(fwr_telemetry *t, const uint8_t *body, double time) {
    const double x = f32(body, 0), y = f32(body, 4), z = f32(body, 8);
    const double angle = sqrt(x * x + y * y + z * z);
    const double scale = angle > 0 ? sin(angle / 2) / angle : 0;

    fwr_telemetry_add(t, FWR_SERIES_ORIENTATION,
                      (double[]){time, cos(angle / 2), x * scale, y * scale, z * scale});
}

/* f64 time, i32 type of fix, f64 latitude and longitude, then f32 altitude, two accuracies, and
 * the velocity east and north. */
static void add_fix(fwr_telemetry *t, const uint8_t *body, double time, double created) {
    const double utc = f64(body, 0) > 0 ? fwr_utc_of_gps_time(f64(body, 0), created) : NAN;
    const uint64_t dimensions = fwr_read_le(body + 8, 4);

    if (dimensions != 0)
        fwr_telemetry_add(t, FWR_SERIES_GPS,
                          (double[]){time, f64(body, 12), f64(body, 20),
                                     dimensions == 2 ? NAN : f32(body, 28),
                                     hypot(f32(body, 40), f32(body, 44)), utc});
}

static void read_record(fwr_telemetry *t, record_type type, const uint8_t *body, double time,
                        double created) {
    switch (type) {
    case ANGLE_AXIS:
        add_angle_axis(t, body, time);
        break;
    case EXPOSURE:
        fwr_telemetry_add(t, FWR_SERIES_EXPOSURE,
                          (double[]){time, (int32_t)fwr_read_le(body, 4) / 1e9});
        t->readout_time = (int32_t)fwr_read_le(body + 4, 4) / 1e9;
        break;
    case GYRO:
    case ACCELERATION:
        fwr_telemetry_add(t, type == GYRO ? FWR_SERIES_GYROSCOPE : FWR_SERIES_ACCELEROMETER,
                          (double[]){time, f32(body, 0), f32(body, 4), f32(body, 8)});
        break;
    case MINIMAL_GPS:
        fwr_telemetry_add(t, FWR_SERIES_GPS,
                          (double[]){time, f64(body, 0), f64(body, 8), f64(body, 16), NAN, NAN});
        break;
    case GPS:
        add_fix(t, body, time, created);
        break;
    case POSITION:
    case MAGNETIC_FIELD:
        break;
    }
}

/* Some writers put several records in a packet. One of an unknown type has an unknown size. */
static void read_packet(fwr_telemetry *t, const fwr_timed_packet *packet, double created) {
    for (size_t at = 0; packet->size - at >= HEADER_SIZE;) {
        const uint64_t type = fwr_read_le(packet->data + at + 2, 2);

        if (type >= (uint64_t)FWR_COUNT(body_sizes))
            return;
        if (packet->size - at - HEADER_SIZE < body_sizes[type]) {
            fwr_telemetry_note_damage(t, "its CAMM packet at %.3f s is cut short", packet->time);
            return;
        }
        read_record(t, (record_type)type, packet->data + at + HEADER_SIZE, packet->time, created);
        at += HEADER_SIZE + body_sizes[type];
    }
}

void fwr_camm_read(fwr_telemetry *t, const fwr_packet_source *track, double created) {
    t->format = "CAMM";
    for (fwr_timed_packet packet; !t->full && track->next(track->user, &packet);)
        read_packet(t, &packet, created);
}
