/* Writes each camera's metadata for one known motion, without the library's schemas or parsers. */
#ifndef TESTS_TELEMETRY_FORMATS_H
#define TESTS_TELEMETRY_FORMATS_H

#include "base/bytes.h"

#define FIRST_UTC 1798804800.0 /* 2027-01-01T12:00:00Z, at the first frame */
#define EXPOSURE_SECONDS 0.004
#define READOUT_SECONDS 0.02
#define SPEED 5.0 /* m/s */

/* The motion, at so many seconds after the first frame, in SI units and degrees. */
double true_rate(double time, int axis);
double true_acceleration(double time, int axis);
double true_latitude(double time);
double true_longitude(double time);
double true_altitude(double time);
/* The camera turns about z, so its quaternion is the cosine and the sine of half of this. */
double true_heading(double time);

/* What the writers log as a camera's rates, accelerations and DJI's attitudes: the motion above,
 * unless a test replaces it. A quaternion has w first. */
typedef struct logged_motion {
    double (*rate)(double time, int axis);
    double (*acceleration)(double time, int axis);
    double (*attitude)(double time, int component);
} logged_motion;

extern logged_motion logged;

void put_le(fwr_bytes *to, uint64_t value, int size);
void put_be(fwr_bytes *to, uint64_t value, int size);

/* A track is its packets, each after a little-endian u32 size. */
void put_packet(fwr_bytes *track, fwr_bytes *packet); /* and frees it */

typedef struct insta360_options {
    double seconds; /* of 1 kHz from -0.1 s, of frames at 25 Hz, and of fixes at 1 Hz */
    bool doubles;   /* the IMU format of the ONE X2, with times in ms */
    bool directory; /* and gaps between the records, as from the X4 on */
    bool time_lapse;
    bool reversed;           /* it says that the first track has the second lens */
    double drift;            /* by which its clock runs faster than the frames' */
    const char *model;       /* default "Insta360 X4" */
    const char *calibration; /* default: counting_calibration(3) */
    int version;             /* of that */
    int sensor_crop;         /* pixels a side; 0 for none */
} insta360_options;

/* Two lenses, whose numbers are 1, 2, 3 and so on. */
const char *counting_calibration(int version);
void write_insta360(fwr_bytes *file, insta360_options options);

typedef struct gpmf_options {
    int packets;      /* of 1 s, with frames at 25 Hz and fixes at 10 Hz */
    int rate;         /* of the IMU */
    bool timestamps;  /* STMP; the IMU then starts 4 ms before the first frame */
    bool gps9;        /* before GPS5 */
    int lost_packet;  /* from 1; 0 for none */
    int no_fix_until; /* packets */
} gpmf_options;

void write_gpmf(fwr_bytes *track, gpmf_options options);

/* As a MAX logs a time-lapse: a packet for each frame, which are `interval` seconds apart. It has
 * one sample of each sensor, from just after the frame before. */
void write_gpmf_time_lapse(fwr_bytes *track, int frames, double interval);
void write_gopro_header(fwr_bytes *box, const char *model, const char *projection, bool lenses);

/* Both lenses have this polynomial of five terms, on a sensor of 3104x3000. `angles` are the back
 * one's. */
void write_fusion_header(fwr_bytes *box, const double *polynomial, const double *angles);

typedef struct dji_lens {
    double focal, center[2], radial[5], quaternion[4]; /* on a sensor of 3840x3840 */
} dji_lens;

/* The first packet of an Osmo 360, with only its name and these two lenses. */
void write_dji_calibration(fwr_bytes *track, const dji_lens *lenses);

/* Frames at 25 Hz; with `batches`, 40 attitudes in each, from 3 ms before it. The camera's clock
 * passes 2^32 µs after 0.1 s. */
void write_dji(fwr_bytes *track, const char *product, int frames, bool batches);

/* A packet for each millisecond, with the gyro and the accelerometer. Every hundredth has a record
 * of each other type too. The time of a fix counts from `epoch`, in seconds since 1970. */
void write_camm(fwr_bytes *track, int packets, double epoch);

/* The body of RDTA, RDTB (200 Hz from -0.05 s), RDTG (25 Hz) or RDTL (1 Hz). */
void write_ricoh(fwr_bytes *box, char letter, int count, bool big_endian);

/* At 1 kHz, in thousandths of rad/s and of g. */
void write_gcsv(fwr_bytes *file, int samples);

#endif
