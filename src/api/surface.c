/* The public functions on rings and surfaces, whatever the graphics API. */
#include "api/graph.h"
#include "api/lut.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "base/params.h"
#include "share/ring.h"
#include "share/surface_stage.h"

fwr_status fwr_ring_destroy(fwr_ring *ring) {
    return ring ? fwr_ring_close(ring) : FWR_OK;
}

fwr_status fwr_surface_acquire(fwr_ring *ring, uint64_t key, fwr_timeout timeout,
                               fwr_surface **surface) {
    if (!ring || !surface)
        return fwr_fail(FWR_ERR_USAGE, "the ring or the surface pointer is NULL");
    *surface = NULL;
    return fwr_ring_acquire(ring, key, fwr_deadline(timeout), surface);
}

static fwr_status release(fwr_surface *surface, uint64_t key, bool signalled) {
    return surface ? fwr_ring_release(surface, key, signalled)
                   : fwr_fail(FWR_ERR_USAGE, "the surface is NULL");
}

fwr_status fwr_surface_release(fwr_surface *surface, uint64_t key) {
    return release(surface, key, true);
}

fwr_status fwr_surface_release_unused(fwr_surface *surface, uint64_t key) {
    return release(surface, key, false);
}

fwr_image *fwr_surface_image(fwr_surface *surface) {
    return surface ? &surface->image : NULL;
}

int fwr_surface_index(const fwr_surface *surface) {
    return surface ? (int)(surface - surface->ring->surfaces) : -1;
}

int64_t fwr_ring_skipped(fwr_ring *ring) {
    return ring ? fwr_ring_skipped_count(ring) : 0;
}

static fwr_status check_ring(const fwr_pipeline *p, const fwr_ring *ring) {
    if (!ring || ring->device != fwr_graph_device(p))
        return fwr_fail(FWR_ERR_USAGE, "the ring is NULL or of another device; make it on the "
                                       "pipeline's device");
    return FWR_OK;
}

static fwr_status add_input(fwr_pipeline *p, fwr_ring *ring, const fwr_surface_input_params *given,
                            fwr_port **port) {
    fwr_surface_input_params params;
    fwr_stage *stage;

    FWR_TRY(fwr_graph_check(p, NULL, 0));
    FWR_TRY(check_ring(p, ring));
    FWR_TRY(FWR_READ_PARAMS(&params, given));

    fwr_surface_stage model = {
        .stage.video = {.format = ring->format,
                        .frame_rate = params.frame_rate,
                        .time_base = params.time_base},
        .ring = ring,
        .acquire_key = params.acquire_key || params.release_key ? params.acquire_key : 1,
        .release_key = params.release_key,
        .timestamped = params.time_base.num != 0};
    FWR_TRY(fwr_video_complete(&model.stage.video));
    FWR_TRY(fwr_surface_stage_create(&model, &stage));
    return fwr_graph_add(p, stage, NULL, 0, port);
}

fwr_port *fwr_add_surface_input(fwr_pipeline *p, fwr_ring *ring,
                                const fwr_surface_input_params *params) {
    fwr_port *port = NULL;

    return fwr_graph_record_error(p, add_input(p, ring, params, &port)) ? port : NULL;
}

static fwr_status add_output(fwr_pipeline *p, fwr_port *source, fwr_ring *ring,
                             const fwr_surface_output_params *given, fwr_port **port) {
    fwr_surface_output_params params;
    fwr_format format;
    fwr_stage *stage;

    FWR_TRY(fwr_graph_check(p, &source, 1));
    FWR_TRY(check_ring(p, ring));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    FWR_TRY(fwr_graph_tone_map_for(p, &source, ring->format.pixel, NULL));
    FWR_TRY(fwr_format_derive(&fwr_port_video(source)->format, ring->format.pixel,
                              &(fwr_color){.range = FWR_RANGE_FULL}, &format));
    if (format.width != ring->format.width || format.height != ring->format.height)
        return fwr_fail(
            FWR_ERR_USAGE,
            "the frames are %dx%d, but the ring \"%s\" is %dx%d; add fwr_add_scale() first",
            format.width, format.height, ring->name, ring->format.width, ring->format.height);
    FWR_TRY(fwr_graph_adapt(p, &source, &format, FWR_MEMORY_DEVICE));

    const fwr_surface_stage model = {
        .stage = {.sink = true, .video = *fwr_port_video(source)},
        .ring = ring,
        .acquire_key = params.acquire_key,
        .release_key = params.acquire_key || params.release_key ? params.release_key : 1,
        .newest = params.newest};
    FWR_TRY(fwr_surface_stage_create(&model, &stage));
    return fwr_graph_add(p, stage, &source, 1, port);
}

fwr_port *fwr_add_surface_output(fwr_pipeline *p, fwr_port *source, fwr_ring *ring,
                                 const fwr_surface_output_params *params) {
    fwr_port *port = NULL;

    return fwr_graph_record_error(p, add_output(p, source, ring, params, &port)) ? port : NULL;
}
