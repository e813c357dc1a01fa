/* Creates, prepares and frees the stitch stage, for either device. */
#include "stages/stitch/warp/stitch.h"

#include "base/error.h"
#include "stages/filter/filter.h"
#include "stages/stitch/warp/stitcher.h"

#include <stdlib.h>

bool fwr_stitch_supports(fwr_pixel_format pixel) {
    return pixel == FWR_NV12 || pixel == FWR_I420 || pixel == FWR_I422 || pixel == FWR_I444 ||
           pixel == FWR_GRAY8;
}

static fwr_sampling chroma_of(const fwr_format *format) {
    const fwr_pixel_layout *layout = fwr_layout_of(format->pixel);
    const fwr_grid columns = fwr_chroma_columns(format), rows = fwr_chroma_rows(format);

    if (layout->planes == 1)
        return (fwr_sampling){0};
    return (fwr_sampling){.step_x = 1 << columns.shift,
                          .step_y = 1 << rows.shift,
                          .origin = {columns.offset + 0.5, rows.offset + 0.5}};
}

static fwr_sphere sphere_of(const fwr_window *window) {
    if (window->projection != FWR_PROJECTION_EQUIRECT)
        return (fwr_sphere){0};

    const int width = FWR_MAX((int)fmin(round(2 * FWR_PI / window->step_x), 1e9), window->width);
    const int height = FWR_MAX((int)fmin(round(FWR_PI / window->step_y), 1e9), window->height);
    const double left = round(width / 2.0 + window->left / window->step_x);
    const double top = round(height / 2.0 + window->top / window->step_y);

    return (fwr_sphere){width, height, (int)FWR_CLAMP(left, 0, width - window->width),
                        (int)FWR_CLAMP(top, 0, height - window->height)};
}

static fwr_status prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    fwr_stitcher *stitcher = (fwr_stitcher *)stage;

    FWR_TRY(fwr_stitch_build(stitcher));
    return fwr_device_is_cuda(stage->device) ? fwr_stitch_cuda_prepare(stitcher, setup)
                                             : fwr_stitch_cpu_prepare(stitcher, setup);
}

static void destroy(fwr_stage *stage) {
    fwr_stitcher *stitcher = (fwr_stitcher *)stage;

    fwr_stitch_cuda_release(stitcher);
    if (stitcher->warp)
        stage->device->ops->free(stage->device, FWR_MEMORY_DEVICE, stitcher->warp);
    fwr_geometry_destroy(&stitcher->geometry);
    free(stitcher->scratch);
    free(stitcher);
}

static const fwr_stage_ops stitch_ops = {
    .prepare = prepare,
    .run = fwr_stitch_cpu_run,
    .record = fwr_stitch_cuda_record,
    .destroy = destroy,
};

fwr_status fwr_stitch_create(fwr_device *device, const fwr_stitch_desc *desc, fwr_stage **stage) {
    fwr_video video = *desc->source;

    video.format.width = desc->window.width;
    video.format.height = desc->window.height;
    video.format.pixel = desc->pixel;
    FWR_TRY(fwr_format_complete(&video.format));
    video.pixel_aspect = (fwr_rational){0};
    video.sphere = sphere_of(&desc->window);
    video.cubemap = desc->window.projection == FWR_PROJECTION_CUBEMAP;
    video.upright = video.stitched = true;

    fwr_stitcher *stitcher = calloc(1, sizeof *stitcher);
    if (!stitcher)
        return fwr_out_of_memory();
    stitcher->stage = (fwr_stage){.ops = &stitch_ops,
                                  .kind = FWR_STAGE_KERNEL,
                                  .name = "stitch",
                                  .device = device,
                                  .video = video,
                                  .memory = FWR_MEMORY_DEVICE,
                                  .pure = true,
                                  .launches = 1};
    stitcher->source_pixel = desc->source->format.pixel;

    const fwr_geometry_params params = {.rig = desc->rig,
                                        .window = desc->window,
                                        .source_chroma = chroma_of(&desc->source->format),
                                        .picture_chroma = chroma_of(&video.format),
                                        .yaw = desc->yaw,
                                        .pitch = desc->pitch,
                                        .roll = desc->roll,
                                        .filter_margin = desc->filter_margin,
                                        .feather = desc->feather};
    const fwr_status status = fwr_geometry_create(&params, &stitcher->geometry);
    if (status != FWR_OK) {
        destroy(&stitcher->stage);
        return status;
    }
    stitcher->stage.device_bytes = fwr_stitch_warp_bytes(&stitcher->geometry);
    *stage = &stitcher->stage;
    return FWR_OK;
}
