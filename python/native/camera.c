/* Opens, synchronises, calibrates and stitches 360° cameras. */
#include "module.h"
#include "stage.h"

HANDLE_TYPE(camera, fwr_camera_close, true)

static const field params_fields[] = {FIELD(fwr_camera_params, inputs, STRINGS),
                                      FIELD_AS("rig", fwr_camera_params, rig_file, STRING),
                                      FIELD_AS("dual_fisheye", fwr_camera_params, fov, DOUBLE),
                                      FIELD_AS("camera", fwr_camera_params, name, STRING),
                                      {0}};

static const field input_fields[] = {FIELD(fwr_camera_input_info, url, STRING),
                                     FIELD(fwr_camera_input_info, offset, DOUBLE),
                                     FIELD(fwr_camera_input_info, drift, DOUBLE),
                                     FIELD(fwr_camera_input_info, then, STRINGS),
                                     {0}};

static const field calibration_fields[] = {FIELD(fwr_calibration, points, INT),
                                           FIELD(fwr_calibration, frames, INT),
                                           FIELD(fwr_calibration, error_before, DOUBLE),
                                           FIELD(fwr_calibration, error_after, DOUBLE),
                                           {0}};

FUNCTION(camera_open) {
    fwr_decoder_params *decoder = fwr_decoder_params(.url = NULL);
    fwr_camera_params *params = fwr_camera_params(.decoder = decoder, .log = call_log);
    PyObject *options, *decoder_options, *keep = PyList_New(0), *result = NULL;
    fwr_camera *camera;
    fwr_status status;

    if (keep &&
        PyArg_ParseTuple(args, "O!O!", &PyDict_Type, &options, &PyDict_Type, &decoder_options) &&
        fields_read(params_fields, options, params, keep) &&
        fields_read(decoder_fields, decoder_options, decoder, keep)) {
        WITHOUT_GIL(status = fwr_camera_open(params, &camera));
        result = call_check(status) ? handle_new(&camera_type, camera, NULL) : NULL;
    }
    Py_XDECREF(keep);
    return result;
}

FUNCTION(camera_describe) {
    fwr_camera_info *info = fwr_camera_info(.inputs = 0);
    fwr_camera_input_info *input = fwr_camera_input_info(.url = NULL);
    handle *camera;

    if (!PyArg_ParseTuple(args, "O&", camera_arg, &camera) ||
        !call_check(fwr_camera_describe(camera->object, info)))
        return NULL;

    PyObject *inputs = PyList_New(0);
    for (int i = 0; inputs && i < info->inputs; i++) {
        if (!keep_object(inputs, fields_result(fwr_camera_describe_input(camera->object, i, input),
                                               input_fields, input)))
            Py_CLEAR(inputs);
    }
    return inputs ? Py_BuildValue("iN", info->lenses, inputs) : NULL;
}

FUNCTION(camera_set_offset) {
    handle *camera;
    int input;
    double seconds;
    fwr_status status;

    if (!PyArg_ParseTuple(args, "O&id", camera_arg, &camera, &input, &seconds))
        return NULL;
    WITHOUT_GIL(status = fwr_camera_set_offset(camera->object, input, seconds));
    return call_result(status);
}

FUNCTION(camera_sync_audio) {
    handle *camera;
    fwr_status status;

    if (!PyArg_ParseTuple(args, "O&", camera_arg, &camera))
        return NULL;
    WITHOUT_GIL(status = fwr_camera_sync_audio(camera->object));
    return call_result(status);
}

static fwr_status calibrate_and_save(const fwr_camera *camera, const char *path, bool overwrite,
                                     fwr_calibration *result) {
    fwr_camera_info *info = fwr_camera_info(.inputs = 0);
    fwr_rig *rig = NULL;
    fwr_status status = fwr_camera_describe(camera, info);

    if (status == FWR_OK)
        status = fwr_camera_calibrate(camera, NULL, &rig, result);
    if (status == FWR_OK)
        status = fwr_rig_save(rig, fwr_rig_save_params(.path = path, .files = info->lens_urls,
                                                       .log = call_log, .overwrite = overwrite));
    fwr_rig_destroy(rig);
    return status;
}

FUNCTION(camera_calibrate) {
    fwr_calibration *result = fwr_calibration(.points = 0);
    handle *camera;
    const char *path;
    int overwrite;
    fwr_status status;

    if (!PyArg_ParseTuple(args, "O&yp", camera_arg, &camera, &path, &overwrite))
        return NULL;
    WITHOUT_GIL(status = calibrate_and_save(camera->object, path, overwrite, result));
    return fields_result(status, calibration_fields, result);
}

/* The function is called as steer(index, (yaw, pitch, roll, fov)), and returns such a tuple, or
 * None if it has failed. */
static int steer(void *function, const fwr_image *Py_UNUSED(frame), int64_t index, fwr_view *view) {
    PyGILState_STATE state;

    if (!callback_enter(&state))
        return -1;

    PyObject *result = PyObject_CallFunction(function, "L(dddd)", (long long)index, view->yaw,
                                             view->pitch, view->roll, view->fov);
    const bool steered =
        result && result != Py_None &&
        PyArg_ParseTuple(result, "dddd", &view->yaw, &view->pitch, &view->roll, &view->fov);
    Py_XDECREF(result);
    callback_leave(state);
    return steered ? 0 : -1;
}

typedef struct camera_stage {
    fwr_stitch_params stitch;
    fwr_camera_stitch_params camera;
} camera_stage;

#define STITCH(member, ...) FIELD_AS(#member, camera_stage, stitch.member, __VA_ARGS__)
#define CAMERA(member, ...) FIELD_AS(#member, camera_stage, camera.member, __VA_ARGS__)

static const field stitch_fields[] = {
    FIELD_AS("size", camera_stage, stitch.width, INT, .count = 2),
    STITCH(blend, NAMES("auto", "none", "feather", "multiband", "flow")),
    STITCH(exposure, NAMES("default", "off", "auto")),
    STITCH(projection, NAMES("equirect", "cubemap", "rectilinear", "stereographic")),
    STITCH(interpolation, NAMES("bilinear", "bicubic")),
    STITCH(yaw, DOUBLE),
    STITCH(pitch, DOUBLE),
    STITCH(roll, DOUBLE),
    STITCH(fov, DOUBLE),
    STITCH(keyframes, STRING),
    FIELD_AS("steer", camera_stage, stitch.user, CALLABLE),
    CAMERA(align, NAMES("auto", "off")),
    CAMERA(stabilize, NAMES("auto", "off", "follow", "lock")),
    CAMERA(gyro, STRING),
    {0}};

/* Takes the arguments of every stage as a tuple, the camera, and the options of its encoder. */
FUNCTION(add_camera) {
    camera_stage stage = {*fwr_stitch_params(.rig = NULL), *fwr_camera_stitch_params(.gyro = NULL)};
    fwr_encoder_params *encoder = fwr_encoder_params(.url = NULL);
    const fwr_encoder_params *encoders[] = {encoder, NULL};
    PyObject *first, *encoder_options;
    handle *camera;
    stage_call call;
    fwr_port *port;

    if (!PyArg_ParseTuple(args, "O!O&O!", &PyTuple_Type, &first, camera_arg, &camera, &PyDict_Type,
                          &encoder_options) ||
        !stage_read(first, stitch_fields, &stage, &call) ||
        !fields_read(encoder_fields, encoder_options, encoder, call.keep))
        return NULL;

    stage.stitch.steer = stage.stitch.user ? steer : NULL;
    stage.camera.stitch = &stage.stitch;
    stage.camera.encoders = encoder->url ? encoders : NULL;
    WITHOUT_GIL(port = fwr_add_camera(call.pipeline, camera->object, &stage.camera));
    return stage_result(call.pipeline, port);
}

PyMethodDef camera_methods[] = {METHOD(camera_open),
                                METHOD(camera_describe),
                                METHOD(camera_set_offset),
                                METHOD(camera_sync_audio),
                                METHOD(camera_calibrate),
                                METHOD(add_camera),
                                {0}};
