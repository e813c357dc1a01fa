/* The CUDA driver as tests see it: counts of the library's calls, and the fake's controls.
 *
 * All of it may be used on the CPU device too, where nothing is counted and there is no fake. */
#ifndef TESTS_SUPPORT_DRIVER_H
#define TESTS_SUPPORT_DRIVER_H

#include "fake_cuda/controls.h"
#include "support/test.h"

/* NULL unless the program runs over the fake driver. */
const fake_controls *test_fake(void);

/* Skips the test over the fake driver, which runs no real kernels. */
void test_need_real_kernels(void);

/* A function of the driver by its symbol, such as "cuMemFree_v2". Calls of it are not counted. */
void *test_driver_symbol(const char *symbol);

/* Starts counting the calls that the library makes. Call it in main(), before test_device(). */
void test_driver_watch(void);

/* The calls so far of one entry of the driver's table, such as "exec_launch". */
int64_t test_driver_calls(const char *entry);

/* Rule 2. Seal after fwr_pipeline_start(), and unseal before fwr_pipeline_destroy(): that fails the
 * test, naming the calls, if the library has allocated, freed, pinned, loaded or built anything in
 * between, or copied pageable memory. */
void test_driver_seal(void);
void test_driver_unseal(void);

/* What test_driver_unseal() would report now; "" if nothing. */
const char *test_driver_violations(void);

#endif
