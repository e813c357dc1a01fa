/* Renders a known sphere as a camera would, and measures a result against it. It shares no code
 * with the lens model. Rays have x to the right, y down and z ahead. */
#ifndef TESTS_CAMERA_FOOTAGE_H
#define TESTS_CAMERA_FOOTAGE_H

#include <stdbool.h>

/* The luma of a ray of unit length. */
typedef double scene(const double ray[3]);

/* Sets the ray, of any length, that a point of a picture shows; false where it is black. */
typedef bool optics(const void *user, double x, double y, double ray[3]);

typedef struct footage {
    int width, height;
    scene *scene;
    optics *optics;
    const void *user;
} footage;

/* Writes one frame as a Y4M file in the scratch folder. */
void footage_write(const char *name, footage f);

/* FFmpeg's filters that keep its luma as it is in a JPEG, whose range a result inherits. */
#define AS_FULL_RANGE "scale=in_range=full:out_range=full,format=yuvj420p"

/* Rotates a ray about x, y or z, by the right-hand rule. */
void turn_ray(double ray[3], int axis, double degrees);

/* The whole sphere. `user` is its width and its height, as two ints. */
optics equirect_optics;

/* Texture in every direction, for circles of about 300 pixels. */
scene textured;

typedef struct luma_error {
    double rms, worst;
} luma_error;

/* Of the first frame of a Y4M file that shows the whole sphere, through a view with these angles.
 * `worst` leaves out the rays for which the scene is NAN. */
luma_error footage_error(const char *name, scene *truth, double yaw, double pitch, double roll);

#endif
