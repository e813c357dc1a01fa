/* Reads the calibration, the fused attitude, the exposure and GPS of the DJI Osmo 360. */
#include "camera/dji.h"

#include "base/arith.h"
#include "camera/batch.h"
#include "camera/protobuf.h"

#include <dji.pb-c.h>

#include <math.h>
#include <string.h>

#define MAX_BATCH_OFFSET 1.0 /* seconds from its frame; beyond that, it is on another clock */

enum {
    COLOR_HLG = 9,
    COLOR_D_LOG_M = 19,
};

typedef struct parser {
    fwr_telemetry *t;
    fwr_protobuf_arena arena;
    bool has_clock;
    double clock; /* seconds on the camera's, at the first frame */
    fwr_batch attitudes;
} parser;

/* Returns whether the packets have the Osmo 360's schema. Its successors may state that schema's
 * name and use another, so the product's name decides. */
static bool read_product(parser *p, const fwr_timed_packet *packet) {
    const Fwr__Dji__AnyPacket *any = fwr_protobuf_unpack(
        &p->arena, p->t, &fwr__dji__any_packet__descriptor, packet->data, packet->size);
    const Fwr__Dji__Product *product = any && any->clip ? any->clip->product : NULL;

    if (!product) {
        fwr_telemetry_note_damage(p->t, "its first packet of DJI metadata is malformed");
        return false;
    }
    fwr_label_set(&p->t->model, product->name, SIZE_MAX);
    fwr_label_set(&p->t->serial_number, product->serial_number, SIZE_MAX);
    fwr_label_set(&p->t->firmware, product->firmware, SIZE_MAX);
    if (product->schema && !strcmp(product->schema, "dvtm_oq101.proto"))
        fwr_label_set(&p->t->model, "Osmo 360", SIZE_MAX);
    return !strcmp(p->t->model.text, "Osmo 360") || !strcmp(p->t->model.text, "DJI Osmo 360");
}

static void add_floats(fwr_stored_lens *lens, const char *name, const float *floats, size_t count) {
    double values[FWR_COUNT(lens->parameters[0].values)];

    if (count > (size_t)FWR_COUNT(values))
        return;
    for (size_t i = 0; i < count; i++)
        values[i] = floats[i];
    fwr_stored_lens_add(lens, name, values, count);
}

/* A slot without a calibration is all zeros. */
static bool read_lens(fwr_stored_lens *lens, const Fwr__Dji__Lens *l) {
    if (!l || !(l->fx > 0))
        return false;

    const Fwr__Dji__Quaternion *q = l->body_to_lens;
    *lens = (fwr_stored_lens){.model = "Kannala-Brandt"};
    fwr_stored_lens_add(lens, "focal_length", (double[]){l->fx, l->fy}, 2);
    fwr_stored_lens_add(lens, "center", (double[]){l->cx, l->cy}, 2);
    fwr_stored_lens_add(lens, "radial", (double[]){l->k1, l->k2, l->k3, l->k4, l->k5}, 5);
    add_floats(lens, "tangential", l->tangential, l->n_tangential);
    if (q)
        fwr_stored_lens_add(lens, "quaternion", (double[]){q->w, q->x, q->y, q->z}, 4);
    fwr_stored_lens_add(lens, "size", (double[]){l->width, l->height}, 2);
    add_floats(lens, "housing_x", l->housing_x, l->n_housing_x);
    add_floats(lens, "housing_y", l->housing_y, l->n_housing_y);
    return true;
}

static void read_stream(fwr_telemetry *t, const Fwr__Dji__Stream *stream) {
    const uint64_t color = stream->color_mode ? stream->color_mode->value : 0;

    if (color == COLOR_HLG || color == COLOR_D_LOG_M)
        fwr_label_set(&t->color_profile, color == COLOR_HLG ? "HLG" : "D-Log M", SIZE_MAX);
    if (!t->lens_count && stream->calibration &&
        read_lens(&t->lenses[0], stream->calibration->first) &&
        read_lens(&t->lenses[1], stream->calibration->second))
        t->lens_count = 2;
}

static void add_attitude(fwr_telemetry *t, const Fwr__Dji__Quaternion *q) {
    fwr_telemetry_add(t, FWR_SERIES_ORIENTATION, (double[]){0, q->w, q->x, q->y, q->z});
}

/* The IMU's batch of about a thousand a second, or else the frame's own. */
static void read_attitudes(parser *p, const Fwr__Dji__Frame *frame, double time, double duration) {
    const Fwr__Dji__AttitudeBatch *batch =
        frame->imu && frame->imu->fused ? frame->imu->fused->current : NULL;

    if (batch && batch->n_samples) {
        const uint32_t frame_us = frame->header ? (uint32_t)frame->header->time_us : batch->time_us;
        const double offset = (int32_t)(batch->time_us - frame_us) / 1e6;

        fwr_batch_begin(&p->attitudes, p->t, FWR_SERIES_ORIENTATION,
                        fabs(offset) < MAX_BATCH_OFFSET ? time + offset : time, duration);
        for (size_t i = 0; i < batch->n_samples; i++)
            add_attitude(p->t, batch->samples[i]);
    } else if (frame->camera && frame->camera->attitude) {
        fwr_batch_begin(&p->attitudes, p->t, FWR_SERIES_ORIENTATION, time, duration);
        add_attitude(p->t, frame->camera->attitude);
    }
}

/* Each frame repeats the last fix, and has zeros before the first. */
static void read_fix(fwr_telemetry *t, const Fwr__Dji__Gps *gps, double time) {
    const Fwr__Dji__Position *position = gps->position;
    const size_t count = t->series[FWR_SERIES_GPS].count;
    const double *last = count ? fwr_telemetry_row(t, FWR_SERIES_GPS, count - 1) : NULL;

    if (!position || (position->latitude == 0 && position->longitude == 0))
        return;

    const double unit = position->in_degrees ? 1 : 180 / M_PI;
    const double north = position->latitude * unit, east = position->longitude * unit;
    if (!last || last[FWR_GPS_LATITUDE] != north || last[FWR_GPS_LONGITUDE] != east)
        fwr_telemetry_add(t, FWR_SERIES_GPS,
                          (double[]){time, north, east,
                                     gps->has_altitude_mm ? gps->altitude_mm / 1000.0 : NAN, NAN,
                                     NAN});
}

static void read_frame(parser *p, const Fwr__Dji__Frame *frame, const fwr_timed_packet *packet) {
    const Fwr__Dji__Fraction *exposure = frame->camera ? frame->camera->exposure : NULL;
    double time = packet->time;

    if (frame->header && frame->header->has_time_us) {
        const double now = (double)frame->header->time_us / 1e6;

        p->clock = p->has_clock ? p->clock : now - packet->time;
        p->has_clock = true;
        time = now - p->clock;
        fwr_telemetry_add(p->t, FWR_SERIES_FRAME_TIME, &time);
    }
    if (exposure && exposure->n_terms == 2 && exposure->terms[1] > 0)
        fwr_telemetry_add(p->t, FWR_SERIES_EXPOSURE,
                          (double[]){time, (double)exposure->terms[0] / exposure->terms[1]});
    read_attitudes(p, frame, time, packet->duration);
    if (frame->remote && frame->remote->gps)
        read_fix(p->t, frame->remote->gps, time);
}

static void read_packet(parser *p, const fwr_timed_packet *packet) {
    const Fwr__Dji__Packet *message = fwr_protobuf_unpack(
        &p->arena, p->t, &fwr__dji__packet__descriptor, packet->data, packet->size);

    if (!message) {
        fwr_telemetry_note_damage(p->t, "its packet of DJI metadata at %.3f s is malformed",
                                  packet->time);
        return;
    }
    if (message->clip && message->clip->readout_ns)
        p->t->readout_time = (double)message->clip->readout_ns->value / 1e9;
    if (message->stream)
        read_stream(p->t, message->stream);
    if (message->frame)
        read_frame(p, message->frame, packet);
}

void fwr_dji_read(fwr_telemetry *t, const fwr_packet_source *track) {
    parser p = {.t = t};
    fwr_timed_packet packet;

    t->format = "DJI";
    fwr_label_set(&t->make, "DJI", SIZE_MAX);
    if (track->next(track->user, &packet) && read_product(&p, &packet)) {
        do
            read_packet(&p, &packet);
        while (!t->full && track->next(track->user, &packet));
    }
    fwr_batch_end(&p.attitudes, t, FWR_SERIES_ORIENTATION);
    fwr_protobuf_arena_free(&p.arena);
}
