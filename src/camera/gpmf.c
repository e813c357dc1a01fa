/* Reads the sensors' streams from GPMF. A packet has about a second of each: devices (DEVC) hold
 * streams (STRM), in which items such as the divisor (SCAL) come before the samples. */
#include "camera/gpmf.h"

#include "base/arith.h"
#include "camera/batch.h"
#include "camera/klv.h"

#include <math.h>
#include <string.h>
#include <time.h>

#define DUMP_PACKET_SECONDS 1.001 /* as at 29.97 frames/s; a dump has lost its packets' times */
#define UNIX_TIME_OF_2000 946684800.0

enum {
    CAMERA_ID = 1, /* other devices are accessories, with sensors of their own */
    MAX_FIELDS = 9,
    FIX_2D = 2,
};

typedef struct sensor {
    const char *key;
    fwr_series_kind kind;
    size_t fields;
} sensor;

static const sensor sensors[] = {
    {"GYRO", FWR_SERIES_GYROSCOPE, 3},
    {"ACCL", FWR_SERIES_ACCELEROMETER, 3},
    {"GRAV", FWR_SERIES_GRAVITY, 3},
    {"CORI", FWR_SERIES_ORIENTATION, 4},
    {"IORI", FWR_SERIES_IMAGE_ORIENTATION, 4},
    {"SHUT", FWR_SERIES_EXPOSURE, 1},
    {"GPS5", FWR_SERIES_GPS, 5}, /* latitude, longitude, altitude, ground speed, 3D speed */
    {"GPS9", FWR_SERIES_GPS, 9}, /* then days since 2000, seconds of that day, DOP and fix */
};

/* What a stream says about its samples. */
typedef struct stream {
    double timestamp; /* of the first, in seconds on the camera's clock; NaN in older models */
    double scale[MAX_FIELDS];
    size_t scale_count;
    fwr_label types; /* of the fields, for samples of type '?' */
    double fix, utc; /* for GPS5 */
    bool begun[FWR_SERIES_KINDS];
} stream;

typedef struct parser {
    fwr_telemetry *t;
    fwr_timed_packet packet;
    bool has_long_packets; /* of more than one frame */
    struct {
        const sensor *sensor; /* the first that gave this kind; some models have both GPS streams */
        fwr_batch batch;
        bool timestamped;
        double clock; /* the first timestamp, less its packet's time */
    } series[FWR_SERIES_KINDS];
} parser;

/* From "yymmddhhmmss.sss"; NaN for anything else. */
static double read_utc(const char *text) {
    int pairs[6];

    if (strspn(text, "0123456789") != 12 || text[12] != '.' || strspn(text + 13, "0123456789") != 3)
        return NAN;
    for (int i = 0; i < 6; i++)
        pairs[i] = (text[2 * i] - '0') * 10 + text[2 * i + 1] - '0';

    struct tm date = {.tm_year = 100 + pairs[0],
                      .tm_mon = pairs[1] - 1,
                      .tm_mday = pairs[2],
                      .tm_hour = pairs[3],
                      .tm_min = pairs[4],
                      .tm_sec = pairs[5]};
    return (double)timegm(&date) + (text[13] - '0') * 0.1 + (text[14] - '0') * 0.01 +
           (text[15] - '0') * 0.001;
}

/* Gives each field its type. False unless they fill a sample exactly. */
static bool find_types(const stream *s, const fwr_klv *item, size_t fields, char *types) {
    size_t size = 0;

    for (size_t i = 0; i < fields; i++) {
        types[i] = item->type == '?' ? s->types.text[i] : item->type;
        if (!fwr_klv_number_size(types[i]))
            return false;
        size += fwr_klv_number_size(types[i]);
    }
    return size == item->size;
}

static void add_fix(fwr_telemetry *t, const stream *s, const double *v, size_t fields) {
    const double fix = fields == 9 ? v[8] : s->fix;
    const double utc = fields == 9 ? UNIX_TIME_OF_2000 + v[5] * 86400 + v[6] : s->utc;

    fwr_telemetry_add(t, FWR_SERIES_GPS,
                      (double[]){0, fix < FIX_2D ? NAN : v[0], v[1], v[2], v[3], utc});
}

static void begin_batch(parser *p, stream *s, const sensor *sensor_of_item) {
    const fwr_series_kind kind = sensor_of_item->kind;

    if (!p->series[kind].sensor) {
        p->series[kind].sensor = sensor_of_item;
        p->series[kind].timestamped = !isnan(s->timestamp);
        p->series[kind].clock = s->timestamp - p->packet.time;
    }
    if (!s->begun[kind])
        fwr_batch_begin(&p->series[kind].batch, p->t, kind,
                        p->series[kind].timestamped ? s->timestamp : p->packet.time,
                        p->packet.duration);
    s->begun[kind] = true;
}

/* In a time-lapse or a TimeWarp, each frame has a packet, and timestamps stay those of the camera's
 * clock. The orientation's are the frames'; those of the exposure are off by up to an interval. */
static void add_frame_time(parser *p, const stream *s, const fwr_klv *orientations) {
    p->has_long_packets |= orientations->repeat > 1;
    if (!p->has_long_packets && !isnan(s->timestamp))
        fwr_telemetry_add(p->t, FWR_SERIES_FRAME_TIME, &s->timestamp);
}

static void read_samples(parser *p, stream *s, const fwr_klv *item, const sensor *of) {
    char types[MAX_FIELDS] = {0};

    if (!item->repeat || (p->series[of->kind].sensor && p->series[of->kind].sensor != of))
        return;
    if (!find_types(s, item, of->fields, types) ||
        (s->scale_count > 1 && s->scale_count < of->fields)) {
        fwr_telemetry_note_damage(p->t, "the GPMF stream %s has samples of an unknown form",
                                  item->key);
        return;
    }
    begin_batch(p, s, of);
    if (of->kind == FWR_SERIES_ORIENTATION)
        add_frame_time(p, s, item);
    if (!fwr_telemetry_takes(p->t, of->kind))
        return;

    const uint8_t *at = item->data;
    for (size_t i = 0; i < item->repeat; i++) {
        double row[1 + MAX_FIELDS] = {0};

        for (size_t f = 0; f < of->fields; f++) {
            row[1 + f] = fwr_klv_read_number(types[f], at) / s->scale[s->scale_count > 1 ? f : 0];
            at += fwr_klv_number_size(types[f]);
        }
        if (of->kind == FWR_SERIES_GPS)
            add_fix(p->t, s, row + 1, of->fields);
        else
            fwr_telemetry_add(p->t, of->kind, row);
    }
}

static void read_stream(parser *p, const fwr_klv *parent) {
    fwr_klv_list items = fwr_klv_children(parent);
    stream s = {.timestamp = NAN, .scale = {1}, .fix = NAN, .utc = NAN};

    for (fwr_klv item; fwr_klv_next(&items, p->t, &item);) {
        if (fwr_klv_is(&item, "STMP"))
            s.timestamp = fwr_klv_number(&item) / 1e6;
        else if (fwr_klv_is(&item, "SCAL"))
            s.scale_count = fwr_klv_numbers(&item, s.scale, MAX_FIELDS);
        else if (fwr_klv_is(&item, "TYPE"))
            s.types = fwr_klv_text(&item);
        else if (fwr_klv_is(&item, "GPSF"))
            s.fix = fwr_klv_number(&item);
        else if (fwr_klv_is(&item, "GPSU"))
            s.utc = read_utc(fwr_klv_text(&item).text);
        else if (fwr_klv_is(&item, "ORIN"))
            fwr_label_set(&p->t->imu_orientation, fwr_klv_text(&item).text, SIZE_MAX);
        else if (fwr_klv_is(&item, "SROT") && p->t->readout_time == 0)
            p->t->readout_time = fwr_klv_number(&item) / 1000;

        for (int i = 0; i < FWR_COUNT(sensors); i++) {
            if (fwr_klv_is(&item, sensors[i].key))
                read_samples(p, &s, &item, &sensors[i]);
        }
    }
}

/* Returns whether the packet had the camera's device. */
static bool read_packet(parser *p) {
    fwr_klv_list devices = {p->packet.data, p->packet.size};
    bool found = false;

    for (fwr_klv device; fwr_klv_next(&devices, p->t, &device);) {
        const fwr_klv id = fwr_klv_find(&device, p->t, "DVID");
        const fwr_klv name = fwr_klv_find(&device, p->t, "DVNM");
        fwr_klv_list items = fwr_klv_children(&device);

        if (!fwr_klv_is(&device, "DEVC"))
            fwr_telemetry_note_damage(p->t, "its packet at %.3f s is not GPMF", p->packet.time);
        if (!fwr_klv_is(&device, "DEVC") || (id.data && fwr_klv_number(&id) != CAMERA_ID))
            continue;

        found = true;
        fwr_label_set(&p->t->model, fwr_klv_text(&name).text, SIZE_MAX);
        for (fwr_klv item; fwr_klv_next(&items, p->t, &item);) {
            if (fwr_klv_is(&item, "STRM"))
                read_stream(p, &item);
        }
    }
    return found;
}

/* The camera's clock at the first frame, by a stream that has a sample for each frame if any. */
static double first_frame_clock(const parser *p) {
    if (p->t->series[FWR_SERIES_FRAME_TIME].count)
        return *fwr_telemetry_row(p->t, FWR_SERIES_FRAME_TIME, 0);
    if (p->series[FWR_SERIES_EXPOSURE].timestamped)
        return p->series[FWR_SERIES_EXPOSURE].clock;
    if (p->series[FWR_SERIES_ORIENTATION].timestamped)
        return p->series[FWR_SERIES_ORIENTATION].clock;
    for (int kind = 0; kind < FWR_SERIES_KINDS; kind++) {
        if (p->series[kind].timestamped)
            return p->series[kind].clock;
    }
    return 0;
}

/* GPS5 states the UTC of a packet's first fix only, which all of them have got so far. */
static void advance_utc(fwr_telemetry *t) {
    double utc = NAN, since = 0;

    for (size_t i = 0; i < t->series[FWR_SERIES_GPS].count; i++) {
        double *row = fwr_telemetry_row(t, FWR_SERIES_GPS, i);

        if (row[FWR_GPS_UTC] != utc) {
            utc = row[FWR_GPS_UTC];
            since = row[0];
        }
        row[FWR_GPS_UTC] += row[0] - since;
    }
}

static void finish(parser *p) {
    fwr_telemetry *t = p->t;

    if (p->has_long_packets)
        t->series[FWR_SERIES_FRAME_TIME].count = 0;

    const double first_frame = first_frame_clock(p);
    t->format = "GPMF";
    fwr_label_set(&t->make, "GoPro", SIZE_MAX);
    for (fwr_series_kind kind = 0; (int)kind < FWR_SERIES_KINDS; kind++) {
        const bool timestamped = p->series[kind].timestamped || kind == FWR_SERIES_FRAME_TIME;

        if (p->series[kind].sensor)
            fwr_batch_end(&p->series[kind].batch, t, kind);
        for (size_t i = 0; timestamped && i < t->series[kind].count; i++)
            *fwr_telemetry_row(t, kind, i) -= first_frame;
    }
    advance_utc(t);
}

void fwr_gpmf_read(fwr_telemetry *t, const fwr_packet_source *track) {
    parser p = {.t = t};

    while (track->next(track->user, &p.packet)) {
        read_packet(&p);
        if (t->full)
            break;
    }
    finish(&p);
}

bool fwr_gpmf_read_dump(fwr_telemetry *t, const fwr_byte_source *file) {
    const uint8_t *header = fwr_view_bytes(file, 0, FWR_KLV_HEADER_SIZE);
    parser p = {.t = t, .packet.duration = DUMP_PACKET_SECONDS};

    if (!header || memcmp(header, "DEVC", 5) != 0)
        return false;
    t->is_log = true;
    for (int64_t at = 0; header;
         header = t->full ? NULL : fwr_view_bytes(file, at, FWR_KLV_HEADER_SIZE)) {
        const int64_t total = (int64_t)FWR_MIN(fwr_klv_total_size(header), FWR_MAX_VIEW);

        p.packet.size = (size_t)FWR_MIN(total, file->size - at);
        p.packet.data = fwr_view_bytes(file, at, p.packet.size);
        if (p.packet.data && read_packet(&p))
            p.packet.time += DUMP_PACKET_SECONDS;
        at += total;
    }
    finish(&p);
    return true;
}
