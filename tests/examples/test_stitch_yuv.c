/* The stitch_yuv example: its pictures, and on CUDA the overlap that its trace shows. */
#include "support/test.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    IMAGES = 3 /* in a clip */
};

/* The value of a plane of image `frame`, at a position in pixels. */
typedef double scene(int camera, int frame, int plane, double x, double y);

/* Draws a clip of I420 images, with chroma on the left column and between the rows. */
static uint8_t *draw(scene *sample_at, int camera, int images, int width, int height) {
    uint8_t *pixels = malloc((size_t)images * fwr_image_size(FWR_I420, width, height));
    uint8_t *next = pixels;

    for (int n = 0; n < 3 * images; n++) {
        const int step = n % 3 ? 2 : 1;

        for (int y = 0; y < height; y += step) {
            for (int x = 0; x < width; x += step)
                *next++ = (uint8_t)lround(sample_at(camera, n / 3, n % 3, x, y + 0.5 * (step - 1)));
        }
    }
    return pixels;
}

/* Returns the files' names, for a command line. */
static const char *write_cameras(scene *sample_at, int cameras, int images, int width, int height) {
    const char *names = "";

    for (int i = 0; i < cameras; i++) {
        uint8_t *pixels = draw(sample_at, i, images, width, height);
        const char *path = test_write(test_text("camera%d.yuv", i), pixels,
                                      fwr_image_size(FWR_I420, width, height) * (size_t)images);

        free(pixels);
        names = test_text("%s '%s'", names, path);
    }
    return names;
}

static const char *stitch(const char *options, int width, int height, const char *files) {
    return test_must_run("'%s' %s %s %dx%d '%s' %s", test_built("examples/stitch_yuv"),
                         test_on_cuda() ? "" : "-c", options, width, height,
                         test_scratch("panorama.yuv"), files);
}

static void assert_panoramas_show(scene *sample_at, int width, int height, double decibels) {
    const size_t size = fwr_image_size(FWR_I420, width, height);
    uint8_t *expected = draw(sample_at, 0, IMAGES, width, height), *got = malloc(size);
    FILE *file = fopen(test_scratch("panorama.yuv"), "rb");

    for (size_t i = 0; i < IMAGES; i++) {
        assert_int_equal(fread(got, 1, size, file), size);

        const double psnr = test_psnr(got, expected + i * size, size);
        if (psnr < decibels)
            fail_msg("panorama %zu has %.1f dB, not %.0f", i, psnr, decibels);
    }
    assert_int_equal(fgetc(file), EOF);
    assert_int_equal(fclose(file), 0);
    free(expected);
    free(got);
}

enum {
    ROW_CAMERAS = 4,
    ROW_WIDTH = 128,
    ROW_STEP = 112,
    ROW_HEIGHT = 49
};

/* Each camera is 10 codes brighter than the one before. */
static double wall_from_row(int camera, int frame, int plane, double x, double y) {
    return 110 + 60 * sin((x + camera * ROW_STEP) * 0.3 + y * 0.2 + frame + 2 * plane) +
           10 * camera;
}

static double wall_faded(int camera, int frame, int plane, double x, double y) {
    double value = wall_from_row(camera, frame, plane, x, y);

    for (int seam = 1; seam < ROW_CAMERAS; seam++)
        value += 10 * fmin(fmax((x - seam * ROW_STEP) / (ROW_WIDTH - ROW_STEP), 0), 1);
    return value;
}

static void own_kernel_crossfades_a_row_of_cameras(void **state) {
    (void)state;
    assert_contains(
        stitch("-n 20", ROW_WIDTH, ROW_HEIGHT,
               write_cameras(wall_from_row, ROW_CAMERAS, IMAGES, ROW_WIDTH, ROW_HEIGHT)),
        "stitched 20 frames of 464x49");
    assert_panoramas_show(wall_faded, 464, ROW_HEIGHT, 55);
}

enum {
    LENS_SIDE = 200,
    LENS_FOV = 200
};

/* Returns the option for a rig of equidistant fisheyes, evenly spaced around the horizon. */
static const char *ring_of(int lenses, int side) {
    const char *path = test_scratch("rig.pto");
    FILE *file = fopen(path, "w");

    fprintf(file, "p f2 w%d h%d v360\n", 2 * side, side);
    for (int i = 0; i < lenses; i++)
        fprintf(file, "i w%d h%d f2 v%d y%d p0 r0\n", side, side, LENS_FOV, 360 * i / lenses);
    assert_int_equal(fclose(file), 0);
    return test_text("-r '%s'", path);
}

static double sky(int frame, int plane, double right, double down, double ahead) {
    return 128 + 40 * sin(5 * right + frame + plane) + 30 * sin(4 * down + 6 * ahead + 2 * plane);
}

static double sky_from_three_lenses(int camera, int frame, int plane, double x, double y) {
    const double dx = x + 0.5 - LENS_SIDE / 2.0, dy = y + 0.5 - LENS_SIDE / 2.0,
                 radius = hypot(dx, dy);
    const double angle = radius * LENS_FOV / LENS_SIDE * M_PI / 180, yaw = camera * 2 * M_PI / 3;
    const double right = sin(angle) * dx / radius, ahead = cos(angle);

    return sky(frame, plane, right * cos(yaw) + ahead * sin(yaw), sin(angle) * dy / radius,
               ahead * cos(yaw) - right * sin(yaw));
}

static double sky_as_panorama(int camera, int frame, int plane, double x, double y) {
    const double longitude = ((x + 0.5) / LENS_SIDE - 1) * M_PI,
                 below = ((y + 0.5) / LENS_SIDE - 0.5) * M_PI;
    (void)camera;

    return sky(frame, plane, cos(below) * sin(longitude), sin(below), cos(below) * cos(longitude));
}

static void built_in_stitcher_joins_three_fisheyes(void **state) {
    (void)state;
    stitch(ring_of(3, LENS_SIDE), LENS_SIDE, LENS_SIDE,
           write_cameras(sky_from_three_lenses, 3, IMAGES, LENS_SIDE, LENS_SIDE));
    assert_panoramas_show(sky_as_panorama, 2 * LENS_SIDE, LENS_SIDE, 48);
}

typedef struct edge {
    double time;
    int lane, change;
} edge;

enum {
    UPLOAD = 1,
    COMPUTE = 2,
    DOWNLOAD = 4
};

static int by_time(const void *a, const void *b) {
    const double first = ((const edge *)a)->time, second = ((const edge *)b)->time;

    return (first > second) - (first < second);
}

/* Sets busy[lanes] to the microseconds for which all those lanes were busy. A GPU with one copy
 * engine has a lane named "copy", which counts as the upload. */
static void measure_lanes(const char *path, double busy[8]) {
    json_t *trace = json_load_file(path, 0, NULL);
    const json_t *events = json_object_get(trace, "traceEvents");
    edge *edges = calloc(2 * json_array_size(events) + 1, sizeof *edges);
    size_t count = 0;
    int running[DOWNLOAD + 1] = {0};

    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *name;
        double start, length;

        if (json_unpack(json_array_get(events, i), "{ss sF sF}", "cat", &name, "ts", &start, "dur",
                        &length))
            continue;

        const int lane = !strcmp(name, "upload") || !strcmp(name, "copy") ? UPLOAD
                         : !strcmp(name, "compute")                       ? COMPUTE
                         : !strcmp(name, "download")                      ? DOWNLOAD
                                                                          : 0;
        edges[count++] = (edge){start, lane, 1};
        edges[count++] = (edge){start + length, lane, -1};
    }
    qsort(edges, count, sizeof *edges, by_time);

    for (size_t i = 0; i + 1 < count; i++) {
        running[edges[i].lane] += edges[i].change;

        const int active = (running[UPLOAD] > 0) * UPLOAD + (running[COMPUTE] > 0) * COMPUTE +
                           (running[DOWNLOAD] > 0) * DOWNLOAD;
        for (int lanes = 1; lanes < 8; lanes++)
            busy[lanes] += (lanes & active) == lanes ? edges[i + 1].time - edges[i].time : 0;
    }
    free(edges);
    json_decref(trace);
}

static double grey(int camera, int frame, int plane, double x, double y) {
    return 100 + camera + frame + plane + (x + y) / 64;
}

/* A serial pipeline has no overlap at all. How much there is depends on the host's memory, so this
 * asks only for far more than an error of the clock could give. */
static void uploads_kernels_and_downloads_overlap(void **state) {
    const char *trace = test_scratch("trace.json");
    (void)state;

    if (!test_on_cuda())
        test_skip("the overlap is that of a GPU's engines");

    const char *files = write_cameras(grey, 2, 1, 1920, 1920);
    for (int built_in = 0; built_in < 2; built_in++) {
        double busy[8] = {0};

        stitch(test_text("-n 300 -t '%s' %s", trace, built_in ? ring_of(2, 1920) : ""), 1920, 1920,
               files);
        measure_lanes(trace, busy);
        print_message(
            "microseconds: upload %.0f, kernel %.0f, download %.0f; upload with kernel %.0f, "
            "kernel with download %.0f, upload with download %.0f, all three %.0f\n",
            busy[UPLOAD], busy[COMPUTE], busy[DOWNLOAD], busy[UPLOAD | COMPUTE],
            busy[COMPUTE | DOWNLOAD], busy[UPLOAD | DOWNLOAD], busy[UPLOAD | COMPUTE | DOWNLOAD]);

        assert_true(busy[UPLOAD | COMPUTE] > 0.05 * busy[COMPUTE]);
        if (busy[DOWNLOAD] > 0) {
            assert_true(busy[COMPUTE | DOWNLOAD] > 0.05 * busy[COMPUTE]);
            assert_true(busy[UPLOAD | DOWNLOAD] > 0.05 * busy[DOWNLOAD]);
            assert_true(busy[UPLOAD | COMPUTE | DOWNLOAD] > 0);
        }
    }
}

static void file_of_another_size_is_refused(void **state) {
    const test_result result =
        test_run("'%s' -c 64x64 '%s' %s", test_built("examples/stitch_yuv"),
                 test_scratch("none.yuv"), write_cameras(grey, 2, 1, 60, 60));
    (void)state;

    assert_int_equal(result.status, 1);
    assert_contains(result.output, "not whole images");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(own_kernel_crossfades_a_row_of_cameras),
        cmocka_unit_test(built_in_stitcher_joins_three_fisheyes),
        cmocka_unit_test(uploads_kernels_and_downloads_overlap),
        cmocka_unit_test(file_of_another_size_is_refused),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
