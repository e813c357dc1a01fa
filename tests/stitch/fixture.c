/* Makes and compares pictures, and runs them through the public stitcher. */
#include "stitch/fixture.h"

#include "base/arith.h"
#include "device/device.h"

#include <stdlib.h>
#include <string.h>

picture picture_create(int width, int height, fwr_pixel_format pixel, const fwr_color *color) {
    picture image = {.format = {width, height, pixel, color ? *color : (fwr_color){0}},
                     .size = fwr_image_size(pixel, width, height)};

    assert_ok(fwr_format_complete(&image.format));
    image.data = calloc(image.size, 1);
    assert_non_null(image.data);
    return image;
}

void picture_destroy(picture *image) {
    free(image->data);
    image->data = NULL;
}

void pictures_destroy(picture *images, int count) {
    for (int i = 0; i < count; i++)
        picture_destroy(&images[i]);
}

int picture_channels(const picture *image) {
    return image->format.pixel == FWR_GRAY8 ? 1 : 3;
}

int picture_width(const picture *image, int channel) {
    const int shift = channel ? fwr_layout_of(image->format.pixel)->chroma_shift_x : 0;

    return FWR_DIV_UP(image->format.width, 1 << shift);
}

int picture_height(const picture *image, int channel) {
    const int shift = channel ? fwr_layout_of(image->format.pixel)->chroma_shift_y : 0;

    return FWR_DIV_UP(image->format.height, 1 << shift);
}

uint8_t *picture_at(const picture *image, int channel, int x, int y) {
    const size_t width = (size_t)picture_width(image, channel), index = (size_t)y * width + x;
    uint8_t *chroma = image->data + (size_t)image->format.width * image->format.height;

    if (image->format.pixel == FWR_RGB24)
        return image->data + 3 * index + channel;
    if (channel == 0)
        return image->data + index;
    if (image->format.pixel == FWR_NV12)
        return chroma + 2 * index + channel - 1;
    return chroma + (channel - 1) * width * picture_height(image, channel) + index;
}

double picture_coordinate(const fwr_format *format, int channel, int axis, int index) {
    const fwr_pixel_layout *layout = fwr_layout_of(format->pixel);
    const fwr_siting siting = format->color.siting;

    if (!channel || !(axis ? layout->chroma_shift_y : layout->chroma_shift_x))
        return index + 0.5;

    const bool between = axis ? siting != FWR_SITING_TOP_LEFT : siting == FWR_SITING_CENTER;
    return 2 * index + (between ? 1 : 0.5);
}

void picture_fill(const picture *image, int channel, int value) {
    for (int y = 0; y < picture_height(image, channel); y++) {
        for (int x = 0; x < picture_width(image, channel); x++)
            *picture_at(image, channel, x, y) = (uint8_t)value;
    }
}

void picture_fill_noise(const picture *image, uint64_t seed) {
    for (size_t i = 0; i < image->size; i++)
        image->data[i] = (uint8_t)test_random(&seed);
}

int picture_distance(const picture *a, const picture *b) {
    int worst = 0;

    assert_int_equal(a->size, b->size);
    for (size_t i = 0; i < a->size; i++)
        worst = FWR_MAX(worst, abs(a->data[i] - b->data[i]));
    return worst;
}

fwr_rig *rig_from(const char *text) {
    fwr_rig *rig;

    assert_ok(fwr_rig_parse(text, NULL, &rig));
    return rig;
}

fwr_device *plain_device(void) {
    fwr_device *device;

    assert_ok(fwr_device_open(fwr_device_params(.kind = FWR_DEVICE_CPU), &device));
    device->avx2 = false;
    return device;
}

fwr_port *add_input_like(fwr_pipeline *pipeline, const fwr_format *format) {
    return fwr_add_input(
        pipeline, fwr_input_params(.width = format->width, .height = format->height,
                                   .format = format->pixel, .color = format->color, .max_held = 1));
}

void start_pipeline(fwr_pipeline *pipeline) {
    if (fwr_pipeline_start(pipeline) != FWR_OK)
        fail_msg("%s", fwr_pipeline_error(pipeline));
}

picture pull_picture(fwr_port *output) {
    fwr_port_info info = {.struct_size = sizeof info};

    assert_ok(fwr_port_describe(output, &info));

    const picture image = picture_create(info.width, info.height, info.format, &info.color);
    assert_ok(fwr_pull_into(output, &(fwr_image){.data = {image.data}}, FWR_SECONDS(100)));
    return image;
}

picture stitch_on(fwr_device *device, const picture *images, int count,
                  const fwr_stitch_params *params) {
    fwr_pipeline *pipeline = fwr_pipeline_create(device, NULL);
    const int lens_count = fwr_rig_lens_count(params->rig);
    fwr_port *lenses[FWR_MAX_INPUTS] = {0};

    for (int i = 0; i < lens_count; i++)
        lenses[i] = i < count ? add_input_like(pipeline, &images[i].format) : lenses[i - count];

    fwr_port *output =
        fwr_add_output(pipeline, fwr_add_stitch(pipeline, lenses, lens_count, params), NULL);
    start_pipeline(pipeline);
    for (int i = 0; i < count; i++)
        assert_ok(fwr_push(lenses[i], &(fwr_image){.data = {images[i].data}}, FWR_SECONDS(100)));

    const picture result = pull_picture(output);
    if (params->width)
        assert_int_equal(result.format.width, params->width);
    if (params->height)
        assert_int_equal(result.format.height, params->height);
    if (params->format)
        assert_int_equal(result.format.pixel, params->format);
    assert_ok(fwr_pipeline_finish(pipeline, FWR_SECONDS(100)));
    fwr_pipeline_destroy(pipeline);
    return result;
}

picture stitch_files(fwr_device *device, const char *rig_path, const fwr_stitch_params *params) {
    fwr_stitch_params with_rig = *params;
    fwr_port *lenses[FWR_MAX_INPUTS];
    fwr_rig *rig;

    assert_ok(fwr_rig_load(rig_path, NULL, &rig));
    with_rig.rig = rig;

    fwr_pipeline *pipeline = fwr_pipeline_create(device, NULL);
    const int count = fwr_rig_lens_count(rig);

    for (int i = 0; i < count; i++)
        lenses[i] = fwr_add_decoder(pipeline, fwr_decoder_params(.url = fwr_rig_lens_file(rig, i)));

    fwr_port *output =
        fwr_add_output(pipeline, fwr_add_stitch(pipeline, lenses, count, &with_rig), NULL);

    fwr_rig_destroy(rig);
    start_pipeline(pipeline);

    const picture result = pull_picture(output);

    fwr_pipeline_destroy(pipeline);
    return result;
}
