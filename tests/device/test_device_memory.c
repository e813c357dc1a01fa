/* Memory and transfers, which every device has. */
#include "device/device.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

static fwr_device *device;
static fwr_stream *stream;
static fwr_fence *fence;

static void transfer(const fwr_image_transfer *whole, int pieces) {
    fwr_image_transfer part = *whole;

    part.pieces = pieces;
    for (part.piece = 0; part.piece < pieces; part.piece++)
        assert_ok(fwr_device_transfer(device, stream, &part));
    if (test_on_cuda()) {
        assert_ok(device->ops->fence_record(device, fence, stream));
        assert_ok(device->ops->fence_wait(device, fence));
    }
}

static void read_back(uint8_t *to, void *from, int size) {
    const fwr_format row = {.width = size, .height = 1, .pixel = FWR_GRAY8};

    transfer(&(fwr_image_transfer){.format = &row,
                                   .to = &(fwr_image){.data = {to}, .stride = {size}},
                                   .from = &(fwr_image){.data = {from}, .stride = {size}},
                                   .from_memory = FWR_MEMORY_DEVICE},
             1);
}

static void blocks_of_any_size_are_aligned(void **state) {
    static const size_t sizes[] = {1, 3, 700, 513, 100001, 5 << 20};
    void *blocks[6];
    (void)state;

    for (fwr_memory memory = FWR_MEMORY_HOST; memory <= FWR_MEMORY_DEVICE; memory++) {
        for (int i = 0; i < 6; i++) {
            assert_ok(device->ops->alloc(device, memory, sizes[i], &blocks[i]));
            assert_int_equal((uintptr_t)blocks[i] % FWR_PLANE_ALIGN, 0);
        }
        for (int i = 0; i < 6; i++)
            device->ops->free(device, memory, blocks[i]);
    }
}

static void write_and_clear_are_complete_on_return(void **state) {
    uint8_t expected[1000], *host;
    void *block;
    (void)state;

    for (int i = 0; i < 1000; i++)
        expected[i] = (uint8_t)(i * 7 + 1);
    assert_ok(device->ops->alloc(device, FWR_MEMORY_DEVICE, 1000, &block));
    assert_ok(device->ops->alloc(device, FWR_MEMORY_HOST, 1000, (void **)&host));

    assert_ok(device->ops->write(device, block, expected, 1000));
    assert_ok(device->ops->clear(device, (char *)block + 101, 333));
    memset(expected + 101, 0, 333);
    read_back(host, block, 1000);
    assert_memory_equal(host, expected, 1000);

    device->ops->free(device, FWR_MEMORY_HOST, host);
    device->ops->free(device, FWR_MEMORY_DEVICE, block);
}

static void assert_same_pixels(const fwr_format *format, const fwr_image *a, const fwr_image *b) {
    for (int plane = 0; plane < fwr_layout_of(format->pixel)->planes; plane++) {
        for (int y = 0; y < fwr_plane_height(format, plane); y++)
            assert_memory_equal((char *)a->data[plane] + y * a->stride[plane],
                                (char *)b->data[plane] + y * b->stride[plane],
                                fwr_plane_row_bytes(format, plane));
    }
}

/* A contiguous upload, device copies to an odd stride and back, and a 2D download. */
static void round_trip(const fwr_format *format, int pieces) {
    const fwr_allocator allocator = fwr_device_allocator(device);
    uint64_t seed = format->pixel;
    fwr_pool host, gpu;

    assert_ok(fwr_pool_create(&host, format, FWR_MEMORY_HOST, 2, &allocator));
    assert_ok(fwr_pool_create(&gpu, format, FWR_MEMORY_DEVICE, 3, &allocator));
    const fwr_image *first = &host.frames[0].image, *last = &host.frames[1].image;
    const fwr_image *up = &gpu.frames[0].image, *back = &gpu.frames[1].image;
    fwr_image odd = {.data = {(char *)gpu.frames[2].image.data[0] + 1}};

    odd.stride[0] = (ptrdiff_t)fwr_plane_row_bytes(format, 0) + 1;
    assert_ok(fwr_image_complete(&odd, format));
    for (size_t i = 0; i < fwr_frame_bytes(format); i++)
        ((uint8_t *)first->data[0])[i] = (uint8_t)test_random(&seed);

    transfer(&(fwr_image_transfer){format, up, first, FWR_MEMORY_DEVICE, FWR_MEMORY_HOST,
                                   .pooled = true},
             pieces);
    transfer(&(fwr_image_transfer){format, &odd, up, FWR_MEMORY_DEVICE, FWR_MEMORY_DEVICE,
                                   .pooled = false},
             pieces);
    transfer(&(fwr_image_transfer){format, back, &odd, FWR_MEMORY_DEVICE, FWR_MEMORY_DEVICE,
                                   .pooled = false},
             pieces);
    transfer(&(fwr_image_transfer){format, last, back, FWR_MEMORY_HOST, FWR_MEMORY_DEVICE,
                                   .pooled = false},
             pieces);
    assert_same_pixels(format, first, last);

    fwr_pool_destroy(&gpu);
    fwr_pool_destroy(&host);
}

static void every_format_survives_a_round_trip_whole_and_in_pieces(void **state) {
    (void)state;
    for (fwr_pixel_format pixel = 1; pixel <= FWR_LAST_FORMAT; pixel++) {
        fwr_format format = {.width = 77, .height = 35, .pixel = pixel};

        assert_ok(fwr_format_complete(&format));
        round_trip(&format, 1);
        round_trip(&format, 5);
    }
}

static void device_describes_itself(void **state) {
    fwr_device_info *info = fwr_device_info(.kind = FWR_DEVICE_AUTO);
    size_t available;
    (void)state;

    assert_ok(fwr_device_describe(device, info));
    assert_string_equal(info->id, test_on_cuda() ? "cuda:0" : "cpu");
    assert_int_equal(info->copy_engines > 0, test_on_cuda());
    assert_int_equal(info->compute_capability >= 75, test_on_cuda());
    assert_int_equal(info->cuda_context != NULL, test_on_cuda());
    assert_ok(device->ops->free_memory(device, &available));
    assert_in_range(available, 1, info->memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_of_any_size_are_aligned),
        cmocka_unit_test(write_and_clear_are_complete_on_return),
        cmocka_unit_test(every_format_survives_a_round_trip_whole_and_in_pieces),
        cmocka_unit_test(device_describes_itself),
    };

    device = test_device();
    if (test_on_cuda()) {
        assert_ok(device->ops->stream_create(device, false, &stream));
        assert_ok(device->ops->fence_create(device, FWR_FENCE_SLEEPING, &fence));
    }

    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (test_on_cuda()) {
        device->ops->fence_destroy(device, fence);
        device->ops->stream_destroy(device, stream);
    }
    return failures;
}
