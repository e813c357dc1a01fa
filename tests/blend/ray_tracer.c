/* Traces rays through a small world. It shares no code with the lens model. */
#include "blend/ray_tracer.h"

#include "base/arith.h"

#include <math.h>

static const double degree = M_PI / 180;

static double dot(vector a, vector b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static vector along(vector from, double distance, vector direction) {
    return (vector){from.x + distance * direction.x, from.y + distance * direction.y,
                    from.z + distance * direction.z};
}

static vector scaled(vector v, double factor) {
    return along((vector){0}, factor, v);
}

static vector unit(vector v) {
    return scaled(v, 1 / sqrt(dot(v, v)));
}

vector direction_of(double longitude, double latitude) {
    return (vector){cos(latitude * degree) * sin(longitude * degree), sin(latitude * degree),
                    cos(latitude * degree) * cos(longitude * degree)};
}

vector pixel_direction(const picture *panorama, int x, int y) {
    const double pitch = 180.0 / panorama->format.height;

    return direction_of((x + 0.5) * pitch - 180, 90 - (y + 0.5) * pitch);
}

double degrees_between(vector a, vector b) {
    return acos(fmin(dot(unit(a), unit(b)), 1)) / degree;
}

/* Much like a sine of `turns` periods, but cheap, and the same with every C library. */
static double wave(double turns) {
    const double x = 2 * (turns + 1024 - (int)(turns + 1024)) - 1;

    return 4 * x * (1 - fabs(x));
}

static rgb seen(const world *scene, vector from, vector d) {
    const vector to_ball = along(scene->ball, -1, from);
    const double ahead = dot(to_ball, d);
    const double inside = scene->radius * scene->radius - (dot(to_ball, to_ball) - ahead * ahead);

    if (scene->radius > 0 && ahead > 0 && inside > 0) {
        const vector p = along(scaled(to_ball, -1), ahead - sqrt(inside), d);
        const double checks = wave(11 * p.z + 3 * p.y) * wave(9 * p.y - 2 * p.z + 0.2);

        return (rgb){{205 + 35 * checks, 190 + 50 * checks, 70 + 40 * checks}};
    }

    const double coarse = wave(1.4 * d.x + 0.6 * d.y + 0.2) + wave(1.1 * d.z - 0.8 * d.y);
    const double fine = wave(7 * d.x + 5 * d.y - 4 * d.z) * wave(3 * d.x - 6 * d.y + 7 * d.z);
    if (scene->outdoors)
        return d.y > 0.2 ? (rgb){{55 - 30 * d.y, 125 - 55 * d.y, 185 - 55 * d.y}}
                         : (rgb){{130 + 20 * fine, 130 + 20 * fine, 130 + 20 * fine}};

    const double glare = fmax(-d.z - M_SQRT1_2, 0) / (1 - M_SQRT1_2);
    const double level = 120 + 25 * coarse + 16 * fine + scene->glare * glare;
    rgb colour = {{level + 22 * wave(d.y + d.z), level, level + 26 * wave(0.9 * d.x - d.z)}};

    for (int c = 0; c < 3 && scene->capped; c++)
        colour.c[c] = fmin(colour.c[c], 255);
    return colour;
}

typedef struct stand {
    const world *scene;
    const camera *lens;
    vector right, up, ahead;
    double half; /* pixels */
} stand;

/* A direction of the rig, once that has made a share of its turn; by the exponential's series. */
static vector turned(vector d, const fwr_rolling_shutter *turn, double share) {
    vector term = d;

    for (int n = 1; n <= 3 && (turn->yaw || turn->pitch || turn->roll); n++) {
        term = scaled((vector){turn->yaw * term.z + turn->roll * term.y,
                               turn->pitch * term.z - turn->roll * term.x,
                               -turn->yaw * term.x - turn->pitch * term.y},
                      share * degree / n);
        d = along(d, 1, term);
    }
    return d;
}

static rgb recorded(const stand *s, double x, double y) {
    const camera *lens = s->lens;
    const double u = x / s->half - 1, v = 1 - y / s->half, radius = sqrt(u * u + v * v) + 1e-12;
    const double angle = radius * lens->fov * degree / 2;

    if (!lens->fov)
        return seen(s->scene, (vector){0}, direction_of(90 * (u - 1), 90 * v));
    if (radius > 1.02)
        return (rgb){0};

    const double sine = sin(angle) / radius;
    const vector d =
        along(along(scaled(s->ahead, cos(angle)), sine * u, s->right), sine * v, s->up);
    const double kept = lens->vignetting ? pow(1 - lens->vignetting * pow(radius, 14), 1 / 2.2) : 1;
    rgb colour = seen(s->scene, scaled(s->ahead, lens->reach), turned(d, &lens->turn, -v / 2));
    for (int c = 0; c < 3; c++)
        colour.c[c] = colour.c[c] * kept * (1 - lens->loss.c[c]) + lens->flare * v;
    for (int c = 0; c < 3 && lens->veil; c++)
        colour.c[c] =
            255 * pow(pow(colour.c[c] / 255, 2.2) + lens->veil * exp(2 * (d.y - 1)), 1 / 2.2);
    return colour;
}

static double coded(rgb colour, fwr_pixel_format pixel, int channel) {
    const double luma = 0.2126 * colour.c[0] + 0.7152 * colour.c[1] + 0.0722 * colour.c[2];

    if (pixel == FWR_GRAY8)
        return luma;
    return channel == 0   ? 16 + luma * 219 / 255
           : channel == 1 ? 128 + (colour.c[2] - luma) / 1.8556 * 224 / 255
                          : 128 + (colour.c[0] - luma) / 1.5748 * 224 / 255;
}

static uint8_t rounded(double level) {
    return (uint8_t)(int)FWR_CLAMP(level + 0.5, 0, 255);
}

picture render(const world *scene, const camera *lens, int height, fwr_pixel_format pixel) {
    const picture image = picture_create(lens->fov ? height : 2 * height, height, pixel,
                                         &(fwr_color){.matrix = FWR_BT709});
    const stand s = {scene,
                     lens,
                     direction_of(lens->yaw + 90, 0),
                     direction_of(lens->yaw, lens->pitch + 90),
                     direction_of(lens->yaw, lens->pitch),
                     height / 2.0};

    for (int i = 0; pixel == FWR_RGB24 && i < image.format.width * height; i++) {
        const int x = i % image.format.width, y = i / image.format.width;
        const rgb colour = recorded(&s, x + 0.5, y + 0.5);

        for (int c = 0; c < 3; c++)
            image.data[3 * i + c] = rounded(colour.c[c]);
    }
    for (int c = 0; pixel != FWR_RGB24 && c < picture_channels(&image); c++) {
        const int width = picture_width(&image, c), rows = picture_height(&image, c);

        for (int y = 0; y < rows; y++) {
            for (int x = 0; x < width; x++)
                *picture_at(&image, c, x, y) =
                    rounded(coded(recorded(&s, picture_coordinate(&image.format, c, 0, x),
                                           picture_coordinate(&image.format, c, 1, y)),
                                  pixel, c));
        }
    }
    return image;
}

const char *rig_text(const camera *lenses, int count, int side, int width,
                     const char *const *light) {
    const char *text = test_text("p f2 w%d h%d v360 E0 n\"TIFF_m\"\nm i5\n", width, width / 2);

    for (int i = 0; i < count; i++)
        text = test_text("%si w%d h%d f2 v%g y%g p%g r0 S0,%d,0,%d %s n\"%d.ppm\"\n", text, side,
                         side, lenses[i].fov, lenses[i].yaw, lenses[i].pitch, side, side,
                         light ? light[i] : "", i);
    return text;
}

rgb pixel_at(const picture *image, int x, int y) {
    const fwr_pixel_layout *layout = fwr_layout_of(image->format.pixel);
    const double first = *picture_at(image, 0, x, y);

    if (image->format.pixel == FWR_GRAY8)
        return (rgb){{first, first, first}};

    const int cx = x >> layout->chroma_shift_x, cy = y >> layout->chroma_shift_y;
    const double second = *picture_at(image, 1, cx, cy), third = *picture_at(image, 2, cx, cy);
    if (layout->rgb)
        return (rgb){{first, second, third}};

    const double luma = (first - 16) * 255 / 219;
    const double u = (second - 128) * 255 / 224, v = (third - 128) * 255 / 224;
    return (rgb){{luma + 1.5748 * v, luma - 0.1873 * u - 0.4681 * v, luma + 1.8556 * u}};
}

static rgb pixel_towards(const picture *panorama, vector d) {
    const int width = panorama->format.width, height = panorama->format.height;
    const int x = (int)((atan2(d.x, d.z) / M_PI + 1) / 2 * width);
    const int y = (int)((0.5 - asin(unit(d).y) / M_PI) * height);

    return pixel_at(panorama, x % width, FWR_MIN(y, height - 1));
}

double step_at(const picture *panorama, const picture *truth, vector point, vector first,
               vector second) {
    enum {
        TAPS = 10
    };
    const vector p = unit(point), n = unit(along(second, -1, first));
    const vector t = {p.y * n.z - p.z * n.y, p.z * n.x - p.x * n.z, p.x * n.y - p.y * n.x};
    rgb sum = {0};

    for (int i = 0; i < 2 * TAPS * TAPS; i++) {
        const int side = i % 2 ? 1 : -1, column = i / 2 % TAPS, row = i / 2 / TAPS;
        const double across = side * (3 + (2 * column + 1.0) / TAPS) * degree;
        const vector d = along(along(p, tan(across), n), ((2 * row + 1.0) / TAPS - 1) * degree, t);
        const rgb ours = pixel_towards(panorama, d);
        const rgb known = truth ? pixel_towards(truth, d) : (rgb){0};

        for (int c = 0; c < 3; c++)
            sum.c[c] += side * (ours.c[c] - known.c[c]) / (TAPS * TAPS);
    }
    return fmax(fabs(sum.c[0]), fmax(fabs(sum.c[1]), fabs(sum.c[2])));
}

double worst_step(const picture *panorama, const picture *truth, int from, int to) {
    double worst = 0;

    for (int angle = from; angle <= to; angle += 2)
        worst = fmax(worst, step_at(panorama, truth, direction_of(-90, angle), direction_of(0, 0),
                                    direction_of(180, 0)));
    return worst;
}

double error_around(const picture *a, const picture *b, vector centre, double degrees) {
    const double least = cos(degrees * degree) * sqrt(dot(centre, centre));
    double sum = 0, count = 0;

    for (int y = 0; y < a->format.height; y++) {
        for (int x = 0; x < a->format.width; x++) {
            if (degrees < 180 && dot(pixel_direction(a, x, y), centre) < least)
                continue;

            const rgb first = pixel_at(a, x, y), second = pixel_at(b, x, y);
            for (int c = 0; c < 3; c++)
                sum += (first.c[c] - second.c[c]) * (first.c[c] - second.c[c]);
            count += 3;
        }
    }
    return sqrt(sum / count);
}

stitch_session session_start(const picture *like, int count, const fwr_stitch_params *params) {
    const fwr_format *format = &like->format;
    stitch_session t = {.pipeline = fwr_pipeline_create(test_device(), NULL), .count = count};

    for (int i = 0; i < count; i++)
        t.lenses[i] = fwr_add_input(
            t.pipeline, fwr_input_params(.width = format->width, .height = format->height,
                                         .format = format->pixel, .color = format->color,
                                         .frame_rate = {30, 1}, .time_base = {1, 30}));
    t.output =
        fwr_add_output(t.pipeline, fwr_add_stitch(t.pipeline, t.lenses, count, params), NULL);
    start_pipeline(t.pipeline);
    return t;
}

picture session_frame(stitch_session *t, const picture *images) {
    for (int i = 0; i < t->count; i++)
        assert_ok(fwr_push(t->lenses[i], &(fwr_image){.data = {images[i].data}, .pts = t->time},
                           FWR_SECONDS(100)));
    t->time++;
    return pull_picture(t->output);
}

void session_end(stitch_session *t) {
    assert_ok(fwr_pipeline_finish(t->pipeline, FWR_SECONDS(100)));
    fwr_pipeline_destroy(t->pipeline);
}
