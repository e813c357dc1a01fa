/* Draws a smooth pattern on the sphere, through lenses and as a panorama. */
#include "stitch/globe.h"

#include <math.h>

static const double degree = M_PI / 180;

static void turn(double *from, double *towards, double degrees) {
    const double a = *from, b = *towards;

    *from = a * cos(degrees * degree) - b * sin(degrees * degree);
    *towards = a * sin(degrees * degree) + b * cos(degrees * degree);
}

/* Waves that run in another direction in each channel, and have no symmetry. */
static uint8_t colour(pose camera, double right, double up, double ahead, int channel) {
    const double length = sqrt(right * right + up * up + ahead * ahead);

    turn(&up, &right, camera.roll);
    turn(&ahead, &up, camera.pitch);
    turn(&ahead, &right, camera.yaw);

    const double a = (channel == 0 ? right : channel == 1 ? up : ahead) / length;
    const double b = (channel == 0 ? up : channel == 1 ? ahead : right) / length;
    const double c = (channel == 0 ? ahead : channel == 1 ? right : up) / length;
    const double wave = sin(9 * a + 4 * b + 1) + sin(7 * c - 5 * b + 2 * a);
    return (uint8_t)lround(128 + (channel ? 15 : 30) * wave);
}

void globe_photograph(const picture *image, bool fisheye, double fov, pose lens) {
    const fwr_format *format = &image->format;
    const double half = fov * degree / 2;
    const double focal = format->width / 2.0 / (fisheye ? half : tan(half));

    for (int channel = 0; channel < picture_channels(image); channel++) {
        for (int y = 0; y < picture_height(image, channel); y++) {
            for (int x = 0; x < picture_width(image, channel); x++) {
                const double right =
                    (picture_place(format, channel, 0, x) - format->width / 2.0) / focal;
                const double up =
                    (format->height / 2.0 - picture_place(format, channel, 1, y)) / focal;
                const double angle = hypot(right, up) + 1e-12;
                const double scale = fisheye ? sin(angle) / angle : 1;

                *picture_at(image, channel, x, y) =
                    colour(lens, right * scale, up * scale, fisheye ? cos(angle) : 1, channel);
            }
        }
    }
}

picture globe_panorama(const picture *like, pose view) {
    const fwr_format *format = &like->format;
    const picture image =
        picture_create(format->width, format->height, format->pixel, &format->color);

    for (int channel = 0; channel < picture_channels(&image); channel++) {
        for (int y = 0; y < picture_height(&image, channel); y++) {
            const double latitude =
                (0.5 - picture_place(format, channel, 1, y) / format->height) * M_PI;

            for (int x = 0; x < picture_width(&image, channel); x++) {
                const double longitude =
                    (2 * picture_place(format, channel, 0, x) / format->width - 1) * M_PI;

                *picture_at(&image, channel, x, y) =
                    colour(view, cos(latitude) * sin(longitude), sin(latitude),
                           cos(latitude) * cos(longitude), channel);
            }
        }
    }
    return image;
}

picture globe_cubemap(const picture *like, pose view) {
    /* For each face, where its centre, its right and its top are: to the right, up and ahead. */
    static const double faces[6][3][3] = {
        {{1, 0, 0}, {0, 0, -1}, {0, 1, 0}}, {{-1, 0, 0}, {0, 0, 1}, {0, 1, 0}},
        {{0, 1, 0}, {-1, 0, 0}, {0, 0, 1}}, {{0, -1, 0}, {-1, 0, 0}, {0, 0, -1}},
        {{0, 0, 1}, {1, 0, 0}, {0, 1, 0}},  {{0, 0, -1}, {-1, 0, 0}, {0, 1, 0}}};
    const fwr_format *format = &like->format;
    const picture image =
        picture_create(format->width, format->height, format->pixel, &format->color);

    for (int channel = 0; channel < picture_channels(&image); channel++) {
        for (int y = 0; y < picture_height(&image, channel); y++) {
            for (int x = 0; x < picture_width(&image, channel); x++) {
                const double column = 3 * picture_place(format, channel, 0, x) / format->width;
                const double row = 2 * picture_place(format, channel, 1, y) / format->height;
                const int face = (int)column + 3 * (int)row;
                double ray[3];

                for (int i = 0; i < 3; i++)
                    ray[i] = faces[face][0][i] + (2 * fmod(column, 1) - 1) * faces[face][1][i] +
                             (1 - 2 * fmod(row, 1)) * faces[face][2][i];
                *picture_at(&image, channel, x, y) = colour(view, ray[0], ray[1], ray[2], channel);
            }
        }
    }
    return image;
}

picture globe_stereographic(const picture *like, double fov, pose view) {
    const fwr_format *format = &like->format;
    const picture image =
        picture_create(format->width, format->height, format->pixel, &format->color);

    for (int channel = 0; channel < picture_channels(&image); channel++) {
        for (int y = 0; y < picture_height(&image, channel); y++) {
            for (int x = 0; x < picture_width(&image, channel); x++) {
                const double right = picture_place(format, channel, 0, x) - format->width / 2.0;
                const double up = format->height / 2.0 - picture_place(format, channel, 1, y);
                const double radius = hypot(right, up) + 1e-12;
                const double angle = 2 * atan(2 * radius / format->width * tan(fov * degree / 4));

                *picture_at(&image, channel, x, y) =
                    colour(view, right / radius * sin(angle), up / radius * sin(angle), cos(angle),
                           channel);
            }
        }
    }
    return image;
}
