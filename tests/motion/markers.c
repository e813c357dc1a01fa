/* Finds the centroid of each dot, and fits each frame's rotation to them. */
#include "motion/markers.h"

#include "camera/footage.h"
#include "motion/handheld.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEGREE (M_PI / 180)
#define SPACING 0.62 /* of the dots on a face that is 2 wide */
#define RADIUS (7 * DEGREE)
#define THRESHOLD 6 /* levels, below which a codec's ringing does not count */

enum {
    DOTS = 6 * 9,
    MIDDLE = 4
};

static double dot(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static void normalize(double ray[3]) {
    const double length = sqrt(dot(ray, ray));

    for (int i = 0; i < 3; i++)
        ray[i] /= length;
}

static void dot_ray(int index, double ray[3]) {
    const int face = index / 9, axis = face / 2, row = index % 9 / 3;

    ray[axis] = face % 2 ? -1 : 1;
    ray[(axis + 1) % 3] = SPACING * (index % 3 - 1);
    ray[(axis + 2) % 3] = SPACING * (row - 1);
    normalize(ray);
}

static int nearest_dot(int plane, const double ray[3]) {
    int axis = fabs(ray[0]) > fabs(ray[1]) ? 0 : 1, index = MIDDLE;

    axis = fabs(ray[2]) > fabs(ray[axis]) ? 2 : axis;
    for (int i = 1; plane && i <= 2; i++) {
        const double place = ray[(axis + i) % 3] / fabs(ray[axis]) / SPACING;

        index += (2 * i - 1) * ((place > 0.5) - (place < -0.5));
    }
    return 9 * (2 * axis + (ray[axis] < 0)) + index;
}

double marker_level(int plane, const double ray[3]) {
    double centre[3];

    dot_ray(nearest_dot(plane, ray), centre);

    const double inside = fmax(1 - 2 * (1 - dot(ray, centre)) / (RADIUS * RADIUS), 0);
    return 128 + 100 * inside * inside;
}

typedef struct sphere {
    int size[2];
    uint8_t *frame;
    double places[DOTS][3];
    bool counts[DOTS];
    double view[3][3];    /* the picture's axes in the world */
    double dots[DOTS][3]; /* in the world, by that view */
} sphere;

static void cross(const double a[3], const double b[3], double product[3]) {
    for (int k = 0; k < 3; k++)
        product[k] = a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3];
}

static void find_dots(sphere *s, int plane) {
    const int width = s->size[0] / 2, count = width * s->size[1] / 2;
    const uint8_t *samples = s->frame + (4 + plane) * count;

    memset(s->dots, 0, sizeof s->dots);
    for (int i = 0; i < count; i++) {
        const int row = i / width;
        double ray[3], seen[3];

        if (samples[i] <= 128 + THRESHOLD)
            continue;
        equirect_optics(s->size, 2 * (i % width) + 0.5, 2 * row + 1, ray);
        for (int k = 0; k < 3; k++)
            seen[k] = ray[0] * s->view[0][k] + ray[1] * s->view[1][k] + ray[2] * s->view[2][k];

        double *sum = s->dots[nearest_dot(plane, seen)];
        for (int k = 0; k < 3; k++)
            sum[k] += seen[k] * (samples[i] - 128 - THRESHOLD) * hypot(ray[0], ray[2]);
    }
    for (int i = plane ? 0 : MIDDLE; i < DOTS; i += plane ? 1 : 9) {
        assert_true(dot(s->dots[i], s->dots[i]) > 0);
        normalize(s->dots[i]);
    }
}

/* Turns the view until the dots of a plane are nearest to their places. */
static void fit_view(sphere *s, int plane) {
    find_dots(s, plane);
    for (int round = 0; round < 20; round++) {
        double turn[3] = {0}, own[3];
        int count = 0;

        for (int i = 0; i < DOTS; i++) {
            if (plane ? !s->counts[i] : i % 9 != MIDDLE)
                continue;
            cross(s->dots[i], s->places[i], own);
            for (int k = 0; k < 3; k++)
                turn[k] += own[k] / DEGREE;
            count++;
        }
        for (int i = 0; i < 3 * (DOTS + 3); i++)
            turn_ray(i < 9 ? s->view[i / 3] : s->dots[i / 3 - 3], i % 3, 1.5 * turn[i % 3] / count);
    }
}

static double distance_from_line(const double a[3], const double b[3], const double middle[3]) {
    double normal[3];

    cross(a, b, normal);
    normalize(normal);
    return fabs(dot(normal, middle)) / DEGREE;
}

/* Over all lines of up to 70° that three dots lie on. */
static double bend_of(const sphere *s) {
    double worst = 0;

    for (int pair = 0; pair < DOTS * DOTS; pair++) {
        const int a = pair / DOTS, b = pair % DOTS;
        const double span = dot(s->places[a], s->places[b]);

        for (int i = 0;
             a < b && s->counts[a] && s->counts[b] && span > cos(70 * DEGREE) && i < DOTS; i++) {
            if (s->counts[i] &&
                fmin(dot(s->places[i], s->places[a]), dot(s->places[i], s->places[b])) >
                    span + 0.01 &&
                distance_from_line(s->places[a], s->places[b], s->places[i]) < 1e-6)
                worst = fmax(worst, distance_from_line(s->dots[a], s->dots[b], s->dots[i]));
        }
    }
    return worst;
}

/* Savitzky and Golay's weights give the parabola's middle. */
static double jitter_of(double (*angles)[3], int frames) {
    const int reach = HANDHELD_RATE / 2;
    const double total = (4.0 * reach * reach - 1) * (2 * reach + 3) / 3;
    double squares = 0;

    for (int i = 3 * reach; i < 3 * (frames - reach); i++) {
        double smooth = 0;

        for (int k = -reach; k <= reach; k++)
            smooth += angles[i / 3 + k][i % 3] * (3 * reach * (reach + 1) - 1 - 5 * k * k) / total;
        squares += pow(angles[i / 3][i % 3] - smooth, 2);
    }
    return frames > 2 * reach ? sqrt(squares / (frames - 2 * reach)) : NAN;
}

steadiness measure_steadiness(const char *name, double hidden) {
    FILE *file = fopen(test_scratch(name), "rb");
    double angles[MAX_MARKED_FRAMES][3];
    sphere s = {.view = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    steadiness result = {0};
    char line[256];

    for (int i = 0; i < DOTS; i++) {
        dot_ray(i, s.places[i]);
        s.counts[i] = !hidden || s.places[i][1] < 0.8 - 2 * hidden;
    }
    assert_true(file && fgets(line, sizeof line, file));
    assert_contains(line, "C420mpeg2");
    s.size[0] = (int)test_number_after(line, " W");
    s.size[1] = (int)test_number_after(line, " H");

    const size_t size = (size_t)s.size[0] * s.size[1] * 3 / 2;
    s.frame = malloc(size);
    while (fgets(line, sizeof line, file)) {
        assert_in_range(result.frames, 0, MAX_MARKED_FRAMES - 1);
        assert_int_equal(fread(s.frame, 1, size, file), size);
        fit_view(&s, 0);
        fit_view(&s, 1);
        result.bend = fmax(result.bend, bend_of(&s));
        result.horizon = fmax(result.horizon, acos(fmin(s.view[1][1], 1)) / DEGREE);

        double *own = angles[result.frames];
        own[0] = asin(s.view[2][1]) / DEGREE;
        own[1] = result.headings[result.frames++] = atan2(s.view[2][0], s.view[2][2]) / DEGREE;
        own[2] = asin(s.view[0][1]) / DEGREE;
    }
    free(s.frame);
    fclose(file);

    result.jitter = jitter_of(angles, result.frames);
    print_message("%s: jitter %.4f°, horizon %.3f°, bend %.3f°\n", name, result.jitter,
                  result.horizon, result.bend);
    return result;
}
