/* The filters between the caller's own buffers. Those have no alignment, and the library must not
 * touch the padding between their rows. */
#include "picture.h"

#include "frame/format.h"

#include <stdlib.h>
#include <string.h>

enum {
    GAP = 3, /* bytes before each row */
    MARK = 0xa5
};

/* Each plane is a block of its own that ends with its last row, so that a sanitizer sees past it.
 */
static fwr_image unaligned_image(const fwr_format *format) {
    fwr_image image = {0};

    for (int i = 0; i < fwr_layout_of(format->pixel)->planes; i++) {
        const size_t stride = GAP + fwr_plane_row_bytes(format, i);
        const size_t size = stride * (size_t)fwr_plane_height(format, i);

        image.data[i] = (uint8_t *)memset(malloc(size), MARK, size) + GAP;
        image.stride[i] = (ptrdiff_t)stride;
    }
    return image;
}

static void free_image(fwr_image *image) {
    for (int i = 0; i < FWR_MAX_PLANES && image->data[i]; i++)
        free((uint8_t *)image->data[i] - GAP);
}

static void assert_holds(const fwr_image *image, const fwr_format *format,
                         const uint8_t *expected) {
    static const uint8_t gap[GAP] = {MARK, MARK, MARK};

    for (int i = 0; i < fwr_layout_of(format->pixel)->planes; i++) {
        const size_t bytes = fwr_plane_row_bytes(format, i);

        for (int y = 0; y < fwr_plane_height(format, i); y++, expected += bytes) {
            const uint8_t *row = (const uint8_t *)image->data[i] + y * image->stride[i];

            assert_memory_equal(row - GAP, gap, GAP);
            assert_memory_equal(row, expected, bytes);
        }
    }
}

static void assert_same_as_in_pools(const picture *from, filter f) {
    picture expected = picture_filter(from, f);
    const fwr_format in = {from->width, from->height, from->format, {0}};
    const fwr_format out = {expected.width, expected.height, expected.format, {0}};
    fwr_image inputs[2] = {unaligned_image(&in), unaligned_image(&in)};
    fwr_image outputs[2] = {unaligned_image(&out), unaligned_image(&out)};
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *input = fwr_add_input(p, fwr_input_params(.width = in.width, .height = in.height,
                                                        .format = in.pixel, .max_held = 1,
                                                        .buffers = inputs, .buffer_count = 2));
    fwr_port *output =
        fwr_add_output(p, filter_add(p, input, &f),
                       fwr_output_params(.max_held = 1, .buffers = outputs, .buffer_count = 2));
    fwr_frame *frame;

    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_push(input, &(fwr_image){.data = {from->data}}, FWR_SECONDS(30)));
    assert_ok(fwr_pull(output, FWR_SECONDS(30), &frame));
    assert_holds(&outputs[fwr_frame_slot(frame)], &out, expected.data);
    fwr_pipeline_destroy(p);

    for (int i = 0; i < 2; i++) {
        free_image(&inputs[i]);
        free_image(&outputs[i]);
    }
    picture_free(&expected);
}

static void unaligned_buffers_give_the_same_bytes_and_keep_their_gaps(void **state) {
    (void)state;

    FOR_EACH_FORMAT(format) {
        picture from = picture_noise(format, 131, 35, (fwr_color){0});

        FOR_EACH_FORMAT(to) {
            if (to != format)
                assert_same_as_in_pools(&from, (filter){CONVERT, .format = to});
        }
        assert_same_as_in_pools(&from, (filter){SCALE, .width = 77, .height = 13});
        assert_same_as_in_pools(&from, (filter){SCALE, .width = 201, .height = 51});
        assert_same_as_in_pools(&from, (filter){CROP, .x = 3, .y = 1});
        assert_same_as_in_pools(&from, (filter){FLIP, .direction = FWR_FLIP_BOTH});
        assert_same_as_in_pools(&from, (filter){ROTATE, .degrees = 270});
        picture_free(&from);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unaligned_buffers_give_the_same_bytes_and_keep_their_gaps),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
