/* Writes and reads the clips of the command's tests. */
#include "cli/clips.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RADIANS (M_PI / 180)

uint8_t clip_scene_luma(double x, double y, double z) {
    return (uint8_t)lround(126 + 35 * (sin(4 * x + 1) + sin(5 * y + 2) + sin(3 * z + x)));
}

static uint8_t through_lens(bool back, int side, int column, int row) {
    const double right = column - (side - 1) / 2.0, up = (side - 1) / 2.0 - row;
    const double radius = hypot(right, up), angle = radius / side * CLIP_FOV * RADIANS;
    const double across = sin(angle) / radius, ahead = back ? -1 : 1;

    return clip_scene_luma(ahead * right * across, up * across, ahead * cos(angle));
}

static uint8_t luma_at(clip_kind kind, int side, int column, int row, uint64_t *random) {
    if (kind == CLIP_NOISE)
        return (uint8_t)(16 + test_random(random) % 220);
    return through_lens(kind == CLIP_BACK_LENS || column >= side, side, column % side, row);
}

void clip_write(const char *name, clip_kind kind, int width, int height, int frames) {
    FILE *file = fopen(test_scratch(name), "wb");
    uint64_t random = 1;

    assert_non_null(file);
    fprintf(file, "YUV4MPEG2 W%d H%d F25:1 Ip A1:1 C420mpeg2\n", width, height);
    for (int frame = 0; frame < frames; frame++) {
        fputs("FRAME\n", file);
        for (int i = 0; i < width * height; i++)
            fputc(kind == CLIP_NOISE && i == 0
                      ? 16 + frame
                      : luma_at(kind, height, i % width, i / width, &random),
                  file);
        for (int i = 0; i < width * height / 2; i++)
            fputc(128, file);
    }
    assert_int_equal(fclose(file), 0);
}

clip_picture clip_read(const char *name) {
    static uint8_t *planes[2];
    static int slot;
    FILE *file = fopen(test_scratch(name), "rb");
    char header[256], *rest;

    assert_non_null(file);
    assert_non_null(fgets(header, sizeof header, file));
    assert_memory_equal(header, "YUV4MPEG2 W", 11);

    const int width = (int)strtol(header + 11, &rest, 10), height = (int)strtol(rest + 2, NULL, 10);
    const size_t size = (size_t)width * height;

    slot = !slot;
    free(planes[slot]);
    planes[slot] = malloc(size);
    assert_non_null(planes[slot]);
    assert_non_null(fgets(header, sizeof header, file));
    assert_int_equal(fread(planes[slot], 1, size, file), size);
    fclose(file);
    return (clip_picture){width, height, planes[slot]};
}

void clip_vary_exposure(const char *name) {
    const clip_picture first = clip_read(name);
    const int size = first.width * first.height;
    FILE *file = fopen(test_scratch(name), "r+b");
    char line[256];

    assert_non_null(fgets(line, sizeof line, file));
    for (int frame = 0; fgets(line, sizeof line, file); frame++) {
        fseek(file, 0, SEEK_CUR);
        for (int i = 0; i < size; i++)
            fputc((int)lround(16 + (first.luma[i] - 16) * (0.8 + 0.2 * sin(frame / 4.0))), file);
        fseek(file, size / 2, SEEK_CUR);
    }
    assert_int_equal(fclose(file), 0);
}

int clip_largest_difference(const char *name, const char *other) {
    FILE *a = fopen(test_scratch(name), "rb"), *b = fopen(test_scratch(other), "rb");
    int largest = 0;

    assert_non_null(a);
    assert_non_null(b);
    for (int byte; (byte = fgetc(a)) != EOF;) {
        const int difference = abs(byte - fgetc(b));

        largest = difference > largest ? difference : largest;
    }
    assert_false(feof(b));
    assert_int_equal(fgetc(b), EOF);
    fclose(a);
    fclose(b);
    return largest;
}

/* Rotates the axis `from` towards the axis `to`. */
static void rotate_by(double degrees, double *from, double *to) {
    const double c = cos(degrees * RADIANS), s = sin(degrees * RADIANS), was = *from;

    *from = c * was - s * *to;
    *to = s * was + c * *to;
}

double clip_psnr_to_scene(const char *name, double yaw, double pitch, double roll) {
    const clip_picture picture = clip_read(name);
    const size_t size = (size_t)picture.width * picture.height;
    uint8_t *wanted = malloc(size), *next = wanted;

    assert_non_null(wanted);
    for (int row = 0; row < picture.height; row++) {
        for (int column = 0; column < picture.width; column++) {
            double x = 0, y = 0, z = 1;

            rotate_by(90 - 180 * (row + 0.5) / picture.height, &z, &y);
            rotate_by(360 * (column + 0.5) / picture.width - 180, &z, &x);
            rotate_by(roll, &y, &x);
            rotate_by(pitch, &z, &y);
            rotate_by(yaw, &z, &x);
            *next++ = clip_scene_luma(x, y, z);
        }
    }

    const double psnr = test_psnr(picture.luma, wanted, size);
    free(wanted);
    print_message("%s is %.1f dB from the scene\n", name, psnr);
    return psnr;
}
