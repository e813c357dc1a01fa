/* demo-render OUTPUT renders the scene as a 360-degree camera would: two fisheyes of 195 degrees,
 * back to back, recorded side by side. */
#include "scene.h"

#include <frameweir/frameweir.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 1024, /* of one lens */
    WIDTH = 2 * SIDE,
    FRAMES = 90,
};

#define RADIANS_PER_PIXEL (195 * (float)M_PI / 180 / SIDE)

/* What does not change between frames. */
typedef struct pixel {
    vec3 direction, backdrop;
    uint8_t bytes[3];
    bool in_circle; /* inside a lens's circle */
} pixel;

/* `x` and `y` are pixels from the centre of the lens. */
static vec3 direction_of(int lens, float x, float y) {
    const float radius = hypotf(x, y), angle = radius * RADIANS_PER_PIXEL;
    const float across = sinf(angle) / radius, ahead = lens == 0 ? 1.0F : -1.0F;

    return (vec3){ahead * x * across, -y * across, ahead * cosf(angle)};
}

static void to_bytes(vec3 color, uint8_t *bytes) {
    const float channels[] = {color.x, color.y, color.z};

    for (int i = 0; i < 3; i++)
        bytes[i] = (uint8_t)lroundf(255 * powf(fminf(fmaxf(channels[i], 0), 1), 1 / 2.2F));
}

static void prepare_pixel(pixel *p, int column, int row) {
    const int lens = column / SIDE;
    const float x = (float)(column % SIDE) - (SIDE - 1) / 2.0F, y = (float)row - (SIDE - 1) / 2.0F;

    p->in_circle = hypotf(x, y) < SIDE / 2.0F;
    if (!p->in_circle)
        return;

    p->direction = direction_of(lens, x, y);
    for (int i = 0; i < 4; i++) {
        const vec3 seen = scene_backdrop(
            direction_of(lens, x + (i & 1 ? 0.25F : -0.25F), y + (i & 2 ? 0.25F : -0.25F)));

        p->backdrop.x += seen.x / 4;
        p->backdrop.y += seen.y / 4;
        p->backdrop.z += seen.z / 4;
    }
    to_bytes(p->backdrop, p->bytes);
}

static void draw(const pixel *pixels, int frame, const fwr_image *image) {
    scene_ball balls[SCENE_BALLS];

    scene_place_balls((float)frame / FRAMES, balls);
    for (int row = 0; row < SIDE; row++) {
        uint8_t *bytes = (uint8_t *)image->data[0] + row * image->stride[0];

        for (int column = 0; column < WIDTH; column++, pixels++, bytes += 3) {
            vec3 color = pixels->backdrop;

            for (int i = 0; i < 3; i++)
                bytes[i] = pixels->bytes[i];
            if (pixels->in_circle &&
                scene_draw_balls(balls, pixels->direction, RADIANS_PER_PIXEL, &color))
                to_bytes(color, bytes);
        }
    }
}

static fwr_status render_clip(fwr_pipeline *pipeline, pixel *pixels, const char *output) {
    fwr_port *camera = fwr_add_input(
        pipeline, fwr_input_params(.width = WIDTH, .height = SIDE, .format = FWR_RGB24));

    fwr_add_encoder(pipeline, camera, fwr_encoder_params(.url = output, .overwrite = true));
    fwr_status status = fwr_pipeline_start(pipeline);

    for (int i = 0; status == FWR_OK && i < WIDTH * SIDE; i++)
        prepare_pixel(&pixels[i], i % WIDTH, i / WIDTH);
    for (int i = 0; status == FWR_OK && i < FRAMES; i++) {
        fwr_frame *frame;

        status = fwr_borrow(camera, FWR_FOREVER, &frame);
        if (status == FWR_OK) {
            draw(pixels, i, fwr_frame_image(frame));
            status = fwr_submit(frame);
        }
    }
    return status == FWR_OK ? fwr_pipeline_finish(pipeline, FWR_FOREVER) : status;
}

int main(int argc, char **argv) {
    fwr_device *device;

    if (argc != 2) {
        fputs("Usage: demo-render OUTPUT\n", stderr);
        return 2;
    }
    if (fwr_device_open(fwr_device_params(.kind = FWR_DEVICE_CPU), &device) != FWR_OK) {
        fprintf(stderr, "demo-render: %s\n", fwr_last_error());
        return 1;
    }

    pixel *pixels = calloc((size_t)WIDTH * SIDE, sizeof *pixels);
    fwr_pipeline *pipeline = fwr_pipeline_create(device, NULL);
    const bool ready = pixels && pipeline;
    const bool done = ready && render_clip(pipeline, pixels, argv[1]) == FWR_OK;

    if (!done)
        fprintf(stderr, "demo-render: %s\n", ready ? fwr_last_error() : "out of memory");
    fwr_pipeline_destroy(pipeline);
    fwr_device_close(device);
    free(pixels);
    return done ? 0 : 1;
}
