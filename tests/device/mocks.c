/* Mocks of the device tests' kernels, for the fake driver. */
#include "kernels.h"

#include "base/os/clock.h"
#include "support/driver.h"

#include <string.h>

static bool append(const void *bytes) {
    const test_args *args = bytes;
    uint32_t *word = fake_host_pointer(args->word);

    if (word)
        *word = *word * 10 + (uint32_t)args->number;
    return word != NULL;
}

static bool hold(const void *bytes) {
    const test_args *args = bytes;
    const int64_t end = fwr_deadline(FWR_SECONDS(3));

    while (!atomic_load((atomic_uint *)fake_host_pointer(args->word)) && fwr_now() < end)
        fwr_sleep(100000);
    return true;
}

static bool deep(const void *bytes) {
    const test_args *args = bytes;

    *(uint32_t *)fake_host_pointer(args->word) = (uint32_t)args->number + 1;
    return true;
}

void define_mocks(void) {
    const fake_controls *fake = test_fake();

    if (!fake)
        return;
    fake->define(&(fake_kernel){"append", append, sizeof(test_args), 0});
    fake->define(&(fake_kernel){"hold", hold, sizeof(test_args), 0});
    fake->define(&(fake_kernel){"deep", deep, sizeof(test_args), DEEP_WORDS * 4});
}

fwr_launch launch_of(fwr_function *function, test_args args) {
    fwr_launch launch = {
        .function = function, .grid = {1, 1, 1}, .block = {1, 1, 1}, .args_size = sizeof args};

    memcpy(launch.args, &args, sizeof args);
    return launch;
}
