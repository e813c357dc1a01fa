/* Traces a ray for each pixel, at the time of its row, and differentiates the same motion. */
#include "motion/handheld.h"

#include "calibrate/synthetic.h"
#include "camera/footage.h"
#include "cli/command.h"
#include "motion/markers.h"
#include "telemetry/mp4.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEIGHT 1.7 /* metres above the ground */
#define FAR 25.0   /* to the rest of the scene */
#define TURN (2 * M_PI)

/* The camera's axes in the world, and its position. */
typedef struct pose {
    double axes[3][3], position[3];
} pose;

static double angle_at(const handheld *c, double time, int axis) {
    static const double hertz[3][3] = {{1.3, 2.9, 5}, {1.1, 2.3, 4.7}, {1.7, 3.1, 4.3}};
    static const double shares[3] = {0.5, 0.3, 0.2};
    double angle = c->flutter * sin(TURN * 5 * time + 2 * axis) / (axis == 1 ? 1 : 2) +
                   c->sway * sin(TURN * time + 4 * axis);

    for (int i = 0; i < 3; i++)
        angle += c->shake * shares[i] *
                 sin(TURN * hertz[axis][i] * time + (c->seed + 1) * (axis + 2.3 * i));
    return angle + (axis == 0 ? c->pitch : axis == 1 ? c->pan * time : c->roll);
}

/* Steps at 1.9 Hz make up to 4 m/s² vertically and 1.5 m/s² in each other direction. */
static pose pose_at(const handheld *c, double time) {
    const double step = TURN * 1.9 * time;
    pose p = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, {0}};

    for (int i = 0; i < 3; i++) {
        const int axis = (i + 2) % 3;
        const double angle = angle_at(c, time, axis);

        for (int j = 0; j < 3; j++)
            turn_ray(p.axes[j], axis, angle);
    }
    if (c->walks) {
        p.position[0] = 0.04 * sin(step / 2);
        p.position[1] = 0.028 * sin(step);
        p.position[2] = 1.4 * time + 0.01 * cos(step);
    }
    return p;
}

static bool lens_ray(int side, double x, double y, double ray[3]) {
    const double back = x < side ? 1 : -1;
    const double right = 2 * fmod(x, side) / side - 1, down = 2 * y / side - 1;
    const double radius = sqrt(right * right + down * down) + 1e-12;
    const double angle = radius * strtod(HANDHELD_FOV, NULL) * TURN / 720;

    ray[0] = back * sin(angle) * right / radius;
    ray[1] = sin(angle) * down / radius;
    ray[2] = back * cos(angle);
    return radius < 1;
}

static void to_world(const pose *p, const double ray[3], double seen[3]) {
    for (int i = 0; i < 3; i++)
        seen[i] = ray[0] * p->axes[0][i] + ray[1] * p->axes[1][i] + ray[2] * p->axes[2][i];
}

void handheld_to_world(const handheld *camera, double time, const double ray[3], double seen[3]) {
    const pose p = pose_at(camera, time);

    to_world(&p, ray, seen);
}

/* The ground fades into the distance before its texture would alias. */
static double luma_of(const pose *p, const double seen[3]) {
    const double share = fmin(fmax((seen[1] - 0.2) / 0.15, 0), 1);
    const double distance = (HEIGHT - p->position[1]) / fmax(seen[1], 0.1);
    double far[3], ground[3];

    for (int i = 0; i < 3; i++) {
        far[i] = seen[i] + p->position[i] / FAR;
        ground[i] = p->position[i] + distance * seen[i];
    }
    return (share < 1 ? (1 - share) * textured(far) : 0) +
           (share > 0 ? share * (110 + 70 * synthetic_noise(ground, 3, 1)) : 0);
}

typedef struct picture {
    int side;
    /* For luma and for chroma, which is sited left. A ray outside the circles is zero. */
    double (*rays[2])[3];
    uint8_t *bytes;
} picture;

static void render_luma(const picture *f, const handheld *c, double time, uint64_t *seed) {
    for (int y = 0; y < f->side; y++) {
        const pose p = pose_at(c, time + c->readout * ((y + 0.5) / f->side - 0.5));

        for (int i = y * 2 * f->side; i < (y + 1) * 2 * f->side; i++) {
            const double *ray = f->rays[0][i], noise = test_random(seed) % 5 - 2.0;
            double seen[3];

            to_world(&p, ray, seen);
            if (ray[2] == 0)
                f->bytes[i] = 16;
            else if (time < c->dark_until)
                f->bytes[i] = (uint8_t)lround(20 + 2 * synthetic_noise(ray, 40, 3) + noise);
            else
                f->bytes[i] = (uint8_t)lround(
                    noise + (ray[1] > 1 - 2 * c->attached ? textured(ray) : luma_of(&p, seen)));
        }
    }
}

static void render_chroma(const picture *f, const handheld *c, double time) {
    const int size = f->side * f->side / 2;
    uint8_t *planes = f->bytes + 4 * size;

    for (int y = 0; y < f->side / 2; y++) {
        const pose p = pose_at(c, time + c->readout * ((2 * y + 1.0) / f->side - 0.5));

        for (int i = y * f->side; i < (y + 1) * f->side; i++) {
            double seen[3];

            to_world(&p, f->rays[1][i], seen);
            for (int plane = 0; plane < 2; plane++)
                planes[plane * size + i] =
                    (uint8_t)lround(f->rays[1][i][2] == 0 ? 128 : marker_level(plane, seen));
        }
    }
}

void handheld_write(const char *name, const handheld *camera, int side, int frames) {
    const size_t pixels = (size_t)2 * side * side;
    picture f = {side, {test_calloc(2 * pixels, sizeof **f.rays)}, test_malloc(pixels * 3 / 2)};
    FILE *file = fopen(test_scratch(name), "wb");
    uint64_t seed = 1;

    assert_non_null(file);
    f.rays[1] = f.rays[0] + pixels;
    for (int step = 1; step <= 2; step++) {
        for (int i = 0; i < (int)pixels / (step * step); i++) {
            const int width = 2 * side / step, row = i / width;
            double *ray = f.rays[step - 1][i];

            if (!lens_ray(side, step * (i % width) + 0.5, step * (row + 0.5), ray))
                memset(ray, 0, 3 * sizeof *ray);
        }
    }

    fprintf(file, "YUV4MPEG2 W%d H%d F%d:1 Ip A1:1 C420mpeg2\n", 2 * side, side, HANDHELD_RATE);
    for (int i = 0; i < frames; i++) {
        const double time = i * (camera->interval ? camera->interval : 1.0 / HANDHELD_RATE);

        render_luma(&f, camera, time, &seed);
        render_chroma(&f, camera, time);
        fputs("FRAME\n", file);
        fwrite(f.bytes, 1, pixels * 3 / 2, file);
    }
    assert_int_equal(fclose(file), 0);
    test_free(f.rays[0]);
    test_free(f.bytes);
}

static handheld logged_camera;
static imu logged_sensor;

static pose logged_pose(double time) {
    return pose_at(&logged_camera,
                   logged_sensor.start + (time - logged_sensor.offset) / (1 + logged_sensor.drift));
}

/* Which of the camera's axes that of the sensor is, and 1 or -1 for its direction. */
static int camera_axis(int axis, double *sign) {
    static const char letters[] = "RDFLUB";
    const int index = (int)(strchr(letters, logged_sensor.axes[axis]) - letters);

    *sign = index < 3 ? 1 : -1;
    return index % 3;
}

static double dot(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* From -1 to 1, and always the same for a sample. */
static double sensor_noise(double time, int axis) {
    return synthetic_noise((const double[]){time + 1, axis, 0}, 900, 2);
}

static double logged_rate(double time, int axis) {
    const double h = 1e-5;
    const pose before = logged_pose(time - h), after = logged_pose(time + h);
    double sign;
    const int own = camera_axis(axis, &sign), a = (own + 1) % 3, b = (own + 2) % 3;
    const double turn = dot(after.axes[a], before.axes[b]) - dot(after.axes[b], before.axes[a]);

    return sign * turn / (4 * h) +
           (logged_sensor.bias + 0.3 * sensor_noise(time, axis)) * TURN / 360;
}

static double logged_acceleration(double time, int axis) {
    const double h = 1e-3;
    const pose before = logged_pose(time - h), now = logged_pose(time),
               after = logged_pose(time + h);
    double force[3] = {0, -9.80665, 0}, sign;
    const int own = camera_axis(axis, &sign);

    for (int i = 0; i < 3; i++)
        force[i] += (before.position[i] - 2 * now.position[i] + after.position[i]) / (h * h);
    return sign * dot(force, now.axes[own]) + 0.1 * sensor_noise(time, 3 + axis);
}

/* The sensor's world has x to the right, y ahead and z up. The attitude is far from a half turn. */
static double logged_attitude(double time, int component) {
    const pose p = logged_pose(time);
    double m[3][3], sign;

    for (int axis = 0; axis < 3; axis++) {
        const double *own = p.axes[camera_axis(axis, &sign)];

        m[0][axis] = sign * own[0], m[1][axis] = sign * own[2], m[2][axis] = -sign * own[1];
    }

    const double w = sqrt(1 + m[0][0] + m[1][1] + m[2][2]) / 2;
    const int a = component % 3, b = (component + 1) % 3;
    return component == 0 ? w : (m[b][a] - m[a][b]) / (logged_sensor.inverted ? -4 * w : 4 * w);
}

void handheld_log(const handheld *camera, imu sensor) {
    logged_camera = *camera;
    logged_sensor = sensor;
    logged = (logged_motion){logged_rate, logged_acceleration, logged_attitude};
}

void handheld_write_insv(const char *name, const char *video, double seconds) {
    mp4_parts parts = {.video = test_scratch(video)};

    write_insta360(&parts.trailer,
                   (insta360_options){.seconds = seconds + 0.2, .drift = logged_sensor.drift});
    write_mp4(name, &parts);
}

void handheld_encode(const char *name, const char *y4m, const char *options) {
    test_need_ffmpeg("encoder", "libx264");
    must("ffmpeg -v error -y -i %s %s -c:v libx264 -preset ultrafast -qp 8 -g %d %s", y4m, options,
         HANDHELD_RATE, name);
}
