/* The crash kernel's CPU version, and its mock for the fake driver. */
#include "crash_kernel.h"

#include <string.h>

extern const unsigned char test_fault_kernels[];

static bool mock_kernel(const void *bytes) {
    const fwr_kernel_args *args = bytes;

    for (int y = 0; y < args->output.height; y++)
        memcpy(fake_host_pointer(FWR_ROW(char, args->output, 0, y)),
               fake_host_pointer(FWR_ROW(char, args->input[0], 0, y)), (size_t)args->output.width);
    return args->index != *FWR_VALUES(long long, *args);
}

static int cpu_kernel(void *user, const fwr_kernel_args *args) {
    (void)user;
    return !mock_kernel(args);
}

/* A fat binary's header has its own size at byte 6, and that of the rest at byte 8. */
static size_t fat_binary_size(const unsigned char *binary) {
    uint16_t header;
    uint64_t rest;

    memcpy(&header, binary + 6, sizeof header);
    memcpy(&rest, binary + 8, sizeof rest);
    return header + rest;
}

fwr_port *add_crash_kernel(fwr_pipeline *p, fwr_port *source, long long crash_at) {
    static bool defined;
    fwr_kernel_params *params =
        fwr_kernel_params(.name = "crash_kernel", .cpu = cpu_kernel, .format = FWR_GRAY8,
                          .values = &crash_at, .values_size = sizeof crash_at);

    if (!defined && test_fake())
        test_fake()->define(
            &(fake_kernel){"crash_kernel", mock_kernel, sizeof(fwr_kernel_args), 0});
    defined = true;

    if (test_on_cuda()) {
        params->module = test_fault_kernels;
        params->module_size = fat_binary_size(test_fault_kernels);
        params->entry = "crash_kernel";
    }
    return fwr_add_kernel(p, source, params);
}
