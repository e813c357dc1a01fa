/* Scales each of the lenses' pictures to the tracker's resolution, and takes its luma. */
#include "api/track.h"

#include "api/graph.h"
#include "rig/lens.h"
#include "stages/filter/filter.h"
#include "stages/scale/scale.h"
#include "stages/track/track.h"

static fwr_status adapt_pixel(fwr_pipeline *pipeline, fwr_port **port, fwr_pixel_format pixel) {
    fwr_format format;

    FWR_TRY(fwr_format_derive(&fwr_port_video(*port)->format, pixel, NULL, &format));
    return fwr_graph_adapt(pipeline, port, &format, FWR_MEMORY_DEVICE);
}

static fwr_status add_picture(fwr_pipeline *pipeline, const fwr_lens *lens, fwr_port **port) {
    const fwr_format from = fwr_port_video(*port)->format;
    const double factor = FWR_TRACK_FOCAL / fwr_lens_focal(lens) * lens->width / from.width;
    fwr_stage *stage;

    /* Grey comes first, since scaling chroma would cost more than that copy. */
    FWR_TRY(adapt_pixel(pipeline, port, FWR_GRAY8));
    if (factor > 0.8)
        return FWR_OK;
    FWR_TRY(fwr_scale_create(fwr_graph_device(pipeline), fwr_port_video(*port),
                             (int)ceil(from.width * factor), (int)ceil(from.height * factor),
                             &stage));
    return fwr_graph_add(pipeline, stage, (fwr_port *[]){*port}, 1, port);
}

fwr_status fwr_graph_add_tracker(fwr_pipeline *pipeline, fwr_port *const *lenses,
                                 const fwr_rig *rig, bool rolling_shutter, fwr_port **port) {
    fwr_track_desc desc = {.rig = rig, .rolling_shutter = rolling_shutter};
    fwr_port *pictures[FWR_RIG_MAX_LENSES];
    fwr_stage *stage;

    for (int lens = 0; lens < rig->lens_count; lens++) {
        const int next = desc.picture_count;
        int first = 0;

        while (lenses[first] != lenses[lens])
            first++;
        desc.lens_pictures[lens] = first < lens ? desc.lens_pictures[first] : next;
        if (first < lens)
            continue;

        pictures[next] = lenses[lens];
        FWR_TRY(add_picture(pipeline, &rig->lenses[lens], &pictures[next]));
        desc.pictures[desc.picture_count++] = fwr_port_video(pictures[next]);
    }
    FWR_TRY(fwr_track_create(fwr_graph_device(pipeline), &desc, &stage));
    FWR_TRY(fwr_graph_add(pipeline, stage, pictures, desc.picture_count, port));
    return fwr_graph_adapt(pipeline, port, NULL, FWR_MEMORY_HOST);
}
