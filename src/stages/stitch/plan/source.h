/* Describes a lens's frame to the passes. */
#ifndef FWR_STAGES_STITCH_PLAN_SOURCE_H
#define FWR_STAGES_STITCH_PLAN_SOURCE_H

#include "frame/format.h"
#include "stages/stitch/plan/plan.h"

/* It has no textures yet. */
static inline fwr_source fwr_source_of_image(const fwr_image *image) {
    const fwr_format format = {
        .width = image->width, .height = image->height, .pixel = image->format};
    fwr_source source = {0};

    for (int i = 0; i < fwr_layout_of(format.pixel)->planes; i++)
        source.planes[i] = (fwr_source_plane){.data = image->data[i],
                                              .stride = (int)image->stride[i],
                                              .width = fwr_plane_width(&format, i),
                                              .height = fwr_plane_height(&format, i)};
    return source;
}

#endif
