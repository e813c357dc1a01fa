/* The kernels of the device tests, which all take the same argument. */
#ifndef TESTS_DEVICE_KERNELS_H
#define TESTS_DEVICE_KERNELS_H

#include <stdint.h>

#define DEEP_WORDS 2048

/*   append   *word = *word * 10 + number
 *   hold     spins until *word is not zero, for at most 3 s
 *   deep     *word = number + 1, by way of a stack of DEEP_WORDS words
 *   sample   *word = 1000 times the texture's value at (number / 4, 0.5) */
typedef struct test_args {
    uint32_t *word;
    uint64_t texture;
    uint64_t number;
} test_args;

#ifndef __CUDACC__
#include "device/device.h"

extern const unsigned char test_device_kernels[];

/* Gives the fake driver, if it is in use, mocks of all but `sample`. */
void define_mocks(void);

/* A launch of one thread. */
fwr_launch launch_of(fwr_function *function, test_args args);
#endif

#endif
