/* Workloads on noise, whose results are exact. */
#include "gpu.h"
#include "hash.h"
#include "workload.h"

#include <string.h>

/* The rounds of hash_pixel() that the host spends on one check. */
#define CHECKED_ROUNDS 8000000

static workload noise_workload(fwr_pixel_format format, int width, int height) {
    workload w = {.input_count = 1,
                  .inputs = {picture_create(format, width, height)},
                  .result = {.format = format, .width = width, .height = height}};

    picture_fill_noise(&w.inputs[0]);
    return w;
}

static fwr_port *add_hash_kernels(const workload *w, fwr_pipeline *pipeline,
                                  fwr_port *const *inputs) {
    fwr_port *port = inputs[0];

    for (int i = 0; i < w->kernels; i++)
        port = fwr_add_kernel(pipeline, port,
                              fwr_kernel_params(.name = "hash", .module = bench_kernels,
                                                .module_size = gpu_kernels_size(),
                                                .entry = "hash_stage", .values = &w->rounds,
                                                .values_size = sizeof w->rounds, .pure = true));
    return port;
}

/* The host cannot repeat all of a long kernel's work, so it then takes evenly spread pixels. */
static void expect_hashed(const workload *w, int variant, const uint8_t *got, const char *who) {
    const size_t pixels = w->inputs[0].size / 4;
    const int rounds = w->kernels * w->rounds;
    const size_t step = (pixels * (size_t)rounds / CHECKED_ROUNDS) | 1;
    size_t wrong = 0;

    for (size_t at = 0; at < pixels; at += step) {
        uint8_t bytes[4];
        unsigned pixel;

        for (int i = 0; i < 4; i++)
            bytes[i] = (uint8_t)(w->inputs[0].pixels[4 * at + i] + variant * PICTURE_VARIANT_STEP);
        memcpy(&pixel, bytes, sizeof pixel);
        pixel = hash_pixel(pixel, rounds);
        wrong += memcmp(&pixel, got + 4 * at, sizeof pixel) != 0;
    }
    bench_expect(wrong == 0, "%s has %zu wrong pixels among %zu", who, wrong,
                 (pixels + step - 1) / step);
}

workload workload_hash(int width, int height, int kernels, int rounds) {
    workload w = noise_workload(FWR_RGBA, width, height);

    w.kernels = kernels;
    w.rounds = rounds;
    w.build = add_hash_kernels;
    w.expect = expect_hashed;
    return w;
}

static fwr_port *add_flip(const workload *w, fwr_pipeline *pipeline, fwr_port *const *inputs) {
    (void)w;
    return fwr_add_flip(pipeline, inputs[0], fwr_flip_params(.direction = FWR_FLIP_VERTICAL));
}

static void expect_flipped(const workload *w, int variant, const uint8_t *got, const char *who) {
    picture_expect(&w->result, variant, got, PICTURE_EXACT, who);
}

workload workload_flip(int width, int height) {
    workload w = noise_workload(FWR_NV12, width, height);
    fwr_image upside_down = {0};
    plane planes[3];

    w.result = picture_like(&w.inputs[0]);
    for (int i = 0, count = picture_planes(&w.result, planes); i < count; i++) {
        upside_down.data[i] =
            w.result.pixels + planes[i].offset + (size_t)(planes[i].rows - 1) * planes[i].row_bytes;
        upside_down.stride[i] = -planes[i].row_bytes;
    }
    picture_store(&w.inputs[0], &upside_down, FWR_MEMORY_HOST);

    w.build = add_flip;
    w.expect = expect_flipped;
    return w;
}
