/* Footage of a camera that is carried over textured ground, and what its IMU logs. It shares no
 * code with the stabiliser. Axes are x to the right, y down and z ahead; angles are degrees. */
#ifndef TESTS_MOTION_HANDHELD_H
#define TESTS_MOTION_HANDHELD_H

#include <stdbool.h>

#define HANDHELD_FOV "200"

enum {
    HANDHELD_RATE = 25
};

typedef struct handheld {
    double shake;       /* the peak of each angle, shared among sines of 1 to 5 Hz */
    double flutter;     /* the same at 5 Hz alone, for the yaw; the others have half of it */
    double sway;        /* the same at 1 Hz, for each angle */
    double pitch, roll; /* around which it shakes */
    double pan;         /* degrees a second */
    double interval;    /* seconds between frames, in a time-lapse */
    double dark_until;  /* seconds in which it shows only the noise and the fixed pattern */
    bool walks;
    double readout;  /* seconds */
    double attached; /* the share of the sphere, from below, that shows what carries the camera */
    int seed;        /* of the sines' phases */
} handheld;

/* Rotates a ray of the camera to the world. */
void handheld_to_world(const handheld *camera, double time, const double ray[3], double seen[3]);

/* Writes a Y4M file in the scratch folder, with two circles of `side` pixels side by side. Its
 * chroma shows only the markers of motion/markers.h. */
void handheld_write(const char *name, const handheld *camera, int side, int frames);

typedef struct imu {
    /* For each of the sensor's axes, a letter for right, left, down, up, forward or back. */
    const char *axes;
    double bias;   /* degrees a second, about each */
    double offset; /* seconds by which its clock is ahead */
    double drift;
    double start;  /* the time in the footage at which the file begins */
    bool inverted; /* its attitudes rotate the world's axes to the sensor's */
} imu;

/* Makes the writers of telemetry/formats.h log that camera with that sensor. */
void handheld_log(const handheld *camera, imu sensor);

/* Writes an MP4 with the video of another and a trailer with that log, as an Insta360 X4 would. */
void handheld_write_insv(const char *name, const char *video, double seconds);

/* Compresses a Y4M file, with a key frame every second. `options` are FFmpeg's. */
void handheld_encode(const char *name, const char *y4m, const char *options);

#endif
