/* What a file says of itself: its streams, and its camera's telemetry. */
#include "fields.h"
#include "handle.h"
#include "module.h"

HANDLE_TYPE(telemetry, fwr_telemetry_destroy, false)

static const field file_fields[] = {
    FIELD(fwr_file_info, container, CHARS),
    FIELD(fwr_file_info, codec, CHARS),
    FIELD_AS("pixel_format", fwr_file_info, stored_format, CHARS),
    SIZE_FIELD(fwr_file_info),
    FIELD(fwr_file_info, rotation, INT),
    FIELD(fwr_file_info, frame_rate, RATIONAL),
    FIELD(fwr_file_info, duration, DOUBLE),
    FIELD(fwr_file_info, frame_count, INT64),
    FIELD(fwr_file_info, frame_count_exact, BOOL),
    FIELD(fwr_file_info, tracks, INT),
    FIELD(fwr_file_info, spherical, BOOL),
    FIELD(fwr_file_info, capture_time, CHARS),
    FIELD(fwr_file_info, has_place, BOOL),
    FIELD_AS("location", fwr_file_info, latitude, DOUBLE, .count = 2),
    FIELD_AS("audio_codec", fwr_file_info, sound_codec, CHARS),
    FIELD_AS("audio_channels", fwr_file_info, sound_channels, INT),
    FIELD_AS("audio_rate", fwr_file_info, sound_rate, INT),
    {0}};

static const field telemetry_fields[] = {
    FIELD(fwr_telemetry_info, format, STRING),
    FIELD(fwr_telemetry_info, camera, STRING),
    FIELD(fwr_telemetry_info, serial_number, STRING),
    FIELD(fwr_telemetry_info, firmware, STRING),
    FIELD(fwr_telemetry_info, color_profile, STRING),
    FIELD(fwr_telemetry_info, imu_orientation, STRING),
    FIELD(fwr_telemetry_info, damage, STRING),
    FIELD_AS("projection", fwr_telemetry_info, projection_name, STRING),
    FIELD(fwr_telemetry_info, readout_time, DOUBLE),
    FIELD(fwr_telemetry_info, lenses, INT),
    {0}};

static const field series_fields[] = {FIELD(fwr_series, rows, POINTER),
                                      FIELD(fwr_series, count, SIZE),
                                      FIELD(fwr_series, stride, SIZE),
                                      {0}};

FUNCTION(file_describe) {
    fwr_file_info *info = fwr_file_info(.width = 0);
    const char *url;
    fwr_status status;

    if (!PyArg_ParseTuple(args, "y", &url))
        return NULL;
    WITHOUT_GIL(status = fwr_file_describe(url, info));
    return fields_result(status, file_fields, info);
}

FUNCTION(decoder_describe) {
    fwr_file_info *info = fwr_file_info(.width = 0);
    handle *pipeline;
    fwr_port *port;

    if (!PyArg_ParseTuple(args, "O&O&", pipeline_arg, &pipeline, pointer_arg, &port))
        return NULL;
    return fields_result(fwr_decoder_describe(port, info), file_fields, info);
}

FUNCTION(decoder_frame_at) {
    handle *pipeline;
    fwr_port *port;
    double seconds;
    int64_t index;

    if (!PyArg_ParseTuple(args, "O&O&d", pipeline_arg, &pipeline, pointer_arg, &port, &seconds) ||
        !call_check(fwr_decoder_frame_at(port, seconds, &index)))
        return NULL;
    return PyLong_FromLongLong(index);
}

FUNCTION(telemetry_read) {
    fwr_telemetry_info *info = fwr_telemetry_info(.lenses = 0);
    fwr_telemetry *telemetry;
    const char *url;
    fwr_status status;

    if (!PyArg_ParseTuple(args, "y", &url))
        return NULL;
    WITHOUT_GIL(status = fwr_telemetry_read(fwr_telemetry_params(.url = url), &telemetry));

    PyObject *capsule = call_check(status) ? handle_new(&telemetry_type, telemetry, NULL) : NULL;
    return capsule ? Py_BuildValue("NN", capsule,
                                   fields_result(fwr_telemetry_describe(telemetry, info),
                                                 telemetry_fields, info))
                   : NULL;
}

FUNCTION(telemetry_series) {
    fwr_series *series = fwr_series(.count = 0);
    handle *telemetry;
    int kind;

    if (!PyArg_ParseTuple(args, "O&i", telemetry_arg, &telemetry, &kind))
        return NULL;
    return fields_result(fwr_telemetry_describe_series(telemetry->object, kind, series),
                         series_fields, series);
}

FUNCTION(telemetry_lens) {
    fwr_lens_calibration *lens = fwr_lens_calibration(.model = NULL);
    handle *telemetry;
    int index;

    if (!PyArg_ParseTuple(args, "O&i", telemetry_arg, &telemetry, &index) ||
        !call_check(fwr_telemetry_describe_lens(telemetry->object, index, lens)))
        return NULL;

    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < lens->parameter_count; i++) {
        const fwr_lens_parameter *parameter = &lens->parameters[i];
        const field table[] = {
            FIELD(fwr_lens_parameter, name, STRING),
            FIELD(fwr_lens_parameter, values, DOUBLE, .count = (int)parameter->count),
            {0}};

        if (!keep_object(list, fields_write(table, parameter)))
            Py_CLEAR(list);
    }
    return list ? Py_BuildValue("sN", lens->model, list) : NULL;
}

PyMethodDef metadata_methods[] = {METHOD(file_describe),
                                  METHOD(decoder_describe),
                                  METHOD(decoder_frame_at),
                                  METHOD(telemetry_read),
                                  METHOD(telemetry_series),
                                  METHOD(telemetry_lens),
                                  {0}};
