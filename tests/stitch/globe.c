/* Draws a smooth pattern on the sphere, through lenses and as a panorama. */
#include "stitch/globe.h"

#include <math.h>

static const double degree = M_PI / 180;

static void turn(double *from, double *towards, double degrees) {
    const double a = *from, b = *towards;

    *from = a * cos(degrees * degree) - b * sin(degrees * degree);
    *towards = a * sin(degrees * degree) + b * cos(degrees * degree);
}

typedef struct direction {
    double right, up, ahead;
} direction;

/* Waves that run in another direction in each channel, and have no symmetry. */
static uint8_t colour(pose camera, direction seen, int channel) {
    double right = seen.right, up = seen.up, ahead = seen.ahead;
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

/* A place in a picture: in shares of its sides from the top left corner, and in halves of its width
 * from its middle. */
typedef struct place {
    double across, down;
    double right, up;
} place;

typedef direction projection(place at, double fov);

static direction off_axis(place at, double angle) {
    const double radius = hypot(at.right, at.up) + 1e-12;

    return (direction){at.right / radius * sin(angle), at.up / radius * sin(angle), cos(angle)};
}

static direction equidistant(place at, double fov) {
    return off_axis(at, hypot(at.right, at.up) * fov * degree / 2);
}

static direction rectilinear(place at, double fov) {
    return (direction){at.right, at.up, 1 / tan(fov * degree / 2)};
}

static direction stereographic(place at, double fov) {
    return off_axis(at, 2 * atan(hypot(at.right, at.up) * tan(fov * degree / 4)));
}

static direction equirectangular(place at, double fov) {
    const double longitude = (at.across - 0.5) * fov * degree, latitude = (0.5 - at.down) * M_PI;

    return (direction){cos(latitude) * sin(longitude), sin(latitude),
                       cos(latitude) * cos(longitude)};
}

static direction cube(place at, double fov) {
    /* For each face, where its centre, its right and its top are: to the right, up and ahead. */
    static const double faces[6][3][3] = {
        {{1, 0, 0}, {0, 0, -1}, {0, 1, 0}}, {{-1, 0, 0}, {0, 0, 1}, {0, 1, 0}},
        {{0, 1, 0}, {-1, 0, 0}, {0, 0, 1}}, {{0, -1, 0}, {-1, 0, 0}, {0, 0, -1}},
        {{0, 0, 1}, {1, 0, 0}, {0, 1, 0}},  {{0, 0, -1}, {-1, 0, 0}, {0, 1, 0}}};
    const double column = 3 * at.across, row = 2 * at.down;
    const int face = (int)column + 3 * (int)row;
    double ray[3];

    (void)fov;
    for (int i = 0; i < 3; i++)
        ray[i] = faces[face][0][i] + (2 * fmod(column, 1) - 1) * faces[face][1][i] +
                 (1 - 2 * fmod(row, 1)) * faces[face][2][i];
    return (direction){ray[0], ray[1], ray[2]};
}

static void draw(const picture *image, projection *project, double fov, pose camera) {
    const fwr_format *format = &image->format;

    for (int channel = 0; channel < picture_channels(image); channel++) {
        for (int y = 0; y < picture_height(image, channel); y++) {
            for (int x = 0; x < picture_width(image, channel); x++) {
                const double across = picture_coordinate(format, channel, 0, x) / format->width;
                const double down = picture_coordinate(format, channel, 1, y) / format->height;
                const place at = {across, down, 2 * across - 1,
                                  (1 - 2 * down) * format->height / format->width};

                *picture_at(image, channel, x, y) = colour(camera, project(at, fov), channel);
            }
        }
    }
}

void globe_photograph(const picture *image, bool fisheye, double fov, pose lens) {
    draw(image, fisheye ? equidistant : rectilinear, fov, lens);
}

picture globe_view(const picture *like, fwr_projection kind, double fov, pose view) {
    static projection *const projections[] = {[FWR_PROJECTION_EQUIRECT] = equirectangular,
                                              [FWR_PROJECTION_CUBEMAP] = cube,
                                              [FWR_PROJECTION_RECTILINEAR] = rectilinear,
                                              [FWR_PROJECTION_STEREOGRAPHIC] = stereographic};
    const fwr_format *format = &like->format;
    const picture image =
        picture_create(format->width, format->height, format->pixel, &format->color);

    draw(&image, projections[kind], fov ? fov : 360, view);
    return image;
}

picture globe_panorama(const picture *like, pose view) {
    return globe_view(like, FWR_PROJECTION_EQUIRECT, 0, view);
}
