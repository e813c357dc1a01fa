/* Writes and reads the luma of Y4M frames, a ray for each pixel. */
#include "camera/footage.h"

#include "calibrate/synthetic.h"

#include <math.h>
#include <stdio.h>

static double luma_along(scene *truth, const double ray[3]) {
    const double length = sqrt(ray[0] * ray[0] + ray[1] * ray[1] + ray[2] * ray[2]);

    return truth((const double[]){ray[0] / length, ray[1] / length, ray[2] / length});
}

void footage_write(const char *name, footage f) {
    FILE *file = fopen(test_scratch(name), "wb");

    assert_non_null(file);
    fprintf(file, "YUV4MPEG2 W%d H%d F25:1 Ip A1:1 C420mpeg2\nFRAME\n", f.width, f.height);
    for (int y = 0; y < f.height; y++) {
        for (int x = 0; x < f.width; x++) {
            double ray[3];
            const bool lit = f.optics(f.user, x + 0.5, y + 0.5, ray);

            fputc(lit ? (int)lround(luma_along(f.scene, ray)) : 16, file);
        }
    }
    for (int i = 0; i < f.width * f.height / 2; i++)
        fputc(128, file);
    assert_int_equal(fclose(file), 0);
}

void turn_ray(double ray[3], int axis, double degrees) {
    const double c = cos(degrees * M_PI / 180), s = sin(degrees * M_PI / 180);
    const double a = ray[(axis + 1) % 3], b = ray[(axis + 2) % 3];

    ray[(axis + 1) % 3] = c * a - s * b;
    ray[(axis + 2) % 3] = s * a + c * b;
}

bool equirect_optics(const void *user, double x, double y, double ray[3]) {
    const int *size = user;
    const double longitude = (x / size[0] - 0.5) * 2 * M_PI, down = (y / size[1] - 0.5) * M_PI;

    ray[0] = cos(down) * sin(longitude);
    ray[1] = sin(down);
    ray[2] = cos(down) * cos(longitude);
    return true;
}

double textured(const double ray[3]) {
    return 126 + 55 * synthetic_noise(ray, 8, 0) + 35 * synthetic_noise(ray, 21, 0);
}

luma_error footage_error(const char *name, scene *truth, double yaw, double pitch, double roll) {
    FILE *file = fopen(test_scratch(name), "rb");
    luma_error error = {0};
    char line[256];

    assert_non_null(file);
    assert_non_null(fgets(line, sizeof line, file));

    const int size[2] = {(int)test_number_after(line, " W"), (int)test_number_after(line, " H")};
    assert_non_null(fgets(line, sizeof line, file));
    for (int y = 0; y < size[1]; y++) {
        for (int x = 0; x < size[0]; x++) {
            double ray[3];

            equirect_optics(size, x + 0.5, y + 0.5, ray);
            turn_ray(ray, 2, roll);
            turn_ray(ray, 0, pitch);
            turn_ray(ray, 1, yaw);

            const double miss = fabs(fgetc(file) - truth(ray));
            error.rms += miss * miss;
            error.worst = fmax(error.worst, miss);
        }
    }
    fclose(file);
    error.rms = sqrt(error.rms / (size[0] * size[1]));
    return error;
}
