/* What a camera records beside its pictures: its model, the factory calibration of its lenses, its
 * motion and its GPS track. They are read from Insta360's trailer, GoPro's GPMF, DJI's and Ricoh's
 * metadata, CAMM, EXIF, and Gyroflow's .gcsv logs.
 *
 * Telemetry never changes once read, so any number of threads may use it at once. It owns all that
 * its descriptions point to. Text is UTF-8 without control characters, and "" if unknown. */
#ifndef FRAMEWEIR_TELEMETRY_H
#define FRAMEWEIR_TELEMETRY_H

#include <frameweir/status.h>

typedef struct fwr_telemetry fwr_telemetry;

typedef struct fwr_telemetry_params {
    size_t struct_size;
    /* Any `url` that a decoder takes, a .gcsv log, or a dump of a GPMF track. A pipe is not read,
     * and it and an image sequence have no telemetry. */
    const char *url;
    size_t max_memory; /* bytes for samples, past which the rest is left out; default 512 MB */
} fwr_telemetry_params;

#define fwr_telemetry_params(...) FWR_PARAMS(fwr_telemetry_params, __VA_ARGS__)

/* Reads a file's telemetry, which the caller owns. A file that has none gives an empty one, and
 * damaged metadata gives what could be read, with `damage` set in its description. A .gcsv log that
 * is wrong gives FWR_ERR_INPUT, with its line in the message. Any thread; blocks on the file. */
FWR_API fwr_status fwr_telemetry_read(const fwr_telemetry_params *params,
                                      fwr_telemetry **telemetry);

/* Frees telemetry. NULL is ignored. Any thread, once no other uses it; does not block. */
FWR_API void fwr_telemetry_destroy(fwr_telemetry *telemetry);

/* What a camera's pictures show. */
typedef enum fwr_recorded_projection {
    FWR_RECORDED_UNKNOWN = 0, /* also a finished sphere, which fwr_file_info tells of */
    FWR_RECORDED_FISHEYE = 1, /* the circles of one or both lenses */
    FWR_RECORDED_EAC = 2,     /* an equi-angular cubemap in two tracks */
    FWR_RECORDED_FLAT = 3,    /* a single-lens mode of a 360° camera */
} fwr_recorded_projection;

typedef struct fwr_telemetry_info {
    size_t struct_size;
    const char *format; /* of the metadata: "Insta360", "GPMF", "DJI", "Ricoh", "CAMM" or "gcsv" */
    const char *camera; /* make and model, such as "Insta360 X4" */
    const char *serial_number, *firmware;
    const char *color_profile;   /* in the maker's words, such as "D-Log M" */
    const char *imu_orientation; /* as stored: ORIN in GPMF, `orientation` in a .gcsv log */
    const char *damage;          /* the first fault in the metadata; "" if it was read whole */
    const char *projection_name; /* such as "fisheye" */
    double readout_time;         /* seconds that the rolling shutter takes; 0 if unknown */
    fwr_recorded_projection projection;
    int lenses;  /* that have a calibration */
    bool is_log; /* the file has no pictures, so no decoder takes it */
    char reserved[7];
} fwr_telemetry_info;

#define fwr_telemetry_info(...) FWR_PARAMS(fwr_telemetry_info, __VA_ARGS__)

/* Fills `info`, whose `struct_size` the caller has set. Any thread; does not block. */
FWR_API fwr_status fwr_telemetry_describe(const fwr_telemetry *telemetry, fwr_telemetry_info *info);

/* One named value or vector of a calibration. docs/cameras.md lists those of each model. */
typedef struct fwr_lens_parameter {
    const char *name; /* such as "center" */
    size_t count;
    double values[16];
} fwr_lens_parameter;

/* The calibration of one lens, in the maker's own model and pixels. */
typedef struct fwr_lens_calibration {
    size_t struct_size;
    const char *model; /* "circle", "polynomial", "unified" or "Kannala-Brandt" */
    const fwr_lens_parameter *parameters;
    size_t parameter_count;
} fwr_lens_calibration;

#define fwr_lens_calibration(...) FWR_PARAMS(fwr_lens_calibration, __VA_ARGS__)

/* Fills `calibration`, whose `struct_size` the caller has set, for a lens from 0.
 * Any thread; does not block. */
FWR_API fwr_status fwr_telemetry_describe_lens(const fwr_telemetry *telemetry, int lens,
                                               fwr_lens_calibration *calibration);

/* The columns of each follow the time. Axes are the sensor's own, in the order of the file. */
typedef enum fwr_series_kind {
    FWR_SERIES_GYROSCOPE = 0,         /* three rates, in rad/s */
    FWR_SERIES_ACCELEROMETER = 1,     /* three components, in m/s² */
    FWR_SERIES_GRAVITY = 2,           /* its direction, as the camera has estimated it */
    FWR_SERIES_ORIENTATION = 3,       /* of the camera: a quaternion w, x, y, z */
    FWR_SERIES_IMAGE_ORIENTATION = 4, /* of the picture against the camera: likewise */
    FWR_SERIES_EXPOSURE = 5,          /* seconds that a frame was exposed */
    FWR_SERIES_FRAME_TIME = 6,        /* no columns: when each frame was taken */
    /* Degrees north and east; then, each NaN if unknown, altitude in m, speed in m/s, and UTC in
     * seconds since 1970. Only valid fixes are kept. */
    FWR_SERIES_GPS = 7,
} fwr_series_kind;

typedef struct fwr_series {
    size_t struct_size;
    const char *name; /* such as "gyroscope"; static text */
    /* `count` rows of `stride` numbers, which a later release may add to. The first of a row is its
     * time in seconds after the first frame was taken. It rises, and may be negative. */
    const double *rows;
    size_t count, stride;
    double rate; /* mean samples a second; 0 with fewer than two */
} fwr_series;

#define fwr_series(...) FWR_PARAMS(fwr_series, __VA_ARGS__)

/* Fills `series`, whose `struct_size` the caller has set; its `count` is 0 if the file has no such
 * data. FWR_END for a kind past the last. Any thread; does not block. */
FWR_API fwr_status fwr_telemetry_describe_series(const fwr_telemetry *telemetry,
                                                 fwr_series_kind kind, fwr_series *series);

/* What fwr_file_describe() and the file's telemetry tell, as JSON in ASCII, with the keys that
 * docs/cameras.md lists. The caller frees the text with fwr_free(); NULL on failure.
 * Any thread; blocks on the file, and while it decodes the first frame. */
FWR_API char *fwr_file_describe_json(const char *url);

#endif
