/* Encodes the motion as each maker does. */
#include "formats.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define G 9.80665
#define CAMERA_CLOCK 300.0    /* seconds, at the first frame */
#define GPS_EPOCH 315964782.0 /* in seconds since 1970, with today's leap seconds */

double true_rate(double time, int axis) {
    return (axis + 1) * sin(5 * time + axis);
}

double true_acceleration(double time, int axis) {
    return (axis == 2 ? G : 0) + 2 * cos(3 * time + axis);
}

double true_latitude(double time) {
    return -33.5 + time * 1e-4;
}

double true_longitude(double time) {
    return -70.25 - time * 1e-4;
}

double true_altitude(double time) {
    return 500 + time;
}

double true_heading(double time) {
    return sin(time);
}

/* Protobuf leaves a zero out. */
static double true_attitude(double time, int component) {
    const double half = true_heading(time) / 2;

    return component == 0 ? cos(half) : component == 3 ? sin(half) : 1e-9;
}

logged_motion logged = {true_rate, true_acceleration, true_attitude};

void put_le(fwr_bytes *to, uint64_t value, int size) {
    char *bytes = fwr_bytes_extend(to, (size_t)size);

    for (int i = 0; bytes && i < size; i++)
        bytes[i] = (char)(value >> 8 * i);
}

void put_be(fwr_bytes *to, uint64_t value, int size) {
    for (int i = size - 1; i >= 0; i--)
        put_le(to, value >> 8 * i, 1);
}

static uint64_t bits_of(double value, int size) {
    const union {
        float number;
        uint32_t bits;
    } narrow = {(float)value};
    const union {
        double number;
        uint64_t bits;
    } wide = {value};

    return size == 4 ? narrow.bits : wide.bits;
}

static void put_float(fwr_bytes *to, double value, int size) {
    put_le(to, bits_of(value, size), size);
}

static void put_all(fwr_bytes *to, fwr_bytes *part) {
    fwr_bytes_add(to, part->data, part->size);
    fwr_bytes_free(part);
}

void put_packet(fwr_bytes *track, fwr_bytes *packet) {
    put_le(track, packet->size, 4);
    put_all(track, packet);
}

static void put_varint(fwr_bytes *to, uint64_t value) {
    for (; value > 127; value >>= 7)
        put_le(to, value | 128, 1);
    put_le(to, value, 1);
}

static void field_integer(fwr_bytes *to, unsigned number, uint64_t value) {
    put_varint(to, number << 3);
    put_varint(to, value);
}

static void field_float(fwr_bytes *to, unsigned number, double value, int size) {
    put_varint(to, number << 3 | (size == 4 ? 5 : 1));
    put_float(to, value, size);
}

static void field_message(fwr_bytes *to, unsigned number, fwr_bytes *message) {
    put_varint(to, number << 3 | 2);
    put_varint(to, message->size);
    put_all(to, message);
}

static void field_text(fwr_bytes *to, unsigned number, const char *text) {
    fwr_bytes bytes = {0};

    fwr_bytes_add(&bytes, text, strlen(text));
    field_message(to, number, &bytes);
}

/* Makes `message` the only field of a new one. */
static fwr_bytes *wrap(fwr_bytes *message, unsigned number) {
    fwr_bytes outer = {0};

    field_message(&outer, number, message);
    *message = outer;
    return message;
}

const char *counting_calibration(int version) {
    static char text[256];
    const int count = version == 1 ? 16 : version == 2 ? 34 : version == 3 ? 40 : 56;
    int length = snprintf(text, sizeof text, "2");

    for (int i = 1; i < count; i++)
        length += snprintf(text + length, sizeof text - (size_t)length, "_%d", i);
    return text;
}

static uint64_t ticks(const insta360_options *o, double time) {
    return (uint64_t)llround((CAMERA_CLOCK + time) * (o->doubles ? 1e3 : 1e6));
}

static void insta360_metadata(fwr_bytes *m, const insta360_options *o) {
    const int version = o->version ? o->version : 3;
    fwr_bytes part = {0};

    field_text(m, 1, "IAB123");
    field_text(m, 2, o->model ? o->model : "Insta360 X4");
    field_text(m, 3, "v1.2.3");
    field_text(m,
               version == 1   ? 5
               : version == 6 ? 111
                              : 51 + (unsigned)version,
               o->calibration ? o->calibration : counting_calibration(version));
    field_text(m, 17, counting_calibration(1));
    field_integer(m, 20, 25);
    if (o->sensor_crop) {
        field_integer(&part, 3, (uint64_t)o->sensor_crop);
        field_integer(&part, 4, (uint64_t)o->sensor_crop);
        field_message(m, 27, &part);
    }
    field_text(m, 22, "I_Log");
    field_integer(m, 24, ticks(o, 0));
    field_float(m, 25, READOUT_SECONDS * 1000, 8);
    field_float(m, 28, 2, 8);
    field_integer(m, 36, (uint64_t)(FIRST_UTC * 1000));
    if (o->reversed)
        field_integer(m, 131, 4);
    if (!o->doubles) {
        field_integer(m, 62, 1);
        field_integer(&part, 1, 32);
        field_integer(&part, 2, 1000);
        field_message(m, 65, &part);
    }
}

static void insta360_imu(fwr_bytes *to, const insta360_options *o) {
    for (int i = 0; i < o->seconds * 1000; i++) {
        const double time = i / 1000.0 - 0.1;

        put_le(to, ticks(o, time + 0.002), 8);
        for (int k = 0; k < 6; k++) {
            const double value =
                k < 3 ? logged.acceleration(time, k) / G : logged.rate(time, k - 3);
            const double full_scale = k < 3 ? 32 : 1000 * M_PI / 180;

            if (o->doubles)
                put_float(to, value, 8);
            else
                put_le(to, (uint64_t)llround(32768 + value / full_scale * 32768), 2);
        }
    }
}

/* Each fix comes twice, the first of them half a second after the first frame, and then a void one.
 */
static void insta360_gps(fwr_bytes *to, const insta360_options *o) {
    for (int i = 0; i < o->seconds * 3; i++) {
        const int second = i / 3;
        const double time = second + 0.5;

        put_le(to, (uint64_t)FIRST_UTC + (uint64_t)second, 8);
        put_le(to, i % 3 == 2 ? 900 : 500, 2);
        put_le(to, i % 3 == 2 ? 'V' : 'A', 1);
        put_float(to, -true_latitude(time), 8);
        put_le(to, 'S', 1);
        put_float(to, -true_longitude(time), 8);
        put_le(to, 'W', 1);
        put_float(to, SPEED, 8);
        put_float(to, 270, 8);
        put_float(to, true_altitude(time), 8);
    }
}

static void put_record(fwr_bytes *trailer, fwr_bytes *directory, unsigned id, fwr_bytes *payload) {
    const size_t size = payload->size;

    if (directory) {
        put_le(trailer, UINT64_MAX, 7); /* a gap, which a walk cannot cross */
        put_le(directory, id | (unsigned)(id == 1) << 8, 2);
        put_le(directory, size, 4);
        put_le(directory, trailer->size, 4);
        put_le(directory, 0, 5); /* an empty entry */
        put_le(directory, 0, 5);
    }
    put_all(trailer, payload);
    put_le(trailer, (id == 1) | id << 8, 2);
    put_le(trailer, size, 4);
}

void write_insta360(fwr_bytes *file, insta360_options o) {
    fwr_bytes trailer = {0}, entries = {0}, payload = {0};
    fwr_bytes *directory = o.directory ? &entries : NULL;

    insta360_gps(&payload, &o);
    put_record(&trailer, directory, 7, &payload);
    for (int i = 0; i < o.seconds * 25; i++)
        put_le(&payload, (uint64_t)((CAMERA_CLOCK + (o.time_lapse ? 0 : 60)) * 1000 + i * 500), 8);
    put_record(&trailer, directory, 6, &payload);
    for (int i = 0; i < o.seconds * 25; i++) {
        put_le(&payload, ticks(&o, i / 25.0 * (1 + o.drift)), 8);
        put_float(&payload, EXPOSURE_SECONDS, 8);
    }
    put_record(&trailer, directory, 4, &payload);
    insta360_imu(&payload, &o);
    put_record(&trailer, directory, 3, &payload);
    insta360_metadata(&payload, &o);
    put_record(&trailer, directory, 1, &payload);
    if (directory)
        put_record(&trailer, NULL, 0, directory);

    const size_t size = trailer.size + 72;
    for (int i = 0; i < 4; i++)
        put_le(&trailer, 0, 8);
    put_le(&trailer, size, 4);
    put_le(&trailer, 3, 4);
    fwr_bytes_print(&trailer, "8db42d694ccc418790edff439fe026bf");
    put_all(file, &trailer);
}

static void klv(fwr_bytes *to, const char *key, char type, size_t size, fwr_bytes *data) {
    const int padding = (int)(-data->size % 4);

    fwr_bytes_add(to, key, 4);
    put_be(to, (uint64_t)type, 1);
    put_be(to, size, 1);
    put_be(to, data->size / size, 2);
    put_all(to, data);
    put_be(to, 0, padding);
}

static void klv_number(fwr_bytes *to, const char *key, char type, int size, uint64_t bits) {
    fwr_bytes data = {0};

    put_be(&data, bits, size);
    klv(to, key, type, (size_t)size, &data);
}

static void klv_text(fwr_bytes *to, const char *key, char type, const char *text) {
    fwr_bytes data = {0};

    fwr_bytes_add(&data, text, strlen(text));
    klv(to, key, type, type == 'c' ? 1 : strlen(text), &data);
}

static void put_scaled(fwr_bytes *to, double value, double scale, int size) {
    put_be(to, (uint64_t)llround(value * scale), size);
}

static void gpmf_timestamp(fwr_bytes *stream, const gpmf_options *o, double time) {
    if (o->timestamps)
        klv_number(stream, "STMP", 'J', 8, (uint64_t)llround((CAMERA_CLOCK + time) * 1e6));
}

static void gpmf_imu(fwr_bytes *device, const gpmf_options *o, double begin, bool gyro) {
    const double start = begin - (o->timestamps ? 0.004 : 0);
    fwr_bytes stream = {0}, data = {0};

    gpmf_timestamp(&stream, o, start);
    klv_text(&stream, "ORIN", 'c', "XzY");
    klv_number(&stream, "SCAL", 's', 2, 2000);
    for (int i = 0; i < o->rate; i++) {
        const double time = start + (double)i / o->rate;

        for (int axis = 0; axis < 3; axis++)
            put_scaled(&data, gyro ? logged.rate(time, axis) : logged.acceleration(time, axis),
                       2000, 2);
    }
    klv(&stream, gyro ? "GYRO" : "ACCL", 's', 6, &data);
    klv(device, "STRM", 0, 4, &stream);
}

static void gpmf_frames(fwr_bytes *device, const gpmf_options *o, double start, int frames) {
    fwr_bytes stream = {0}, data = {0};

    gpmf_timestamp(&stream, o, start);
    for (int i = 0; i < frames; i++)
        put_be(&data, bits_of(EXPOSURE_SECONDS, 4), 4);
    klv(&stream, "SHUT", 'f', 4, &data);
    klv(device, "STRM", 0, 4, &stream);

    gpmf_timestamp(&stream, o, start);
    klv_number(&stream, "SCAL", 's', 2, 32767);
    for (int i = 0; i < frames; i++) {
        put_scaled(&data, cos(true_heading(start + i / 25.0) / 2), 32767, 2);
        put_be(&data, 0, 4);
        put_scaled(&data, sin(true_heading(start + i / 25.0) / 2), 32767, 2);
    }
    klv(&stream, "CORI", 's', 8, &data);
    klv(device, "STRM", 0, 4, &stream);
}

static void gpmf_gps(fwr_bytes *device, const gpmf_options *o, double start, int fixes,
                     int fields) {
    static const double scales[9] = {1e7, 1e7, 1000, 1000, 100, 1, 1000, 100, 1};
    const int fix = start < o->no_fix_until ? 0 : 3;
    const time_t utc = (time_t)(FIRST_UTC + start);
    fwr_bytes stream = {0}, data = {0};
    struct tm date;
    char text[32];

    gpmf_timestamp(&stream, o, start);
    if (fields == 9) {
        klv_text(&stream, "TYPE", 'c', "lllllllSS");
    } else {
        strftime(text, sizeof text, "%Y%m%d%H%M%S.000", gmtime_r(&utc, &date));
        klv_number(&stream, "GPSF", 'L', 4, (uint64_t)fix);
        klv_text(&stream, "GPSU", 'U', text + 2);
    }
    for (int f = 0; f < fields; f++)
        put_scaled(&data, 1, scales[f], 4);
    klv(&stream, "SCAL", 'l', 4, &data);
    for (int i = 0; i < fixes; i++) {
        const double time = start + i / 10.0;
        const double values[9] = {true_latitude(time),
                                  true_longitude(time),
                                  true_altitude(time),
                                  SPEED,
                                  9,
                                  9862,
                                  12 * 3600 + time,
                                  1.5,
                                  fix};

        for (int f = 0; f < fields; f++)
            put_scaled(&data, values[f], scales[f], f < 7 ? 4 : 2);
    }
    klv(&stream, fields == 9 ? "GPS9" : "GPS5", fields == 9 ? '?' : 'l', fields == 9 ? 32 : 20,
        &data);
    klv(device, "STRM", 0, 4, &stream);
}

void write_gpmf(fwr_bytes *track, gpmf_options o) {
    for (int i = 0; i < o.packets; i++) {
        fwr_bytes packet = {0}, device = {0};

        klv_number(&device, "DVID", 'L', 4, 1);
        klv_text(&device, "DVNM", 'c', "GoPro Max");
        if (i + 1 != o.lost_packet) {
            gpmf_imu(&device, &o, i, false);
            gpmf_imu(&device, &o, i, true);
            gpmf_frames(&device, &o, i, 25);
            if (o.gps9)
                gpmf_gps(&device, &o, i, 10, 9);
            gpmf_gps(&device, &o, i, 10, 5);
        }
        klv(&packet, "DEVC", 0, 4, &device);

        /* An accessory, with a gyro of its own. */
        klv_number(&device, "DVID", 'L', 4, 257);
        gpmf_imu(&device, &(gpmf_options){.rate = 3}, i + 50, true);
        klv(&packet, "DEVC", 0, 4, &device);
        put_packet(track, &packet);
    }
}

void write_gpmf_time_lapse(fwr_bytes *track, int frames, double interval) {
    const gpmf_options o = {.rate = 1, .timestamps = true};

    for (int i = 0; i < frames; i++) {
        fwr_bytes packet = {0}, device = {0};

        klv_text(&device, "DVNM", 'c', "GoPro Max");
        gpmf_imu(&device, &o, (i - 1) * interval, false);
        gpmf_imu(&device, &o, (i - 1) * interval, true);
        gpmf_frames(&device, &o, i * interval, 1);
        gpmf_gps(&device, &o, (i - 1) * interval, 1, 9);
        klv(&packet, "DEVC", 0, 4, &device);
        put_packet(track, &packet);
    }
}

void write_gopro_header(fwr_bytes *box, const char *model, const char *projection, bool lenses) {
    static const char *const geometry[] = {"CAPW", "CAPH", "ANGX", "ANGY",
                                           "ANGZ", "SHFX", "SHFY", "SHFZ"};
    fwr_bytes device = {0}, data = {0};

    klv_text(&device, "DVNM", 'c', "Global Settings");
    klv_text(&device, "FMWR", 'c', "H19.03");
    klv_text(&device, "CASN", 'c', "C335");
    klv_text(&device, "MINF", 'c', model);
    klv_number(&device, "SROT", 'f', 4, bits_of(READOUT_SECONDS * 1000, 4));
    klv_text(&device, "PRJT", 'F', projection);
    klv(box, "DEVC", 0, 4, &device);

    klv_text(&device, "DVNM", 'c', "Geometry Calibrations");
    for (int i = 0; lenses && i < 8; i++)
        klv_number(&device, geometry[i], 'f', 4, bits_of(i + 1, 4));
    klv(box, "DEVC", 0, 4, &device);
    for (int back = 1; back >= 0; back--) {
        klv_text(&device, "DVNM", 'c', back ? "Back Lens" : "Front Lens");
        for (int i = 0; lenses && i < 5; i++)
            put_be(&data, bits_of(900 + 100 * back + i, 4), 4);
        klv(&device, "POLY", 'f', 4, &data);
        klv_number(&device, "MFOV", 'f', 4, bits_of(100, 4));
        klv(box, "DEVC", 0, 4, &device);
    }
    put_be(box, 0, 8);
}

void write_fusion_header(fwr_bytes *box, const double *polynomial, const double *angles) {
    static const char *const keys[] = {"ANGX", "ANGY", "ANGZ"};
    fwr_bytes device = {0}, data = {0};

    klv_text(&device, "DVNM", 'c', "Geometry Calibrations");
    klv_number(&device, "CAPW", 'L', 4, 3104);
    klv_number(&device, "CAPH", 'L', 4, 3000);
    for (int i = 0; i < 3; i++)
        klv_number(&device, keys[i], 'd', 8, bits_of(angles[i], 8));
    klv(box, "DEVC", 0, 4, &device);
    for (int back = 1; back >= 0; back--) {
        klv_text(&device, "DVNM", 'c', back ? "Back Lens" : "Front Lens");
        for (int i = 0; i < 5; i++)
            put_be(&data, bits_of(polynomial[i], 8), 8);
        klv(&device, "POLY", 'd', 8, &data);
        klv_number(&device, "MFOV", 'd', 8, bits_of(100, 8));
        klv(box, "DEVC", 0, 4, &device);
    }
}

void write_dji_calibration(fwr_bytes *track, const dji_lens *lenses) {
    fwr_bytes packet = {0}, part = {0}, lens = {0}, q = {0};

    field_text(&part, 1, "dvtm_oq101.proto");
    field_message(&packet, 1, wrap(&part, 1));
    for (unsigned slot = 0; slot < 2; slot++) {
        const dji_lens *l = &lenses[slot];
        const double numbers[][2] = {{1, l->focal},     {2, l->focal},     {3, l->center[0]},
                                     {4, l->center[1]}, {5, l->radial[0]}, {6, l->radial[1]},
                                     {7, l->radial[2]}, {8, l->radial[3]}, {15, l->radial[4]},
                                     {10, 3840},        {11, 3840}};

        for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
            field_float(&lens, (unsigned)numbers[i][0], numbers[i][1], 4);
        for (unsigned i = 0; i < 4; i++)
            field_float(&q, i + 1, l->quaternion[i], 4);
        field_message(&lens, 28, &q);
        field_message(&part, slot + 1, &lens);
    }
    field_message(&packet, 2, wrap(&part, 6));
    put_packet(track, &packet);
}

static void dji_attitude(fwr_bytes *to, unsigned number, double time) {
    fwr_bytes q = {0};

    for (int i = 0; i < 4; i++)
        field_float(&q, (unsigned)i + 1, logged.attitude(time, i), 4);
    field_message(to, number, &q);
}

/* Each float of a lens is 100 times its slot, plus the number of its field. */
static void dji_header(fwr_bytes *packet, const char *product) {
    fwr_bytes outer = {0}, inner = {0}, lens = {0};

    field_text(&inner, 1, "dvtm_oq101.proto");
    field_text(&inner, 5, "9ABC");
    field_text(&inner, 6, "10.00.25.29");
    field_text(&inner, 10, product);
    field_message(&outer, 1, &inner);
    field_integer(&inner, 1, (uint64_t)(READOUT_SECONDS * 1e9));
    field_message(&outer, 4, &inner);
    field_message(packet, 1, &outer);

    field_integer(&inner, 1, 19);
    field_message(&outer, 4, &inner);
    for (unsigned slot = 1; slot <= 3; slot++) {
        for (unsigned number = 1; number <= 15; number++)
            field_float(&lens, number, 100 * slot + number, 4);
        field_float(&lens, 20, 0.25, 4);
        field_float(&lens, 20, 0.5, 4);
        dji_attitude(&lens, 28, 0);
        field_message(&inner, slot, &lens);
    }
    field_message(&outer, 6, &inner);
    field_message(packet, 2, &outer);
}

static void dji_frame(fwr_bytes *frame, int number, bool batches) {
    const double time = number / 25.0;
    const uint64_t clock = (UINT64_C(1) << 32) - 100000 + (uint64_t)number * 40000;
    fwr_bytes part = {0}, inner = {0};

    field_integer(&part, 2, clock);
    field_message(frame, 1, &part);

    put_varint(&inner, 1);
    put_varint(&inner, (uint64_t)llround(1 / EXPOSURE_SECONDS));
    field_message(&part, 4, wrap(&inner, 1));
    dji_attitude(&part, 9, time);
    field_message(frame, 2, &part);

    field_integer(&part, 1, (uint32_t)(clock - 3000));
    for (int i = 0; batches && i < 40; i++)
        dji_attitude(&part, 3, time + (i - 3) / 1000.0);
    field_message(frame, 3, wrap(wrap(&part, 1), 2));

    /* In radians, and new at every fifth frame but the first. */
    const double fixed = (number - number % 5) / 25.0;
    field_float(&part, 2, fixed > 0 ? true_latitude(fixed) * M_PI / 180 : 0, 8);
    field_float(&part, 3, fixed > 0 ? true_longitude(fixed) * M_PI / 180 : 0, 8);
    field_integer(wrap(&part, 1), 2, (uint64_t)llround(true_altitude(fixed) * 1000));
    field_message(frame, 4, wrap(&part, 2));
}

void write_dji(fwr_bytes *track, const char *product, int frames, bool batches) {
    for (int i = 0; i < frames; i++) {
        fwr_bytes packet = {0}, frame = {0};

        if (i == 0)
            dji_header(&packet, product);
        dji_frame(&frame, i, batches);
        field_message(&packet, 3, &frame);
        put_packet(track, &packet);
    }
}

static void camm_floats(fwr_bytes *to, unsigned type, double x, double y, double z) {
    put_le(to, type << 16, 4);
    put_float(to, x, 4);
    put_float(to, y, 4);
    put_float(to, z, 4);
}

static void camm_fix(fwr_bytes *to, double time, double epoch) {
    const double floats[] = {true_altitude(time), 2, 2, 0.6 * SPEED, -0.8 * SPEED, 1, 1};

    put_le(to, 6 << 16, 4);
    put_float(to, FIRST_UTC + time - epoch, 8);
    put_le(to, 3, 4);
    put_float(to, true_latitude(time), 8);
    put_float(to, true_longitude(time), 8);
    for (int i = 0; i < 7; i++)
        put_float(to, floats[i], 4);
}

void write_camm(fwr_bytes *track, int packets, double epoch) {
    for (int i = 0; i < packets; i++) {
        const double t = i / 1000.0;
        fwr_bytes packet = {0};

        camm_floats(&packet, 2, logged.rate(t, 0), logged.rate(t, 1), logged.rate(t, 2));
        camm_floats(&packet, 3, logged.acceleration(t, 0), logged.acceleration(t, 1),
                    logged.acceleration(t, 2));
        if (i % 100 == 0) {
            camm_fix(&packet, t, epoch);
            camm_floats(&packet, 0, 0, 0, true_heading(t));
            camm_floats(&packet, 7, 30, 0, 40);
            put_le(&packet, 1 << 16, 4);
            put_le(&packet, (uint64_t)(EXPOSURE_SECONDS * 1e9), 4);
            put_le(&packet, (uint64_t)(READOUT_SECONDS * 1e9), 4);
        }
        put_packet(track, &packet);
    }
}

void write_ricoh(fwr_bytes *box, char letter, int count, bool big_endian) {
    void (*const put)(fwr_bytes *, uint64_t, int) = big_endian ? put_be : put_le;
    const int rate = letter == 'G' ? 25 : letter == 'L' ? 1 : 200;

    put(box, (uint64_t)count, 4);
    put(box, (uint64_t)rate, 2);
    put(box, letter == 'G' ? 8 : letter == 'L' ? 32 : 24, 2);
    put_le(box, big_endian ? 0x3210 : 0x0123, 2);
    put(box, 0, 6);
    for (int i = 0; i < count; i++) {
        const double t = (double)i / rate - (rate == 200 ? 0.05 : 0);
        const double fix[] = {FIRST_UTC + t - GPS_EPOCH, true_latitude(t), true_longitude(t),
                              true_altitude(t)};

        for (int k = 0; rate == 200 && k < 4; k++)
            put(box, bits_of(letter == 'A' ? logged.acceleration(t, k) : logged.rate(t, k), 4), 4);
        for (int k = 0; letter == 'L' && k < 4; k++)
            put(box, bits_of(fix[k], 8), 8);
        if (letter != 'L')
            put(box, (uint64_t)llround((CAMERA_CLOCK + t) * 1e9), 8);
    }
}

void write_gcsv(fwr_bytes *file, int samples) {
    fwr_bytes_print(file, "GYROFLOW IMU LOG\nversion,1.3\nid,logger\nvendor,Acme\norientation,YxZ\n"
                          "fwversion,0.1\nframe_readout_time,20\ntscale,0.001\ngscale,0.001\n"
                          "ascale,0.001\nt,gx,gy,gz,ax,ay,az\n");
    for (int i = 0; i < samples; i++) {
        fwr_bytes_print(file, "%d", i);
        for (int k = 0; k < 6; k++)
            fwr_bytes_print(file, ",%.0f%s",
                            1000 * (k < 3 ? logged.rate(i / 1000.0, k)
                                          : logged.acceleration(i / 1000.0, k - 3) / G),
                            k == 5 ? "\n" : "");
    }
}
