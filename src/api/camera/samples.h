/* A few frames of each lens in host memory, for calibration. They are decoded on the CPU, which for
 * so few is quicker than opening NVDEC, and gives every device the same rig. */
#ifndef FWR_API_CAMERA_SAMPLES_H
#define FWR_API_CAMERA_SAMPLES_H

#include "api/camera/camera.h"
#include "media/ffmpeg/interrupt.h"
#include "rig/calibrate/pyramid.h"

#define FWR_MAX_SAMPLES 6 /* frames */

typedef struct fwr_samples {
    int frames;
    fwr_image images[FWR_MAX_SAMPLES * FWR_MAX_INPUTS]; /* as fwr_rig_calibrate() takes them */
    void *pixels[FWR_MAX_SAMPLES * FWR_MAX_INPUTS];     /* NULL where an image repeats another */

    /* Of the first lens, in the range that was last read. The count is 0 if unknown. */
    fwr_rational frame_rate;
    int64_t range_frames;
} fwr_samples;

static inline fwr_raster fwr_sample_luma(const fwr_image *image) {
    return (fwr_raster){image->data[0], image->width, 1, image->width, image->height, {1, 1}};
}

/* An empty set, or NULL with the error set. */
fwr_samples *fwr_samples_create(void);
void fwr_samples_destroy(fwr_samples *samples); /* NULL is ignored */

typedef struct fwr_sample_request {
    double start, duration; /* seconds; a duration of 0 reaches to the end */
    int count;              /* frames to keep, if there are as many */
    int stride;             /* frames from one of them to the next */
    fwr_log log;            /* for the decoders; zero to keep them quiet */
    fwr_interrupt_cb interrupt_cb;
} fwr_sample_request;

/* Opens the inputs anew and appends frames, up to FWR_MAX_SAMPLES in all. It fails if there are
 * then none, and gives FWR_CANCELLED once interrupted. */
fwr_status fwr_samples_read(fwr_samples *samples, const fwr_camera *camera,
                            const fwr_sample_request *request);

/* Fills an empty set with the first frame of each lens's decoder, which consumes nothing. */
fwr_status fwr_samples_peek(fwr_samples *samples, fwr_pipeline *pipeline, fwr_port *const *lenses,
                            int lens_count);

#endif
