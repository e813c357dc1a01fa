/* Adds the library's own sources, filters and sinks to a pipeline. */
#include "stage.h"

#include "module.h"

bool stage_read(PyObject *args, const field *table, void *params, stage_call *call) {
    handle *pipeline;
    PyObject *options;

    if (!PyArg_ParseTuple(args, "O&O&O!", pipeline_arg, &pipeline, pointer_arg, &call->source,
                          &PyDict_Type, &options))
        return false;
    call->pipeline = pipeline->object;
    call->keep = pipeline->keep;
    return fields_read(table, options, params, call->keep);
}

/* A pipeline keeps the status of its first failure, and gives it in place of starting. */
PyObject *stage_result(fwr_pipeline *pipeline, fwr_port *port) {
    return port ? PyLong_FromVoidPtr(port) : call_result(fwr_pipeline_start(pipeline));
}

static int64_t read_input(void *function, int64_t position, void *buffer, size_t size) {
    PyGILState_STATE state;
    Py_ssize_t length = -1;
    char *data;

    if (!callback_enter(&state))
        return -1;

    PyObject *bytes = PyObject_CallFunction(function, "Ln", (long long)position, (Py_ssize_t)size);
    if (bytes && bytes != Py_None && PyBytes_AsStringAndSize(bytes, &data, &length) == 0 &&
        (size_t)length <= size)
        memcpy(buffer, data, (size_t)length);
    else
        length = -1;
    Py_XDECREF(bytes);
    callback_leave(state);
    return length;
}

void input_bytes_complete(fwr_input_bytes *bytes) {
    bytes->read = bytes->user ? read_input : NULL;
}

static fwr_port *add_decoder_port(fwr_pipeline *p, fwr_port *reference,
                                  fwr_decoder_params *params) {
    params->follow = reference;
    input_bytes_complete(&params->bytes);
    return fwr_add_decoder(p, params);
}

static int write_output(void *function, const void *data, size_t size) {
    PyGILState_STATE state;

    if (!callback_enter(&state))
        return -1;

    const int status = callback_call(function, Py_BuildValue("(y#)", data, (Py_ssize_t)size));
    callback_leave(state);
    return status;
}

static fwr_port *add_encoder_port(fwr_pipeline *p, fwr_port *source, fwr_encoder_params *params) {
    params->write = params->user ? write_output : NULL;
    return fwr_add_encoder(p, source, params);
}

static fwr_port *add_input_port(fwr_pipeline *p, fwr_port *Py_UNUSED(source),
                                const fwr_input_params *params) {
    return fwr_add_input(p, params);
}

const field decoder_fields[] = {FIELD(fwr_decoder_params, url, STRING),
                                INPUT_BYTES_FIELDS(fwr_decoder_params),
                                FIELD(fwr_decoder_params, start, DOUBLE),
                                FIELD(fwr_decoder_params, duration, DOUBLE),
                                FIELD(fwr_decoder_params, frame_rate, RATIONAL),
                                FIELD(fwr_decoder_params, max_decoders, INT),
                                FIELD(fwr_decoder_params, software, BOOL),
                                FIELD(fwr_decoder_params, on_demand, BOOL),
                                FIELD(fwr_decoder_params, cache_frames, INT),
                                FIELD(fwr_decoder_params, offset, DOUBLE),
                                FIELD(fwr_decoder_params, track, INT),
                                FIELD(fwr_decoder_params, live, BOOL),
                                FIELD(fwr_decoder_params, steady, BOOL),
                                FIELD(fwr_decoder_params, then, STRINGS),
                                FIELD_AS("demuxer", fwr_decoder_params, format, STRING),
                                FIELD_AS("demuxer_options", fwr_decoder_params, options, STRINGS),
                                FIELD(fwr_decoder_params, timeout, SECONDS),
                                FIELD(fwr_decoder_params, reconnect_for, SECONDS),
                                FIELD(fwr_decoder_params, max_delay, SECONDS),
                                FIELD(fwr_decoder_params, gpx, STRING),
                                FIELD(fwr_decoder_params, gpx_offset, DOUBLE),
                                FIELD(fwr_decoder_params, every_seconds, DOUBLE),
                                FIELD(fwr_decoder_params, every_metres, DOUBLE),
                                FIELD_AS("fps", fwr_decoder_params, output_rate, RATIONAL),
                                FIELD(fwr_decoder_params, sharpest, BOOL),
                                {0}};

const field encoder_fields[] = {
    FIELD(fwr_encoder_params, url, STRING),
    FIELD_AS("write", fwr_encoder_params, user, CALLABLE),
    FIELD(fwr_encoder_params, codec, STRING),
    FIELD_AS("codec_options", fwr_encoder_params, options, STRINGS),
    FIELD_AS("muxer", fwr_encoder_params, format, STRING),
    FIELD_AS("muxer_options", fwr_encoder_params, format_options, STRINGS),
    FIELD(fwr_encoder_params, overwrite, BOOL),
    FIELD(fwr_encoder_params, live, BOOL),
    FIELD(fwr_encoder_params, reconnect, BOOL),
    FIELD(fwr_encoder_params, omit_location, BOOL),
    FIELD(fwr_encoder_params, copy_ambisonics, BOOL),
    FIELD(fwr_encoder_params, timeout, SECONDS),
    {0}};

const field tensor_fields[] = {
    SIZE_FIELD(fwr_tensor_params),
    FIELD(fwr_tensor_params, dtype, NAMES("uint8", "float16", "float32")),
    FIELD(fwr_tensor_params, layout, NAMES("chw", "hwc")),
    FIELD(fwr_tensor_params, interpolation, NAMES("bilinear", "bicubic")),
    FIELD(fwr_tensor_params, fit, NAMES("stretch", "letterbox", "center_crop")),
    FIELD(fwr_tensor_params, crop, INT, .count = 4),
    FIELD_AS("flip", fwr_tensor_params, crop.flip, BOOL),
    FIELD(fwr_tensor_params, mean, FLOAT, .count = 3),
    FIELD(fwr_tensor_params, std, FLOAT, .count = 3),
    FIELD(fwr_tensor_params, fill, UINT8, .count = 3),
    FIELD(fwr_tensor_params, bgr, BOOL),
    FIELD(fwr_tensor_params, keep_hdr, BOOL),
    {0}};

static const field input_fields[] = {SIZE_FIELD(fwr_input_params),
                                     FIELD(fwr_input_params, format, FORMAT),
                                     COLOR_FIELDS(fwr_input_params),
                                     MEMORY_FIELD(fwr_input_params),
                                     FIELD(fwr_input_params, frame_rate, RATIONAL),
                                     FIELD(fwr_input_params, time_base, RATIONAL),
                                     {0}};

static const field output_fields[] = {
    FIELD(fwr_output_params, format, FORMAT),      MEMORY_FIELD(fwr_output_params),
    FIELD(fwr_output_params, max_held, INT),       FIELD(fwr_output_params, any_order, BOOL),
    FIELD(fwr_output_params, side_data, POINTERS), {0}};

static const field convert_fields[] = {
    FIELD(fwr_convert_params, format, FORMAT), COLOR_FIELDS(fwr_convert_params), {0}};

static const field scale_fields[] = {SIZE_FIELD(fwr_scale_params), {0}};

static const field crop_fields[] = {
    SIZE_FIELD(fwr_crop_params), FIELD_AS("position", fwr_crop_params, x, INT, .count = 2), {0}};

static const field pad_fields[] = {
    SIZE_FIELD(fwr_pad_params),
    FIELD(fwr_pad_params, placement, NAMES("letterbox", "center", "at")),
    FIELD_AS("position", fwr_pad_params, x, INT, .count = 2),
    FIELD(fwr_pad_params, color, UINT8, .count = 3),
    {0}};

static const field flip_fields[] = {
    FIELD(fwr_flip_params, direction, NAMES("horizontal", "vertical", "both")), {0}};

static const field rotate_fields[] = {FIELD(fwr_rotate_params, degrees, INT), {0}};

static const field deinterlace_fields[] = {FIELD(fwr_deinterlace_params, only_tagged, BOOL), {0}};

static const field lut_fields[] = {FIELD(fwr_lut_params, file, STRING), {0}};

static const field overlay_fields[] = {
    FIELD(fwr_overlay_params, file, STRING),
    FIELD(fwr_overlay_params, opacity, DOUBLE),
    SIZE_FIELD(fwr_overlay_params),
    FIELD_AS("position", fwr_overlay_params, x, INT, .count = 2),
    FIELD(fwr_overlay_params, anchor,
          NAMES("top_left", "top_right", "bottom_left", "bottom_right", "center")),
    {0}};

static const field nadir_fields[] = {
    FIELD(fwr_nadir_params, logo, STRING), FIELD(fwr_nadir_params, degrees, DOUBLE), {0}};

/* Defines add_NAME(), which reads NAME_fields into a fwr_NAME_params and calls `add`. */
#define STAGE(name, add)                                              \
    FUNCTION(add_##name) {                                            \
        fwr_##name##_params params = {.struct_size = sizeof params};  \
        stage_call call;                                              \
        fwr_port *port;                                               \
                                                                      \
        if (!stage_read(args, name##_fields, &params, &call))         \
            return NULL;                                              \
        WITHOUT_GIL(port = add(call.pipeline, call.source, &params)); \
        return stage_result(call.pipeline, port);                     \
    }

STAGE(decoder, add_decoder_port)
STAGE(input, add_input_port)
STAGE(output, fwr_add_output)
STAGE(encoder, add_encoder_port)
STAGE(tensor, fwr_add_tensor)
STAGE(convert, fwr_add_convert)
STAGE(scale, fwr_add_scale)
STAGE(crop, fwr_add_crop)
STAGE(pad, fwr_add_pad)
STAGE(flip, fwr_add_flip)
STAGE(rotate, fwr_add_rotate)
STAGE(deinterlace, fwr_add_deinterlace)
STAGE(lut, fwr_add_lut)
STAGE(overlay, fwr_add_overlay)
STAGE(nadir, fwr_add_nadir)

FUNCTION(add_upright) {
    stage_call call;

    if (!stage_read(args, (const field[]){{0}}, NULL, &call))
        return NULL;
    return stage_result(call.pipeline, fwr_add_upright(call.pipeline, call.source));
}

PyMethodDef stage_methods[] = {METHOD(add_decoder),
                               METHOD(add_input),
                               METHOD(add_output),
                               METHOD(add_encoder),
                               METHOD(add_tensor),
                               METHOD(add_convert),
                               METHOD(add_scale),
                               METHOD(add_crop),
                               METHOD(add_pad),
                               METHOD(add_flip),
                               METHOD(add_rotate),
                               METHOD(add_deinterlace),
                               METHOD(add_lut),
                               METHOD(add_overlay),
                               METHOD(add_nadir),
                               METHOD(add_upright),
                               {0}};
