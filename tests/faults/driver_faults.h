/* Makes calls of the CUDA driver fail, the real one or the fake, and counts what they create.
 *
 * On the CPU device nothing is called, so nothing fails. */
#ifndef TESTS_FAULTS_DRIVER_FAULTS_H
#define TESTS_FAULTS_DRIVER_FAULTS_H

#include <stddef.h>

/* Call it in main(), before a device is opened. */
void driver_faults_install(void);

/* Fails the `n`th call from now; 0 for none. */
void driver_faults_begin(long n);

/* The name of the call that was failed, or NULL. */
const char *driver_faults_end(void);

/* Allocations, pinned ranges, streams, events, modules, textures, graphs and context references. */
long driver_live_objects(void);

/* The bytes of GPU and pinned memory allocated so far; freeing does not lower it. */
size_t driver_allocated_bytes(void);

#endif
