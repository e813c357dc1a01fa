/* Describes a file and its telemetry as JSON. What is unknown has no key. */
#include "base/bytes.h"

#include <frameweir/decoder.h>
#include <frameweir/telemetry.h>

#include <jansson.h>

#include <math.h>

/* An object or an array being built. A value that could not be made or added sets `*failed`. */
typedef struct container {
    json_t *json;
    bool *failed;
} container;

/* `key` is NULL in an array. */
static void add(container to, const char *key, json_t *value) {
    *to.failed |= (key ? json_object_set_new(to.json, key, value)
                       : json_array_append_new(to.json, value)) != 0;
}

static container add_container(container to, const char *key, json_t *empty) {
    add(to, key, empty);
    return (container){*to.failed ? NULL : empty, to.failed};
}

static void add_text(container to, const char *key, const char *text) {
    if (text[0])
        add(to, key, json_string(text));
}

static void add_numbers(container to, const char *key, const double *values, size_t count) {
    const container array = add_container(to, key, json_array());

    for (size_t i = 0; i < count; i++)
        add(array, NULL, isfinite(values[i]) ? json_real(values[i]) : json_null());
}

static void add_video(container root, const fwr_file_info *info) {
    const container video = add_container(root, "video", json_object());

    add_text(video, "codec", info->codec);
    add(video, "width", json_integer(info->width));
    add(video, "height", json_integer(info->height));
    add_text(video, "pixel_format", info->stored_format);
    add(video, "full_range", json_boolean(info->color.range != FWR_RANGE_LIMITED));
    add(video, "tracks", json_integer(info->tracks));
    add(video, "rotation", json_integer(info->rotation));
    if (info->frame_count > 0) {
        add(video, "frames", json_integer(info->frame_count));
        add(video, "frames_exact", json_boolean(info->frame_count_exact));
    }
    if (info->frame_count != 1 && info->frame_rate.den > 0)
        add(video, "frame_rate", json_pack("[ii]", info->frame_rate.num, info->frame_rate.den));
    if (info->frame_count != 1 && info->duration > 0)
        add(video, "duration", json_real(info->duration));
}

static void add_media(container root, const fwr_file_info *info) {
    add_text(root, "container", info->container);
    add_video(root, info);
    if (info->sound_codec[0])
        add(root, "audio",
            json_pack("{ss si si}", "codec", info->sound_codec, "channels", info->sound_channels,
                      "sample_rate", info->sound_rate));
    add_text(root, "capture_time", info->capture_time);
    if (info->has_place)
        add_numbers(root, "location", (double[]){info->latitude, info->longitude}, 2);
}

static void add_lenses(container root, const fwr_telemetry *t, int count) {
    const container lenses = add_container(root, "lenses", json_array());
    fwr_lens_calibration *c = fwr_lens_calibration(.model = NULL);

    for (int i = 0; i < count && fwr_telemetry_describe_lens(t, i, c) == FWR_OK; i++) {
        const container lens = add_container(lenses, NULL, json_object());

        add_text(lens, "model", c->model);
        for (size_t k = 0; k < c->parameter_count; k++)
            add_numbers(lens, c->parameters[k].name, c->parameters[k].values,
                        c->parameters[k].count);
    }
}

static void add_series(container root, const fwr_telemetry *t) {
    const container all = add_container(root, "series", json_object());
    fwr_series *s = fwr_series(.count = 0);

    for (int kind = 0; fwr_telemetry_describe_series(t, (fwr_series_kind)kind, s) == FWR_OK;
         kind++) {
        if (!s->count)
            continue;

        const container series = add_container(all, s->name, json_object());
        add(series, "count", json_integer((json_int_t)s->count));
        if (s->rate > 0)
            add(series, "rate", json_real(s->rate));
        add_numbers(series, "first", s->rows, s->stride);
        add_numbers(series, "last", s->rows + (s->count - 1) * s->stride, s->stride);
    }
}

static void add_camera(container root, const fwr_telemetry_info *info) {
    add_text(root, "camera", info->camera);
    add_text(root, "serial_number", info->serial_number);
    add_text(root, "firmware", info->firmware);
    add_text(root, "color_profile", info->color_profile);
    add_text(root, "metadata_format", info->format);
    add_text(root, "damage", info->damage);
    add_text(root, "imu_orientation", info->imu_orientation);
    if (info->readout_time > 0)
        add(root, "readout_time", json_real(info->readout_time));
}

static fwr_status add_file(container root, const char *url, const fwr_telemetry *t) {
    fwr_telemetry_info *info = fwr_telemetry_info(.lenses = 0);
    fwr_file_info *media = fwr_file_info(.width = 0);

    FWR_TRY(fwr_telemetry_describe(t, info));
    if (!info->is_log) {
        FWR_TRY(fwr_file_describe(url, media));
        add_media(root, media);
    }
    add_text(root, "projection", media->spherical ? "equirectangular" : info->projection_name);
    add_camera(root, info);
    add_lenses(root, t, info->lenses);
    add_series(root, t);
    return *root.failed ? fwr_out_of_memory() : FWR_OK;
}

static int append(const char *text, size_t size, void *bytes) {
    fwr_bytes_add(bytes, text, size);
    return 0;
}

char *fwr_file_describe_json(const char *url) {
    const size_t flags = JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15);
    bool failed = false;
    fwr_bytes text = {0};
    fwr_telemetry *t;

    if (fwr_telemetry_read(fwr_telemetry_params(.url = url), &t) != FWR_OK)
        return NULL;

    const container root = {json_object(), &failed};
    fwr_status status = add_file(root, url, t);
    if (status == FWR_OK)
        status = json_dump_callback(root.json, append, &text, flags) ? fwr_out_of_memory()
                                                                     : fwr_bytes_status(&text);
    json_decref(root.json);
    fwr_telemetry_destroy(t);
    if (status != FWR_OK)
        fwr_bytes_free(&text);
    return text.data;
}
