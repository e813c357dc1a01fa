/* A surface is an image that a graphics API and pipelines own alternately, without a host copy.
 *
 * It is handed over as a keyed mutex is: its holder releases it with a key, and it goes to whoever
 * acquires that key. A pipeline's stages acquire and release by themselves. Their wait is the
 * scheduler's, so no thread or stream is held up by it, and the holder may call anything or stall.
 *
 * Surfaces come in a ring, which <frameweir/vulkan.h> makes. Each begins free, with key 0.
 *
 * If the thread that holds a surface ends, or the graphics device is lost, the ring is abandoned:
 * its pipelines fail, and acquiring fails, with FWR_ERR_ABANDONED. */
#ifndef FRAMEWEIR_SURFACE_H
#define FRAMEWEIR_SURFACE_H

#include <frameweir/pipeline.h>

#define FWR_MAX_SURFACES 16 /* in a ring */

typedef struct fwr_ring fwr_ring;
typedef struct fwr_surface fwr_surface;

typedef struct fwr_ring_params {
    size_t struct_size;
    const char *name; /* for messages */
    int width, height;
    fwr_pixel_format format; /* FWR_RGBA, which is the default, FWR_BGRA or FWR_GRAY8 */
    int count;               /* default 1 */
} fwr_ring_params;

#define fwr_ring_params(...) FWR_PARAMS(fwr_ring_params, __VA_ARGS__)

/* Frees the ring and its images, which the graphics API must have done with. FWR_ERR_USAGE, and
 * nothing happens, while a pipeline has a stage on it. NULL is ignored. No other call on the
 * ring may be under way. Any thread but the library's own; blocks while the driver frees. */
FWR_API fwr_status fwr_ring_destroy(fwr_ring *ring);

/* Makes this thread the holder of the surface that has waited longest with `key`; all work on it is
 * complete. Once the pipeline that gives this key has ended and none is left, returns FWR_END, or
 * FWR_ERR_ABANDONED if it failed or was aborted. Any number of threads; blocks up to `timeout`. */
FWR_API fwr_status fwr_surface_acquire(fwr_ring *ring, uint64_t key, fwr_timeout timeout,
                                       fwr_surface **surface);

/* Hands it on under `key`, as soon as the work that the holder has submitted gives its signal (see
 * fwr_vulkan_image). Any thread; does not block. */
FWR_API fwr_status fwr_surface_release(fwr_surface *surface, uint64_t key);

/* As fwr_surface_release(), by a holder who submitted no work and so owes no signal. */
FWR_API fwr_status fwr_surface_release_unused(fwr_surface *surface, uint64_t key);

/* Its size and format, and the `pts`, `duration` and `tag` of its picture, which the holder may
 * set. It has no planes. Valid while the caller holds it. The holder; does not block. */
FWR_API fwr_image *fwr_surface_image(fwr_surface *surface);

/* Its index in the ring, from 0. The holder; does not block. */
FWR_API int fwr_surface_index(const fwr_surface *surface);

/* The frames that a `newest` output has written to the ring and that nobody acquired.
 * Any thread; does not block. */
FWR_API int64_t fwr_ring_skipped(fwr_ring *ring);

typedef struct fwr_surface_input_params {
    size_t struct_size;
    uint64_t acquire_key, release_key;  /* they must differ; if both are 0, they are 1 and 0 */
    fwr_rational frame_rate, time_base; /* as in fwr_input_params */
} fwr_surface_input_params;

#define fwr_surface_input_params(...) FWR_PARAMS(fwr_surface_input_params, __VA_ARGS__)

/* Adds a source that copies each surface it acquires into a device frame. fwr_pipeline_finish()
 * ends it after those already released. The ring must outlive the pipeline. The building thread;
 * does not block. */
FWR_API fwr_port *fwr_add_surface_input(fwr_pipeline *pipeline, fwr_ring *ring,
                                        const fwr_surface_input_params *params);

typedef struct fwr_surface_output_params {
    size_t struct_size;
    uint64_t acquire_key, release_key; /* they must differ; if both are 0, they are 0 and 1 */
    /* For a display: acquiring `release_key` gives the newest frame, and older ones are
     * overwritten. The ring needs three surfaces or more; while the display holds one, the pipeline
     * never waits. */
    bool newest;
    char reserved[7];
} fwr_surface_output_params;

#define fwr_surface_output_params(...) FWR_PARAMS(fwr_surface_output_params, __VA_ARGS__)

/* Adds a sink that acquires a surface for each frame, and copies the frame there in the ring's
 * format. The sizes must agree, and the ring must outlive the pipeline. The building thread; does
 * not block. */
FWR_API fwr_port *fwr_add_surface_output(fwr_pipeline *pipeline, fwr_port *source, fwr_ring *ring,
                                         const fwr_surface_output_params *params);

#endif
