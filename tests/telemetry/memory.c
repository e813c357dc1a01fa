/* Gives the parsers sources in memory, and checks series. */
#include "memory.h"

#include "base/arith.h"
#include "camera/byte_order.h"
#include "camera/camm.h"
#include "camera/dji.h"
#include "camera/gcsv.h"
#include "camera/gopro_header.h"
#include "camera/gpmf.h"
#include "camera/insta360.h"
#include "camera/ricoh.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>

typedef struct memory {
    const uint8_t *data;
    size_t size, at;
    uint8_t *view;
    double time, period;
} memory;

static const uint8_t *view(void *user, int64_t at, size_t size) {
    memory *m = user;

    if (at < 0 || (size_t)at + size > m->size)
        abort();
    free(m->view);
    m->view = malloc(FWR_MAX(size, 1));
    return m->view && size ? memcpy(m->view, m->data + at, size) : m->view;
}

static fwr_byte_source next_range(memory *m) {
    const size_t left = m->size - m->at;
    const size_t header = FWR_MIN(left, 4);
    const size_t size = header < 4 ? 0 : FWR_MIN(fwr_read_le(m->data + m->at, 4), left - 4);

    m->at += header + size;
    return (fwr_byte_source){view, m, (int64_t)(m->at - size), (int64_t)size};
}

static bool next_packet(void *user, fwr_timed_packet *packet) {
    memory *m = user;

    if (m->at == m->size)
        return false;

    const fwr_byte_source range = next_range(m);
    *packet = (fwr_timed_packet){view(m, range.start, (size_t)range.size), (size_t)range.size,
                                 m->time, m->period};
    m->time += m->period;
    return true;
}

static void read_ricoh(fwr_telemetry *t, memory *m) {
    fwr_ricoh_boxes boxes;

    boxes.accelerometer = next_range(m);
    boxes.gyroscope = next_range(m);
    boxes.frame_times = next_range(m);
    boxes.gps = next_range(m);
    fwr_ricoh_read(t, &boxes, FIRST_UTC);
}

static bool run(parser_id parser, fwr_telemetry *t, memory *m) {
    const fwr_byte_source file = {view, m, 0, (int64_t)m->size};
    const fwr_packet_source track = {next_packet, m};

    m->period = parser == GPMF ? 1 : parser == DJI ? 0.04 : 0.001;
    if (parser == INSTA360)
        return fwr_insta360_read(t, &file);
    if (parser == GPMF_DUMP)
        return fwr_gpmf_read_dump(t, &file);
    if (parser == GCSV)
        return fwr_gcsv_read(t, &file, "log.gcsv") == FWR_OK;

    if (parser == GOPRO_HEADER)
        fwr_gopro_read_header(t, &file);
    else if (parser == GPMF)
        fwr_gpmf_read(t, &track);
    else if (parser == DJI)
        fwr_dji_read(t, &track);
    else if (parser == CAMM)
        fwr_camm_read(t, &track, FIRST_UTC);
    else
        read_ricoh(t, m);
    return true;
}

fwr_telemetry *parse_within(parser_id parser, const void *data, size_t size, size_t max_memory) {
    memory m = {.data = data, .size = size};
    fwr_telemetry *t;

    if (fwr_telemetry_create(max_memory, &t) != FWR_OK)
        abort();

    const bool accepted = run(parser, t, &m) && fwr_telemetry_finish(t) == FWR_OK;
    free(m.view);
    if (accepted)
        return t;
    fwr_telemetry_destroy(t);
    return NULL;
}

fwr_telemetry *parse(parser_id parser, fwr_bytes *bytes) {
    fwr_telemetry *t = parse_within(parser, bytes->data, bytes->size, (size_t)1 << 30);

    fwr_bytes_free(bytes);
    if (!t) {
        fail_msg("refused: %s", fwr_last_error());
        abort();
    }
    return t;
}

void check_near(double value, double expected, double tolerance, const char *what, const char *file,
                int line) {
    if (!(fabs(value - expected) <= tolerance))
        fail_msg("%s:%d: %s is %.12g, not %.12g", file, line, what, value, expected);
}

/* The tolerances are half a step of the coarsest format, and a little. */
static void assert_true_row(fwr_series_kind kind, const double *row) {
    const double time = row[0];

    for (int axis = 0; kind == FWR_SERIES_GYROSCOPE && axis < 3; axis++)
        assert_near(row[1 + axis], true_rate(time, axis), 6e-4);
    for (int axis = 0; kind == FWR_SERIES_ACCELEROMETER && axis < 3; axis++)
        assert_near(row[1 + axis], true_acceleration(time, axis), 6e-3);
    if (kind == FWR_SERIES_EXPOSURE)
        assert_near(row[1], EXPOSURE_SECONDS, 1e-9);
    if (kind == FWR_SERIES_ORIENTATION) {
        assert_near(row[1], cos(true_heading(time) / 2), 2e-5);
        assert_near(hypot(row[2], row[3]), 0, 2e-5);
        assert_near(row[4], sin(true_heading(time) / 2), 2e-5);
    }
    if (kind == FWR_SERIES_GPS) {
        assert_near(row[1], true_latitude(time), 6e-8);
        assert_near(row[2], true_longitude(time), 6e-8);
        assert_near(row[3], true_altitude(time), 6e-4);
    }
}

void assert_true_motion(const fwr_telemetry *t, fwr_series_kind kind) {
    for (size_t i = 0; i < t->series[kind].count; i++)
        assert_true_row(kind, fwr_telemetry_row(t, kind, i));
}

void assert_series(const fwr_telemetry *t, fwr_series_kind kind, size_t count, double start,
                   double period) {
    assert_int_equal(t->series[kind].count, count);
    for (size_t i = 0; i < count; i++)
        assert_near(*fwr_telemetry_row(t, kind, i), start + (double)i * period, 1e-6);
    assert_true_motion(t, kind);
}

const char *lens_parameter(const fwr_telemetry *t, int lens, const char *name) {
    fwr_lens_calibration *c = fwr_lens_calibration(.model = NULL);
    const char *text = "";

    assert_ok(fwr_telemetry_describe_lens(t, lens, c));
    for (const fwr_lens_parameter *p = c->parameters; p < c->parameters + c->parameter_count; p++) {
        for (size_t i = 0; !strcmp(p->name, name) && i < p->count; i++)
            text = test_text("%s%s%g", text, i ? "," : "", p->values[i]);
    }
    return text;
}
