/* A camera is a recording or a live feed from several lenses: its inputs, the lenses in each, their
 * offsets in time, and its rig. This is all that `frameweir stitch` and `frameweir calibrate` do.
 *
 *     fwr_camera_open(fwr_camera_params(.inputs = files, .fov = 193), &camera);
 *     fwr_add_encoder(p, fwr_add_camera(p, camera, NULL), fwr_encoder_params(.url = "out.mp4"));
 *
 * Inputs count from 0 here, and from 1 in messages. Without `inputs`, they are the different files
 * that the rig names. Use a camera on one thread at a time. */
#ifndef FRAMEWEIR_CAMERA_H
#define FRAMEWEIR_CAMERA_H

#include <frameweir/batch.h>
#include <frameweir/calibrate.h>
#include <frameweir/decoder.h>
#include <frameweir/encoder.h>
#include <frameweir/stitch.h>

typedef struct fwr_camera fwr_camera;

typedef struct fwr_camera_params {
    size_t struct_size;
    /* Each is a decoder's `url`; ends with NULL. Give one for each lens, in the rig's order; or one
     * for each different file that the rig names; or one with a video track for each lens. A dual
     * fisheye takes two, or one with both lenses: side by side, one above the other, or in two
     * tracks. Default: the files that the rig names.
     *
     * One file of an Insta360 or a GoPro stands for its recording: the other lens's file, if there
     * is one, becomes a second input, and the later files or chapters continue them. */
    const char *const *inputs;
    /* Set at most one of these two: a .pto file, or the degrees across each lens of a dual fisheye.
     * Default: the camera that the inputs' metadata names, or else what their pictures show: two
     * fisheyes, or a finished sphere. */
    const char *rig_file;
    double fov;
    /* How to read every input: the range, `live` and its options, `in_parts` and so on. The range
     * counts from when all inputs have begun. Leave `url`, `follow`, `offset`, `drift`, `track` and
     * `then` zero, since the camera sets them. */
    const fwr_decoder_params *decoder;
    /* In place of `inputs`, if all lenses are in the frames of a port, which fwr_add_camera() then
     * takes as `source`: what messages call those frames. */
    const char *source_name;
    /* For loading the rig and for fwr_camera_calibrate(); it must outlive the camera. */
    fwr_log log;
    /* What the inputs are, whatever their metadata and pictures suggest: "insta360",
     * "gopro-fusion", "dji-osmo-360", "ricoh-theta", "gear-360" or "dual-fisheye"; or, with neither
     * `rig_file` nor `fov`, "gopro-max", "equirect", "cubemap", or "c3x2" for the cubemap of
     * FFmpeg's v360 filter. Default: they are recognised. */
    const char *name;
    /* In a batch, the recording that the inputs are. FWR_ALIGN_AUTO then calibrates each camera on
     * its first recording, and gives the others that rig. Close the camera before `process` ends.
     */
    fwr_recording *recording;
} fwr_camera_params;

#define fwr_camera_params(...) FWR_PARAMS(fwr_camera_params, __VA_ARGS__)

/* Loads the rig and assigns each lens to an input. The caller owns the camera. It consumes nothing
 * from a pipe or a stream. FWR_ERR_USAGE if the number of inputs does not fit the lenses. It
 * refuses a 360° camera's flat video, and cube faces that are said to be lenses. What only the
 * pictures can tell is left to fwr_add_camera().
 * Any thread; blocks on the files, and may decode one frame to count a file's tracks. */
FWR_API fwr_status fwr_camera_open(const fwr_camera_params *params, fwr_camera **camera);

/* Frees a camera. Pipelines that it was added to do not need it. NULL is ignored.
 * Any thread; blocks only to end the work of fwr_camera_start_align(), as the next two do. */
FWR_API void fwr_camera_close(fwr_camera *camera);

/* Sets the files that continue an input, as `then` in fwr_decoder_params. A file that is among the
 * inputs twice has one continuation. They replace any that were found. If the other lens's file was
 * found, so are those of these. The list is copied. Any thread; blocks while it looks for them. */
FWR_API fwr_status fwr_camera_set_then(fwr_camera *camera, int input, const char *const *then);

/* Sets how many seconds after input 0 a later input began; negative if before. By default all began
 * together. A file that is among the inputs twice has one offset. Any thread. */
FWR_API fwr_status fwr_camera_set_offset(fwr_camera *camera, int input, double seconds);

/* Finds the offsets that are not known yet with fwr_file_find_offset(), in order, and rounds them
 * to milliseconds. With a minute or more in common it also measures near both ends, which gives the
 * drift between the clocks, so set the files that continue an input first. After a failure, the
 * offsets before it are kept. FWR_ERR_USAGE for live streams.
 * Any thread; blocks while it decodes a few minutes of each input's audio. */
FWR_API fwr_status fwr_camera_sync_audio(fwr_camera *camera);

typedef enum fwr_align {
    /* Calibrates a dual fisheye, from the factory calibration of a recognised camera if that fits,
     * on the first frames of the recording, or on later ones if those are dark or blank. The range
     * does not matter, so all ranges get the same rig. If that fails, the first geometry stays,
     * with a notice. */
    FWR_ALIGN_AUTO = 0,
    FWR_ALIGN_OFF = 1, /* except for a camera that is known only by its pictures */
} fwr_align;

/* Optional. Starts the work of FWR_ALIGN_AUTO on a thread, for the next fwr_add_camera(), which
 * gets the same rig sooner. Call it before fwr_device_open(), so that the two overlap. Setting an
 * offset or a continuation afterwards discards the work. It does nothing for NULL, a rig file, a
 * pipe, a live stream or a batch's recording. Any thread; does not block. */
FWR_API void fwr_camera_start_align(fwr_camera *camera);

/* Stabilisation turns the view of each frame against the camera's motion, and removes its rolling
 * shutter. The view that is asked for then counts from a level horizon. */
typedef enum fwr_stabilize {
    FWR_STABILIZE_AUTO = 0, /* FWR_STABILIZE_FOLLOW if motion data was recorded, and else off */
    FWR_STABILIZE_OFF = 1,
    /* These two go by the first input's motion data, once the pictures have confirmed it, and else
     * by the pictures alone. */
    FWR_STABILIZE_FOLLOW = 2, /* the heading follows the camera's smoothly */
    FWR_STABILIZE_LOCK = 3,   /* it stays as it began */
} fwr_stabilize;

typedef struct fwr_camera_stitch_params {
    size_t struct_size;
    /* The picture. Its `rig` may be NULL; else it replaces the camera's, and is not aligned. */
    const fwr_stitch_params *stitch;
    /* The encoders that will take the result, ending with NULL. Unless `stitch` sets a format, an
     * input of more than 8 bits keeps them if one encoder can hold them. What no lens sees is
     * transparent if all write PNG or TIFF, or have a `pix_fmt` option with alpha. Only `url`,
     * `format`, `codec` and `options` are read. */
    const fwr_encoder_params *const *encoders;
    fwr_port *source; /* only for a camera with a `source_name`; its lenses are not aligned */
    fwr_align align;
    fwr_stabilize stabilize;
    /* A .gcsv log, or any file with telemetry, in place of the input's own motion data. It begins
     * within 30 seconds of the recording. Not for a pipe, a stream or a `source`. */
    const char *gyro;
} fwr_camera_stitch_params;

#define fwr_camera_stitch_params(...) FWR_PARAMS(fwr_camera_stitch_params, __VA_ARGS__)

/* Adds a decoder for each track that has a lens, synchronised with the first, and a stitcher.
 * Timestamps and metadata are those of the first lens, and audio is that of the first that has any.
 * It fails with FWR_ERR_INPUT, and the reason, if a camera that is neither described nor named by
 * its metadata shows no sphere. The parts of a picture that is stitched already become its lenses.
 * The pipeline owns the port. The building thread; blocks as fwr_add_decoder() does, and while it
 * aligns the lenses and checks the motion data. fwr_pipeline_abort() on another thread ends its
 * waits for frames. */
FWR_API fwr_port *fwr_add_camera(fwr_pipeline *pipeline, fwr_camera *camera,
                                 const fwr_camera_stitch_params *params);

typedef struct fwr_camera_calibrate_params {
    size_t struct_size;
    /* For reading the frames. After FWR_TIMEOUT, what was read from a pipe or a stream is gone.
     * Default: FWR_FOREVER. */
    fwr_timeout timeout;
} fwr_camera_calibrate_params;

#define fwr_camera_calibrate_params(...) FWR_PARAMS(fwr_camera_calibrate_params, __VA_ARGS__)

/* Runs fwr_rig_calibrate() on up to six frames: spread over the range of files, or every tenth of a
 * pipe or a stream. They are decoded on the CPU. The caller owns the new rig, and the camera keeps
 * its own. `result` may be NULL; else the caller has set its `struct_size`.
 * Any thread; blocks up to `timeout`, and while it computes. */
FWR_API fwr_status fwr_camera_calibrate(const fwr_camera *camera,
                                        const fwr_camera_calibrate_params *params, fwr_rig **rig,
                                        fwr_calibration *result);

/* The camera owns all that this points to. */
typedef struct fwr_camera_info {
    size_t struct_size;
    int inputs, lenses;
    const char *const *lens_urls; /* the input of each lens, for `files` of fwr_rig_save() */
    /* For fwr_add_part() and fwr_rig_save(): that of `rig_file`. Without one it is NULL
     * until fwr_add_camera() has made one, which lasts until the next such call. */
    const fwr_rig *rig;
} fwr_camera_info;

#define fwr_camera_info(...) FWR_PARAMS(fwr_camera_info, __VA_ARGS__)

/* Fills `info`, whose `struct_size` the caller has set. Any thread; does not block. */
FWR_API fwr_status fwr_camera_describe(const fwr_camera *camera, fwr_camera_info *info);

typedef struct fwr_camera_input_info {
    size_t struct_size;
    const char *url;      /* the camera owns it */
    double offset;        /* seconds after input 0 */
    bool offset_known;    /* it was set or measured, or this is the file of input 0 */
    bool offset_measured; /* by fwr_camera_sync_audio(), on this very input */
    char reserved[6];
    double drift; /* against input 0, as in fwr_decoder_params; 0 unless it was measured */
    /* The files that continue it, set or found, ending with NULL; NULL for none. The camera owns
     * them until they are set again. */
    const char *const *then;
} fwr_camera_input_info;

#define fwr_camera_input_info(...) FWR_PARAMS(fwr_camera_input_info, __VA_ARGS__)

/* Fills `info`, whose `struct_size` the caller has set. Any thread; does not block. */
FWR_API fwr_status fwr_camera_describe_input(const fwr_camera *camera, int input,
                                             fwr_camera_input_info *info);

#endif
