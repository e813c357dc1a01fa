/* Stitching workloads on real footage, with the default blend and exposure. No formula gives their
 * result, so it is held against the CPU device's. */
#include "clip.h"
#include "ffmpeg.h"
#include "workload.h"

#include <math.h>
#include <stdlib.h>

/* The stream's frame has been smoothed over others, and the reference is stitched alone. Another
 * variant of it would reach 34 dB at best. */
#define SAME_STITCH ((tolerance){.min_psnr = 36, .max_error = 255})

static fwr_port *add_stitch(const workload *w, fwr_pipeline *pipeline, fwr_port *const *inputs) {
    const footage_plan *plan = &w->footage;

    return fwr_add_stitch(pipeline, (fwr_port *[]){inputs[0], inputs[0]}, 2,
                          fwr_stitch_params(.rig = w->rig, .width = w->result.width,
                                            .height = w->result.height, .format = plan->format,
                                            .interpolation = plan->interpolation,
                                            .moving = plan->moving,
                                            .projection = plan->flat ? FWR_PROJECTION_RECTILINEAR
                                                                     : FWR_PROJECTION_EQUIRECT));
}

/* As a camera in the hand: tilted, shaking by degrees, and turning by two while it is read out. A
 * flat view looks across a seam. */
static void move(const workload *w, fwr_frame *frame, fwr_port *stitcher, int variant) {
    const double phase = 2.4 * variant;

    BENCH_OK(fwr_frame_set_view(frame, stitcher,
                                &(fwr_view){.yaw = 90 * w->footage.flat + 3 * sin(phase),
                                            .pitch = 20 + 3 * cos(phase),
                                            .roll = 15 + 2 * sin(2 * phase)}));
    BENCH_OK(fwr_frame_set_rolling_shutter(
        frame, stitcher, &(fwr_rolling_shutter){2 * cos(phase), 0.2, 0.2 * sin(phase)}));
}

static void stitch_on_cpu(const workload *w, int variant, const picture *result) {
    const picture *lenses = &w->inputs[0];
    picture input = picture_like(lenses);
    fwr_device *device = bench_open(fwr_device_params(.kind = FWR_DEVICE_CPU));
    fwr_pipeline *pipeline = fwr_pipeline_create(device, fwr_pipeline_params(.depth = 1));
    fwr_port *port =
        fwr_add_input(pipeline, fwr_input_params(.width = lenses->width, .height = lenses->height,
                                                 .format = lenses->format));
    fwr_port *stitcher = add_stitch(w, pipeline, &port),
             *output = fwr_add_output(pipeline, stitcher, NULL);
    fwr_frame *frame;

    bench_start(pipeline);
    picture_write_variant(lenses, variant, input.pixels);
    BENCH_OK(fwr_borrow(port, BENCH_TIMEOUT, &frame));
    picture_store(&input, fwr_frame_image(frame), FWR_MEMORY_HOST);
    if (w->aim)
        w->aim(w, frame, stitcher, variant);
    BENCH_OK(fwr_submit(frame));
    BENCH_OK(fwr_pull_into(output, &(fwr_image){.data = {result->pixels}}, BENCH_TIMEOUT));
    fwr_pipeline_destroy(pipeline);
    fwr_device_close(device);
    picture_free(&input);
}

static void expect_as_on_cpu(const workload *w, int variant, const uint8_t *got, const char *who) {
    picture expected = picture_like(&w->result);

    stitch_on_cpu(w, variant, &expected);
    picture_expect(&expected, 0, got, SAME_STITCH, who);
    picture_free(&expected);
}

workload workload_footage(const footage_plan *plan) {
    const int width = 2 * plan->lens_side, height = plan->lens_side;
    char *video = clip_sample_path("dual.mp4"), *rig = clip_sample_path("dual.pto");
    workload w = {.footage = *plan,
                  .input_count = 1,
                  .inputs = {picture_create(plan->format, width, height)},
                  .result = plan->flat ? picture_create(plan->format, 1920, 1080)
                                       : picture_create(plan->format, width, height),
                  .build = add_stitch,
                  .aim = plan->moving ? move : NULL,
                  .expect = expect_as_on_cpu};
    const picture *lenses = &w.inputs[0];

    ffmpeg_read(PROCESS_ARGS("-i", video, "-vf", bench_text("scale=%d:%d", width, height),
                             "-pix_fmt",
                             plan->format == FWR_P010   ? "p010le"
                             : plan->format == FWR_NV12 ? "nv12"
                                                        : "yuv420p"),
                lenses);

    /* Leaves headroom for the brightest variant. Of 16 bits, the second byte is the high one. */
    const int step = plan->format == FWR_P010 ? 2 : 1,
              most = 250 - PICTURE_VARIANTS * PICTURE_VARIANT_STEP;
    for (size_t i = (size_t)step - 1; i < lenses->size; i += (size_t)step)
        lenses->pixels[i] = lenses->pixels[i] < most ? lenses->pixels[i] : (uint8_t)most;

    BENCH_OK(fwr_rig_load(rig, NULL, &w.rig));
    free(video);
    free(rig);
    return w;
}
