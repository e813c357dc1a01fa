/* The stitch stage on the CUDA device: its textures, and the launch that paints a picture. */
#include "base/error.h"
#include "stages/stitch/warp/paint.h"
#include "stages/stitch/warp/stitcher.h"

#include <stdlib.h>
#include <string.h>

extern const unsigned char fwr_stitch_paint_kernels[];

_Static_assert(sizeof(fwr_paint_args) <= FWR_LAUNCH_ARGS_SIZE, "the arguments fit a launch");

/* The first lens that reads the same pool as `lens`. */
static int first_reader(const fwr_stage_setup *setup, int lens) {
    int first = 0;

    while (setup->inputs[first] != setup->inputs[lens])
        first++;
    return first;
}

static fwr_status make_textures(fwr_device *device, const fwr_pool *pool, uint64_t (*textures)[3]) {
    const fwr_pixel_layout *layout = fwr_layout_of(pool->format.pixel);

    for (int slot = 0; slot < pool->count; slot++) {
        const fwr_image *image = &pool->frames[slot].image;

        for (int plane = 0; plane < layout->planes; plane++) {
            const fwr_texture_desc desc = {.data = image->data[plane],
                                           .stride = (size_t)image->stride[plane],
                                           .width = fwr_plane_width(&pool->format, plane),
                                           .height = fwr_plane_height(&pool->format, plane),
                                           .channels = layout->plane[plane].element_bytes,
                                           .channel_bytes = 1};

            FWR_TRY(device->ops->texture_create(device, &desc, &textures[slot][plane]));
        }
    }
    return FWR_OK;
}

fwr_status fwr_stitch_cuda_prepare(fwr_stitcher *stitcher, const fwr_stage_setup *setup) {
    static const char *const kernels[2][2] = {
        {"fwr_paint_planar_to_planar", "fwr_paint_planar_to_nv12"},
        {"fwr_paint_nv12_to_planar", "fwr_paint_nv12_to_nv12"}};
    fwr_device *device = stitcher->stage.device;
    const char *kernel =
        kernels[stitcher->source_pixel == FWR_NV12][stitcher->stage.video.format.pixel == FWR_NV12];
    int slots = setup->inputs[0]->count;

    FWR_TRY(device->ops->module_load(device, fwr_stitch_paint_kernels, &stitcher->module));
    FWR_TRY(device->ops->function_get(device, stitcher->module, kernel, &stitcher->paint));

    for (int lens = 1; lens < setup->input_count; lens++) {
        const int first = first_reader(setup, lens);

        stitcher->first_slot[lens] = first < lens ? stitcher->first_slot[first] : slots;
        slots += first < lens ? 0 : setup->inputs[lens]->count;
    }
    stitcher->textures = calloc((size_t)slots, sizeof *stitcher->textures);
    if (!stitcher->textures)
        return fwr_out_of_memory();
    stitcher->slots = slots;

    for (int lens = 0; lens < setup->input_count; lens++) {
        if (first_reader(setup, lens) == lens)
            FWR_TRY(make_textures(device, setup->inputs[lens],
                                  stitcher->textures + stitcher->first_slot[lens]));
    }
    return FWR_OK;
}

static fwr_paint_source source_of(const fwr_stitcher *stitcher, int lens, const fwr_frame *frame) {
    const fwr_image *image = &frame->image;
    fwr_paint_source source = {.luma = image->data[0],
                               .strides = {(uint32_t)image->stride[0], (uint32_t)image->stride[1]}};

    memcpy(source.textures, stitcher->textures[stitcher->first_slot[lens] + frame->slot],
           sizeof source.textures);
    for (int plane = 1; plane < fwr_layout_of(image->format)->planes; plane++)
        source.chroma[plane - 1] = (uint32_t)((const uint8_t *)image->data[plane] - source.luma);
    return source;
}

void fwr_stitch_cuda_record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches) {
    const fwr_stitcher *stitcher = (const fwr_stitcher *)stage;
    fwr_paint_args args;

    memset(&args, 0, sizeof args);
    args.warp = stitcher->warp;
    args.hints = stitcher->hints;
    args.tile_count = stitcher->geometry.tile_count;
    memcpy(args.grid, stitcher->geometry.grid, sizeof args.grid);
    args.black = fwr_stitch_black(stitcher, 0);
    for (int plane = 0; plane < FWR_COUNT(args.planes); plane++) {
        args.planes[plane] = step->output->image.data[plane];
        args.strides[plane] = (int)step->output->image.stride[plane];
    }
    for (int lens = 0; lens < step->input_count; lens++)
        args.sources[lens] = source_of(stitcher, lens, step->inputs[lens]);

    launches[0] = (fwr_launch){.function = stitcher->paint,
                               .grid = {FWR_DIV_UP(args.tile_count, FWR_PAINT_TILES), 1, 1},
                               .block = {FWR_PAINT_THREADS, FWR_PAINT_TILES, 1},
                               .args_size = sizeof args};
    memcpy(launches[0].args, &args, sizeof args);
}

void fwr_stitch_cuda_release(fwr_stitcher *stitcher) {
    fwr_device *device = stitcher->stage.device;

    for (int slot = 0; slot < stitcher->slots; slot++) {
        for (int plane = 0; plane < 3 && stitcher->textures[slot][plane]; plane++)
            device->ops->texture_destroy(device, stitcher->textures[slot][plane]);
    }
    free(stitcher->textures);
    if (stitcher->hints)
        device->ops->free(device, FWR_MEMORY_DEVICE, stitcher->hints);
    if (stitcher->module)
        device->ops->module_unload(device, stitcher->module);
}
