/* Pictures, rigs and whole stitches, for the stitcher's tests. */
#ifndef TESTS_STITCH_FIXTURE_H
#define TESTS_STITCH_FIXTURE_H

#include "frame/format.h"
#include "support/test.h"

/* Params for the warp alone, which leaves the lenses' levels as they are. */
#define FEATHERED .blend = FWR_BLEND_FEATHER, .exposure = FWR_EXPOSURE_OFF

/* Planes that follow each other with no padding. */
typedef struct picture {
    fwr_format format;
    uint8_t *data;
    size_t size;
} picture;

/* `color` may be NULL for the defaults. The samples are zero. */
picture picture_create(int width, int height, fwr_pixel_format pixel, const fwr_color *color);
void picture_destroy(picture *image);
void pictures_destroy(picture *images, int count);

/* A sample of Y, U or V, counted in its own plane; or of R, G or B in FWR_RGB24. */
uint8_t *picture_at(const picture *image, int channel, int x, int y);

/* 3, or 1 for grey. */
int picture_channels(const picture *image);
int picture_width(const picture *image, int channel);
int picture_height(const picture *image, int channel);

/* Where a sample lies along the axis, 0 for x and 1 for y, in pixels from the picture's corner. */
double picture_coordinate(const fwr_format *format, int channel, int axis, int index);

void picture_fill(const picture *image, int channel, int value);
void picture_fill_noise(const picture *image, uint64_t seed);

/* The largest difference between the samples of two pictures of one format. */
int picture_distance(const picture *a, const picture *b);

/* The caller destroys it. */
fwr_rig *rig_from(const char *text);

/* A CPU device that uses the plain C kernels; the caller closes it. */
fwr_device *plain_device(void);

fwr_port *add_input_like(fwr_pipeline *pipeline, const fwr_format *format);

/* Fails the test with the pipeline's message unless it starts. */
void start_pipeline(fwr_pipeline *pipeline);

picture pull_picture(fwr_port *output);

/* Stitches one frame, and fails the test unless it has the size and format that `params` ask for.
 * Lens i is fed with images[i % count]. */
picture stitch_on(fwr_device *device, const picture *images, int count,
                  const fwr_stitch_params *params);

/* Stitches the first frame of the files that a rig file names. `params` needs no rig. */
picture stitch_files(fwr_device *device, const char *rig_path, const fwr_stitch_params *params);

#endif
