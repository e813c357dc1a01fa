/* The tensor kernel's mock, and reading its results. */
#include "device.h"

#include "device/device.h"

#include <stdlib.h>

void run_tiles(const fwr_tensor_args *args) {
    fwr_tensor_tile tile;

    /* Shared memory starts with any bits, and these are NaNs. */
    memset(&tile, 0xff, sizeof tile);
    for (int row = 0; row * FWR_TENSOR_ROWS < args->plan.y.count; row++) {
        for (int column = 0; column * args->tile_width < args->plan.x.count; column++)
            fwr_tensor_write_tile(args, column, row, &tile);
    }
}

static bool mock_kernel(const void *given) {
    fwr_tensor_args args;

    memcpy(&args, given, sizeof args);
    for (int i = 0; i < FWR_FILTER_PLANES; i++)
        args.plan.from.data[i] = fake_host_pointer(args.plan.from.data[i]);
    args.plan.to = fake_host_pointer(args.plan.to);
    run_tiles(&args);
    return true;
}

void open_tensor_device(void) {
    test_driver_watch();
    test_device();
    if (test_fake())
        test_fake()->define(
            &(fake_kernel){"tensor_tiles", mock_kernel, sizeof(fwr_tensor_args), 0});
}

void *download(const void *data, size_t size) {
    fwr_device *device = test_device();
    void *copy = malloc(size);

    if (!test_on_cuda() || test_fake())
        return memcpy(copy, fake_host_pointer(data), size);

    const bool entered = device->ops->enter(device);
    int (*copy_to_host)(void *, uintptr_t, size_t);

    *(void **)&copy_to_host = test_driver_symbol("cuMemcpyDtoH_v2");
    assert_int_equal(copy_to_host(copy, (uintptr_t)data, size), 0);
    device->ops->leave(entered);
    return copy;
}
