/* Pictures for the filters' tests: generated, run through a pipeline, and compared.
 *
 * It has its own description of each format's memory layout, independent of the library's. */
#ifndef TESTS_FILTERS_PICTURE_H
#define TESTS_FILTERS_PICTURE_H

#include "support/test.h"

#define FOR_EACH_FORMAT(name) for (fwr_pixel_format name = FWR_I420; (name) <= FWR_RGBA64; (name)++)

/* Planes without padding, one after the other. */
typedef struct picture {
    int width, height;
    fwr_pixel_format format;
    fwr_color color;
    size_t size;
    uint8_t *data;
} picture;

picture picture_blank(fwr_pixel_format format, int width, int height, fwr_color color);
picture picture_noise(fwr_pixel_format format, int width, int height, fwr_color color);

/* Like a photograph: fine detail in brightness, and colours that change more slowly. */
picture picture_scene(fwr_pixel_format format, int width, int height, fwr_color color);

void picture_free(picture *p);

/* Channels are Y, U, V or R, G, B, and then alpha. */
int picture_channels(const picture *p);
bool picture_is_16_bit(const picture *p);
bool picture_is_rgb(const picture *p);
int picture_shift_x(const picture *p, int channel);
int picture_shift_y(const picture *p, int channel);
int picture_columns(const picture *p, int channel);
int picture_rows(const picture *p, int channel);

/* Samples are on the scale of 8 bits whatever their depth: P010 has quarters. */
double picture_get(const picture *p, int channel, int x, int y);
void picture_set(picture *p, int channel, int x, int y, double value);

/* Where a sample lies, in pixels from the middle of the top left one. */
double picture_sample_x(const picture *p, int channel, int x);
double picture_sample_y(const picture *p, int channel, int y);

typedef enum filter_kind {
    CONVERT,
    SCALE,
    CROP,
    FLIP,
    DEINTERLACE,
    ROTATE,
    LUT,
    OVERLAY,
    PAD
} filter_kind;

typedef struct filter {
    filter_kind kind;
    fwr_pixel_format format;
    fwr_color color;
    int width, height, x, y;
    fwr_flip direction;
    int degrees;
    const fwr_lut_params *lut;
    const fwr_overlay_params *overlay;
    const fwr_pad_params *pad;
} filter;

fwr_port *filter_add(fwr_pipeline *pipeline, fwr_port *source, const filter *f);

/* Runs `count` filters side by side on one picture, in one pipeline. Fails unless each result
 * has the size and format that its filter asks for. */
void picture_filter_each(fwr_device *device, const picture *from, const filter *filters, int count,
                         picture *results);

/* On the device under test. */
picture picture_filter(const picture *from, filter f);

/* The CPU device with its plain C kernels, which the device under test is compared with. */
fwr_device *reference_device(void);

/* Fails, saying where and `what`, if a sample differs by more than `steps` of its own depth. */
void assert_pictures_near(const picture *got, const picture *expected, int steps, const char *what);

/* Fails if the PSNR of any channel is below `decibels`. */
void assert_psnr_at_least(const picture *got, const picture *expected, double decibels,
                          const char *what);

/* Fails unless the filter is refused as wrong usage, with `message` in the reason. */
void assert_filter_refused(int width, int height, filter f, const char *message);

/* What libswscale's bicubic scaler makes of `from`, in the size, format and colour of `like`. */
picture picture_by_swscale(const picture *from, const picture *like);

#endif
