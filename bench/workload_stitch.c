/* Stitching workloads: fisheye images of a patterned sphere, and the panorama that they must give.
 *
 * The geometry here is independent of the library's, so the two check each other. */
#include "workload.h"

#include <math.h>
#include <stdlib.h>

#define PI 3.14159265f
#define RADIANS (PI / 180)
#define SIX_LENS_FOV 110

/* Right, up and forward. */
typedef struct direction {
    float x, y, z;
} direction;

/* An equidistant fisheye that fills a square; in degrees. */
typedef struct lens {
    float fov, yaw, pitch;
} lens;

typedef struct point {
    float x, y;
} point;

/* In luma pixels from the corner. Chroma sits on the left column, between the rows. */
static point sample_position(bool chroma, int column, int row) {
    return chroma ? (point){2.0f * column + 0.5f, 2.0f * row + 1}
                  : (point){column + 0.5f, row + 0.5f};
}

static direction panorama_ray(point at, int height) {
    const float longitude = (at.x / height - 1) * PI, latitude = (0.5f - at.y / height) * PI;

    return (direction){cosf(latitude) * sinf(longitude), sinf(latitude),
                       cosf(latitude) * cosf(longitude)};
}

typedef struct render_args {
    picture *canvas;
    const lens *lenses;    /* side by side; NULL for the panorama */
    point rotations[2][2]; /* the cosine and sine of each one's yaw and pitch */
    float detail;          /* radians of the finest wave per radian of the sphere */
} render_args;

static direction lens_ray(const render_args *p, point at) {
    const int side = p->canvas->height, index = (int)at.x / side;
    const float scale = p->lenses[index].fov * RADIANS / side;
    const float u = (at.x - (index + 0.5f) * side) * scale, v = (0.5f * side - at.y) * scale;
    const float angle = sqrtf(u * u + v * v), shrink = sinf(angle) / angle, forward = cosf(angle);
    const point yaw = p->rotations[index][0], pitch = p->rotations[index][1];
    const float x = u * shrink, y = v * shrink, z = forward * pitch.x - y * pitch.y;

    return (direction){x * yaw.x + z * yaw.y, y * pitch.x + forward * pitch.y,
                       z * yaw.x - x * yaw.y};
}

static direction direction_at(const render_args *p, point at) {
    return p->lenses ? lens_ray(p, at) : panorama_ray(at, p->canvas->height);
}

/* Leaves headroom for the brightest variant. */
static uint8_t pattern(float coarse, float fine) {
    return (uint8_t)(110.5f + 45 * coarse + 40 * sinf(fine));
}

static void render_row(void *state, int row) {
    const render_args *p = state;
    const picture *canvas = p->canvas;
    const int step = canvas->format == FWR_NV12 ? 2 : 1;
    plane planes[3];

    picture_planes(canvas, planes);
    for (int column = 0; column < canvas->width; column++) {
        const direction d = direction_at(p, sample_position(false, column, row));

        canvas->pixels[(size_t)row * canvas->width + column] =
            pattern(d.y, p->detail * (0.6f * d.x + 0.48f * d.y + 0.64f * d.z));
    }
    if (row % 2)
        return;

    uint8_t *u = canvas->pixels + planes[1].offset + (size_t)(row / 2) * planes[1].row_bytes;
    uint8_t *v = u + (step == 2 ? 1 : planes[2].offset - planes[1].offset);
    for (int column = 0; column < canvas->width / 2; column++) {
        const direction d = direction_at(p, sample_position(true, column, row / 2));

        u[column * step] = pattern(d.x, p->detail / 4 * d.y);
        v[column * step] = pattern(d.z, p->detail / 4 * d.x);
    }
}

/* The finest wave is some 30 pixels of the panorama long, so half a pixel's shift is noticed. */
static picture render(fwr_pixel_format format, int side, const lens *lenses, int count,
                      int panorama_height) {
    picture canvas = picture_create(format, count * side, side);
    render_args p = {.canvas = &canvas, .lenses = lenses, .detail = panorama_height / 15.0f};

    for (int i = 0; lenses && i < count; i++) {
        p.rotations[i][0] = (point){cosf(lenses[i].yaw * RADIANS), sinf(lenses[i].yaw * RADIANS)};
        p.rotations[i][1] =
            (point){cosf(lenses[i].pitch * RADIANS), sinf(lenses[i].pitch * RADIANS)};
    }
    bench_parallel_for(side, render_row, &p);
    return canvas;
}

static fwr_port *add_stitch(const workload *w, fwr_pipeline *pipeline, fwr_port *const *inputs) {
    const int count = fwr_rig_lens_count(w->rig);
    fwr_port *lenses[WORKLOAD_MAX_INPUTS];

    for (int i = 0; i < count; i++)
        lenses[i] = inputs[i % w->input_count];
    return fwr_add_stitch(
        pipeline, lenses, count,
        fwr_stitch_params(.rig = w->rig,
                          .blend = w->multiband ? FWR_BLEND_MULTIBAND : FWR_BLEND_FEATHER,
                          .exposure = w->multiband ? FWR_EXPOSURE_AUTO : FWR_EXPOSURE_OFF));
}

static void expect_panorama(const workload *w, int variant, const uint8_t *got, const char *who) {
    picture_expect(&w->result, variant, got, (tolerance){.min_psnr = 46, .max_error = 6}, who);
}

static workload stitch_workload(fwr_pixel_format format, int height, int input_count) {
    return (workload){.input_count = input_count,
                      .result = render(format, height, NULL, 2, height),
                      .build = add_stitch,
                      .expect = expect_panorama};
}

workload workload_two_lenses(fwr_pixel_format format, int side) {
    static const lens lenses[] = {{DUAL_FISHEYE_FOV, 0, 0}, {DUAL_FISHEYE_FOV, 180, 0}};
    workload w = stitch_workload(format, side, 1);

    w.inputs[0] = render(format, side, lenses, 2, side);
    BENCH_OK(fwr_rig_dual_fisheye(
        fwr_dual_fisheye_params(.fov = DUAL_FISHEYE_FOV, .width = 2 * side, .height = side),
        &w.rig));
    return w;
}

workload workload_six_lenses(fwr_pixel_format format, int height) {
    static const lens lenses[] = {
        {SIX_LENS_FOV, 0, 0},   {SIX_LENS_FOV, 90, 0}, {SIX_LENS_FOV, 180, 0},
        {SIX_LENS_FOV, -90, 0}, {SIX_LENS_FOV, 0, 90}, {SIX_LENS_FOV, 0, -90},
    };
    const int side = 64 * (int)lround(height / sqrt(3) / 64);
    workload w = stitch_workload(format, height, BENCH_COUNT(lenses));
    char *text = bench_text("p f2 w%d h%d v360\n", 2 * height, height);

    for (int i = 0; i < w.input_count; i++) {
        char *longer = bench_text("%si w%d h%d f3 v%g y%g p%g r0\n", text, side, side,
                                  lenses[i].fov, lenses[i].yaw, lenses[i].pitch);

        free(text);
        text = longer;
        w.inputs[i] = render(format, side, &lenses[i], 1, height);
    }
    BENCH_OK(fwr_rig_parse(text, NULL, &w.rig));
    free(text);
    return w;
}

typedef struct map_args {
    int side;
    bool chroma;
    float *x, *y;
} map_args;

static void map_row(void *state, int row) {
    const map_args *m = state;
    const int step = m->chroma ? 2 : 1, width = 2 * m->side / step;
    const point first = sample_position(m->chroma, 0, 0);

    for (int column = 0; column < width; column++) {
        const direction d = panorama_ray(sample_position(m->chroma, column, row), m->side);
        const bool back = d.z < 0;
        const float off_axis = sqrtf(d.x * d.x + d.y * d.y);
        const float scale =
            atan2f(off_axis, fabsf(d.z)) / off_axis * m->side / (DUAL_FISHEYE_FOV * RADIANS);
        const point at = {(back + 0.5f) * m->side + (back ? -d.x : d.x) * scale,
                          0.5f * m->side - d.y * scale};

        m->x[(size_t)row * width + column] = (at.x - first.x) / step;
        m->y[(size_t)row * width + column] = (at.y - first.y) / step;
    }
}

void workload_two_lens_maps(int side, bool chroma, float *x, float *y) {
    bench_parallel_for(chroma ? side / 2 : side, map_row, &(map_args){side, chroma, x, y});
}
